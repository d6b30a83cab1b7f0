package reset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/heap"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/store"
)

// Saved is a plan from a file or a backup, and the part of it to use.
type Saved struct {
	Plan   *offsets.Plan
	Name   string // its file, or the backup's id
	Path   string
	Groups offsets.GroupSelector
	Scope  offsets.PartitionFilter

	// Locate names the file and line of a row.
	Locate func(group string, tp offsets.TopicPartition) string
}

// CheckStore refuses to take the address of a store outside Kafka from a plan that is not one of
// these backups. Even a preview would connect to that address, and log in with the user's password.
func (b Backups) CheckStore(intent Intent) error {
	from, isSaved := intent.(interface{ saved() Saved })
	if !isSaved {
		return nil
	}
	if s := from.saved(); s.Plan.Store != cluster.Address && !b.holds(s.Path) {
		return fmt.Errorf("the plan is for the store %q, and kgroups does not connect to an address that only a file or a topic names; "+
			"if that is the right store, give it with --store", s.Plan.Store)
	}
	return nil
}

func (s Saved) saved() Saved { return s }

// withoutRows copies an intent without the groups of its saved plan, so that their rows can be freed.
// After an intent has been read, the planner takes the rows from the inputs.
func withoutRows(intent Intent) Intent {
	head := func(s Saved) Saved {
		s.Plan = new(*s.Plan)
		s.Plan.Groups = nil
		return s
	}
	switch intent := intent.(type) {
	case Apply:
		return Apply{head(intent.Saved)}
	case Undo:
		return Undo{head(intent.Saved)}
	}
	return intent
}

// Apply writes a plan as it was reviewed. A row that is already at its new
// offset needs no write, so applying a plan twice moves nothing twice.
type Apply struct{ Saved }

func (a Apply) read(ctx context.Context, r *reader) error {
	if (r.job.RewindOnly || a.Plan.RewindOnly) && isExact(a.Plan) {
		return fmt.Errorf("--rewind-only works only with the plan of a reset, and %s is the plan of %q", a.Name, a.Plan.Action)
	}
	if a.Plan.IdleFor > 0 {
		names := make([]string, len(a.Plan.Groups))
		for i := range names {
			names[i] = a.Plan.Groups[i].Name
		}
		if err := r.readIdle(ctx, offsets.Named(names...), a.Plan.IdleFor); err != nil {
			return err
		}
	}
	return a.readFor(ctx, r, *a.Plan)
}

func (a Apply) plan(p *planner) error {
	p.plan.Action, p.plan.Description = a.Plan.Action, "reset --from "+a.Name
	p.plan.IdleFor, p.options.RewindOnly = a.Plan.IdleFor, p.options.RewindOnly || a.Plan.RewindOnly
	if a.Plan.Executed { // It is easy to mistake a backup for a snapshot from before the write.
		p.addOnce(&repeatsWrite, a.Plan.Description)
	}
	for _, blocker := range a.Plan.Blockers {
		blocker = withOwnFlag(blocker)
		g := guardOf(blocker)
		if kept := g.saved == keep || g.saved == keepUnlessNamed && a.Groups.NeedsListing(); kept && !g.flag.given(&p.options) {
			if blocker.Guard == guards[copyBehind].code { // The plan's offsets stay as they are when the copy catches up.
				problem, _, _ := strings.Cut(blocker.Message, "; "+flagWait.name)
				blocker.Flag, blocker.Message = flagAllowSkip.name, problem+"; make the plan again, or use --allow-skip to write it as it is"
			}
			blocker.Message = keptPrefix + blocker.Message
			p.plan.Blockers = append(p.plan.Blockers, blocker)
		}
	}
	return a.planRows(p)
}

// keptPrefix starts the message of a blocker that comes from a saved plan. Waiting cannot remove such a blocker.
const keptPrefix = "when the plan was made, "

