package watch

import (
	"cmp"
	"slices"
	"time"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/internal/offsets"
)

// urgency orders the groups on the screen. The lowest comes first.
type urgency int

const (
	liveAndStalled urgency = iota
	liveAndNotCatchingUp
	unreadableOrStopped // it could not be read, or it has stopped with lag while we looked
	liveAndCatchingUp
	liveAndFine
	abandoned // it has no members, and has not been seen to read
)

const (
	maxScreenRows = 500 // of one table; more than a window has
	maxUnfolded   = 3   // more abandoned groups than this are folded into one line
)

func (s *sample) urgencyOf(group *describe.Group, sum rates) urgency {
	g := s.history.groups[group.Name]
	stopped := group.KnowsMembers() && !g.hasMembers() && (g.steppedAt == 0 || !g.wasActive || sum.stalled > 0)
	switch {
	case group.Err != nil, stopped && g.wasActive && group.Total.KnownLag > 0:
		return unreadableOrStopped
	case stopped:
		return abandoned
	case sum.stalled > 0:
		return liveAndStalled
	case sum.neverCatchesUp():
		return liveAndNotCatchingUp
	case sum.trend >= catchingUp:
		return liveAndCatchingUp
	}
	return liveAndFine
}

// overview is what the screen keeps of a sample. It has copies of only the most urgent
// rows, so that the report's memory is free while the next one is read.
type overview struct {
	time       time.Time
	sums       shortlist[describe.Sum]
	partitions shortlist[describe.Row]

	folded    int // the number of abandoned groups that are left out
	foldedLag int64
}

func newOverview(s *sample, options describe.PrintOptions) *overview {
	o := &overview{time: s.time}
	urgencies, foldable := make([]urgency, len(s.report.Groups)), 0
	folds := func(n int) bool {
		return urgencies[n] == abandoned && !s.report.Request.Groups.IsNamed(s.report.Groups[n].Name)
	}
	for n, group := range s.report.Groups {
		if urgencies[n] = s.urgencyOf(group, total(group, s.history.rates(group))); folds(n) {
			foldable++
		}
	}
	view := options.View
	if !view.Sums() {
		view = describe.ByGroup
	}
	for n, group := range s.report.Groups {
		if folds(n) && foldable > maxUnfolded && foldable < len(s.report.Groups) {
			o.folded, o.foldedLag = o.folded+1, o.foldedLag+group.Total.KnownLag
			continue
		}
		byRow := s.history.rates(group)
		for _, sum := range s.sumsOf(group, byRow, view) {
			o.sums.offer(sum, urgencies[n], sum.row.SortKey(), options)
		}
		if g := s.history.unpacked(group); !options.View.Sums() {
			for i, r := range byRow {
				row := withRates[describe.Row]{row: &group.Rows[i], rates: r}
				if kept := o.partitions.offer(row, urgencies[n], row.row.SortKey(), options); kept != nil && row.row.HasLag {
					kept.addLags(g.lagsOf(i))
				}
			}
		}
	}
	o.sums.trim()
	o.partitions.trim()
	o.detach()
	return o
}

// detach replaces the rows with copies that do not lead to the rest of the report.
func (o *overview) detach() {
	copies := map[*describe.Group]*describe.Group{}
	copyOf := func(group *describe.Group) *describe.Group {
		if copies[group] == nil {
			copied := new(*group)
			copied.Group, copied.Rows = new(*group.Group), nil
			copied.Commits = append([]offsets.Commit(nil), group.Commits[:min(len(group.Commits), 1)]...) // Found needs one.
			copies[group] = copied
		}
		return copies[group]
	}
	for i := range o.sums.rows {
		sum := new(*o.sums.rows[i].row)
		sum.Group, o.sums.rows[i].row = copyOf(sum.Group), sum
	}
	for i := range o.partitions.rows {
		row := new(*o.partitions.rows[i].row)
		row.Commit, row.Log, row.Group = new(*row.Commit), new(*row.Log), copyOf(row.Group)
		o.partitions.rows[i].row = row
	}
}

// shortlist keeps the most urgent rows of a table.
type shortlist[R any] struct {
	rows    []ranked[R]
	count   int // of all rows, also those that were not kept
	trimmed bool
}

type ranked[R any] struct {
	withRates[R]
	urgency urgency // of its group
	lag     int64
	index   int // its place in the report
}

// compare puts the stalled rows of the most urgent groups first, and then those with the highest lag.
func (r ranked[R]) compare(other ranked[R]) int {
	return cmp.Or(cmp.Compare(r.urgency, other.urgency), cmp.Compare(min(other.stalled, 1), min(r.stalled, 1)),
		cmp.Compare(other.lag, r.lag), cmp.Compare(r.index, other.index))
}

// offer returns the row if it was kept. The pointer is valid until the next call.
func (l *shortlist[R]) offer(row withRates[R], urgency urgency, lag int64, options describe.PrintOptions) *withRates[R] {
	if options.MinLag != nil && lag < *options.MinLag {
		return nil
	}
	if len(l.rows) == 2*maxScreenRows {
		l.trim()
	}
	candidate := ranked[R]{row, urgency, lag, l.count}
	if l.count++; l.trimmed && candidate.compare(l.rows[maxScreenRows-1]) > 0 {
		return nil
	}
	l.rows = append(l.rows, candidate)
	return &l.rows[len(l.rows)-1].withRates
}

func (l *shortlist[R]) trim() {
	if slices.SortFunc(l.rows, ranked[R].compare); len(l.rows) > maxScreenRows {
		l.rows, l.trimmed = slices.Delete(l.rows, maxScreenRows, len(l.rows)), true
	}
}

// first returns the most urgent rows. If that is all of them, equally urgent ones are in the order that the user chose.
func (l *shortlist[R]) first(count int, options describe.PrintOptions) []withRates[R] {
	chosen := slices.Clone(l.rows[:min(count, len(l.rows))])
	if len(chosen) == l.count && !options.WorstFirst {
		slices.SortFunc(chosen, func(a, b ranked[R]) int {
			return cmp.Or(cmp.Compare(a.urgency, b.urgency), cmp.Compare(a.index, b.index))
		})
	}
	rows := make([]withRates[R], len(chosen))
	for i := range chosen {
		rows[i] = chosen[i].withRates
	}
	return rows
}
