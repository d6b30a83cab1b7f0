package reset

import (
	"context"
	"time"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsets"
)

const pollInterval = 500 * time.Millisecond

// A waiter outlasts live members and open transactions, for --wait.
type waiter struct {
	job      *Job
	deadline time.Time
	said     string
}

// wait reports whether it is worth planning afresh.
func (w *waiter) wait(ctx context.Context, d *draft) (bool, error) {
	hopeless := d.blockedBy(offsets.GuardReadOnly, offsets.GuardNoBackup, offsets.GuardNewGroup, offsets.GuardForeign,
		offsets.GuardUnsupported, offsets.GuardNoRollback)
	if hopeless || !d.blockedBy(offsets.GuardMembers, offsets.GuardPending) || !time.Now().Before(w.deadline) {
		return false, nil
	}
	if len(d.busy) == 0 {
		w.say("an open transaction to end")
		return true, w.pause(ctx)
	}
	for time.Now().Before(w.deadline) {
		members, err := w.remaining(ctx, d)
		if err != nil || members.count == 0 {
			return true, err
		}
		w.say("members to go: " + members.join("; "))
		if err := w.pause(ctx); err != nil {
			return false, err
		}
	}
	return true, nil // The last plan names those who stayed.
}

// remaining lists the groups whose members are still in the way.
func (w *waiter) remaining(ctx context.Context, d *draft) (examples, error) {
	var members examples
	now, err := w.job.Store.Read(ctx, offsets.Query{Choice: offsets.Named(d.busy...), SkipCommits: true})
	if err != nil {
		return members, err
	}
	for _, e := range d.edits {
		if group := now.Group(e.Name); group != nil && e.disturbs(group) {
			members.add(func() string { return spellMembers(group) })
		}
	}
	return members, nil
}

func (w *waiter) say(what string) {
	if what != w.said {
		w.said = what
		w.job.progress("waiting up to " + format.Duration(time.Until(w.deadline).Round(time.Second)) + " for " + what)
	}
}

func (w *waiter) pause(ctx context.Context) error {
	return sleep(ctx, min(pollInterval, time.Until(w.deadline)))
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
