package reset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/kgroups/kgroups/internal/background"
	"github.com/kgroups/kgroups/internal/backuptopic"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/store"
	"github.com/kgroups/kgroups/internal/store/file"
	"github.com/kgroups/kgroups/internal/store/storeurl"
)

// Backups holds the plan of each write. With a topic, a backup must be saved there, and the folder gets a copy if it can.
type Backups struct {
	Folder string             // empty when there is none
	Topic  *backuptopic.Topic // nil when there is none
}

// Backup is a plan without its rows.
type Backup struct {
	*offsets.Plan
	eachRow func(visit file.RowVisitor) error
	stored  *backuptopic.Backup // nil in a folder
}

// readRows reads a part of each row of some groups, because a whole backup may be very large. The rows are sorted.
// A row that is repeated counts once, so that a false backup cannot explain many commits of a partition.
func readRows[T any](backup Backup, wanted func(group string) bool, part func(offsets.PlanRow) T, partition func(T) offsets.TopicPartition) (map[string][]T, error) {
	groups := map[string][]T{}
	for i := range backup.Groups {
		if name := backup.Groups[i].Name; wanted(name) {
			groups[name] = nil
		}
	}
	err := backup.eachRow(func(group string, row offsets.PlanRow) {
		if rows, found := groups[group]; found {
			groups[group] = append(rows, part(row))
		}
	})
	if err != nil {
		return nil, err
	}
	for name, rows := range groups {
		slices.SortStableFunc(rows, func(a, b T) int { return partition(a).Compare(partition(b)) })
		groups[name] = slices.CompactFunc(rows, func(a, b T) bool { return partition(a) == partition(b) })
	}
	return groups, nil
}

func (b Backups) place() string {
	if b.Topic != nil {
		return fmt.Sprintf("the topic %q", b.Topic.Name)
	}
	return fmt.Sprintf("%q", b.Folder)
}

func (b Backups) describe(id string) string {
	if b.Topic != nil {
		return id + " in " + b.place()
	}
	return b.Path(id)
}

// probe checks that a backup could be saved, and leaves nothing behind.
func (b Backups) probe(ctx context.Context) error {
	if b.Topic != nil {
		return b.Topic.Check(ctx)
	}
	return b.probeFolder()
}

// startCheck overlaps the check of a topic with other reads. The topic remembers a success, and probe reports a failure.
func (b Backups) startCheck(ctx context.Context) (wait func()) {
	var check sync.WaitGroup
	if b.Topic != nil {
		check.Go(func() { _ = b.Topic.Check(ctx) })
	}
	return check.Wait
}

// save gives the plan its id, and returns once a crash cannot lose it.
func (b Backups) save(ctx context.Context, plan *offsets.Plan) error {
	if b.Topic != nil {
		if err := b.Topic.Check(ctx); err != nil {
			return err // Without an id, nothing is written to this topic to cancel the backup.
		}
	}
	plan.Backup = b.newID()
	return b.write(ctx, plan)
}

func (b Backups) write(ctx context.Context, plan *offsets.Plan) error {
	writePlan := func(w io.Writer) error { return file.WritePlan(&boundedWriter{w: w, left: file.MaxBytes}, plan) }
	if b.Topic == nil {
		return b.writeFile(plan.Backup, writePlan)
	}
	copied := background.Start(func() (struct{}, error) { return struct{}{}, b.writeFile(plan.Backup, writePlan) })
	defer copied() //nolint:errcheck // A container may have no folder that can be written.
	return b.Topic.Save(ctx, plan, writePlan)
}

// finish records that the write was read back, and that every row was confirmed.
// If this fails, the backup stays unfinished, which is safe.
func (b Backups) finish(ctx context.Context, id string) {
	if b.Has(id) {
		_ = file.MarkFinished(b.Path(id))
	}
	if b.Topic != nil {
		_ = b.Topic.Finish(ctx, id)
	}
}

