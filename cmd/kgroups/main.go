// Command kgroups shows, moves, saves and explains Kafka consumer offsets.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/kgroups/kgroups/cmd"
)

// No signal is caught here: Ctrl-C and a closed pipe end a read at once and in
// silence. The few commands that have something to finish catch their own.
func main() {
	delayFirstCollection()
	cmd.Main(context.Background())
}

// delayFirstCollection lets the heap reach 32 MB instead of 4 before the garbage
// collector starts, which most runs never do. From then on it runs as usual.
func delayFirstCollection() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(800)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
