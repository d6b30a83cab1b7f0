package cmd

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/backuptopic"
	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/store/file"
	"github.com/kgroups/kgroups/reset"
)

func (w writable) createBackupTopic(name, key, value string) {
	w.t.Helper()
	_, err := kadm.NewClient(w.Client).CreateTopic(w.t.Context(), 2, 1, map[string]*string{key: &value}, name)
	w.must(err)
}

func TestBackupTopicMustKeepItsRecords(t *testing.T) {
	w := startWritable(t)
	const line = "reset billing --all-topics --to-latest --backup-topic "
	w.run(line+"absent --execute").wantExit(exitRefused).wantStderr("does not exist", "kafka-topics.sh")
	if got := w.run(line + "absent --execute --settle 1h").wantExit(exitRefused); strings.Contains(got.stderr, "watching") {
		t.Errorf("the write waited before it was refused: %v", got)
	}
	w.run(line + "absent").wantExit(0).wantStderr("would be refused")
	for _, setting := range []string{"cleanup.policy=compact", "retention.ms=86400000", "retention.bytes=1000000", "max.message.bytes=1000"} {
		key, value, _ := strings.Cut(setting, "=")
		w.createBackupTopic(key, key, value)
		w.run(line+key+" --execute").wantExit(exitRefused).wantStderr("kafka-configs.sh", key+"=")
	}
	w.wantState("billing", firstState)
}

func TestBackupTopicOffersOnlyWritesThatMayHaveHappened(t *testing.T) {
	w := startWritable(t)
	w.createBackupTopic("audit", "retention.ms", "-1")
	const line = "reset billing --all-topics --to-latest --execute --backup-topic audit"
	w.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.TopicAuthorizationFailed})
	w.run(line).wantExit(exitRefused).wantStderr("the ACL Write")
	w.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.UnknownMemberID})
	w.run(line).wantStderr("nothing was written")
	w.wantState("billing", firstState)
	w.run("undo --backup-topic audit").wantExit(1).wantStderr("there is no backup")
	w.run("undo").wantExit(1).wantStderr("there is no backup")

	w.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.NotCoordinator})
	w.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.UnknownMemberID, Count: -1})
	w.run(line).wantExit(exitPartial)
	w.folder = t.TempDir()
	got := w.run("undo --backup-topic audit").wantExit(0).wantStderr("2 offsets would be written unchanged")
	if strings.Contains(got.stderr, "unfinished") {
		t.Errorf("the results of the rows were not taken from the second copy of the plan: %v", got)
	}
}

func TestBackupsThatOthersPutInTheTopic(t *testing.T) {
	w := startWritable(t)
	w.createBackupTopic("audit", "retention.ms", "-1")
	id := w.execute("reset billing --all-topics --to-latest")
	text, err := os.ReadFile(filepath.Join(w.folder, id+".json"))
	w.must(err)
	w.folder = t.TempDir()
	client := cluster.New(t.Context(), cluster.Config{Seeds: []string{w.Address()}, Timeout: defaultSettle})
	defer client.Close()
	save := func(text []byte, failure error) error {
		contents, err := file.Parse("plan", bytes.NewReader(text))
		w.must(err)
		return (&backuptopic.Topic{Name: "audit", Client: client}).Save(t.Context(), contents.Plan(), func(out io.Writer) error {
			_, err := out.Write(text)
			w.must(err)
			return failure
		})
	}

	if save(text, io.ErrShortWrite) == nil {
		t.Error("a backup that was cut off was saved")
	}
	w.must(w.Client.ProduceSync(t.Context(), &kgo.Record{Topic: "audit", Value: []byte("from another program")}).FirstErr())
	w.run("undo --backup-topic audit", id).wantExit(1).wantStderr("there is no backup")

	// The process ended before it read the write back.
	w.must(save(bytes.Replace(text, []byte(offsets.Finished), []byte(offsets.Unfinished), 1), nil))
	w.run("undo --backup-topic audit").wantExit(0).wantStderr("which is unfinished")

	// A later plan with the same id does not replace the first one.
	preview := w.run("undo --backup-topic audit", id).wantExit(0).stdout
	w.must(save(bytes.ReplaceAll(text, []byte("billing"), []byte("other")), nil))
	if got := w.run("undo --backup-topic audit", id).wantExit(0).wantStderr("which is unfinished").stdout; got != preview {
		t.Errorf("the preview changed from\n%s\nto\n%s", preview, got)
	}
	if got := w.run("undo --backup-topic audit --list -o json").wantExit(0).stdout; strings.Contains(got, "other") || !strings.Contains(got, "billing") {
		t.Errorf("the list changed to %s", got)
	}

	const otherID = "20270102T101500.123456Z"
	text, id = bytes.ReplaceAll(text, []byte(id), []byte(otherID)), otherID
	w.must(save(bytes.Replace(text, []byte(`"kafka:"`), []byte(`"zk://`+w.Address()+`"`), 1), nil))
	w.run("undo --backup-topic audit", id).wantExit(exitUsage).wantStderr("give it with --store")
	w.run("reset --backup-topic audit --from", id).wantExit(exitUsage).wantStderr("give it with --store")

	w.must(w.DeleteRecords("audit", 1, 3))
	w.run("undo --backup-topic audit", id).wantExit(1).wantStderr("there is no backup")
}

