package describe

import (
	"context"
	"slices"
	"time"

	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
)

// WatchOptions say how often to sample, and for how long.
type WatchOptions struct {
	Interval time.Duration
	Count    int // 0 is no limit

	// StallAfter is how long a partition may lag without a commit before it counts as stalled.
	StallAfter time.Duration

	// History keeps the lags that a sparkline needs.
	History bool
}

// Sample is one reading of a watch. It has a report or an error.
type Sample struct {
	Time   time.Time
	Report *Report
	Err    error

	paces map[*Group][]pace // in the order of the rows
}

// Alerts say what went wrong in the reading, and what data is at risk.
func (s *Sample) Alerts() []string {
	switch {
	case s.Err != nil:
		return []string{"no new sample: " + s.Err.Error()}
	case len(s.Report.Groups) == 0 && len(s.Report.Snapshot.Gaps) == 0:
		return []string{"no group matches"}
	}
	return slices.Concat(s.Report.Failures(), s.Report.Warnings(), s.Report.Snapshot.Notes)
}

// Watch reads reports at an interval and shows each, until the count is reached
// or the context ends. After the first report it rides out failures, but for a
// refused login. It returns the last sample.
func Watch(ctx context.Context, source Source, read Reader, options WatchOptions, show func(*Sample) error) (*Sample, error) {
	w := newWatcher(options)
	for began := time.Now(); ; {
		start := time.Now()
		report, err := read(ctx)
		took := time.Since(start.Round(0)).Abs()
		sample := &Sample{Time: start, Report: report, Err: err}
		switch first := w.sample == 1; {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case refusal(report, err) != nil:
			return nil, refusal(report, err)
		case first && (err != nil || report.AllFailed()):
			return sample, err
		}
		// The wall clock, since the monotonic one stands still while a laptop sleeps and the offsets do not.
		w.observe(report, moment{at: start.Round(0).Sub(began) + took/2, blur: took / 2})
		if err == nil {
			w.inspect(ctx, source, report)
			sample.paces = w.paces(report)
		}
		if err := show(sample); err != nil || w.sample-1 == options.Count {
			return sample, err
		}
		if err := sleep(ctx, options.Interval-time.Since(start)); err != nil {
			return nil, err
		}
	}
}

// refusal finds a refused login in the outcome of a read.
func refusal(report *Report, err error) error {
	if cluster.Refused(err) {
		return err
	}
	if report != nil && report.AllFailed() && cluster.Refused(report.Groups[0].Err) {
		return report.Groups[0].Err
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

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
