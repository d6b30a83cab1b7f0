package reset

import (
	"context"
	"iter"
	"maps"
	"time"

	"github.com/kgroups/kgroups/internal/background"
	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
)

// History is what a cluster knows about its groups beyond their offsets.
type History interface {
	Recent(ctx context.Context, query offsetlog.RecentQuery) iter.Seq2[string, *offsetlog.Recent]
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

func (c clusterHistory) Recent(ctx context.Context, query offsetlog.RecentQuery) iter.Seq2[string, *offsetlog.Recent] {
	return offsetlog.EachRecent(ctx, c.Client, query)
}

// history holds the reads that run in the background while the plan is made, so that they add no round trip.
type history struct {
	recent    func() (map[string]*offsetlog.Recent, error)
	retention func() (time.Duration, error)
}

// startRecent starts to read the offsets log, if the names of the groups are known already.
func (r *reader) startRecent(ctx context.Context, selector offsets.GroupSelector) {
	needed := r.job.Execute || len(selector.Names) <= maxPreviewedHistories
	if source := r.job.History; source != nil && needed && !selector.NeedsListing() {
		r.history.recent = background.Start(func() (map[string]*offsetlog.Recent, error) {
			return maps.Collect(source.Recent(ctx, offsetlog.RecentQuery{Groups: selector.Names})), nil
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
		maps.Insert(recent, x.job.History.Recent(ctx, offsetlog.RecentQuery{Groups: unread}))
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
