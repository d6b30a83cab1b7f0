package offsetlog

import (
	"hash/maphash"
	"math"

	"github.com/kgroups/kgroups/internal/segment"
)

const noTimeLimit = math.MaxInt64

// coverage finds the holes in a partition's offsets, and whether compaction explains them. A hole is identified by the
// offset after it, so 0 means none.
type coverage struct {
	asOf     int64
	next     int64 // the next offset, if there is no hole
	batchEnd int64 // the end of the last batch; compaction can keep a batch and remove its records

	lastHole           int64
	lastHoleBeforeAsOf int64 // the last hole that may have contained records written up to asOf
	cleanedTo          int64 // the log cleaner has processed every offset up to this one
	completeSince      int64 // the time of the first record after the last hole
	lastTime           int64
	afterAsOf          bool // the last record is after asOf

	keys        map[uint64]struct{} // hashes; dropped at the first repeat
	seed        maphash.Seed
	firstRepeat int64 // the offset of the first record whose key was seen before; 0 if none

	nextFiles      []segment.File // the files that have not been read yet
	file           segment.File
	fileCleaned    bool        // there is a hole inside the file
	hasSegmentGap  bool        // some offsets are in no file
	unexplainedGap *segmentGap // the first gap that compaction does not explain
}

// segmentGap is the offsets between the end of one file and the start of the next.
type segmentGap struct{ from, to int64 }

func newCoverage(p *partition, asOf int64) coverage {
	c := coverage{asOf: asOf, completeSince: -1, lastTime: -1, keys: map[uint64]struct{}{}, seed: maphash.MakeSeed()}
	if p.folder != nil {
		if c.nextFiles = p.folder.Files; c.nextFiles[0].StartsLog {
			c.batchEnd = c.nextFiles[0].BaseOffset
		}
	}
	return c
}

// enterFile moves to the file that the next records come from, and skips empty files.
func (c *coverage) enterFile(path string) {
	for c.file.Path != path && len(c.nextFiles) > 0 {
		c.file, c.nextFiles, c.fileCleaned = c.nextFiles[0], c.nextFiles[1:], false
		if c.file.BaseOffset > c.batchEnd && c.unexplainedGap == nil {
			c.hasSegmentGap, c.unexplainedGap = true, &segmentGap{c.batchEnd, c.file.BaseOffset}
		}
		c.batchEnd = max(c.batchEnd, c.file.BaseOffset)
	}
}

// addRecord takes the next record. A transaction marker has no key.
func (c *coverage) addRecord(offset, time int64, key []byte) {
	if offset > c.next {
		c.addHole(offset, time)
	}
	late := time > c.asOf
	if !late || !c.afterAsOf { // A hole just before the first late record has no known time.
		c.lastHoleBeforeAsOf = c.lastHole
	}
	c.next, c.afterAsOf, c.lastTime = offset+1, late, max(c.lastTime, time)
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

func (c *coverage) addHole(offset, time int64) {
	c.lastHole, c.cleanedTo, c.completeSince = offset, offset, time
	if c.file.Path == "" || offset <= max(c.next, c.file.BaseOffset) {
		return
	}
	// The cleaner removes the end of a segment only because of a later segment, and then cleans that one too.
	if c.fileCleaned = true; c.firstRepeat == 0 {
		c.unexplainedGap = nil
	}
}

// finish records a hole just before the end of the log.
func (c *coverage) finish(end int64) {
	c.enterFile("")
	c.keys = nil
	if end = max(end, c.batchEnd); end > c.next {
		if c.lastHole, c.cleanedTo, c.completeSince = end, end, -1; !c.afterAsOf {
			c.lastHoleBeforeAsOf = end
		}
	}
}

// unevenlyCompacted reports whether the holes cannot come from a single log cleaner, which works from the start and
// keeps each key once. A follower that was offline has its old records followed by the leader's compacted ones. A slow
// copy of the files can look the same.
func (c *coverage) unevenlyCompacted() bool { return c.firstRepeat > 0 && c.firstRepeat < c.lastHole }
