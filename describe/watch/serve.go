package watch

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/heap"
)

// Serve takes samples until the context ends, and serves the latest one at /metrics. It closes the listener.
func Serve(ctx context.Context, listener net.Listener, source describe.Source, read describe.Reader, options Options) error {
	sampling, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	options.outlastsErrors = true
	heap.KeepSmallest() // Also for the first sample, because its speed does not matter here.
	e := newExporter(options)
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", e)
	server := &http.Server{Handler: routes, ReadTimeout: 30 * time.Second, WriteTimeout: 2 * time.Minute, IdleTimeout: 5 * time.Minute}
	defer server.Close()
	go func() { stop(fmt.Errorf("cannot serve the metrics: %w", server.Serve(listener))) }()

	_, err := takeSamples(sampling, source, read, options, e.print)
	if ctx.Err() == nil && sampling.Err() != nil {
		return context.Cause(sampling)
	}
	return err
}

// exporter keeps the metrics of the latest sample as text, so that a scrape never waits for Kafka.
type exporter struct {
	options  Options
	warnings warnings
	latest   atomic.Pointer[page]
}

// page is never changed after it was published.
type page struct {
	compressed pieces // the metrics in gzip, which takes a twentieth of the memory; nil if the sample failed
	expires    time.Time
	succeeded  time.Time // when the last good sample was taken; zero if there was none
}

// pieces keeps each write. A buffer that doubles would need up to three times the memory while it grows.
type pieces [][]byte

func (p *pieces) Write(data []byte) (int, error) {
	*p = append(*p, bytes.Clone(data))
	return len(data), nil
}

func (p *pieces) reader() io.Reader { return new(net.Buffers(slices.Clone(*p))) }

// compressionLevel makes the page a quarter smaller than the fastest level does. Two pages are in memory while one is written.
const compressionLevel = 7

// gracePeriod is how much longer than usual a sample may take before the previous one is withdrawn.
const gracePeriod = 10 * time.Second

func newExporter(options Options) *exporter {
	e := &exporter{options: options, warnings: warnings{warn: options.Warn}}
	e.latest.Store(&page{})
	return e
}

func (e *exporter) print(latest *sample) error {
	if latest.report == nil {
		e.latest.Store(&page{succeeded: e.latest.Load().succeeded})
		e.warnings.update(latest.alerts())
		return nil
	}
	var text pieces
	buffer := bufio.NewWriterSize(&text, 32<<10)
	compressor, _ := gzip.NewWriterLevel(buffer, compressionLevel) // The level is valid.
	err := latest.report.Print(format.Output{W: compressor, Kind: describe.Prometheus}, describe.PrintOptions{MoreMetrics: func(m *describe.Metrics) {
		latest.rateMetrics(m)
		sampleMetrics(m, !latest.report.AllFailed(), e.succeeded(latest))
	}})
	if err := errors.Join(err, compressor.Close(), buffer.Flush()); err != nil {
		return err
	}
	// The wall clock also counts the time for which the machine was suspended.
	expires := time.Now().Round(0).Add(e.options.Interval + 2*time.Since(latest.time) + gracePeriod)
	e.latest.Store(&page{compressed: text, expires: expires, succeeded: e.succeeded(latest)})
	e.warnings.update(append(latest.alerts(), retentionAlerts(latest.report)...))
	return nil
}

func (e *exporter) succeeded(latest *sample) time.Time {
	if latest.report.AllFailed() {
		return e.latest.Load().succeeded
	}
	return latest.time
}

// retentionAlerts names the first topic for which the time left before retention is missing.
func retentionAlerts(report *describe.Report) []string {
	for row := range report.Rows() {
		if err := row.RetentionErr(); err != nil {
			return []string{fmt.Sprintf("the time left before retention is unknown for some topics, such as %q: %v", row.Topic, err)}
		}
	}
	return nil
}

// ServeHTTP ignores write errors, which only mean that the scraper has gone.
func (e *exporter) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	w.Header().Set("Vary", "Accept-Encoding")
	switch latest := e.latest.Load(); {
	case latest.compressed == nil || time.Now().After(latest.expires):
		m := describe.NewMetrics(w)
		sampleMetrics(m, false, latest.succeeded)
		_ = m.Flush()
	case strings.Contains(request.Header.Get("Accept-Encoding"), "gzip"):
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = io.Copy(w, latest.compressed.reader())
	default:
		if text, err := gzip.NewReader(latest.compressed.reader()); err == nil {
			_, _ = io.Copy(w, text)
		}
	}
}

func sampleMetrics(m *describe.Metrics, up bool, succeeded time.Time) {
	m.Gauge("kgroups_up", "1 if the latest sample could be read and is current, otherwise 0.")
	if up {
		m.Sample(1)
	} else {
		m.Sample(0)
	}
	m.Gauge("kgroups_last_success_timestamp_seconds", "When the last sample that could be read was taken.")
	if !succeeded.IsZero() {
		m.Sample(succeeded.Unix())
	}
}

func (s *sample) rateMetrics(m *describe.Metrics) {
	totals := make([]rates, len(s.report.Groups))
	for i, group := range s.report.Groups {
		totals[i] = total(group, s.history.rates(group))
	}
	eachGroup := func(name, help string, value func(*rates) float64) {
		m.Gauge(name, help)
		for i, group := range s.report.Groups {
			if number := value(&totals[i]); !math.IsNaN(number) {
				m.Float(rounded(number), "consumergroup", group.Name)
			}
		}
	}
	eachGroup("kgroups_produce_rate", "Offsets per second that are added to the group's partitions.", func(r *rates) float64 { return r.produce })
	eachGroup("kgroups_consume_rate", "Offsets per second that the group reads.", func(r *rates) float64 { return r.consume })
	eachGroup("kgroups_stalled_partitions", "The number of partitions that have lag and do not move.", func(r *rates) float64 {
		if r.trend == unknownTrend && math.IsNaN(r.produce) {
			return math.NaN()
		}
		return float64(r.stalled)
	})
	eachGroup("kgroups_catch_up_seconds", "The time until the group has caught up; +Inf if it never will at these rates.", func(r *rates) float64 {
		switch left, known := r.timeToCatchUp(); {
		case known:
			return left.Seconds()
		case r.neverCatchesUp():
			return math.Inf(1)
		}
		return math.NaN()
	})
}
