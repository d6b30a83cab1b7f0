package file

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsets"
)

func TestVersion1SnapshotStaysReadable(t *testing.T) {
	store, err := Open("testdata/snapshot-v1.json", nil)
	if err != nil {
		t.Fatal(err)
	}
	snapshot, _ := store.Read(t.Context(), offsets.Query{GroupSelector: offsets.GroupSelector{All: true}})
	first := snapshot.Groups[0].Commits[0]
	if summary(snapshot) != "billing orders:0=5, billing orders:1=9007199254740993, workers jobs:0=7" ||
		first.Position != offsets.NewPosition(5, 0, "a \"b\"\né") || first.TopicID.String() != "p6DP5gr0L9mny9_gp1IRbA" ||
		snapshot.ClusterID != "MkU3OEVBNTcwNTJENDM2Qg" || snapshot.Groups[1].Type != offsets.Share || len(snapshot.Gaps) != 1 {
		t.Errorf("got %+v", snapshot)
	}
	if whole, _ := store.Read(t.Context(), offsets.Query{GroupSelector: offsets.Named("billing")}); len(whole.Gaps) > 0 {
		t.Errorf("another group's gap counts against billing: %v", whole.Gaps)
	}
	if got := store.Locate("workers", offsets.TopicPartition{Topic: "jobs"}); got != "testdata/snapshot-v1.json, line 6" {
		t.Errorf("located at %s", got)
	}
}

func TestVersion1PlanStaysReadable(t *testing.T) {
	const path = "testdata/plan-v1.json"
	store, err := Open(path, nil)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(path)
	var again bytes.Buffer
	if err := WritePlan(&again, store.Plan()); err != nil || strings.NewReplacer(`"status":null,`, "", `"rewind_only":false,"idle_for":null,`, "", `"host":null,"login":null,"reason":null,"strategy":null,`, "", `,"translation":null,"translation_note":null`, "").Replace(again.String()) != string(text) {
		t.Errorf("the plan is written back as\n%s%v", &again, err)
	}
	head, err := ReadPlanHead(path)
	if err != nil || head.Description != "undo 20270102T101000.000000Z" || len(head.Groups) != 3 || len(head.Groups[0].Rows) > 0 {
		t.Errorf("its head is %+v, %v", head, err)
	}
}

func TestAnySnapshotReadsBackAsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var snapshot offsets.Snapshot
		names := rapid.OneOf(rapid.StringN(1, 8, -1), rapid.StringMatching(`['=+@,;"{\[\t a0]{1,5}`), rapid.Just("topic"), rapid.Just("\ufeffg"))
		for _, name := range rapid.SliceOfNDistinct(names, 1, 3, rapid.ID).Draw(t, "groups") {
			snapshot.Groups = append(snapshot.Groups, offsets.Group{Name: name, Commits: []offsets.Commit{{
				TopicPartition: offsets.TopicPartition{Topic: rapid.StringMatching(`[-a1._]{1,4}`).Draw(t, "topic"), Partition: rapid.Int32Min(0).Draw(t, "partition")},
				Position:       offsets.NewPosition(rapid.Int64Min(0).Draw(t, "offset"), rapid.Int32Min(-1).Draw(t, "epoch"), rapid.String().Draw(t, "metadata")),
			}}})
		}
		snapshot.Sort()
		for _, kind := range []format.Kind{format.JSON, format.JSONL, format.CSV} {
			var file strings.Builder
			if err := WriteSnapshot(format.Output{W: &file, Kind: kind}, &snapshot); err != nil && kind == format.CSV {
				continue // Names that CSV cannot hold are refused.
			}
			back, err := load(file.String())
			if err != nil || summary(back) != summary(&snapshot) || kind != format.CSV && !reflect.DeepEqual(back.Groups, snapshot.Groups) {
				t.Fatalf("%s\nreads back as %+v, %v", &file, back, err)
			}
		}
	})
}

// The first release wrote these files from its demo cluster.
func TestFilesOfTheFirstReleaseStayReadable(t *testing.T) {
	const (
		billing  = "billing orders:0=1822, billing orders:1=1790, billing orders:2=1868, billing orders:3=1210, "
		reports  = "reports orders:0=1500, reports orders:1=1450, reports orders:2=1600, reports orders:3=3900"
		earliest = "reports orders:0=0, reports orders:1=0, reports orders:2=0, reports orders:3=0"
	)
	for want, names := range map[string][]string{
		billing + reports: {"snapshot.json", "export.csv", "export.jsonl", "export.table", "describe.csv", "describe.jsonl", "describe.table"},
		earliest:          {"plan.json", "plan.csv"},
		strings.ReplaceAll(reports, "reports", "g"): {"spark.json"},
	} {
		for _, name := range names {
			text, _ := os.ReadFile("testdata/released/" + name)
			if snapshot, err := load(string(text)); err != nil {
				t.Errorf("%s: %v", name, err)
			} else if got := summary(snapshot); got != want {
				t.Errorf("%s gives %s", name, got)
			}
		}
	}
	backup, err := Open("testdata/released/backup.json", nil)
	if err != nil {
		t.Fatal(err)
	}
	var before []string
	for group, row := range backup.Plan().Rows() {
		if group.Delete && !row.New.Stored() && row.TopicID.Known() {
			before = append(before, fmt.Sprintf("%s %s=%d", group.Name, row.TopicPartition, row.Old.Offset()))
		}
	}
	if plan := backup.Plan(); strings.Join(before, ", ") != reports || !plan.Executed || plan.Action != offsets.ActionDelete || plan.ClusterID != "kgroups-demo" {
		t.Errorf("the backup holds %+v", plan)
	}
}
