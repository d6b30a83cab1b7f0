package offsetlog

import "math"

const endOfTime = math.MaxInt64

// coverage finds the holes that compaction has left among a partition's offsets.
// A hole is named by the offset after it, so 0 stands for none.
type coverage struct {
	asOf int64
	next int64 // the offset that would leave no hole

	lastHole   int64
	earlyHole  int64 // the last one that may have held records from up to asOf
	cleanedTo  int64 // the cleaner has seen every offset below this
	wholeSince int64 // the time of the first record after the last hole
	lastTime   int64

	late        bool // the last record is after asOf
	file        string
	fileCleaned bool // the file has a hole between two of its records
	fileEntered bool
}

// enter notes the file that the next records come from.
func (c *coverage) enter(file string) {
	if file != c.file {
		c.file, c.fileCleaned, c.fileEntered = file, false, false
	}
}

func (c *coverage) see(offset, time int64) {
	if offset > c.next {
		c.lastHole, c.cleanedTo, c.wholeSince = offset, offset, time
		c.fileCleaned = c.fileEntered && c.file != ""
	}
	late := time > c.asOf
	if !late || !c.late { // A hole just before the first late record has no known time.
		c.earlyHole = c.lastHole
	}
	c.next, c.late, c.lastTime, c.fileEntered = offset+1, late, max(c.lastTime, time), true
	if c.fileCleaned {
		c.cleanedTo = c.next
	}
}

// finish notes a hole before the end of the log.
func (c *coverage) finish(end int64) {
	if end > c.next {
		if c.lastHole, c.cleanedTo, c.wholeSince = end, end, -1; !c.late {
			c.earlyHole = end
		}
	}
}