// discard removes the backup of a write that did not happen. If it stays, undo finds nothing to change.
func (b Backups) discard(ctx context.Context, id string) {
	if b.Has(id) {
		_ = os.Remove(b.Path(id))
	}
	if b.Topic != nil && id != "" {
		_ = b.Topic.Cancel(context.WithoutCancel(ctx), id)
	}
}

// boundedWriter refuses a backup that undo could not read.
type boundedWriter struct {
	w    io.Writer
	left int
}

func (b *boundedWriter) Write(p []byte) (int, error) {
	if b.left -= len(p); b.left < 0 {
		return 0, fmt.Errorf("the plan is larger than the %d GiB that undo reads; change fewer groups at a time", file.MaxBytes>>30)
	}
	return b.w.Write(p)
}

// OpenUndo reads the write to undo, given the id of its backup or the file of its plan.
func (b Backups) OpenUndo(ctx context.Context, name string, stdin io.Reader, selected Selection) (Undo, error) {
	path := name
	switch {
	case !offsets.IsBackupID(name):
		if _, err := os.Stat(name); name != "-" && errors.Is(err, fs.ErrNotExist) {
			return Undo{}, fmt.Errorf("%s is not a backup id or a file; `kgroups undo --list` shows the ids, and `kgroups undo --group NAME` finds a group's latest write", name)
		}
	case b.Has(name):
		path = b.Path(name)
	case b.Topic != nil:
		return b.openInTopic(ctx, name, selected)
	default:
		return Undo{}, b.notFound(name)
	}
	source, err := store.OpenFile(path, stdin)
	if err != nil {
		return Undo{}, err
	}
	if source.Plan == nil {
		return Undo{}, fmt.Errorf("%s contains offsets but no plan; to restore those offsets, use `kgroups reset --from`", name)
	}
	return newUndo(source.Plan, name, source.Address(), selected), nil
}

// newUndo keeps only the plan of a file, and not the line of each row, which no error of an undo names.
func newUndo(plan *offsets.Plan, name, path string, selected Selection) Undo {
	locate := func(string, offsets.TopicPartition) string { return name }
	return Undo{Saved{Plan: plan, Name: name, Path: path, Groups: orAll(selected.Groups), Scope: selected.Scope, Locate: locate}}
}

func (b Backups) openInTopic(ctx context.Context, id string, selected Selection) (Undo, error) {
	failure := b.notFound(id)
	for backup, err := range b.Topic.Originals(ctx) {
		if err != nil {
			failure = err
		} else if backup.ID() == id {
			return openStored(ctx, backup, selected)
		}
	}
	return Undo{}, failure
}

// openStored returns an Undo without a path, so CheckStore does not trust it to name a store.
func openStored(ctx context.Context, backup backuptopic.Backup, selected Selection) (Undo, error) {
	plan, err := backup.Plan(ctx)
	return newUndo(plan, backup.ID(), "", selected), err
}

func (b Backups) notFound(id string) error {
	return fmt.Errorf("there is no backup %s in %s; `kgroups undo --list` shows the ids, and --backup-dir or --backup-topic selects another place", id, b.place())
}

// Newest yields the backups of the topic, or else of the folder, the latest first. It yields
// an error for a backup that cannot be read, and continues with the others.
func (b Backups) Newest(ctx context.Context) iter.Seq2[Backup, error] {
	return b.NewestWithPrefix(ctx, "")
}

// NewestWithPrefix is Newest for the ids that have a prefix. It does not open the other backups.
func (b Backups) NewestWithPrefix(ctx context.Context, prefix string) iter.Seq2[Backup, error] {
	if b.Topic == nil {
		return b.newestFiles(prefix)
	}
	return readTopicHeads(ctx, b.Topic.Newest(ctx), prefix)
}

// originals is like Newest, but it yields the plans that an undo would use. It reads all entries of the topic.
func (b Backups) originals(ctx context.Context) iter.Seq2[Backup, error] {
	if b.Topic == nil {
		return b.newestFiles("")
	}
	return readTopicHeads(ctx, b.Topic.Originals(ctx), "")
}

// maxHeadsAhead limits how many heads are read ahead. The head of a backup with many groups needs its own request.
const maxHeadsAhead = 16