// withOwnFlag corrects a blocker from the first release, in which --force lifted several guards.
func withOwnFlag(blocker offsets.Blocker) offsets.Blocker {
	if blocker.Guard != guards[otherCluster].code || blocker.Flag != flagForce.name {
		return blocker
	}
	g := &guards[otherCluster]
	if strings.HasPrefix(blocker.Message, guards[topicDeleted].problem) {
		g = &guards[topicDeleted]
	}
	problem, _, _ := strings.Cut(blocker.Message, flagForce.name)
	return offsets.Blocker{Guard: g.code, Flag: g.flag.name, Message: strings.TrimSuffix(problem, "use ") + sameOffsetsAdvice}
}

// Undo restores exactly what a plan changed.
type Undo struct{ Saved }

func (u Undo) read(ctx context.Context, r *reader) error {
	r.undoes, r.undone, r.undoneName = true, undoneWrite(u.Plan, u.Groups), u.Name
	return u.readFor(ctx, r, reversed(u.Plan))
}

func (u Undo) plan(p *planner) error {
	p.plan.Action, p.plan.Description = offsets.ActionUndo, "undo "+u.Name
	return u.planRows(p)
}

// reversed is the opposite of a plan, without the rows that it did not change. It shares the other
// rows with the plan, because there may be millions. The planner passes each one through reversedRow.
func reversed(plan *offsets.Plan) offsets.Plan {
	back := offsets.Plan{ClusterID: plan.ClusterID, Store: plan.Store, Status: plan.Status, Action: offsets.ActionUndo}
	unchanged := func(row offsets.PlanRow) bool { return row.Old == row.New || row.Err != nil && !plan.Executed }
	for _, group := range plan.Groups {
		failed := group.Err != nil && !plan.Executed
		back.Groups = append(back.Groups, offsets.GroupPlan{
			Name: group.Name, Type: group.Type, Create: group.Delete && !failed, Delete: group.Create && !failed, Rows: rowsWithout(group.Rows, unchanged),
		})
	}
	return back
}

func reversedRow(row *offsets.PlanRow) offsets.PlanRow {
	change := offsets.Change{TopicPartition: row.TopicPartition, Old: row.New, New: row.Old}
	return offsets.PlanRow{Change: change, TopicID: row.TopicID, Notes: row.Notes & offsets.NoteUnconfirmed}
}

// rowsWithout copies the rows only if it leaves some out.
func rowsWithout(rows []offsets.PlanRow, leaveOut func(offsets.PlanRow) bool) (kept []offsets.PlanRow) {
	if !slices.ContainsFunc(rows, leaveOut) {
		return rows
	}
	for _, row := range rows {
		if !leaveOut(row) {
			kept = append(kept, row)
		}
	}
	return kept
}

// readFor reads the inputs for the selected part of a plan.
func (s Saved) readFor(ctx context.Context, r *reader, plan offsets.Plan) (err error) {
	if plan.Groups, err = s.selectFrom(plan.Groups); err != nil {
		return err
	}
	r.saved, r.sourceClusterID = &plan, plan.ClusterID
	names, rows := make([]string, len(plan.Groups)), 0
	for i := range plan.Groups {
		names[i], rows = plan.Groups[i].Name, rows+len(plan.Groups[i].Rows)
	}
	if rows >= heap.ManyRows { // Each of them is in the saved plan, in what the store holds, and in the new plan.
		heap.KeepSmall()
	}
	if err := r.readGroups(ctx, offsets.Named(names...)); err != nil || !r.traits.InCluster && isExact(&plan) {
		return err
	}
	if slices.ContainsFunc(plan.Groups, func(g offsets.GroupPlan) bool { return missing(r.current.Group(g.Name)) && !mayCreate(&plan, &g) }) {
		r.suggestGroups(ctx)
	}
	var partitions offsets.PartitionSet
	for _, row := range plan.Rows() {
		partitions.Add(row.TopicPartition)
	}
	var deleted []string
	for i := range plan.Groups {
		if plan.Groups[i].Delete {
			deleted = append(deleted, plan.Groups[i].Name)
		}
	}
	return r.readHidden(ctx, deleted, func() error { return r.readRanges(ctx, partitions.Filter()) })
}

