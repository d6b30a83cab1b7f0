package reset

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kgroups/kgroups/internal/background"
	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
)

// History is what a cluster knows about its groups beyond their offsets.
type History interface {
	Recent(ctx context.Context, query offsetlog.RecentQuery) map[string]*offsetlog.Recent
	OffsetsRetention(ctx context.Context, coordinator offsets.Broker) (time.Duration, error)
	RestartRetention(ctx context.Context, group string, topics []string) error
}

// HistoryOf returns nil for a store that is not a cluster, and so has no client.
func HistoryOf(client *cluster.Client) History {
	if client == nil {
		return nil
	}
	return clusterHistory{client}
}

type clusterHistory struct{ *cluster.Client }

func (c clusterHistory) Recent(ctx context.Context, query offsetlog.RecentQuery) map[string]*offsetlog.Recent {
	return offsetlog.ReadRecent(ctx, c.Client, query)
}

// history holds the reads that run in the background while the plan is made, so that they add no round trip.
type history struct {
	recent    func() (map[string]*offsetlog.Recent, error)
	retention func() (time.Duration, error)
}

// startRecent starts to read the offsets log, if the names of the groups are known already.
func (r *reader) startRecent(ctx context.Context, selector offsets.GroupSelector) {
	if source := r.job.History; source != nil && !selector.NeedsListing() {
		r.history.recent = background.Start(func() (map[string]*offsetlog.Recent, error) {
			return source.Recent(ctx, offsetlog.RecentQuery{Groups: selector.Names}), nil
		})
	}
}

// recentOf returns the tail of the offsets log for each of the edited groups.
func (x *executor) recentOf(ctx context.Context, edits []edit) map[string]*offsetlog.Recent {
	recent := map[string]*offsetlog.Recent{}
	if x.history.recent != nil {
		recent, _ = x.history.recent() // Each group has its own error.
	}
	if unread := namesOf(edits, func(e edit) bool { return recent[e.Name] == nil }); len(unread) > 0 {
		maps.Copy(recent, x.job.History.Recent(ctx, offsetlog.RecentQuery{Groups: unread}))
	}
	for _, e := range edits {
		// The group has commits, so a whole partition without them is the wrong partition.
		if r := recent[e.Name]; r.ReachesStart && !r.Found {
			recent[e.Name] = &offsetlog.Recent{Err: offsetlog.ErrOtherLayout}
		}
	}
	x.history.recent = func() (map[string]*offsetlog.Recent, error) { return recent, nil }
	return recent
}

func namesOf(edits []edit, keep func(edit) bool) (names []string) {
	for _, e := range edits {
		if keep(e) {
			names = append(names, e.Name)
		}
	}
	return names
}

// ownWriteMargin is how far a commit's time may be from that of the backup which explains it.
const ownWriteMargin = time.Minute

// eachOwnWrite passes the recent writes to this store to visit, the latest first, until it returns false.
func (x *executor) eachOwnWrite(ctx context.Context, groups offsets.GroupSelector, visit func(plan *offsets.Plan, from, until time.Time) bool) {
	// A plan that is undone may not be in our folder, and may have been written at any time since it was made.
	undo, undoes := x.job.Intent.(Undo)
	if undoes && !x.job.Backups.Has(undo.Plan.Backup) &&
		!visit(undo.Plan, undo.Plan.CreatedAt.Add(-ownWriteMargin), x.readAt.Add(ownWriteMargin)) {
		return
	}
	for head, err := range x.job.Backups.Newest(ctx) {
		if err != nil {
			return // Its write counts as a job's, which costs only a wait.
		}
		at, err := time.Parse(offsets.BackupIDLayout, head.Backup)
		if err != nil || x.readAt.Sub(at) > lookBack {
			return
		}
		if head.Store != x.address || x.traits.InCluster && head.ClusterID != x.clusterID || !hasGroup(head.Plan, groups) {
			continue
		}
		backup := undo.Plan
		if !undoes || undo.Name != head.Backup { // The backup that is undone has been read already.
			backup, err = head.whole()
		}
		if err != nil || !visit(backup, at.Add(-ownWriteMargin), at.Add(ownWriteMargin)) {
			return
		}
	}
}

// dropOwnCommits removes one commit for each row of a write. A job that repeats the offset keeps its other commits.
func dropOwnCommits(recent *offsetlog.Recent, written *offsets.GroupPlan, from, until time.Time) {
	for i := range written.Rows {
		row := &written.Rows[i]
		// A job or another tool may have committed the same offset shortly before, so the nearest commit is ours.
		own, nearest, middle := -1, until.Sub(from)/2, from.Add(until.Sub(from)/2)
		for n, commit := range recent.Commits[row.TopicPartition] {
			if distance := commit.Time.Sub(middle).Abs(); commit.Offset == row.New.Offset() && !commit.Transactional && distance <= nearest {
				own, nearest = n, distance
			}
		}
		if own >= 0 && row.Notes&offsets.NoteDone == 0 {
			recent.Commits[row.TopicPartition] = slices.Delete(recent.Commits[row.TopicPartition], own, own+1)
		}
	}
}

// isLastWrite reports whether a write of ours explains the modification time of a group outside Kafka.
func isLastWrite(group *offsets.Group, written *offsets.GroupPlan, backupTime time.Time) bool {
	// The margin is small, because there is only one time to compare. MySQL has it in whole seconds.
	const before, after = 2 * time.Second, 3 * time.Second
	if group.Modified == nil || group.Modified.At.Before(backupTime.Add(-before)) || group.Modified.At.After(backupTime.Add(after)) {
		return false
	}
	return !slices.ContainsFunc(written.Rows, func(row offsets.PlanRow) bool {
		commit, _ := group.Commit(row.TopicPartition)
		return !commit.SameOffset(row.New)
	})
}
