// Package reset makes every write: a reset, a restore, a delete or an undo, on
// any store. Each one takes the same steps:
//
//  1. Read the inputs (inputs.go).
//  2. Make the plan and check the guards, without any I/O (planner.go, guards.go).
//  3. Save a backup, write, and read the result back (execute.go).
package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/pause"
	"github.com/kgroups/kgroups/internal/store"
)

// The errors that Run returns together with a plan.
var (
	ErrPartial = errors.New("some rows failed")
	ErrRefused = errors.New("a guard refused the write") // nothing was written; the plan's blockers say why
)

// Intent is what the user asked for: a Move, Restore, Apply, Undo, Delete or DeleteOffsets.
type Intent interface {
	// read fills in the inputs that plan needs. It fails if something that the user named does not exist.
	read(ctx context.Context, r *reader) error

	// plan adds the groups and rows to the plan. It does no I/O and does not change the inputs.
	plan(p *planner) error
}

// Cluster answers the questions that a plan has about topics.
type Cluster interface {
	ID(ctx context.Context) (string, error)
	Topics(ctx context.Context, names []string) (map[string]*cluster.Topic, error)
	OffsetRanges(ctx context.Context, scope offsets.PartitionFilter) (cluster.OffsetRanges, error)
	ListOffsets(ctx context.Context, partitions []offsets.TopicPartition, spec cluster.OffsetSpec) []cluster.ListedOffset
}

// Options say whether to write, and which guards the user has turned off.
type Options struct {
	Execute bool

	Force, SameOffsets, AllowIrreversible, Create, AllowSkip, Clamp, NoBackup bool

	// RewindOnly leaves out the partitions of a reset that would not move back.
	RewindOnly bool

	// ReadOnly, if set, says why no write is allowed.
	ReadOnly string

	// Wait is how long to wait for live members to leave, for running jobs to stop and for open transactions to end.
	Wait time.Duration

	// Settle is the shortest time without a commit after which a job counts as stopped. Zero skips that check.
	Settle time.Duration
}

// Job is one write, or its preview.
type Job struct {
	Options
	Intent Intent
	Store  offsets.Writer

	// Cluster is called only when the plan needs topics or their offset ranges.
	Cluster func(context.Context) (Cluster, error)

	// FindHidden returns the groups in which ACLs may hide commits, with the topics if they are known.
	FindHidden func(ctx context.Context, groups []string) (map[string][]string, error)

	// FindIdle reads the whole offsets log to find the groups that were not used since a time.
	FindIdle func(ctx context.Context, groups offsets.GroupSelector, since time.Time) (IdleGroups, error)

	// Timeout is how long to wait for another write that uses the same backup folder.
	Timeout time.Duration

	// History is nil for a store that is not a cluster.
	History History

	Backups Backups
	Author  offsets.Author

	// Progress is told what the job is waiting for, and where its backup is.
	Progress func(string)
}

// Writable returns the store as a writer, or an error that says why it is read-only.
func Writable(target *store.Store) (offsets.Writer, error) {
	if target.Writer == nil {
		return nil, fmt.Errorf("%s is read-only: %s", target.Address(), target.ReadOnlyReason)
	}
	return target.Writer, nil
}

// Run plans the write, and makes it if Execute is set. Cancelling the context stops
// the job only until the write is sent; after that, the job runs to its end.
func (j Job) Run(ctx context.Context) (*offsets.Plan, error) { return j.run(ctx) }

