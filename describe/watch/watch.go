// Package watch reads a report at an interval, and adds rates and the time to catch up.
package watch

import (
	"context"
	"errors"
	"iter"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/heap"
	"github.com/kgroups/kgroups/internal/pause"
	"github.com/kgroups/kgroups/internal/records"
)

// Options say how often to take a sample, and how to print it.
type Options struct {
	Interval   time.Duration
	Count      int           // 0 means no limit
	StallAfter time.Duration // how long a partition may have lag and no new commit before it is stalled
	Print      describe.PrintOptions
	Warn       func(...string) // receives new alerts when there is no screen to show them

	sparklines     bool
	outlastsErrors bool // continue even if the first read fails
}

// Run prints samples until it reaches the count or the context ends. It returns the result of the last read.
func Run(ctx context.Context, source describe.Source, read describe.Reader, out format.Output, options Options) (*describe.Report, error) {
	var p printer
	if options.sparklines = out.Draws(0) && os.Getenv("TERM") != "dumb"; options.sparklines {
		p = &screen{kind: out.Kind, w: out.W, options: options, closed: make(chan struct{})}
	} else {
		p = newStream(out, options)
	}
	report, err := takeSamples(ctx, source, read, options, p.print)
	return report, errors.Join(err, p.Close())
}

type printer interface {
	print(*sample) error
	Close() error
}

// forgetEvery is the number of samples after which the client drops what it knows about deleted groups and topics.
const forgetEvery = 100

// takeSamples continues after a failed read, unless it was the first read or the login was refused.
func takeSamples(ctx context.Context, source describe.Source, read describe.Reader, options Options, show func(*sample) error) (*describe.Report, error) {
	ctx = records.WithLessMemory(ctx) // A watch may run for days, so its memory matters more than the speed of one sample.
	h := newHistory(options)
	heap.KeepSmall()   // The first report may be large.
	var heapSize int64 // with the previous report, if that was large
	for first := true; ; {
		start := time.Now()
		report, err := readInto(ctx, read, heapSize)
		took := time.Since(start.Round(0)).Abs()
		switch refused := describe.RefusedLogin(report, err); {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case refused != nil:
			return nil, refused
		case h.samples == 0 && !options.outlastsErrors && (err != nil || report.AllFailed()):
			return report, err
		}
		large := err == nil && report.RowCount() >= heap.ManyRows
		if large {
			heap.KeepSmallest()
		} else if err == nil {
			heap.Relax()
		}
		var before *past
		if first && err == nil && !report.AllFailed() {
			first, before = false, readPast(ctx, source, report, start.Add(took/2))
		}
		// Use the wall clock. The monotonic clock stops while a laptop sleeps, but the offsets keep moving.
		h.addWithPast(report, readTime{at: time.Duration(start.UnixNano()) + took/2, uncertainty: took / 2}, before)
		if err == nil {
			h.checkForMarkers(ctx, source, report)
		}
		if err := show(&sample{time: start, report: report, err: err, history: h}); err != nil {
			return nil, err
		}
		if h.samples == options.Count {
			return report, err
		}
		if h.samples%forgetEvery == 0 {
			if client, err := source.Cluster(); err == nil {
				client.Forget()
			}
		}
		if heapSize = 0; large {
			heapSize = heap.InUse()
			runtime.GC() // This frees the report before the next one is read, so that there are never two.
		}
		if err := pause.For(ctx, options.Interval-time.Since(start)); err != nil {
			return nil, err
		}
	}
}

// readInto lets the heap grow to the size that the previous report needed, which avoids most garbage collections.
func readInto(ctx context.Context, read describe.Reader, heapSize int64) (*describe.Report, error) {
	if heapSize > 0 {
		defer heap.GrowTo(heapSize)()
	}
	return read(ctx)
}

// stream appends each sample to the output. As JSON it is {"samples": [...]}, which Close completes.
type stream[R any] struct {
	*format.Stream[R]
	options  Options
	rowsOf   func(*sample, describe.PrintOptions) iter.Seq[*R]
	time     time.Time
	warnings warnings
}

func newStream(out format.Output, options Options) printer {
	out.Terminal = false
	if options.Print.View.Sums() {
		return streamOf(out, options, sumColumns(&options), (*sample).sums)
	}
	return streamOf(out, options, partitionColumns(&options), (*sample).partitions)
}

func streamOf[R any](out format.Output, options Options, columns []format.Column[R], rowsOf func(*sample, describe.PrintOptions) iter.Seq[*R]) printer {
	s := &stream[R]{options: options, rowsOf: rowsOf, warnings: warnings{warn: options.Warn}}
	timeColumn := format.Column[R]{Header: "TIME", Key: "time", Value: func(*R) format.Value { return format.TimeMillis(s.time) }}
	s.Stream = format.NewStream(out, "samples", slices.Insert(columns, 0, timeColumn))
	return s
}

func (s *stream[R]) print(latest *sample) error {
	s.warnings.update(latest.alerts())
	if s.time = latest.time; latest.report == nil {
		return nil
	}
	for row := range s.rowsOf(latest, s.options.Print) {
		if err := s.Row(row); err != nil {
			return err
		}
	}
	return s.Flush()
}

// warnings passes on the alerts that the previous sample did not have.
type warnings struct {
	warn     func(...string)
	previous []string
}

func (w *warnings) update(alerts []string) {
	w.warn(slices.DeleteFunc(slices.Clone(alerts), func(alert string) bool { return slices.Contains(w.previous, alert) })...)
	w.previous = alerts
}
