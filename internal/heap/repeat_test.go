package heap

import (
	"math"
	"runtime/debug"
	"testing"
)

func TestGrowToEndsWithTheEarlierPace(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(usualGrowth))
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	KeepSmallest()
	done := GrowTo(1 << 30)
	if limit := debug.SetMemoryLimit(-1); limit < 1<<30 || limit > 5<<28 {
		t.Errorf("the limit is %d", limit)
	}
	done()
	if limit, percent := debug.SetMemoryLimit(-1), debug.SetGCPercent(tinyGrowth); limit != math.MaxInt64 || percent != tinyGrowth {
		t.Errorf("afterwards the limit is %d, and the heap may grow by %d%%", limit, percent)
	}
	Relax()
	if percent := debug.SetGCPercent(usualGrowth); percent != usualGrowth {
		t.Errorf("after Relax the heap may grow by %d%%", percent)
	}

	t.Setenv("GOMEMLIMIT", "1GiB")
	defer GrowTo(1 << 20)()
	if limit := debug.SetMemoryLimit(-1); limit != math.MaxInt64 {
		t.Errorf("the user's limit was replaced by %d", limit)
	}
}
