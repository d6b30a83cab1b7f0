package reset

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/background"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
)

// Kafka deletes the commits of a classic group a fixed time after its last member left, however new they are.

const (
	defaultRetention = 7 * 24 * time.Hour
	joinsAtOnce      = 64
)

// An expiring group would lose the new commits soon after the write.
type expiring struct {
	edit
	left  time.Duration
	known bool // false if the log shows only that it may expire

	// denied is true if the user may not read the log. Nothing then shows whether the group is in danger.
	denied bool
}

var retentionNotRestarted = notice{"the retention time could not be restarted", "", "start the consumers soon, because the commits may expire"}

func (e expiring) describe() string {
	if e.denied {
		return e.Name + " (you may not read the offsets log, which shows when it became empty)"
	}
	if !e.known {
		return e.Name + " (its last members left before the part of the log that was read)"
	}
	return e.Name + " (in " + format.Duration(max(e.left, 0).Round(time.Second)) + ")"
}

func expiresFromEmpty(group *offsets.Group) bool {
	return group.Type == offsets.Classic && group.ProtocolType == "consumer" && len(group.Members) == 0 && group.Coordinator != nil
}

// startRetention starts to read the retention time, if a group's commits may expire. All brokers should have the same.
func (r *reader) startRetention(ctx context.Context) {
	source, i := r.job.History, slices.IndexFunc(r.current.Groups, func(g offsets.Group) bool { return expiresFromEmpty(&g) })
	if source == nil || i < 0 {
		return
	}
	coordinator := *r.current.Groups[i].Coordinator
	r.history.retention = background.Start(func() (time.Duration, error) { return source.OffsetsRetention(ctx, coordinator) })
}

func (x *executor) findExpiring(ctx context.Context) (found []expiring) {
	edits := slices.DeleteFunc(slices.Clone(x.edits), func(e edit) bool {
		return !expiresFromEmpty(x.current.Group(e.Name)) || !slices.ContainsFunc(e.rows, func(row *offsets.PlanRow) bool { return row.New.Committed() })
	})
	if len(edits) == 0 || x.history.retention == nil {
		return nil
	}
	recent := x.recentOf(ctx, edits)
	retention, err := x.history.retention()
	if err != nil || retention <= 0 {
		retention = defaultRetention
	}
	danger := offsetlog.ExpiringPart(x.readAt, retention)
	danger.Deep = true
	danger.Groups = namesOf(edits, func(e edit) bool {
		r := recent[e.Name]
		return r.Err == nil && r.EmptySince.IsZero() && !r.ReachesStart && retention > offsetlog.ExpiryMargin
	})
	older := map[string]*offsetlog.Recent{}
	if len(danger.Groups) > 0 {
		for name, r := range x.job.History.Recent(ctx, danger) {
			r.Commits = nil // They are large, and not needed.
			older[name] = r
		}
	}
	for _, e := range edits {
		if errors.Is(recent[e.Name].Err, offsets.ErrDenied) {
			found = append(found, expiring{edit: e, denied: true})
		} else if left, known, soon := expiryOf(recent[e.Name], older[e.Name], danger.Since, retention, x.readAt); soon {
			found = append(found, expiring{edit: e, left: left, known: known})
		}
	}
	return found
}

// expiryOf decides from the tail of the log, and from the older part since a time if that was read.
func expiryOf(tail, older *offsetlog.Recent, since time.Time, retention time.Duration, now time.Time) (left time.Duration, known, soon bool) {
	switch {
	case tail.Err != nil:
		return 0, false, false
	case !tail.EmptySince.IsZero() || tail.ReachesStart:
		left = tail.EmptySince.Add(retention).Sub(now)
		return left, true, tail.ExpiresFromEmpty && left < offsetlog.ExpiryMargin
	case older == nil || older.Err != nil:
		return 0, false, true
	}
	// The group may have had members again after this record, so the time left is not known.
	return 0, false, older.ExpiresFromEmpty || !older.ReachesBackTo(since)
}

// restartRetention gives each expiring group its whole retention time again, or adds the guard.
func (x *executor) restartRetention(ctx context.Context) error {
	found := x.findExpiring(ctx)
	if len(found) == 0 {
		return nil
	}
	x.stopEarlyReads()
	var groups examples
	for _, e := range found {
		groups.add(e.describe)
	}
	x.job.Progress("joining and leaving to restart the retention time, because the commits could expire soon: " + groups.join(", "))
	errs := make([]error, len(found))
	var joins errgroup.Group
	joins.SetLimit(joinsAtOnce)
	for i, e := range found {
		var topics []string
		for topic := range offsets.CommitsByTopic(x.current.Group(e.Name).Commits) {
			topics = append(topics, topic)
		}
		joins.Go(func() error {
			if ctx.Err() == nil {
				errs[i] = x.job.History.RestartRetention(ctx, e.Name, topics)
			}
			return ctx.Err()
		})
	}
	if err := joins.Wait(); err != nil {
		return err
	}
	for i, e := range found {
		var kind findingKind = expiresSoon
		if e.denied { // A refusal would be permanent, because this user can never see that the group is safe.
			kind = &retentionNotRestarted
		}
		if errs[i] != nil {
			x.add(kind, func() string { return e.describe() + ": " + errs[i].Error() })
		}
	}
	return nil
}