// run works on a copy of the job, so that the rows of a saved plan can be freed.
func (j *Job) run(ctx context.Context) (*offsets.Plan, error) {
	waiter := waiter{job: j, deadline: time.Now().Add(j.Wait)}
	seen := commitTimes{}
	for {
		checked := j.Backups.startCheck(ctx)
		in, err := j.readInputs(ctx)
		if err != nil {
			return nil, err
		}
		checked()
		in.plannedOnce = !j.Execute || j.Wait <= 0
		if in.plannedOnce {
			j.Intent = withoutRows(j.Intent)
		}
		x := &executor{job: j, inputs: in}
		if x.proposal, err = makePlan(j.Intent, j.Options, in); err != nil {
			return nil, err
		}
		in.saved, in.source, in.translated, in.idle = nil, nil, nil, nil // They are large, and only the planner needs them.
		j.sign(x.plan)
		x.checkWritable(ctx)
		if !j.Execute {
			x.preview(ctx)
		}
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case !j.Execute && (blockedBy(x.plan, unplanned) || blockedBy(x.plan, groupsMissing)):
			return x.plan, ErrPartial
		case !j.Execute:
			return x.plan, nil
		case len(x.plan.Blockers) == 0:
			if err := x.executeWhenStopped(ctx, seen); len(x.plan.Blockers) == 0 {
				return x.plan, err
			}
		}
		if !worthWaiting(x.plan) || j.Wait <= 0 {
			return x.plan, ErrRefused
		}
		if !time.Now().Before(waiter.deadline) {
			sayWaitRanOut(x.plan, j.Wait)
			return x.plan, ErrRefused
		}
		if err := waiter.wait(ctx, &x.proposal, in.current); err != nil {
			return nil, err
		}
	}
}

const pollInterval = 500 * time.Millisecond

// A waiter implements --wait.
type waiter struct {
	job        *Job
	deadline   time.Time
	waitingFor string
}

// worthWaiting reports whether waiting can remove the plan's blockers.
func worthWaiting(plan *offsets.Plan) bool {
	has := func(policy waitPolicy) bool {
		return slices.ContainsFunc(plan.Blockers, func(b offsets.Blocker) bool { return guardOf(b).wait == policy })
	}
	kept := slices.ContainsFunc(plan.Blockers, func(b offsets.Blocker) bool { return strings.HasPrefix(b.Message, keptPrefix) })
	return has(waitForIt) && !has(neverGoesAway) && !kept
}

// wait returns when it is time to plan again.
func (w *waiter) wait(ctx context.Context, p *proposal, groups *offsets.Snapshot) (err error) {
	if blockedBy(p.plan, runningJob) && len(p.busy) == 0 {
		return w.pause(ctx, "a running job to stop committing")
	}
	if len(p.busy) == 0 && blockedBy(p.plan, copyBehind) {
		return w.pause(ctx, "the copy to catch up")
	}
	if len(p.busy) == 0 {
		return w.pause(ctx, "an open transaction to end")
	}
	for members := blockingMembers(p.edits, groups); time.Now().Before(w.deadline); {
		if err := w.pause(ctx, "members to leave: "+cmp.Or(members.join("; "), "a member that has just joined")); err != nil {
			return err
		}
		if groups, err = w.job.Store.Read(ctx, offsets.Query{GroupSelector: offsets.Named(p.busy...), SkipCommits: true}); err != nil {
			return err
		}
		if members = blockingMembers(p.edits, groups); members.count == 0 {
			break
		}
	}
	return nil // If the time is over, the last plan names the members that are still there.
}

func blockingMembers(edits []edit, groups *offsets.Snapshot) examples {
	var members examples
	for _, e := range edits {
		if group := groups.Group(e.Name); group != nil && e.blockedByMembers(group) {
			members.add(func() string { return formatMembers(group) })
		}
	}
	return members
}

func (w *waiter) pause(ctx context.Context, waitingFor string) error {
	if waitingFor != w.waitingFor {
		w.waitingFor = waitingFor
		w.job.Progress("waiting up to " + format.Duration(time.Until(w.deadline).Round(time.Second)) + " for " + waitingFor)
	}
	return pause.For(ctx, min(pollInterval, time.Until(w.deadline)))
}

// sayWaitRanOut replaces the advice to use --wait, which the user has already followed.
func sayWaitRanOut(plan *offsets.Plan, wait time.Duration) {
	for i, blocker := range plan.Blockers {
		if g := guardOf(blocker); g.wait == waitForIt {
			plan.Blockers[i].Message = strings.TrimSuffix(blocker.Message, g.advice) + fmt.Sprintf(g.afterWait, format.Duration(wait))
		}
	}
}
