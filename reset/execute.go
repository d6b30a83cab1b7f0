package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kgroups/kgroups/internal/offsets"
)

// An executor writes a proposal to the store.
type executor struct {
	*inputs
	proposal
	job *Job

	early  *earlyReads // nil unless they are running
	unread bool        // some row could not be read back
}

// checkWritable checks the guards that need both the finished plan and I/O.
func (x *executor) checkWritable(ctx context.Context) {
	if len(x.edits) == 0 {
		return
	}
	// A write that goes ahead tests a folder by saving its backup. It has to check a topic anyway, so it does that before any wait.
	if !x.job.NoBackup && (!x.job.Execute || len(x.plan.Blockers) > 0 || x.job.Backups.Topic != nil) {
		if err := x.job.Backups.probe(ctx); err != nil {
			x.add(noBackup, err.Error)
		}
	}
	if !x.traits.ChecksOnlyNewCommits || slices.ContainsFunc(x.edits, edit.addsCommits) {
		switch err := x.job.Store.Check(ctx, storeEdits(x.edits, x.current)); {
		case err == nil:
		case errors.Is(err, offsets.ErrIrreversible):
			x.add(irreversible, err.Error)
		case errors.Is(err, offsets.ErrPending):
			x.add(pendingCommit, err.Error)
		case errors.Is(err, offsets.ErrMoved):
			x.add(movedBeforeWrite, err.Error)
		default:
			x.add(storeRefuses, err.Error)
		}
	}
	x.report(x.plan, &x.job.Options)
}

