package reset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/kgroups/kgroups/internal/offsets"
	stores "github.com/kgroups/kgroups/internal/store"
	"github.com/kgroups/kgroups/internal/store/file"
)

type positions = map[offsets.TopicPartition]offsets.Position

// memoryStore is a store outside Kafka, whose faults a test can choose.
type memoryStore struct {
	groups map[string]positions
	traits offsets.Traits
	check  error

	reads  int
	onRead func(reads int)

	// onWrite says whether a change takes effect, and what the store answers.
	onWrite func(change offsets.Change) (applied bool, answer error)
}

func (s *memoryStore) Address() string                                { return "memory:" }
func (s *memoryStore) Close() error                                   { return nil }
func (s *memoryStore) Traits(context.Context) (offsets.Traits, error) { return s.traits, nil }
func (s *memoryStore) Check(context.Context, []offsets.Edit) error    { return s.check }

func (s *memoryStore) Read(_ context.Context, query offsets.Query) (*offsets.Snapshot, error) {
	if s.reads++; s.onRead != nil {
		s.onRead(s.reads)
	}
	var found []offsets.Group
	for name, held := range s.groups {
		group := offsets.Group{Name: name}
		for tp, position := range held {
			group.Commits = append(group.Commits, offsets.Commit{TopicPartition: tp, Position: position})
		}
		found = append(found, group)
	}
	snapshot := &offsets.Snapshot{Groups: query.Select(found)}
	snapshot.Sort()
	return snapshot, nil
}

func (s *memoryStore) Write(_ context.Context, edits []offsets.Edit) {
	for _, edit := range edits {
		held := positions{}
		maps.Copy(held, s.groups[edit.Group])
		for i, change := range edit.Changes {
			applied := true
			if s.onWrite != nil {
				applied, edit.Changes[i].Err = s.onWrite(change)
			}
			if applied {
				held[change.TopicPartition] = change.New
			}
		}
		maps.DeleteFunc(held, func(_ offsets.TopicPartition, p offsets.Position) bool { return !p.Committed() })
		if s.groups[edit.Group] = held; len(held) == 0 {
			delete(s.groups, edit.Group)
		}
	}
}

func (s *memoryStore) String() string { return fmt.Sprint(s.groups) }

func orders(partition int32) offsets.TopicPartition {
	return offsets.TopicPartition{Topic: "orders", Partition: partition}
}

func newStore() *memoryStore {
	return &memoryStore{groups: map[string]positions{
		"a": {orders(0): offsets.NewPosition(5, offsets.None, "state"), orders(1): offsets.At(6)},
		"b": {orders(0): offsets.At(1), orders(2): offsets.At(99)},
	}}
}

// newJob returns a job that moves the group "a" in the partitions of a memoryCluster.
func newJob(t *testing.T) Job {
	return Job{
		Options:  Options{Execute: true},
		Intent:   Move{Groups: offsets.Named("a"), Scope: offsets.PartitionFilter{"orders": {0, 1}}, Strategy: Strategy{Rule: ToLatest}},
		Cluster:  func(context.Context) (Cluster, error) { return memoryCluster{}, nil },
		Backups:  Backups{Folder: t.TempDir()},
		Progress: func(string) {},
	}
}

func loadBackup(t interface{ Fatal(...any) }, job Job, id string) Saved {
	planFile, err := file.Open(job.Backups.Path(id), nil)
	if err != nil {
		t.Fatal(err)
	}
	return Saved{Plan: planFile.Plan(), Name: id, Groups: offsets.GroupSelector{All: true}, Locate: planFile.Locate}
}

func TestGuardsLeaveTheStoreAndTheBackupsAlone(t *testing.T) {
	template := newJob(t)
	for name, test := range map[string]struct {
		prepare func(*Job, *memoryStore)
		guard   offsets.Guard
		forced  bool // --allow-irreversible overrides it
	}{
		"read-only":    {func(j *Job, _ *memoryStore) { j.ReadOnly = "it is prod" }, "read-only", false},
		"no folder":    {func(j *Job, _ *memoryStore) { j.Backups.Folder = "" }, "no-backup", false},
		"no rollback":  {func(_ *Job, s *memoryStore) { s.traits.NoRollback = "MyISAM" }, "no-rollback", true},
		"irreversible": {func(_ *Job, s *memoryStore) { s.check = offsets.ErrIrreversible }, "no-rollback", true},
		"check":        {func(_ *Job, s *memoryStore) { s.check = errors.New("too large") }, "unsupported", false},
		"a planned row moves": {func(_ *Job, s *memoryStore) {
			s.onRead = func(reads int) { s.groups["a"][orders(1)] = offsets.At(int64(reads)) }
		}, "moved", false},
		"another row moves in a store without members": {func(j *Job, s *memoryStore) {
			j.Settle, s.traits.NoMembership = time.Millisecond, true
			s.onRead = func(reads int) { s.groups["a"][orders(2)] = offsets.At(int64(reads)) }
		}, "running-job", false},
		"a commit appears before a delete": {func(j *Job, s *memoryStore) {
			j.Intent = Delete{Groups: offsets.Named("a")}
			s.onRead = func(reads int) { s.groups["a"][orders(int32(1+reads))] = offsets.At(1) }
		}, "moved", false},
		"compare and set fails": {func(_ *Job, s *memoryStore) {
			s.onWrite = func(offsets.Change) (bool, error) { return false, offsets.ErrMoved }
		}, "moved", false},
	} {
		for _, force := range []bool{false, true} {
			job, store := template, newStore()
			job.Store, job.AllowIrreversible, job.Backups.Folder = store, force, t.TempDir()
			test.prepare(&job, store)
			plan, err := job.Run(t.Context())
			if force && test.forced {
				if err != nil || store.groups["a"][orders(0)] != offsets.At(10) {
					t.Errorf("%s, forced: %v, %v", name, err, store)
				}
				continue
			}
			entries, _ := os.ReadDir(job.Backups.Folder)
			if !errors.Is(err, ErrRefused) || plan.Blockers[0].Guard != test.guard || plan.Executed || store.groups["a"][orders(0)].Offset() != 5 ||
				slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.HasSuffix(e.Name(), extension) }) {
				t.Errorf("%s, force %v: %v, %v, %v", name, force, err, store, entries)
			}
		}
	}
}

