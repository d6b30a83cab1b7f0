package offsetlog

import (
	"hash/maphash"
	"math"

	"github.com/kgroups/kgroups/internal/segment"
)

const endOfTime = math.MaxInt64

// coverage finds the holes among a partition's offsets, and whether compaction
// explains them. A hole is named by the offset after it, so 0 stands for none.
type coverage struct {
	asOf    int64
	next    int64 // the offset that would leave no hole
	reached int64 // the end of the last batch, which outlasts its records

	lastHole   int64
	earlyHole  int64 // the last one that may have held records from up to asOf
	cleanedTo  int64 // the cleaner has seen every offset up to this
	wholeSince int64 // the time of the first record after the last hole
	lastTime   int64
	late       bool // the last record is after asOf

	keys        map[uint64]struct{} // hashes; dropped at the first repeat
	seed        maphash.Seed
	firstRepeat int64 // the first record whose key came before; 0 if none

	ahead       []segment.File // the files still to come
	file        segment.File
	fileCleaned bool  // the file has a hole of its own
	seamed      bool  // some offsets lie in no file
	missing     *seam // the first that compaction does not explain
}

// seam is offsets that lie between two files.
type seam struct{ from, to int64 }

func newCoverage(p *partition, asOf int64) coverage {
	c := coverage{asOf: asOf, wholeSince: -1, lastTime: -1, keys: map[uint64]struct{}{}, seed: maphash.MakeSeed()}
	if p.folder != nil {
		c.ahead = p.folder.Files
	}
	return c
}

// enter moves on to the file that the next records come from, past empty ones.
func (c *coverage) enter(path string) {
	for c.file.Path != path && len(c.ahead) > 0 {
		c.file, c.ahead, c.fileCleaned = c.ahead[0], c.ahead[1:], false
		if c.file.BaseOffset > c.reached && c.missing == nil {
			c.seamed, c.missing = true, &seam{c.reached, c.file.BaseOffset}
		}
		c.reached = max(c.reached, c.file.BaseOffset)
	}
}

// see notes a record. A marker has no key.
func (c *coverage) see(offset, time int64, key []byte) {
	if offset > c.next {
		c.noteHole(offset, time)
	}
	late := time > c.asOf
	if !late || !c.late { // A hole just before the first late record has no known time.
		c.earlyHole = c.lastHole
	}
	c.next, c.late, c.lastTime = offset+1, late, max(c.lastTime, time)
	if c.fileCleaned {
		c.cleanedTo = offset
	}
	if c.keys != nil && key != nil {
		known := len(c.keys)
		if c.keys[maphash.Bytes(c.seed, key)] = struct{}{}; len(c.keys) == known {
			c.keys, c.firstRepeat = nil, offset
		}
	}
}

func (c *coverage) noteHole(offset, time int64) {
	c.lastHole, c.cleanedTo, c.wholeSince = offset, offset, time
	if c.file.Path == "" || offset <= max(c.next, c.file.BaseOffset) {
		return
	}
	// The end of a segment is removed only for the sake of a later one, which is then cleaned too.
	if c.fileCleaned = true; c.firstRepeat == 0 {
		c.missing = nil
	}
}

// finish notes a hole before the end of the log.
func (c *coverage) finish(end int64) {
	c.enter("")
	if end = max(end, c.reached); end > c.next {
		if c.lastHole, c.cleanedTo, c.wholeSince = end, end, -1; !c.late {
			c.earlyHole = end
		}
	}
}

// uneven reports whether the holes are not those of one cleaner, which works
// from the start and leaves each key once. A follower that was away has its old
// records followed by the leader's cleaned ones, and so has a slow copy.
func (c *coverage) uneven() bool { return c.firstRepeat > 0 && c.firstRepeat < c.lastHole }
