package watch

import (
	"math"
	"slices"
	"time"

	"github.com/kgroups/kgroups/describe"
)

// trend says how a lag changes. A higher value is worse.
type trend int8

const (
	noTrend trend = iota // there is no committed offset, so there is no lag
	caughtUp
	keepingUp // the lag is no more than what arrives between commits
	catchingUp
	unknownTrend
	steady
	fallingBehind
	stalled
)

func (t trend) String() string {
	return [...]string{
		caughtUp: "caught-up", keepingUp: "keeping-up", catchingUp: "catching-up",
		steady: "steady", fallingBehind: "falling-behind", stalled: "stalled",
	}[t]
}

// rates describe the progress of one partition, or of several together.
type rates struct {
	produce, consume float64       // offsets per second; NaN if unknown, which makes a sum unknown too
	catchUp          time.Duration // read it with timeToCatchUp
	stalled          int32         // the number of stalled partitions
	trend            trend
}

func unknownRates() rates {
	return rates{produce: math.NaN(), consume: math.NaN(), trend: unknownTrend}
}

// add adds a partition to a sum, which takes the worst trend and the longest time to catch up.
func (r *rates) add(part rates) {
	if r.produce += part.produce; part.trend != noTrend {
		r.consume += part.consume
		r.trend, r.catchUp, r.stalled = max(r.trend, part.trend), max(r.catchUp, part.catchUp), r.stalled+part.stalled
	}
}

// finish completes a sum of a group's partitions.
func (r *rates) finish(group *describe.Group) {
	if group.Err != nil {
		*r = unknownRates()
	} else if r.trend == noTrend {
		r.consume = math.NaN()
	}
}

func (r *rates) neverCatchesUp() bool { return r.trend >= steady }

func (r *rates) timeToCatchUp() (time.Duration, bool) {
	return r.catchUp, r.trend != noTrend && r.trend <= catchingUp
}

// rates returns the rates of each row of the group in the latest sample. They are valid until the next call.
func (h *history) rates(group *describe.Group) []rates {
	g, byRow := h.unpacked(group), resize(&h.workspace.rates, len(group.Rows))
	clear(byRow)
	for _, indexes := range h.workspace.byOwner(group) {
		owner{g, group.Rows, indexes}.setRates(byRow)
	}
	return byRow
}

// total returns the rates of the whole group.
func total(group *describe.Group, byRow []rates) (sum rates) {
	for _, r := range byRow {
		sum.add(r)
	}
	sum.finish(group)
	return sum
}

// setRates gives each partition its own rates. Those that have records to read get the trend and the time to catch up of the owner.
func (o owner) setRates(byRow []rates) {
	var work workload
	waiting, uncommitted := make([]int, 0, 64), []int(nil) // With a constant size, it is on the stack.
	for _, i := range o.indexes {
		row, p, r := &o.rows[i], &o.group.partitions[i], &byRow[i]
		if !p.seen {
			if !row.Status.Has(describe.TopicMissing) {
				*r = unknownRates()
			}
			continue
		}
		r.produce, r.consume = p.log().produceRate(), math.NaN()
		switch {
		case row.Status.Has(describe.NoCommit):
			if row.Log.End > row.Log.Start {
				uncommitted = append(uncommitted, i)
			}
		case !row.HasLag || row.Status.Has(describe.PastEnd):
			r.trend = unknownTrend
		case !p.hasUnread():
			r.consume, r.trend = p.consumeRate(true), caughtUp
			if p.progress != nil && o.group.now-p.progress.positions.to.at >= o.group.patience(p) {
				r.consume = 0 // Its owner is stalled in other partitions.
			}
			work.add(p, r, o.group.now)
		case p.progress != nil && p.progress.stuck || o.group.ownerOverdue(p, o.group.now):
			r.consume, r.trend, r.stalled = 0, stalled, 1
		default:
			r.consume, waiting = p.consumeRate(!o.group.hasMembers()), append(waiting, i)
			work.add(p, r, o.group.now)
		}
	}
	// Kafka Streams and librdkafka commit a partition only once they have reached it. But a partition without a commit
	// may also be one that they joined at its end, so it counts only while the owner works off a backlog.
	if work.busy && (work.consume > 1.5*work.produce || work.lag > work.usualLag()) {
		for _, i := range uncommitted {
			byRow[i].consume, waiting = 0, append(waiting, i)
			work.lag, work.produce, work.behind = work.lag+float64(o.rows[i].Log.End-o.rows[i].Log.Start), work.produce+byRow[i].produce, true
		}
	}
	trend, catchUp := work.estimate()
	for _, i := range waiting {
		byRow[i].trend, byRow[i].catchUp = trend, catchUp
	}
}

