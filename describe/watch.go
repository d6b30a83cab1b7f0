package describe

import (
	"context"
	"slices"
	"time"

	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/pause"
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
		if err := pause.For(ctx, options.Interval-time.Since(start)); err != nil {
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
