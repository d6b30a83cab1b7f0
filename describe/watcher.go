package describe

import (
	"context"
	"time"

	"github.com/kgroups/kgroups/internal/offsets"
)

type trackKey struct {
	group string
	offsets.TopicPartition
}

// A watcher keeps a track for each row of the latest sample, and for no other.
type watcher struct {
	options WatchOptions
	tracks  map[trackKey]*track
	sample  int // the number of the next, from 1
}

func newWatcher(options WatchOptions) *watcher {
	return &watcher{options: options, tracks: map[trackKey]*track{}, sample: 1}
}

func (w *watcher) trackOf(row *Row) *track {
	return w.tracks[trackKey{row.Group.Name, row.TopicPartition}]
}

// observe takes in a report, or nil for a read that failed.
func (w *watcher) observe(report *Report, now moment) {
	w.sample++
	var groups []*Group
	if report != nil {
		groups = report.Groups
	}
	for _, group := range groups {
		for i := range group.Rows {
			row := &group.Rows[i]
			if !row.whole() {
				continue
			}
			t := w.trackOf(row)
			if t == nil {
				t = new(track)
				w.tracks[trackKey{group.Name, row.TopicPartition}] = t
			}
			if t.observe(row, now, w.sample); w.options.History && row.HasLag {
				t.remember(row.Lag)
			}
		}
	}
	for key, t := range w.tracks {
		if t.lastSample != w.sample {
			delete(w.tracks, key)
		}
	}
}

// inspect looks once at the records of each partition that stands still with a
// lag: if they are only transaction markers, it is not stalled but done. Without
// the Read ACL the offsets stand as they are.
func (w *watcher) inspect(ctx context.Context, source Source, report *Report) {
	var still []*Row
	for _, group := range report.Groups {
		still = append(still, group.rowsWhere(func(row *Row) bool {
			t := w.trackOf(row)
			return t != nil && row.Lag > 0 && t.inspectedEnd != row.Log.End && t.waiting() > 0 && t.quiet
		})...)
	}
	if len(still) == 0 {
		return
	}
	if client, err := source.Cluster(); err == nil && !report.Request.TimeLag {
		ctx, cancel := context.WithTimeout(ctx, max(w.options.Interval, time.Second))
		defer cancel()
		readHeads(ctx, client, still)
	}
	for _, row := range still {
		t := w.trackOf(row)
		t.inspectedEnd, t.nothingLeft = row.Log.End, row.Head != nil && row.Head.Err == nil && row.Head.Offset == offsets.None
		if !report.Request.TimeLag {
			row.Head = nil
		}
	}
}

func (w *watcher) paces(report *Report) map[*Group][]pace {
	paces := make(map[*Group][]pace, len(report.Groups))
	for _, group := range report.Groups {
		rows := make([]pace, len(group.Rows))
		for i := range group.Rows {
			switch row, t := &group.Rows[i], w.trackOf(&group.Rows[i]); {
			case t != nil:
				rows[i] = t.pace(row, w.options)
			case !row.Status.Has(TopicMissing):
				rows[i] = unknownPace()
			}
		}
		paces[group] = rows
	}
	return paces
}
