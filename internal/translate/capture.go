package translate

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/segment"
)

const (
	// A window has this many read and unread records, unless equal records make it longer.
	readNeighbours, unreadNeighbours = 2, 4

	// firstLookBack is how many offsets before a commit are always read, to see whether they hold equal records.
	firstLookBack = 32

	// maxWindow limits the records on each side of a commit.
	maxWindow = 10_000

	// Commits that are this close share one read, up to a number of them.
	nearOffsets, maxSharedWindows = 512, 256

	// offsetsPerWave limits the memory of the reads that run together.
	offsetsPerWave = 1 << 20
)

// captureWindows reads the records around every commit of the groups, in the topics that
// ranges has. A commit whose records cannot be read gets a window with an error.
func captureWindows(ctx context.Context, source Log, ranges cluster.OffsetRanges, groups []offsets.Group) *offsets.Fingerprints {
	fingerprints := &offsets.Fingerprints{Topics: distinctCommits(groups)}
	maps.DeleteFunc(fingerprints.Topics, func(name string, _ *offsets.TopicFingerprints) bool { return ranges[name] == nil })
	rand.Read(fingerprints.Salt[:])
	var captures []*capture
	for _, name := range slices.Sorted(maps.Keys(fingerprints.Topics)) {
		topic := fingerprints.Topics[name]
		topic.Partitions = int32(len(ranges[name].Leaders))
		for partition := range topic.Partitions {
			if log := ranges[name].Of(partition); log.Err == nil && log.End == 0 {
				topic.Empty = append(topic.Empty, partition)
			}
		}
		for windows := range nearWindows(topic.Windows) {
			tp := offsets.TopicPartition{Topic: name, Partition: windows[0].Partition}
			log := ranges.Of(tp)
			if windows = dropUnreadable(windows, log); len(windows) > 0 {
				captures = append(captures, &capture{Read: Read{TopicPartition: tp, End: log.End}, start: log.Start, windows: windows})
			}
		}
	}
	// Markers, aborted records and compaction may hide the last read record, so look further back for some.
	for _, back := range [...]int64{firstLookBack, 512, maxWindow} {
		for wave := range waves(captures, back) {
			reads := make([]*Read, len(wave))
			for i, c := range wave {
				reads[i] = c.prepare(&fingerprints.Salt, back)
			}
			source.Read(ctx, reads)
			counts := map[uint64]int32{}
			for _, c := range wave {
				c.finish(counts)
			}
		}
		captures = slices.DeleteFunc(captures, func(c *capture) bool { return !c.lookFurtherBack })
	}
	return fingerprints
}

// distinctCommits returns an empty window for each offset that any group has committed.
func distinctCommits(groups []offsets.Group) map[string]*offsets.TopicFingerprints {
	type position struct {
		partition int32
		offset    int64
	}
	positions := map[string]map[position]struct{}{}
	for i := range groups {
		for name, commits := range offsets.CommitsByTopic(groups[i].Commits) {
			if positions[name] == nil {
				positions[name] = map[position]struct{}{}
			}
			for j, set := 0, positions[name]; j < len(commits); j++ {
				if commits[j].Committed() {
					set[position{commits[j].Partition, commits[j].Offset()}] = struct{}{}
				}
			}
		}
	}
	topics := make(map[string]*offsets.TopicFingerprints, len(positions))
	for name, set := range positions {
		windows := make([]offsets.Window, 0, len(set))
		for p := range set {
			windows = append(windows, offsets.Window{Partition: p.partition, Offset: p.offset})
		}
		slices.SortFunc(windows, func(a, b offsets.Window) int { return a.Compare(&b) })
		topics[name] = &offsets.TopicFingerprints{Windows: windows}
	}
	return topics
}

