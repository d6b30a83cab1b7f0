package watch

import (
	"iter"
	"slices"
	"time"

	"github.com/kgroups/kgroups/describe"
)

// sample is the result of one read. It has a report or an error. Its rates are valid only until the next read.
type sample struct {
	time    time.Time
	report  *describe.Report
	err     error
	history *history
}

// alerts say what could not be read, and what data is at risk.
func (s *sample) alerts() []string {
	switch {
	case s.err != nil:
		return []string{"no new sample: " + s.err.Error()}
	case len(s.report.Groups) == 0 && len(s.report.Snapshot.Gaps) == 0:
		return []string{"no group matches"}
	}
	return slices.Concat(s.report.Failures(), s.report.Warnings(), s.report.Snapshot.Notes)
}

// withRates is a row of a sample: a partition or a sum of partitions, with its rates.
type withRates[R any] struct {
	row *R
	rates
	lags []float32 // of the latest samples, oldest first; only on the screen
}

func (r *withRates[R]) addLags(lags []int64) {
	if r.lags == nil {
		r.lags = make([]float32, len(lags))
	}
	for i, lag := range lags {
		r.lags[i] += float32(lag)
	}
}

func appendPartitions(rows []withRates[describe.Row], group *describe.Group, byRow []rates) []withRates[describe.Row] {
	for i, r := range byRow {
		rows = append(rows, withRates[describe.Row]{row: &group.Rows[i], rates: r})
	}
	return rows
}

func (s *sample) sumsOf(group *describe.Group, byRow []rates, view describe.View) []withRates[describe.Sum] {
	g, sums, index := s.history.unpacked(group), group.Sums(view), map[describe.SumKey]int{}
	rows := make([]withRates[describe.Sum], len(sums))
	for i := range sums {
		index[sums[i].SumKey], rows[i].row = i, &sums[i]
	}
	for i, r := range byRow {
		sum := &rows[index[group.Rows[i].SumKey(view)]]
		if sum.add(r); g.lagCount == 0 || !group.Rows[i].HasLag {
			continue
		}
		sum.addLags(g.lagsOf(i))
	}
	for i := range rows {
		rows[i].finish(group)
	}
	return rows
}

func (s *sample) partitions(options describe.PrintOptions) iter.Seq[*withRates[describe.Row]] {
	return eachRow(s, options, (*describe.Row).SortKey, appendPartitions)
}

func (s *sample) sums(options describe.PrintOptions) iter.Seq[*withRates[describe.Sum]] {
	return eachRow(s, options, (*describe.Sum).SortKey, func(rows []withRates[describe.Sum], group *describe.Group, byRow []rates) []withRates[describe.Sum] {
		return append(rows, s.sumsOf(group, byRow, options.View)...)
	})
}

// eachRow filters and sorts the rows of all groups. Unless it sorts by lag, it holds only one group's rows at a time.
func eachRow[R any](s *sample, options describe.PrintOptions, lag func(*R) int64, appendRows func([]withRates[R], *describe.Group, []rates) []withRates[R]) iter.Seq[*withRates[R]] {
	return func(yield func(*withRates[R]) bool) {
		var rows []withRates[R]
		if options.WorstFirst && !options.View.Sums() {
			rows = make([]withRates[R], 0, s.report.RowCount())
		}
		for n, group := range s.report.Groups {
			if rows = appendRows(rows, group, s.history.rates(group)); options.WorstFirst && n < len(s.report.Groups)-1 {
				continue
			}
			rows = describe.FilterAndSort(rows, options, func(r *withRates[R]) int64 { return lag(r.row) })
			for i := range rows {
				if !yield(&rows[i]) {
					return
				}
			}
			rows = rows[:0]
		}
	}
}
