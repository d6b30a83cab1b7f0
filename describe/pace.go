package describe

import (
	"math"
	"slices"
	"time"
)

// trend is where a lag is heading. A sum of partitions has the worst of theirs.
type trend int

const (
	noTrend trend = iota // there is no commit, so no lag to follow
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

// rate is offsets a second, or NaN when unknown, which a sum then is too.
type rate = float64

// pace is how a partition moves, or several together.
type pace struct {
	produce, consume rate
	trend            trend
	catchUp          time.Duration // meaningful up to catchingUp
	stalled          int
	lags             []int64 // the latest samples, oldest first
}

func unknownPace() pace { return pace{produce: math.NaN(), consume: math.NaN(), trend: unknownTrend} }

// add takes the time to catch up from the slowest partition: the others cannot help it.
func (p *pace) add(part pace) {
	p.produce += part.produce
	if part.trend == noTrend {
		return
	}
	p.consume += part.consume
	p.trend, p.catchUp, p.stalled = max(p.trend, part.trend), max(p.catchUp, part.catchUp), p.stalled+part.stalled
	if p.lags == nil {
		p.lags = slices.Clone(part.lags)
		return
	}
	shared := min(len(p.lags), len(part.lags))
	p.lags = p.lags[len(p.lags)-shared:]
	for i, lag := range part.lags[len(part.lags)-shared:] {
		p.lags[i] += lag
	}
}

func (p *pace) never() bool { return p.trend >= steady }

func (p *pace) timeToCatchUp() (time.Duration, bool) {
	return p.catchUp, p.trend != noTrend && p.trend <= catchingUp
}

// steadyShare is the part of the produce rate within which the two rates count as equal.
const steadyShare = 0.02

// farOff is where a time to catch up stops being worth a number.
const farOff = 1000 * 24 * time.Hour

// project finds the trend of a lag from the rates, and the time between commits.
func (p *pace) project(lag int64, commitPeriod time.Duration) {
	gain := p.consume - p.produce
	switch seconds := float64(lag) / gain; {
	case math.IsNaN(gain):
		p.trend = unknownTrend
	case float64(lag) <= 2*p.consume*commitPeriod.Seconds() && p.produce > 0:
		p.trend = keepingUp
	case gain > steadyShare*p.produce && seconds < farOff.Seconds():
		p.trend, p.catchUp = catchingUp, time.Duration(seconds*float64(time.Second))
	case gain >= -steadyShare*p.produce:
		p.trend = steady
	default:
		p.trend = fallingBehind
	}
}

// sparkline draws lags from zero to their highest, so that a small wobble stays small.
func sparkline(lags []int64) string {
	if len(lags) == 0 {
		return ""
	}
	bars := []rune("▁▂▃▄▅▆▇█")
	highest := float64(max(slices.Max(lags), 1))
	line := slices.Repeat([]rune{' '}, sparkSamples-len(lags))
	for _, lag := range lags {
		line = append(line, bars[int(math.Ceil(float64(lag)/highest*float64(len(bars)-1)))])
	}
	return string(line)
}