// consumeRate needs two commits. Before that it is unknown, or 0 if no commit is expected.
func (p *partitionHistory) consumeRate(expectNone bool) float64 {
	switch {
	case p.progress != nil && p.progress.positions.span() > 0:
		return p.progress.positions.rate()
	case expectNone && !p.restarted && !p.moved:
		return 0
	}
	return math.NaN()
}

// workload adds up the partitions of one owner, without those that are stalled.
type workload struct {
	lag, produce, consume float64
	interval              float64 // seconds between commits
	uncommitted           float64 // about how many records it has read since its last commit
	behind, busy          bool
}

func (w *workload) add(p *partitionHistory, r *rates, now time.Duration) {
	w.produce, w.consume = w.produce+r.produce, w.consume+r.consume
	state := p.progress
	if p.hasUnread() {
		w.lag, w.behind = w.lag+float64(p.lag), w.behind || state == nil || state.behind
	}
	if state != nil {
		w.interval, w.busy = max(w.interval, state.interval.Seconds()), w.busy || state.busyAt == state.positions.to.at
		w.uncommitted += r.consume * min(now-state.positions.to.at, state.interval).Seconds()
	}
}

const (
	rateTolerance = 0.05                  // rates count as equal within this fraction of the produce rate
	maxCatchUp    = 1000 * 24 * time.Hour // a longer time counts as never
	smallLag      = 100                   // a consumer that has kept up so far will keep up with this much
)

// usualLag is the most that a consumer which keeps up has between its commits.
func (w *workload) usualLag() float64 { return 2 * w.produce * w.interval }

func (w *workload) estimate() (trend, time.Duration) {
	gain := w.consume - w.produce
	switch seconds := max((w.lag-w.uncommitted)/gain, 1); {
	case math.IsNaN(gain):
		return unknownTrend, 0
	case w.lag <= w.usualLag() && w.consume >= 0.7*w.produce, !w.behind && w.lag <= smallLag && w.consume > 0:
		return keepingUp, 0
	case !w.behind: // Records have just arrived. The next commits will show how fast it reads them.
		return unknownTrend, 0
	case gain > rateTolerance*w.produce && seconds < maxCatchUp.Seconds():
		return catchingUp, time.Duration(seconds * float64(time.Second))
	case gain >= -rateTolerance*w.produce:
		return steady, 0
	}
	return fallingBehind, 0
}

const sparklineLength = 12

// sparkline scales the lags from the lowest to the highest, so that a small change of a large lag shows.
func sparkline(lags []float32) string {
	if len(lags) == 0 {
		return ""
	}
	bars := []rune("▁▂▃▄▅▆▇█")
	lowest, highest := slices.Min(lags), slices.Max(lags)
	if lowest == highest { // A lag that does not change is drawn at half height, unless it is zero.
		lowest, highest = 0, max(2*highest, 1)
	}
	line := slices.Repeat([]rune{'·'}, sparklineLength-len(lags)) // Dots stand for the time before the first sample.
	for _, lag := range lags {
		line = append(line, bars[int((lag-lowest)/(highest-lowest)*float32(len(bars)-1)+0.25)])
	}
	return string(line)
}