func (s Saved) selectFrom(all []offsets.GroupPlan) ([]offsets.GroupPlan, error) {
	for _, name := range s.Groups.Names {
		if _, found := slices.BinarySearchFunc(all, name, func(g offsets.GroupPlan, name string) int { return strings.Compare(g.Name, name) }); !found {
			return nil, fmt.Errorf("the plan in %s has no group %q", s.Name, name)
		}
	}
	var groups []offsets.GroupPlan
	for _, group := range all {
		if len(s.Scope) > 0 {
			group.Rows = rowsWithout(group.Rows, func(row offsets.PlanRow) bool { return !s.Scope.Includes(row.TopicPartition) })
			group.Delete = false
		}
		whole := len(s.Scope) == 0 && (group.Create || group.Delete)
		if s.Groups.Includes(group.Name) && (len(group.Rows) > 0 || whole || group.Err != nil) {
			groups = append(groups, group)
		}
	}
	if len(groups) == 0 && (len(s.Scope) > 0 || s.Groups.Match != nil) {
		return nil, fmt.Errorf("the plan in %s changes none of the chosen groups and partitions", s.Name)
	}
	return groups, nil
}

// isExact reports whether a saved plan's offsets are written as they are, even if they are outside the log.
func isExact(saved *offsets.Plan) bool { return saved.Action != offsets.ActionReset }

// mayCreate reports whether a saved plan can create a group without --create.
func mayCreate(saved *offsets.Plan, group *offsets.GroupPlan) bool {
	return isExact(saved) || group.Create && !blockedBy(saved, newGroup)
}

// Selection is the groups and partitions that the user selected. In a saved
// plan, selecting no group means all of its groups.
type Selection struct {
	Groups offsets.GroupSelector
	Scope  offsets.PartitionFilter
}

func noGroups(groups offsets.GroupSelector) bool {
	return len(groups.Names) == 0 && !groups.NeedsListing()
}

func orAll(groups offsets.GroupSelector) offsets.GroupSelector {
	groups.All = groups.All || noGroups(groups)
	return groups
}

// From returns the intent of "reset --from": to apply the source if it is a saved plan, and else to
// restore its offsets. For a plan it also returns the address of the plan's store. It does no I/O,
// so an error means that the arguments do not fit together.
func From(source *store.Store, sourceGroup string, selected Selection, copies Copy) (intent Intent, address string, err error) {
	if sourceGroup != "" {
		source = source.OneGroup(sourceGroup)
	}
	switch {
	case source.Plan != nil && copies.Mapping.Given():
		return nil, "", errors.New("a plan is applied exactly as it was saved, so --map-topic and --topic-prefix cannot be used with it")
	case source.Checkpoints && copies.Mapping.Given():
		return nil, "", errors.New("MirrorMaker's checkpoints already name the topics of this cluster; remove --map-topic and --topic-prefix")
	case source.Plan != nil:
		plan := source.Plan
		source.Plan = nil // The source stays open, and must not keep the rows in memory.
		return Apply{Saved{
			Plan: plan, Name: source.Address(), Path: source.Address(), Groups: orAll(selected.Groups), Scope: selected.Scope, Locate: source.Locate,
		}}, plan.Store, nil
	case noGroups(selected.Groups):
		return nil, "", errors.New("no group was chosen; name one, or use --match or --all-groups")
	case source.SingleGroup && selected.Groups.NeedsListing():
		return nil, "", errors.New("name the target groups; --all-groups and --match cannot be used with --from group:NAME or --from-group")
	}
	return Restore{Groups: selected.Groups, Scope: selected.Scope, Source: source, Copy: copies}, "", nil
}
