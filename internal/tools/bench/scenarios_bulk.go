package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/store/file"
	"github.com/kgroups/kgroups/internal/testing/kafkatest"
)

const backupCount = 20_000

// writtenWorkload has one commit on each partition, as if a single write had made them all.
func writtenWorkload(groups int) workload {
	return workload{topics: 40, partitions: 50, groups: groups, commits: 1, recordBytes: 100}
}

func bulkFixtures() map[string]func(kafkatest.T) variables {
	written := func(w workload) func(kafkatest.T) variables {
		return func(t kafkatest.T) variables {
			plan := w.plan(time.Now())
			cluster, fixture := startKafka(t, w, kafkatest.Options{})
			metadata, err := cluster.Client.Admin.Metadata(t.Context())
			must(t, err)
			plan.ClusterID = metadata.Cluster
			for _, row := range plan.Rows() {
				row.TopicID = offsets.TopicID(metadata.Topics[row.Topic].ID)
			}
			fixture["backup"] = writeBackup(t, t.TempDir(), plan)
			fixture["listen"] = fmt.Sprint("127.0.0.1:", kafkatest.FreePort(t))
			return fixture
		}
	}
	return map[string]func(kafkatest.T) variables{
		"written": written(writtenWorkload(2000)),
		"million": written(writtenWorkload(20_000)),
		"backups": func(t kafkatest.T) variables {
			folder, start := t.TempDir(), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
			for i := range backupCount {
				writeBackup(t, folder, writtenWorkload(1).plan(start.Add(time.Duration(i)*time.Minute)))
			}
			return variables{"folder": folder}
		},
	}
}

// plan is a write that moved every group from offset 0 to its last commits.
func (w workload) plan(at time.Time) *offsets.Plan {
	plan := &offsets.Plan{
		Store: "kafka:", Executed: true, Status: offsets.Finished, Action: offsets.ActionReset, Description: "reset --from snapshot.json",
		Backup: at.UTC().Format(offsets.BackupIDLayout), CreatedAt: at,
	}
	for group := range w.groups {
		rows, topic := make([]offsets.PlanRow, w.partitions), w.topicOf(group)
		for i := range rows {
			tp := offsets.TopicPartition{Topic: topic, Partition: int32(i)}
			rows[i].Change = offsets.Change{TopicPartition: tp, Old: offsets.At(0), New: offsets.At(w.offset(group, i))}
		}
		plan.Groups = append(plan.Groups, offsets.GroupPlan{Name: groupName(group), Type: offsets.Classic, Rows: rows})
	}
	return plan
}

func writeBackup(t kafkatest.T, folder string, plan *offsets.Plan) string {
	backup, err := os.Create(filepath.Join(folder, plan.Backup+".json"))
	must(t, err)
	must(t, errors.Join(file.WritePlan(backup, plan), backup.Close()))
	return backup.Name()
}

// bulkScenarios measure what has no peer. Each runs once, because memory varies little.
func bulkScenarios() []scenario {
	const undo, executed = "kgroups undo", "kgroups undo --execute"
	small, large := writtenWorkload(2000), writtenWorkload(20_000)
	return []scenario{{
		name: "undo", title: "Preview an undo of 100,000 rows", want: summary{rows: small.groups * small.partitions}, single: true,
		candidates: withAddress("written.near", candidate{name: undo, command: "kgroups undo ${written.backup} -b ADDR", row: anyRow}),
		targets:    []target{megabytes(undo, 90)},
	}, small.watchScenario("watch", "written", time.Second, 70), {
		name: "undo-million", title: "Undo 1,000,000 rows", single: true,
		candidates: withAddress("million.near", candidate{name: executed, command: "kgroups undo ${million.backup} --execute -b ADDR"}),
		targets:    []target{megabytes(executed, 600)},
		verify:     large.verifyUndone,
	}, large.watchScenario("watch-million", "million", 5*time.Second, 350), {
		name: "undo-list", title: "List 20,000 backups, and complete an id", want: summary{rows: backupCount},
		candidates: []candidate{
			{name: kgroups, command: "kgroups undo --list --backup-dir ${backups.folder}", row: `^2026\d{4}T`},
			{name: "kgroups, completion", command: "kgroups __complete undo --backup-dir ${backups.folder} 20260101T000", row: `^20260101T000`, want: summary{rows: 10}},
		},
		targets: []target{takesAtMost(kgroups, 400*time.Millisecond), takesAtMost("kgroups, completion", 100*time.Millisecond)},
	}}
}

// verifyUndone checks every hundredth group.
func (w workload) verifyUndone(t kafkatest.T, s *fixtures) error {
	for group := 0; group < w.groups; group += 100 {
		commits, err := s.client("million").Admin.FetchOffsets(t.Context(), groupName(group))
		must(t, err)
		for partition := range int32(w.partitions) {
			if commit, found := commits.Lookup(w.topicOf(group), partition); !found || commit.At != 0 {
				return fmt.Errorf("partition %d of %s is not back at offset 0", partition, groupName(group))
			}
		}
	}
	return nil
}
