package describe

import (
	"math"
	"slices"
	"time"

	"github.com/kgroups/kgroups/format"
)

// pacedRow and pacedSum are the rows of a sample's views.
type (
	pacedRow struct {
		*Row
		pace
	}
	pacedSum struct {
		sum
		pace
	}
)

func (s *Sample) rows(options PrintOptions) []pacedRow {
	count := 0
	for _, paces := range s.paces {
		count += len(paces)
	}
	rows := make([]pacedRow, 0, count)
	for _, group := range s.Report.Groups {
		for i, pace := range s.paces[group] {
			rows = append(rows, pacedRow{&group.Rows[i], pace})
		}
	}
	return arrange(rows, options, func(r *pacedRow) int64 { return r.rank() })
}

func (s *Sample) sums(options PrintOptions) []pacedSum {
	var sums []pacedSum
	for _, group := range s.Report.Groups {
		first := len(sums)
		places := map[sumKey]int{}
		for _, part := range sumsOf(group, options.View) {
			places[sumKey{part.topic, part.member}] = len(sums)
			sums = append(sums, pacedSum{sum: part})
		}
		for i, pace := range s.paces[group] {
			total := &sums[places[keyOf(&group.Rows[i], options.View)]].pace
			total.add(pace)
		}
		for i := first; i < len(sums); i++ {
			if group.Err != nil {
				sums[i].pace = unknownPace()
			} else if sums[i].trend == noTrend {
				sums[i].consume = math.NaN()
			}
		}
	}
	return arrange(sums, options, func(s *pacedSum) int64 { return s.rank() })
}

// pick keeps the columns that a watch has room for. Programs get them all.
func pick[R any](columns []format.Column[R], headers ...string) []format.Column[R] {
	for i := range columns {
		columns[i].Wide = !slices.Contains(headers, columns[i].Header)
		columns[i].Total = false
	}
	return columns
}

// around puts the pace before the columns that only -o wide shows, and before the error.
func around[R any](columns, paces []format.Column[R]) []format.Column[R] {
	return slices.Insert(columns, 1+slices.IndexFunc(columns, func(c format.Column[R]) bool { return c.Key == "time_lag_seconds" }), paces...)
}

func pacedRowColumns(options PrintOptions, live bool) []format.Column[pacedRow] {
	columns := pick(append(groupOfRow(), rowColumns(options)...), "GROUP", "TOPIC", "PARTITION", "CURRENT-OFFSET", "LOG-END-OFFSET", "LAG", "TIME-LAG")
	for i := range columns {
		if columns[i].Identifier && columns[i].Key != "partition" {
			columns[i].Drop = 6
		}
	}
	paces := slices.DeleteFunc(paceColumns(live), func(c format.Column[pace]) bool { return c.Key == "stalled_partitions" })
	return around(format.Via(func(r *pacedRow) *Row { return r.Row }, columns...), format.Via(func(r *pacedRow) *pace { return &r.pace }, paces...))
}

func pacedSumColumns(options PrintOptions, live bool) []format.Column[pacedSum] {
	columns := slices.DeleteFunc(sumColumns(options), func(c format.Column[sum]) bool { return c.Key == "findings" })
	columns = pick(columns, "GROUP", "TOPIC", "CONSUMER-ID", "STATE", "#MEMBERS", "LAG", "TIME-LAG")
	for i := range columns {
		if columns[i].Key == "state" || columns[i].Key == "members" {
			columns[i].Drop = 6
		}
	}
	return around(format.Via(func(s *pacedSum) *sum { return &s.sum }, columns...), format.Via(func(s *pacedSum) *pace { return &s.pace }, paceColumns(live)...))
}

func paceColumns(live bool) []format.Column[pace] {
	rateValue := func(r rate) format.Value { return format.Float(math.Round(r*1000) / 1000) }
	catchUp := durationColumn("CATCH-UP", "catch_up_seconds", (*pace).timeToCatchUp)
	inTime := catchUp.Cell
	catchUp.Short, catchUp.Cell = "ETA", func(p *pace) format.Value {
		if p.never() {
			return format.Text("never").Styled(format.Red)
		}
		return inTime(p)
	}
	return []format.Column[pace]{
		{Header: "PRODUCE/S", Short: "IN/S", Key: "produce_rate", MinWidth: numberWidth, Drop: 2, Value: func(p *pace) format.Value { return rateValue(p.produce) }},
		{Header: "CONSUME/S", Short: "OUT/S", Key: "consume_rate", MinWidth: numberWidth, Drop: 1, Value: func(p *pace) format.Value { return rateValue(p.consume) }},
		{Header: when(live, "HISTORY"), Drop: 3, Value: func(p *pace) format.Value { return format.TextOrNull(sparkline(p.lags)).Styled(format.Cyan) }},
		{Header: "TREND", Key: "trend", MinWidth: nameWidth, Value: func(p *pace) format.Value { return format.TextOrNull(p.trend.String()).Styled(p.trend.style()) }},
		{Header: "STALLED", Key: "stalled_partitions", Drop: 4, Value: func(p *pace) format.Value { return format.Int(p.stalled) }},
		catchUp,
		{Key: "never_catches_up", Value: func(p *pace) format.Value {
			if _, known := p.timeToCatchUp(); !known && !p.never() {
				return format.Null()
			}
			return format.Bool(p.never())
		}},
	}
}

func (t trend) style() format.Style {
	switch {
	case t >= fallingBehind:
		return format.Red
	case t >= catchingUp:
		return format.Yellow
	}
	return format.Green
}

// Appender writes one sample after another, for a pipe.
type Appender interface {
	Append(*Sample) error
	Close() error
}

// NewAppender starts the output. As JSON it is {"samples": [...]}, complete after Close.
func NewAppender(out format.Output, options PrintOptions) Appender {
	out.Terminal = false
	if options.View.Sums() {
		return newAppender(out, pacedSumColumns(options, false), func(s *Sample) []pacedSum { return s.sums(options) })
	}
	return newAppender(out, pacedRowColumns(options, false), func(s *Sample) []pacedRow { return s.rows(options) })
}

type appender[R any] struct {
	*format.Stream[R]
	rowsOf func(*Sample) []R
	time   time.Time
}

func newAppender[R any](out format.Output, columns []format.Column[R], rowsOf func(*Sample) []R) *appender[R] {
	a := &appender[R]{rowsOf: rowsOf}
	timeColumn := format.Column[R]{Header: "TIME", Key: "time", Value: func(*R) format.Value { return format.TimeMillis(a.time) }}
	a.Stream = format.NewStream(out, "samples", slices.Insert(columns, 0, timeColumn))
	return a
}

func (a *appender[R]) Append(sample *Sample) error {
	if sample.Report == nil {
		return nil
	}
	a.time = sample.Time
	rows := a.rowsOf(sample)
	for i := range rows {
		if err := a.Row(&rows[i]); err != nil {
			return err
		}
	}
	return a.Flush()
}
