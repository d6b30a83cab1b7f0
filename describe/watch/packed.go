package watch

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/internal/offsets"
)

// The history of a partition has about 300 bytes, which is more than its row in the report. But the partitions of one
// member have the same times, and the offsets of one partition are close together. So only one group is unpacked at
// a time. The others keep only the numbers that differ from those of the member's previous partition.

// packedPartitions are the histories of a group's partitions. For each, data has a bit mask of the numbers that have
// changed, and then their differences as varints.
type packedPartitions struct {
	data   []byte
	count  int
	topics []*topicHistory // sorted by name
}

// workspace is the memory of the group that is unpacked. All groups use it in turn, so that they leave no garbage.
type workspace struct {
	group      *groupHistory
	partitions []partitionHistory
	progresses []progress
	data       []byte
	rates      []rates
	owners     [][]int
	ownerIndex map[*offsets.Member]int
}

// resize keeps the memory of a slice if that is enough. The elements may have any value.
func resize[E any](s *[]E, length int) []E {
	*s = slices.Grow((*s)[:0], length)[:length]
	return *s
}

// byOwner lists the indexes of each member's rows, until the next call. The rows without an owner form one more list.
func (w *workspace) byOwner(group *describe.Group) [][]int {
	if w.ownerIndex == nil {
		w.ownerIndex = map[*offsets.Member]int{}
	}
	defer clear(w.ownerIndex) // Its keys would keep the report in memory.
	lists := resize(&w.owners, len(group.Members)+1)
	for i := range group.Rows {
		member := group.Rows[i].Member
		if group.Type == offsets.Share { // Its members share their partitions.
			member = nil
		}
		n, found := w.ownerIndex[member]
		if !found {
			n = len(w.ownerIndex)
			w.ownerIndex[member], lists[n] = n, lists[n][:0]
		}
		lists[n] = append(lists[n], i)
	}
	return lists[:len(w.ownerIndex)]
}

// unpack makes the partitions of a group available, until it is called for another group.
func (w *workspace) unpack(g *groupHistory) {
	if w.group == g {
		return
	}
	w.release()
	w.group, g.partitions = g, resize(&w.partitions, g.packed.count)
	progresses := resize(&w.progresses, g.packed.count)
	var n numbers
	for data := g.packed.data; len(data) > 0; {
		changed, size := binary.Uvarint(data)
		for data = data[size:]; changed != 0; changed &= changed - 1 {
			difference, size := binary.Varint(data)
			n[bits.TrailingZeros64(changed)] += difference
			data = data[size:]
		}
		row := n[rowAt]
		n.restore(&g.partitions[row], &progresses[row], g.packed.topics)
	}
}

// release forgets the unpacked group, so that unpack can use all of the memory again.
func (w *workspace) release() {
	if w.group != nil {
		w.group.partitions, w.group = nil, nil
	}
}

// newProgress returns memory that is valid while the group is unpacked.
func (w *workspace) newProgress(p progress) *progress {
	w.progresses = append(w.progresses, p)
	return &w.progresses[len(w.progresses)-1]
}

// pack saves the changes to the partitions of the unpacked group.
func (w *workspace) pack(group *describe.Group) {
	g := w.group
	var topics []*topicHistory
	for i := range g.partitions {
		if topic := g.partitions[i].topic; i == 0 || topic != g.partitions[i-1].topic {
			topics = append(topics, topic)
		}
	}
	var previous, n numbers
	w.data = w.data[:0]
	for _, rows := range w.byOwner(group) {
		for _, row := range rows {
			n.set(row, &g.partitions[row], topics)
			var changed uint64
			for i := range n {
				if n[i] != previous[i] {
					changed |= 1 << i
				}
			}
			for w.data = binary.AppendUvarint(w.data, changed); changed != 0; changed &= changed - 1 {
				i := bits.TrailingZeros64(changed)
				w.data = binary.AppendVarint(w.data, n[i]-previous[i])
			}
			previous = n
		}
	}
	g.packed = packedPartitions{data: slices.Clone(w.data), count: len(g.partitions), topics: topics}
}

