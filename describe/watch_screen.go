package describe

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kgroups/kgroups/format"
)

// The control sequences of a screen. Lines are overwritten and never cleared
// first, which is what would flicker.
const (
	enterScreen = "\x1b[?1049h"
	leaveScreen = "\x1b[?1049l"
	beginFrame  = "\x1b[?7l\x1b[H" // no wrapping, from the top
	endLine     = "\x1b[K"
	endFrame    = "\x1b[J\x1b[?7h"
)

const (
	resizePoll  = 100 * time.Millisecond
	tableHeader = 2 // the headings and their rule
	maxAlerts   = 3
)

// Screen redraws the latest sample in place, and again when the window changes size.
type Screen struct {
	kind     format.Kind
	w        io.Writer
	options  PrintOptions
	interval time.Duration
	closed   chan struct{}

	mu     sync.Mutex
	out    format.Output
	sample *Sample // the latest with a report
	alerts []string
	frame  []string
}

// NewScreen prepares a screen, which opens with the first sample.
func NewScreen(out format.Output, options PrintOptions, interval time.Duration) *Screen {
	return &Screen{kind: out.Kind, w: out.W, options: options, interval: interval, closed: make(chan struct{})}
}

// Append implements Appender.
func (s *Screen) Append(sample *Sample) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sample == nil {
		_, _ = io.WriteString(s.w, enterScreen) // The frame's write reports the failure.
		go s.followSize()
	}
	if s.alerts = sample.Alerts(); sample.Err == nil {
		s.sample = sample.frozen()
	}
	return s.draw()
}

// frozen copies the lags, which the watch goes on changing while the screen may redraw.
func (s *Sample) frozen() *Sample {
	for _, paces := range s.paces {
		for i := range paces {
			paces[i].lags = slices.Clone(paces[i].lags)
		}
	}
	return s
}

// followSize polls, since Windows has no signal for a resize.
func (s *Screen) followSize() {
	for {
		select {
		case <-s.closed:
			return
		case <-time.After(resizePoll):
		}
		s.mu.Lock()
		if now := format.NewOutput(s.w, s.kind); s.sample != nil && (now.Width != s.out.Width || now.Height != s.out.Height) {
			_ = s.draw() // The next sample reports the failure.
		}
		s.mu.Unlock()
	}
}

// Close restores the terminal, and leaves the last frame in its scrollback.
func (s *Screen) Close() error {
	close(s.closed)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sample == nil {
		return nil
	}
	s.sample = nil
	_, err := io.WriteString(s.w, leaveScreen+strings.Join(s.frame, "\n")+"\n")
	return err
}

func (s *Screen) draw() error {
	s.out = format.NewOutput(s.w, s.kind)
	s.frame = s.compose(s.out)
	_, err := io.WriteString(s.w, beginFrame+strings.Join(s.frame, endLine+"\r\n")+endFrame)
	return err
}

// compose lays out the sums, and below them as many partitions as there is room for.
func (s *Screen) compose(out format.Output) []string {
	height := cmp.Or(out.Height, 24)
	out.Width = cmp.Or(out.Width, 80) - 1 // Clearing from the last column would erase it.
	lines := s.heading(out)

	options := s.options
	options.View = ByGroup
	if s.options.View.Sums() {
		options.View = s.options.View
	}
	sums := s.sample.sums(options)
	lines = append(lines, fitTable(out, height-len(lines), string(options.View), pacedSumColumns(options, true), sums,
		func(a, b *pacedSum) int { return worseFirst(&a.pace, &b.pace, a.rank(), b.rank()) })...)

	if room := height - len(lines) - 1; !s.options.View.Sums() && room > tableHeader+1 {
		columns := pacedRowColumns(options, true)
		if len(sums) == 1 {
			columns = columns[1:] // The group is named above.
		}
		lines = append(append(lines, ""), fitTable(out, room, "partition", columns, s.sample.rows(options),
			func(a, b *pacedRow) int { return worseFirst(&a.pace, &b.pace, a.rank(), b.rank()) })...)
	}
	return lines[:min(len(lines), height)]
}

func (s *Screen) heading(out format.Output) []string {
	line := func(style format.Style, text string) string {
		return out.Paint(style, format.Shorten(format.Escape(strings.Join(strings.Fields(text), " ")), out.Width))
	}
	lines := []string{line(format.Dim, fmt.Sprintf("%s, every %v; Ctrl-C ends", s.sample.Time.Format(time.TimeOnly), s.interval))}
	for _, alert := range s.alerts[:min(len(s.alerts), maxAlerts)] {
		lines = append(lines, line(format.Red, alert))
	}
	return lines
}

func worseFirst(a, b *pace, aRank, bRank int64) int {
	return cmp.Or(cmp.Compare(min(b.stalled, 1), min(a.stalled, 1)), cmp.Compare(bRank, aRank))
}

// fitTable draws rows in so many lines. If they are too many it keeps the worst.
func fitTable[R any](out format.Output, room int, noun string, columns []format.Column[R], rows []R, worse func(a, b *R) int) []string {
	if len(rows) == 0 {
		return nil
	}
	var footer []string
	if len(rows) > room-tableHeader {
		shown := min(max(room-tableHeader-1, 1), len(rows))
		slices.SortStableFunc(rows, func(a, b R) int { return worse(&a, &b) })
		footer = []string{out.Paint(format.Dim, format.Shorten(fmt.Sprintf("the worst %d of %s", shown, format.Count(len(rows), noun)), out.Width))}
		rows = rows[:shown]
	}
	var table strings.Builder
	out.W = &table
	_ = format.Write(out, "", columns, rows) // A Builder does not fail.
	return append(strings.Split(strings.TrimRight(table.String(), "\n"), "\n"), footer...)
}