// execute writes a plan that has no blockers. If a guard stops the write now, it
// is added to the plan's blockers.
func (x *executor) execute(ctx context.Context) error {
	if len(x.edits) == 0 {
		x.plan.Executed, x.plan.Status = true, offsets.Finished
		return Total(x.plan).err()
	}
	unlock, err := x.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()

	x.dropUnneededCommits()
	x.plan.Executed, x.plan.Status = true, offsets.Unfinished
	if !x.job.NoBackup {
		if err := x.job.Backups.save(ctx, x.plan); err != nil {
			x.add(noBackup, err.Error)
		}
	}
	if len(x.findings) == 0 {
		err = x.recheckIdle(ctx)
	}
	if err == nil && len(x.findings) == 0 {
		err = x.recheck(ctx)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil || len(x.findings) > 0 {
		x.cancelWrite(ctx)
		return err
	}
	// This is printed first, so that it is in the user's log even if the process is killed.
	if x.plan.Backup != "" {
		x.job.Progress("writing; the backup is " + x.job.Backups.describe(x.plan.Backup))
	}
	return x.write(context.WithoutCancel(ctx))
}

// dropUnneededCommits makes room for the reads before and after the write. Most edits need only their rows from here on.
func (x *executor) dropUnneededCommits() {
	for _, e := range x.edits {
		if !x.checksOtherCommits(e) && !traitsOf(e.Type).removesWholeTopics {
			x.current.Group(e.Name).Commits = nil
		}
	}
}

// checksOtherCommits reports whether a change outside an edit's rows stops it. A delete also removes
// the other commits. In a store without members, any change means that a job is running.
func (x *executor) checksOtherCommits(e edit) bool { return e.Delete || x.traits.NoMembership }

// cancelWrite removes the backup of a write that is known not to have happened.
func (x *executor) cancelWrite(ctx context.Context) {
	x.job.Backups.discard(ctx, x.plan.Backup)
	x.plan.Executed, x.plan.Status, x.plan.Backup = false, "", ""
	x.report(x.plan, &x.job.Options)
}

// readEdited reads the edited groups. It keeps --all-groups and --match, because
// listing many groups is faster than describing each of them.
func (x *executor) readEdited(ctx context.Context, query offsets.Query) (*offsets.Snapshot, error) {
	query.GroupSelector = x.selector
	query.Names = make([]string, len(x.edits))
	for i, e := range x.edits {
		query.Names[i] = e.Name
	}
	return x.job.Store.Read(ctx, query)
}

// recheck reads once more, as the last step before the write, so that the
// backup holds what the write overwrites.
func (x *executor) recheck(ctx context.Context) error {
	now, err := x.lastRead(ctx)
	if err != nil {
		return err
	}
	for _, e := range x.edits {
		group := now.Group(e.Name)
		if group.Err != nil && !missing(group) {
			x.addFailure(e.Name, group.Err)
			continue
		}
		x.checkMembersOf(e, group)
		if e.Create && !missing(group) && x.traits.ManagesGroups {
			x.add(movedBeforeWrite, func() string { return e.Name + " has just been created" })
		}
		for _, row := range e.rows {
			commit, _ := group.Commit(row.TopicPartition)
			x.recheckCommit(e, commit, row.Old)
		}
		if x.checksOtherCommits(e) {
			x.recheckOthers(e, group)
		}
	}
	return nil
}

func (x *executor) recheckOthers(e edit, group *offsets.Group) {
	before := x.current.Group(e.Name)
	for _, commit := range group.Commits {
		earlier, _ := before.Commit(commit.TopicPartition)
		if earlier.Err == nil && !e.hasRow(commit.TopicPartition) {
			x.recheckCommit(e, commit, x.storable(e.GroupPlan, earlier.Position))
		}
	}
}

func (x *executor) recheckCommit(e edit, commit offsets.Commit, expected offsets.Position) {
	if commit.Err != nil {
		x.addFailure(fmt.Sprintf("%s %s", e.Name, commit.TopicPartition), commit.Err)
	} else if held := x.storable(e.GroupPlan, commit.Position); held != expected {
		x.add(movedBeforeWrite, func() string {
			return fmt.Sprintf("%s %s %s", e.Name, commit.TopicPartition, formatDifference(held, expected))
		})
	}
}

// write sends the edits. The result of each row comes from reading it back: a
// write whose response was lost may have worked, and one that worked may have
// been overwritten at once.
func (x *executor) write(ctx context.Context) error {
	sent := storeEdits(x.edits, x.current)
	for i := range x.current.Groups {
		x.current.Groups[i].Commits = nil // Make room for those that are read back.
	}
	x.send(ctx, sent)
	refusal := refusalOf(sent)
	for i, e := range x.edits { // Only the store's answers are needed from here on.
		for j, row := range e.rows {
			row.Err = sent[i].Changes[j].Err
		}
		sent[i].Changes = nil
	}
	// This read starts only after the answer to the write. A write from another machine that passed its own
	// last read has arrived by then, and a read in the same round trip as our write would miss it.
	// Without Stable, a coordinator that has just taken over may answer from before the write.
	after, readErr := x.readEdited(ctx, offsets.Query{SkipMembers: true, Stable: true})
	for i, e := range x.edits {
		group := &offsets.Group{Err: readErr}
		if readErr == nil {
			group = after.Group(e.Name)
		}
		if unchanged := x.verify(e, sent[i].Err, group); !unchanged && !errors.Is(refusal, offsets.ErrMoved) {
			refusal = nil
		}
	}
	switch {
	case refusal == nil:
		x.recordOutcome(ctx)
		return Total(x.plan).err()
	case errors.Is(refusal, offsets.ErrGroupActive):
		for _, e := range x.edits {
			x.busy = append(x.busy, e.Name)
			x.add(liveMembers, func() string { return "the broker refused the write to " + e.Name })
		}
	case errors.Is(refusal, offsets.ErrMoved):
		x.add(movedBeforeWrite, refusal.Error)
	}
	// The plan is now a preview again, so its rows carry no write errors.
	for _, e := range x.edits {
		e.Err = nil
		for _, row := range e.rows {
			row.Err = nil
		}
	}
	x.cancelWrite(ctx)
	return fmt.Errorf("nothing was written: %w", refusal)
}

// refusalOf returns the store's error if it definitely rejected every change.
func refusalOf(sent []offsets.Edit) error {
	var first error
	refused := func(err error) bool {
		first = cmp.Or(first, err)
		return !errors.Is(err, offsets.ErrUnconfirmed) &&
			(errors.Is(err, offsets.ErrGroupActive) || errors.Is(err, offsets.ErrDenied) || errors.Is(err, offsets.ErrMoved))
	}
	for i := range sent {
		if sent[i].Delete && !refused(sent[i].Err) {
			return nil
		}
		for j := range sent[i].Changes {
			if !refused(sent[i].Changes[j].Err) {
				return nil
			}
		}
	}
	return first
}

// verify replaces the store's answer in each row by its result, which is an error if the row does not hold
// its new position. It reports whether the group is seen to be as it was before the write.
func (x *executor) verify(e edit, deleteErr error, group *offsets.Group) bool {
	var unread error
	if !missing(group) {
		unread = group.Err
	}
	unchanged := unread == nil && (!e.Delete || !missing(group))
	for _, row := range e.rows {
		commit, _ := group.Commit(row.TopicPartition)
		held, answer := x.storable(e.GroupPlan, commit.Position), row.Err
		switch unknown := cmp.Or(unread, commit.Err); {
		case unknown != nil:
			x.unread = true
			row.Err, unchanged = cmp.Or(answer, fmt.Errorf("written, but it could not be read back: %w", unknown)), false
		case held != row.New && answer == nil:
			row.Err = fmt.Errorf("written, but it now %s; something else is committing", formatDifference(held, row.New))
		case held == row.New && row.New != row.Old:
			row.Err = nil
		}
		unchanged = unchanged && held == row.Old
	}
	switch {
	case !e.Delete || missing(group):
	case unread != nil:
		x.unread = true
		e.Err = cmp.Or(deleteErr, fmt.Errorf("deleted, but it could not be read back: %w", unread))
	default:
		e.Err = cmp.Or(deleteErr, errors.New("deleted, but it exists again; something else is using it"))
	}
	return unchanged
}