func TestAppliedPlanKeepsItsStrategyAndReason(t *testing.T) {
	w := startWritable(t)
	plan := w.file(w.run("reset billing --all-topics --to-latest -o json --reason", "bad deploy").wantExit(0).stdout)
	w.execute("reset --from", plan)
	var listed struct {
		Backups []struct{ User, Host, Reason, Strategy string }
	}
	w.run("undo --list -o json").decode(&listed)
	if got := listed.Backups[0]; got.User == "" || got.Host == "" || got.Reason != "bad deploy" || got.Strategy != "reset --to-latest" {
		t.Errorf("got %+v", got)
	}
	w.run("undo").wantExit(0).wantStderr("(reset --to-latest)", "reason: bad deploy")
	w.run("undo --reason", strings.Repeat("x", maxReasonLength+1)).wantExit(exitUsage).wantStderr("limit")
}

func TestFailedRowsCanBeRetriedFromTheBackupTopic(t *testing.T) {
	w := startWritable(t)
	w.createBackupTopic("audit", "retention.ms", "-1")
	w.folder = filepath.Join(w.file(""), "not-a-folder")
	w.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.NotCoordinator})
	w.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.UnknownMemberID})
	failed := w.run("reset billing --all-topics --shift-by -1 --backup-topic audit --execute -o json").wantExit(exitPartial)
	var plan struct{ Backup string }
	failed.decode(&plan)
	failed.wantStderr("kgroups reset --from " + plan.Backup)

	w.run("reset --backup-topic audit --as-of 1h --from", plan.Backup).wantExit(exitUsage)
	w.run("reset --from", plan.Backup).wantExit(1).wantStderr("there is no backup")
	w.run("reset --backup-topic audit --execute --from", plan.Backup).wantExit(0).wantStderr("done")
	retried := w.state("billing")
	if retried == firstState {
		t.Fatal("the retry wrote nothing")
	}
	w.execute("reset --backup-topic audit --from", plan.Backup)
	w.wantState("billing", retried)
}

func TestMalformedEntryInTheBackupTopic(t *testing.T) {
	w := startWritable(t)
	w.createBackupTopic("audit", "retention.ms", "-1")
	id := w.execute("reset billing --all-topics --to-latest --backup-topic audit")
	w.folder = t.TempDir()
	client := cluster.New(t.Context(), cluster.Config{Seeds: []string{w.Address()}, Timeout: defaultSettle})
	defer client.Close()
	_, err := client.Produce(t.Context(), offsets.TopicPartition{Topic: "audit"}, []byte("kgroups-backup"), []byte("{"))
	w.must(err)

	const problem = "the record at offset 2 of partition 0 is not a valid backup"
	w.run("undo --backup-topic audit").wantExit(1).wantStderr(problem, "`kgroups undo --list`", "`kgroups undo ID`")
	if got := w.run("undo --backup-topic audit --list").wantExit(exitPartial).wantStderr(problem); !strings.Contains(got.stdout, id) {
		t.Errorf("the backup is not listed: %v", got)
	}
	w.execute("undo --backup-topic audit", id)
	w.wantState("billing", firstState)
}

// There are enough entries for several ranges, and for several scans in a range.
func TestManyBackupsInATopicKeepTheirOrder(t *testing.T) {
	t.Parallel()
	f := startFake(t)
	ids := make([]string, 2500)
	f.must(f.Fill(t.Context(), "audit", []int{len(ids)}, func(r *kgo.Record, offset int) {
		ids[offset] = time.Date(2026, 1, 1, 0, offset, 0, 0, time.UTC).Format(offsets.BackupIDLayout)
		r.Key = []byte("kgroups-backup")
		r.Value = fmt.Appendf(nil, `{"version":1,"type":"saved","id":%q,"offsets":[0],"head":{"version":1,"groups":[{"group":"g"}],"changes":[]}}`, ids[offset])
	}))
	client := cluster.New(t.Context(), cluster.Config{Seeds: []string{f.Address()}, Timeout: time.Minute})
	defer client.Close()
	backups := reset.Backups{Topic: &backuptopic.Topic{Name: "audit", Client: client}}

	plans, errs := backups.List(t.Context(), offsets.GroupSelector{})
	var listed, newest []string
	for i := range plans {
		listed = append(listed, plans[i].Backup)
	}
	for backup, err := range backups.Newest(t.Context()) {
		f.must(err)
		newest = append(newest, backup.Backup)
	}
	if slices.Reverse(newest); len(errs) > 0 || !slices.Equal(listed, ids) || !slices.Equal(newest, ids) {
		t.Errorf("of %d backups, List gave %d and Newest %d, or in another order; %v", len(ids), len(listed), len(newest), errs)
	}
}
