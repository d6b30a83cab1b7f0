package watch

import (
	"hash/fnv"
	"slices"
	"time"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
)

const streamsCommitInterval = 30 * time.Second // the default of Kafka Streams

// groupHistory follows one group.
type groupHistory struct {
	options    *Options
	workspace  *workspace
	packed     packedPartitions
	partitions []partitionHistory // in the order of the group's rows; nil unless the group is unpacked
	lastSample int
	now        time.Duration // of the latest sample

	members   []uint64      // the sorted hashes of the member ids
	usualStep int64         // about how far the offsets move together when they move
	steppedAt time.Duration // the last step forward without members; 0 if there was none
	wasActive bool          // it has been seen to have members or to read

	minCommitInterval time.Duration // what its kind of consumer is known to need
	// A replay knows only today's owners, so it counts the rebalances to show that assignments have changed.
	replayedRebalances uint32

	lagCount       int  // how many of each partition's lags were sampled
	mayHaveMarkers bool // some partition needs a check for markers
}

func (g *groupHistory) hasMembers() bool { return len(g.members) > 0 }

// partitionHistory follows one group in one partition. A new field also needs a place in numbers.
type partitionHistory struct {
	topic        *topicHistory
	progress     *progress // nil until the owner has committed
	offset, lag  int64
	waitingSince time.Duration          // the time of its last new offset, or of the last sample without lag
	lags         [sparklineLength]int64 // of the latest samples, oldest first; only on the screen
	partition    int32
	partitionFlags
}

// partitionFlags describe the latest sample.
type partitionFlags struct {
	seen       bool // the offsets were known
	hasLag     bool // the lag was known
	outOfRange bool // the committed offset was outside the log
	restarted  bool // nothing before this sample counts
	moved      bool // the group has read on

	checkedForMarkers, onlyMarkers bool
}

func (p *partitionHistory) topicPartition() offsets.TopicPartition {
	return offsets.TopicPartition{Topic: p.topic.name, Partition: p.partition}
}

// log may be called only if the row's log could be read.
func (p *partitionHistory) log() *logHistory { return &p.topic.logs[p.partition] }

func (p *partitionHistory) restart(now readTime) {
	p.progress, p.waitingSince, p.restarted = nil, now.at, true
}

// position is how far the group has read. Without a commit, it is the log start offset.
func position(row *describe.Row) int64 {
	if row.HasLag {
		return row.Log.End - row.Lag
	}
	return row.Log.Start
}

// add records a sample. After a reset or a recreated topic the history starts again, to avoid a false rate.
func (g *groupHistory) add(group *describe.Group, now readTime) {
	if group.Type == offsets.Streams || group.Assignor == "stream" {
		g.minCommitInterval = streamsCommitInterval
	}
	step, rewound := g.findMoves(group, now)
	reading := g.isReading(group, step, rewound, now)
	if g.wasActive = g.wasActive || g.hasMembers() || reading && step > 0; step > 0 || g.wasActive {
		for _, indexes := range g.workspace.byOwner(group) {
			owner{g, group.Rows, indexes}.add(reading, now)
		}
	}
	for i := range group.Rows {
		row, p := &group.Rows[i], &g.partitions[i]
		p.offset, p.lag, p.hasLag, p.outOfRange = row.Offset(), row.Lag, row.HasLag, row.Status.Has(describe.DataLost|describe.PastEnd)
		if p.moved || p.hasLag && !p.hasUnread() {
			p.waitingSince = now.at
		}
	}
	g.now = now.at
}

func (p *partitionHistory) hasUnread() bool { return p.lag > 0 && !p.onlyMarkers }

// findMoves marks the partitions that have moved forward, and adds up their steps.
func (g *groupHistory) findMoves(group *describe.Group, now readTime) (total int64, rewound bool) {
	for i := range group.Rows {
		row, p := &group.Rows[i], &g.partitions[i]
		seenBefore, changed := p.seen, row.Offset() != p.offset
		p.seen, p.moved, p.restarted = row.OffsetsKnown(), false, false
		if !p.seen || changed || !p.log().idle {
			p.checkedForMarkers, p.onlyMarkers = false, false
		}
		step := row.Offset() - p.offset
		switch {
		case !p.seen || !seenBefore || p.log().shrank || row.HasLag != p.hasLag && p.offset != offsets.None:
			p.restart(now)
			continue
		case step < 0 || changed && (p.outOfRange || row.Status.Has(describe.PastEnd)):
			p.restart(now)
			rewound = true
			continue
		case changed && p.offset == offsets.None:
			// The group may have started at the log start offset, or at the end. Only a usual step counts as reading.
			if step = max(position(row)-row.Log.Start, 1); p.progress != nil && step > 2*g.usualStep {
				p.progress.startAt(position(row))
			}
		case group.Type == offsets.Share && row.HasLag:
			// Its lag and log end offset come from two requests, so position varies on a busy topic. A lower lag is progress.
			step = max(step, p.lag-row.Lag)
		}
		p.moved, total = step > 0, total+step
	}
	return total, rewound
}

// isReading is false if a step forward may be a reset. A reset needs a group without members. So a step
// counts if some member has stayed since the previous sample, or if such steps repeat.
func (g *groupHistory) isReading(group *describe.Group, step int64, rewound bool, now readTime) (reading bool) {
	before := g.members
	g.members = make([]uint64, len(group.Members))
	for i := range group.Members {
		g.members[i] = hashOf(group.Members[i].ID)
		_, stayed := slices.BinarySearch(before, g.members[i])
		reading = reading || stayed
	}
	slices.Sort(g.members)

	switch {
	case len(before) > 0 || g.hasMembers():
		reading, g.steppedAt = reading || step <= 2*g.usualStep, 0
	case rewound:
		g.steppedAt = 0
	case step > 0:
		reading, g.steppedAt = g.steppedAt != 0 && now.at-g.steppedAt <= offsetlog.LongestCommitInterval, now.at
	}
	if step > 0 {
		g.usualStep = max(step, g.usualStep/2)
	}
	return reading
}

func hashOf(id string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(id)) // A hash does not fail.
	return hash.Sum64()
}

// addLags extends the sparklines.
func (g *groupHistory) addLags(group *describe.Group) {
	if !g.options.sparklines {
		return
	}
	for i := range g.partitions {
		lags := &g.partitions[i].lags
		copy(lags[:], lags[1:])
		lags[sparklineLength-1] = max(group.Rows[i].Lag, 0)
	}
	g.lagCount = min(g.lagCount+1, sparklineLength)
}

// lagsOf returns the sampled lags of a partition, oldest first. They are valid while the group is unpacked.
func (g *groupHistory) lagsOf(partition int) []int64 {
	return g.partitions[partition].lags[sparklineLength-g.lagCount:]
}