func readTopicHeads(ctx context.Context, backups iter.Seq2[backuptopic.Backup, error], prefix string) iter.Seq2[Backup, error] {
	return func(yield func(Backup, error) bool) {
		var started []func() (Backup, error)
		yielded := 0
		yieldUntil := func(left int) bool {
			for ; len(started) > left; started, yielded = started[1:], yielded+1 {
				if !yield(started[0]()) {
					return false
				}
			}
			return true
		}
		for stored, err := range backups {
			ahead := 0
			if err != nil {
				started = append(started, func() (Backup, error) { return Backup{}, err })
			} else if strings.HasPrefix(stored.ID(), prefix) {
				started = append(started, background.Start(func() (Backup, error) { return readTopicHead(ctx, stored) }))
				ahead = min(yielded, maxHeadsAhead) // A caller who needs only the latest backup reads no other.
			}
			if !yieldUntil(ahead) {
				return
			}
		}
		yieldUntil(0)
	}
}

func readTopicHead(ctx context.Context, stored backuptopic.Backup) (Backup, error) {
	head, err := stored.Head(ctx)
	return Backup{Plan: head, stored: &stored, eachRow: func(visit file.RowVisitor) error { return stored.EachRow(ctx, visit) }}, err
}

// groupIn returns nil if the plan does not have the group.
func groupIn(plan *offsets.Plan, name string) *offsets.GroupPlan {
	i, found := slices.BinarySearchFunc(plan.Groups, name, func(g offsets.GroupPlan, name string) int { return strings.Compare(g.Name, name) })
	if !found {
		return nil
	}
	return &plan.Groups[i]
}

// List returns the backups that have any of the groups, the latest last, and the
// errors of those that cannot be read.
func (b Backups) List(ctx context.Context, groups offsets.GroupSelector) (plans []offsets.Plan, errs []error) {
	for backup, err := range b.originals(ctx) {
		if err != nil {
			errs = append(errs, err)
		} else if hasGroup(backup.Plan, groups) {
			plans = append(plans, *backup.Plan)
		}
	}
	slices.Reverse(plans)
	return plans, errs
}

// OpenLatest is OpenUndo for the latest write to any of the selected groups in a store.
func (b Backups) OpenLatest(ctx context.Context, target *store.Store, selected Selection) (Undo, error) {
	latest, err := b.latest(ctx, target, selected.Groups)
	if err != nil {
		return Undo{}, err
	}
	if latest.stored == nil || b.Has(latest.Backup) {
		return b.OpenUndo(ctx, latest.Backup, nil, selected)
	}
	return openStored(ctx, *latest.stored, selected)
}

func (b Backups) latest(ctx context.Context, target *store.Store, groups offsets.GroupSelector) (_ Backup, err error) {
	clusterID, what := "", "this store"
	if target.Cluster != nil { // Its address is the same on every cluster.
		if clusterID, err = target.Cluster.ID(ctx); err != nil {
			return Backup{}, err
		}
		what = "this cluster"
	}
	for backup, err := range b.originals(ctx) {
		if err != nil {
			return Backup{}, fmt.Errorf("cannot tell which write is the latest: %w; find the write with `kgroups undo --list`, and then run `kgroups undo ID`", err)
		}
		if storeurl.SameStore(backup.Store, target.Address()) && (clusterID == "" || backup.ClusterID == clusterID) && hasGroup(backup.Plan, groups) {
			return backup, nil
		}
	}
	if !orAll(groups).All {
		what = "the chosen groups of " + what
	}
	return Backup{}, fmt.Errorf("there is no backup of a write to %s in %s; `kgroups undo --list` shows all backups, and `kgroups history GROUP` shows changes made by other tools", what, b.place())
}

func hasGroup(plan *offsets.Plan, groups offsets.GroupSelector) bool {
	groups = orAll(groups)
	return slices.ContainsFunc(plan.Groups, func(g offsets.GroupPlan) bool { return groups.Includes(g.Name) })
}