// nearWindows yields the runs of windows that are close enough to share a read.
func nearWindows(windows []offsets.Window) iter.Seq[[]offsets.Window] {
	return func(yield func([]offsets.Window) bool) {
		for rest := windows; len(rest) > 0; {
			n := 1
			for n < min(len(rest), maxSharedWindows) && rest[n].Partition == rest[0].Partition && rest[n].Offset-rest[n-1].Offset <= nearOffsets {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// dropUnreadable gives an error to the windows that are not in the log, and returns the others.
func dropUnreadable(windows []offsets.Window, log *cluster.OffsetRange) []offsets.Window {
	for ; len(windows) > 0; windows = windows[:len(windows)-1] {
		last := &windows[len(windows)-1]
		if last.Err = log.Err; last.Err == nil && last.Offset > log.End {
			last.Err = fmt.Errorf("the committed offset %d is beyond the log end offset %d, so it names no record; reset it there first", last.Offset, log.End)
		}
		if last.Err == nil {
			break
		}
	}
	return windows
}

func waves(captures []*capture, back int64) iter.Seq[[]*capture] {
	return func(yield func([]*capture) bool) {
		for rest := captures; len(rest) > 0; {
			n := 0
			for size := int64(0); n < len(rest) && size < offsetsPerWave; n++ {
				windows := rest[n].windows
				size += windows[len(windows)-1].Offset - windows[0].Offset + back + 2*unreadNeighbours
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// A capture is one read of the source, which fills in some windows that are close together.
type capture struct {
	Read
	start   int64 // of the log
	windows []offsets.Window

	records         []offsets.Fingerprint
	stopped         bool // before the log end
	lookFurtherBack bool
}

// prepare reads on to the end of the last window's millisecond, to learn whether its records occur again.
func (c *capture) prepare(salt *[16]byte, back int64) *Read {
	h, last := hasher{salt: salt}, c.windows[len(c.windows)-1].Offset
	unread, latest := 0, int64(math.MinInt64)
	c.From, c.stopped, c.lookFurtherBack = max(c.windows[0].Offset-back, c.start), false, false
	c.records = make([]offsets.Fingerprint, 0, max(last-c.From, 0)+unreadNeighbours+1)
	c.Visit = func(record *segment.Record, _ bool) bool {
		c.records = append(c.records, h.fingerprint(record))
		if record.Offset < last {
			return true
		}
		if unread++; unread <= unreadNeighbours {
			latest = max(latest, record.Timestamp)
		}
		c.stopped = record.Timestamp > latest || unread == maxWindow
		return !c.stopped
	}
	return &c.Read
}

// finish cuts the windows out of what was read. counts is only scratch space.
func (c *capture) finish(counts map[uint64]int32) {
	clear(counts)
	for _, record := range c.records {
		counts[identity(record)]++
	}
	newest, rest, kept := int64(0), c.records, 0
	for i := range c.windows {
		w := &c.windows[i]
		if c.Err != nil {
			w.Records, w.Err = nil, c.Err
			continue
		}
		c.cut(w, counts)
		// The record at the commit counts too, to allow for read records that the source no longer shows.
		for ; len(rest) > 0 && rest[0].Offset <= w.Offset; rest = rest[1:] {
			newest = max(newest, rest[0].Timestamp)
		}
		w.NewestRead, kept = newest, kept+len(w.Records)
	}
	// Copies free the records between the windows. But windows that overlap take less memory if they share.
	for i := 0; kept < cap(c.records) && i < len(c.windows); i++ {
		c.windows[i].Records = slices.Clone(c.windows[i].Records)
	}
	c.records, c.Visit = nil, nil
}

func (c *capture) cut(w *offsets.Window, counts map[uint64]int32) {
	indexOf := func(offset int64) int {
		i, _ := slices.BinarySearchFunc(c.records, offset, func(f offsets.Fingerprint, offset int64) int { return cmp.Compare(f.Offset, offset) })
		return i
	}
	// The unread records of an open transaction are left out, because they may never be copied.
	first, stable := indexOf(w.Offset), indexOf(max(c.Stable, w.Offset))
	from, to := max(first-readNeighbours, 0), min(first+unreadNeighbours, stable)
	short := c.records[from:to]
	repeats := slices.ContainsFunc(short, func(f offsets.Fingerprint) bool { return counts[identity(f)] > 1 })
	if repeats { // Equal records share a timestamp, so a record with another one fixes their place.
		earliest, latest := timeRange(short)
		for from > 0 && first-from < maxWindow && (first-from < firstLookBack || c.records[from].Timestamp >= earliest) {
			from--
		}
		for to < stable && to-first < maxWindow && c.records[to-1].Timestamp <= latest {
			to++
		}
	}
	w.Records, w.AtEnd = c.records[from:to:to], to == len(c.records) && !c.stopped
	if c.From > c.start && (first == 0 || repeats && w.AtEnd && c.records[0].Timestamp >= short[0].Timestamp) {
		c.lookFurtherBack = true
	}
}

// checkNewestRead takes runs of near windows, whose NewestRead so far covers only the records that were captured.
// It asks the source whether a record further back has a later timestamp, and raises NewestRead if so.
func checkNewestRead(ctx context.Context, source Log, runs []windowRun) {
	for _, margin := range [...]int64{0, maxClockSkew} {
		if len(runs) == 0 {
			return
		}
		queries := make([]cluster.TimeQuery, len(runs))
		for i, run := range runs {
			run.raiseNewestRead(run.windows[0].NewestRead + margin)
			queries[i] = cluster.TimeQuery{TopicPartition: run.TopicPartition, Timestamp: run.windows[0].NewestRead + 1}
		}
		var open []windowRun
		for i, newer := range source.OffsetsAt(ctx, queries) {
			// After an error the lower value stays, which can only lead to an earlier place.
			if newer.Err == nil && newer.Offset != offsets.None && newer.Offset < runs[i].windows[0].Offset-firstLookBack {
				open = append(open, runs[i])
			}
		}
		runs = open
	}
	for _, run := range runs {
		run.raiseNewestRead(offsets.NoNewestRead)
	}
}

// A windowRun is some windows of the source that are close together.
type windowRun struct {
	offsets.TopicPartition
	windows []offsets.Window
}

func (r windowRun) raiseNewestRead(timestamp int64) {
	for i := range r.windows {
		r.windows[i].NewestRead = max(r.windows[i].NewestRead, timestamp)
	}
}

func timeRange(records []offsets.Fingerprint) (earliest, latest int64) {
	earliest, latest = math.MaxInt64, math.MinInt64
	for _, record := range records {
		earliest, latest = min(earliest, record.Timestamp), max(latest, record.Timestamp)
	}
	return earliest, latest
}
