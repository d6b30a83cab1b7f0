package reset

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/timespec"
)

// IdleGroups is what the whole offsets log shows about unused groups.
type IdleGroups interface {
	// Has reports whether a group, as the coordinator has it now, is idle. For a group that could not be read, only the log counts.
	Has(group *offsets.Group) bool

	// Gaps are the parts of the log that could not be read.
	Gaps() []error
}

func describeIdleFor(d time.Duration) string {
	text := format.Duration(d)
	if back, _ := timespec.ParseDuration(text); back != d {
		text = d.String()
	}
	return "delete --idle-for " + text
}

// readIdle must be called before the groups are read, because a long log takes minutes.
func (r *reader) readIdle(ctx context.Context, selector offsets.GroupSelector, idleFor time.Duration) (err error) {
	if idleFor <= 0 {
		return nil
	}
	r.idleSince = r.now.Add(-idleFor)
	if r.idle, err = r.job.FindIdle(ctx, selector, r.idleSince); err != nil {
		return fmt.Errorf("cannot tell which groups are idle: %w", err)
	}
	return nil
}

// dropBusyGroups keeps the named groups, so that the guard can refuse them.
func (r *reader) dropBusyGroups() {
	if r.idle == nil {
		return
	}
	r.current.Gaps = append(r.current.Gaps, r.idle.Gaps()...)
	r.current.Groups = slices.DeleteFunc(r.current.Groups, func(g offsets.Group) bool { return !r.selector.IsNamed(g.Name) && !r.idle.Has(&g) })
}

func checkIdle(p *planner) {
	for _, e := range p.edits {
		if p.idle != nil && !p.idle.Has(p.current.Group(e.Name)) {
			p.addOnce(notIdle, e.Name)
		}
	}
}

// recheckIdle finds what the last read before the write cannot see: a commit that
// repeats an offset, and a member that has joined and left again.
func (x *executor) recheckIdle(ctx context.Context) error {
	if x.idleSince.IsZero() {
		return nil
	}
	names := namesOf(x.edits, func(edit) bool { return true })
	var unseen, used []string
	for name, r := range x.job.History.Recent(ctx, offsetlog.RecentQuery{Groups: names, Since: x.now.Add(-ownWriteMargin), Deep: true}) {
		if r.Err != nil || r.CompleteSince.After(x.now) {
			unseen = append(unseen, name)
		} else if usedSince(r, x.idleSince) {
			used = append(used, name)
		}
	}
	slices.Sort(unseen)
	slices.Sort(used)
	for _, name := range used {
		x.addOnce(notIdle, name)
	}
	if len(unseen) == 0 {
		return nil
	}
	idle, err := x.job.FindIdle(ctx, offsets.Named(unseen...), x.idleSince)
	if err != nil {
		return fmt.Errorf("cannot check that the groups are still idle, so nothing was deleted: %w", err)
	}
	for _, name := range unseen {
		if !idle.Has(x.current.Group(name)) {
			x.addOnce(notIdle, name)
		}
	}
	return nil
}

func usedSince(recent *offsetlog.Recent, since time.Time) bool {
	for _, commits := range recent.Commits {
		if slices.ContainsFunc(commits, func(c offsetlog.TimedCommit) bool { return c.Time.After(since) }) {
			return true
		}
	}
	return recent.Pending > 0 || slices.ContainsFunc(recent.Rebalances, func(e offsetlog.Event) bool { return e.Time > since.UnixMilli() })
}