func TestASavedPlanKeepsItsRowsWhileTheJobWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job, store := newJob(t), newStore()
		job.Store = store
		before := store.String()
		plan, err := job.Run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		after, saved := store.String(), loadBackup(t, job, plan.Backup)
		for _, step := range []struct {
			intent Intent
			want   string
		}{{Undo{saved}, before}, {Apply{saved}, after}} {
			job.Intent, job.Wait, store.check, store.reads = step.intent, time.Minute, offsets.ErrPending, 0
			store.onRead = func(reads int) {
				if reads == 3 { // The transaction ends before the third plan.
					store.check = nil
				}
			}
			if _, err := job.Run(t.Context()); err != nil || store.check != nil || store.String() != step.want {
				t.Errorf("%T gives %v, %v; want %v", step.intent, err, store, step.want)
			}
		}
	})
}

func TestReadBackDecidesEachRow(t *testing.T) {
	job, store := newJob(t), newStore()
	job.Store, job.Intent = store, Move{Groups: offsets.Named("a"), Scope: offsets.PartitionFilter{"orders": nil}, Strategy: Strategy{Rule: ToLatest}}
	lost := errors.New("no answer")
	store.onWrite = func(change offsets.Change) (bool, error) {
		return change.Partition == 0, map[int32]error{0: lost, 1: lost}[change.Partition]
	}
	plan, err := job.Run(t.Context())
	if rows := plan.Groups[0].Rows; !errors.Is(err, ErrPartial) || rows[0].Err != nil || !errors.Is(rows[1].Err, lost) ||
		!strings.Contains(fmt.Sprint(rows[2].Err), "now holds no commit instead of 10") {
		t.Errorf("got %v, %+v", err, rows)
	}
}

func drawIntent(t *rapid.T, store *memoryStore) Intent {
	names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 1, 2).Draw(t, "groups")
	groups := offsets.Named(names...)
	scope := offsets.PartitionFilter{"orders": slices.Sorted(slices.Values(rapid.SliceOfNDistinct(rapid.Int32Range(0, 2), 1, 3, rapid.ID).Draw(t, "partitions")))}
	switch rapid.IntRange(0, 5).Draw(t, "intent") {
	case 0:
		return Delete{Groups: groups}
	case 1:
		return DeleteOffsets{Groups: groups, Scope: scope}
	case 2:
		source := newStore()
		source.groups["c"] = maps.Clone(store.groups["a"])
		return Restore{Groups: groups, Source: &stores.Store{Store: source}}
	}
	return Move{Groups: groups, Scope: scope, Strategy: Strategy{
		Rule:   rapid.SampledFrom([]Rule{ToEarliest, ToLatest, ToCurrent, ToOffset, ShiftBy}).Draw(t, "rule"),
		Number: rapid.OneOf(rapid.Int64Range(-12, 12), rapid.Int64()).Draw(t, "number"),
	}}
}

func TestWritesThatFailAtRandomAreUndoneInReverse(t *testing.T) {
	template, ctx := newJob(t), t.Context()
	rapid.Check(t, func(t *rapid.T) {
		job, store := template, newStore()
		job.Store, job.Create, job.Clamp = store, true, true
		store.onWrite = func(offsets.Change) (bool, error) {
			if outcome := rapid.IntRange(0, 7).Draw(t, "outcome"); outcome > 5 {
				return outcome == 6, errors.New("no answer")
			}
			return true, nil
		}
		var backups, states []string
		for range rapid.IntRange(1, 5).Draw(t, "writes") {
			before := store.String()
			if job.Intent = drawIntent(t, store); len(backups) > 0 && rapid.IntRange(0, 4).Draw(t, "undo") == 4 {
				job.Intent = Undo{loadBackup(t, job, rapid.SampledFrom(backups).Draw(t, "backup"))}
			}
			if plan, _ := job.Run(ctx); plan != nil && plan.Backup != "" {
				backups, states = append(backups, plan.Backup), append(states, before)
			} else if store.String() != before {
				t.Fatalf("%+v changed the store without a backup", job.Intent)
			}
		}
		store.onWrite, job.Options = nil, Options{Execute: true, NoBackup: true}
		for i, id := range slices.Backward(backups) {
			job.Intent = Undo{loadBackup(t, job, id)}
			if _, err := job.Run(ctx); err != nil || store.String() != states[i] {
				t.Fatalf("undoing write %d gives %v, %v; want %v", i, err, store, states[i])
			}
		}
	})
}