// numbers are the history of one partition. Most are relative to another number, which makes them small.
type numbers [numberCount]int64

// The places in numbers. Those that differ most often come first, which keeps the bit mask short.
const (
	rowAt = iota
	offsetAt
	lagAt
	flagsAt
	endAt
	pointOffsetsAt
	lagsAt       = pointOffsetsAt + pointCount
	pointTimesAt = lagsAt + sparklineLength
)

const (
	topicAt = pointTimesAt + 2*pointCount + iota
	partitionAt
	waitingSinceAt
	intervalAt
	ownWaitAt
	busyAtAt
	assignmentAt
	roundsWaitedAt
	numberCount
)

const pointCount = 4

func (p *progress) points() [pointCount]*point {
	return [...]*point{&p.positions.from, &p.positions.middle, &p.positions.to, &p.assigned}
}

func flagsOf(p *partitionHistory, state *progress, hasProgress *bool) [11]*bool {
	return [...]*bool{
		&p.moved, &state.behind, &state.movedInRound, &state.stuck, &p.checkedForMarkers, &p.onlyMarkers,
		&p.seen, &p.hasLag, &p.outOfRange, &p.restarted, hasProgress,
	}
}

func (n *numbers) set(row int, p *partitionHistory, topics []*topicHistory) {
	topic, _ := slices.BinarySearchFunc(topics, p.topic.name, func(t *topicHistory, name string) int { return strings.Compare(t.name, name) })
	n[rowAt], n[topicAt], n[partitionAt] = int64(row), int64(topic), int64(p.partition)-int64(row)
	n[offsetAt], n[lagAt], n[waitingSinceAt] = p.offset, p.lag, int64(p.waitingSince)
	for i, earlier := 0, int64(0); i < sparklineLength; i++ {
		n[lagsAt+i], earlier = p.lags[i]-earlier, p.lags[i]
	}

	state, hasProgress := p.progress, p.progress != nil
	if hasProgress { // Otherwise the numbers of the previous partition stay, and take no room.
		for i, point := range state.points() {
			n[pointOffsetsAt+i], n[pointTimesAt+2*i], n[pointTimesAt+2*i+1] = point.offset-p.offset, int64(point.at), int64(point.uncertainty)
		}
		n[endAt], n[intervalAt], n[ownWaitAt], n[busyAtAt] = state.end-p.offset-p.lag, int64(state.interval), int64(state.ownWait), int64(state.busyAt)
		n[assignmentAt], n[roundsWaitedAt] = int64(state.assignment), int64(state.roundsWaited)
	} else {
		state = &progress{}
	}
	n[flagsAt] = 0
	for i, flag := range flagsOf(p, state, &hasProgress) {
		if *flag {
			n[flagsAt] |= 1 << i
		}
	}
}

// restore is the inverse of set. It uses state as the memory for the partition's progress.
func (n *numbers) restore(p *partitionHistory, state *progress, topics []*topicHistory) {
	p.topic, p.partition = topics[n[topicAt]], int32(n[partitionAt]+n[rowAt])
	p.offset, p.lag, p.waitingSince = n[offsetAt], n[lagAt], time.Duration(n[waitingSinceAt])
	for i, lag := 0, int64(0); i < sparklineLength; i++ {
		lag += n[lagsAt+i]
		p.lags[i] = lag
	}

	var hasProgress bool
	for i, flag := range flagsOf(p, state, &hasProgress) {
		*flag = n[flagsAt]&(1<<i) != 0
	}
	if p.progress = nil; !hasProgress {
		return
	}
	for i, point := range state.points() {
		point.offset, point.at, point.uncertainty = n[pointOffsetsAt+i]+p.offset, time.Duration(n[pointTimesAt+2*i]), time.Duration(n[pointTimesAt+2*i+1])
	}
	state.end, state.interval, state.ownWait, state.busyAt = n[endAt]+p.offset+p.lag, time.Duration(n[intervalAt]), time.Duration(n[ownWaitAt]), time.Duration(n[busyAtAt])
	state.assignment, state.roundsWaited = uint32(n[assignmentAt]), uint8(n[roundsWaitedAt])
	p.progress = state
}
