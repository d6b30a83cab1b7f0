package heap

import (
	"math"
	"os"
	"runtime/debug"
	"runtime/metrics"
)

// Relax ends KeepSmall and KeepSmallest, when the data has turned out to be small.
func Relax() {
	mu.Lock()
	growth = usualGrowth
	mu.Unlock()
	limitGrowth(usualGrowth)
}

// InUse is the size of the heap after the latest collection.
func InUse() int64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

// GrowTo is for work that is known to fill the heap to about this size. Until done is called, the garbage collector
// runs when the heap is near that size, instead of at each small step on the way there.
func GrowTo(size int64) (done func()) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	const runtimesOwn = 6 << 20 // The limit also counts stacks and the collector's own data.
	debug.SetMemoryLimit(size + size/7 + runtimesOwn)
	debug.SetGCPercent(firstGrowth)
	return func() {
		limitGrowth(firstGrowth) // This restores the lowest limit so far.
		debug.SetMemoryLimit(math.MaxInt64)
	}
}
