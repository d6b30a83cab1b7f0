package cmd

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
)

// writable is a cluster on which billing stands at 5, 6 and nowhere in three
// partitions of ten records. The first starts at 3.
type writable struct {
	fake
	folder string
}

func startWritable(t *testing.T) writable {
	t.Helper()
	w := writable{fake: startFake(t), folder: t.TempDir()}
	w.topic("orders", 10, 10, 10)
	w.must(w.DeleteRecords("orders", 0, 3))
	var commits kadm.Offsets
	commits.Add(kadm.Offset{Topic: "orders", Partition: 0, At: 5, Metadata: "state"})
	commits.Add(kadm.Offset{Topic: "orders", Partition: 1, At: 6, LeaderEpoch: -1})
	w.must(kadm.NewClient(w.Client).CommitAllOffsets(t.Context(), "billing", commits))
	return w
}

const firstState = `0=5/0/state 1=6/-1/`

// run takes a command line without quotes, and keeps its backups apart.
func (w writable) run(line string, more ...string) result {
	w.t.Helper()
	return w.kgroups(slices.Concat(strings.Fields(line), more, []string{"--backup-dir", w.folder})...)
}

func (w writable) execute(line string, more ...string) (backup string) {
	w.t.Helper()
	var plan struct{ Backup string }
	w.run(line, append(more, "--execute", "-o", "json")...).wantExit(0).decode(&plan)
	return plan.Backup
}

// state spells a group's commits as partition=offset/epoch/metadata.
func (w writable) state(group string) string {
	w.t.Helper()
	fetched, _ := kadm.NewClient(w.Client).FetchOffsets(w.t.Context(), group) // An unknown group has none.
	var commits []string
	for _, o := range fetched.Sorted() {
		commits = append(commits, fmt.Sprintf("%d=%d/%d/%s", o.Partition, o.At, o.LeaderEpoch, o.Metadata))
	}
	return strings.Join(commits, " ")
}

func (w writable) wantState(group, want string) {
	w.t.Helper()
	if got := w.state(group); got != want {
		w.t.Fatalf("%s holds %q; want %q", group, got, want)
	}
}

func (w writable) file(text string) string {
	w.t.Helper()
	path := filepath.Join(w.t.TempDir(), "offsets")
	w.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}
