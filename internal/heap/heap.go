// Package heap sets the pace of the garbage collector. It does nothing if the user has set GOGC.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// ManyRows is the size from which the rows are most of the process's memory.
const ManyRows = 50_000

// How far the heap may grow between two collections, in percent of what is in use.
const (
	firstGrowth = 800 // of the 4 MB that the runtime starts with
	usualGrowth = 100
	smallGrowth = 20
	tinyGrowth  = 10
)

var (
	mu     sync.Mutex
	growth = firstGrowth
)

// DelayFirstCollection lets the heap reach 32 MB before the garbage collector
// starts, which most runs never do. From then on it runs as usual.
func DelayFirstCollection() {
	limitGrowth(firstGrowth)
	runtime.AddCleanup(new([64]byte), limitGrowth, usualGrowth)
}

// KeepSmall spends more time on garbage collection, so that the heap stays close to what is in use.
func KeepSmall() { limitGrowth(smallGrowth) }

// KeepSmallest is KeepSmall for a command that holds very many rows for hours, and waits most of the time.
func KeepSmallest() { limitGrowth(tinyGrowth) }

// limitGrowth never raises the limit, so the order of the calls does not matter.
func limitGrowth(percent int) {
	if os.Getenv("GOGC") != "" {
		return
	}
	mu.Lock()
	defer mu.Unlock()
	growth = min(growth, percent)
	debug.SetGCPercent(growth)
}
