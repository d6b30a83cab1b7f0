package watch

import (
	"iter"
	"time"

	"github.com/kgroups/kgroups/describe"
)

// owner is the partitions of one member in one sample. A consumer works through one or two of its partitions at a time
// and commits all of them together, so only their total says how it is doing.
type owner struct {
	group   *groupHistory
	rows    []describe.Row // of the whole group
	indexes []int
}

// partitions yields those whose offsets are known.
func (o owner) partitions() iter.Seq2[*describe.Row, *partitionHistory] {
	return func(yield func(*describe.Row, *partitionHistory) bool) {
		for _, i := range o.indexes {
			if p := &o.group.partitions[i]; p.seen && !yield(&o.rows[i], p) {
				return
			}
		}
	}
}

// progress is what the commits of its owner show about a partition. It belongs to
// the partition and not to the member, so that it outlasts a rebalance.
type progress struct {
	// positions has a point for each commit of the owner that moved any of its partitions.
	// A rate between such points is not distorted by the steps in which consumers commit.
	positions window
	assigned  point         // the first point with the current assignment
	end       int64         // the log end offset at the latest point
	interval  time.Duration // how long the owner usually takes for such a commit
	ownWait   time.Duration // how long this partition waited before it last moved
	busyAt    time.Duration // the owner's last commit that worked off a backlog in any partition

	assignment uint32

	behind bool // it has not yet reached the log end offset of the point before the latest
	stuck  bool // the owner reads on, but not here

	// A round ends when most of the owner's partitions have moved.
	movedInRound bool
	roundsWaited uint8
}

const (
	// Consumers fetch from their partitions in turn, so even a busy one reaches each of them within this many rounds.
	maxRoundsWaited = 4
	// The wait for a first commit says little about the next, so it counts only up to this.
	maxFirstInterval = time.Minute
	// Commits that are this far apart vary more, so their rate is measured over twice the time.
	slowCommits = 10 * time.Second
)

// startAt says that the partition was at this offset during the whole window.
func (p *progress) startAt(offset int64) {
	p.positions.from.offset, p.positions.middle.offset, p.positions.to.offset = offset, offset, offset
	p.assigned.offset = offset
}

// ownerIdleSince is since when the partition has had lag, and its owner has moved nothing.
func (p *partitionHistory) ownerIdleSince() time.Duration {
	if p.progress == nil {
		return p.waitingSince
	}
	return max(p.waitingSince, p.progress.positions.to.at)
}

// patience is how long the partition's owner may take for its next commit.
func (g *groupHistory) patience(p *partitionHistory) time.Duration {
	interval := g.minCommitInterval
	if p.progress != nil {
		interval = max(interval, p.progress.interval)
	}
	return max(g.options.StallAfter, 2*interval)
}

func (g *groupHistory) ownerOverdue(p *partitionHistory, now time.Duration) bool {
	return now-p.ownerIdleSince() >= g.patience(p)
}

// paused reports whether the time before a new commit was a pause, which says nothing about the owner's speed.
func (g *groupHistory) paused(p *partitionHistory, now time.Duration) bool {
	switch state := p.progress; {
	case state == nil:
		return false
	case state.positions.span() > 0:
		return g.ownerOverdue(p, g.now)
	case !g.hasMembers(): // A consumer that is not a member may commit rarely.
		return false
	default: // One commit does not show the usual interval.
		return g.ownerOverdue(p, g.now) || state.interval <= maxFirstInterval && now-p.ownerIdleSince() > maxFirstInterval
	}
}

// push adds a point. It is called with the same assignment for all partitions of an owner.
func (p *progress) push(here point, assignment uint32, options *Options) {
	period := options.consumePeriod()
	if p.interval >= slowCommits {
		p.positions.push(here, 2*period)
	} else {
		p.positions.push(here, period)
	}
	// After a rebalance, the older points are dropped once the new assignment has lasted long enough for a rate.
	// So the rate soon shows added members, and still includes the pauses of a member that keeps leaving.
	if assignment != p.assignment {
		p.assignment, p.assigned = assignment, here
	}
	if here.at-p.assigned.at >= period/2 {
		p.positions.dropBefore(p.assigned)
	}
}

// assignment changes when the owner is another member, or has another number of partitions.
func (o owner) assignment() uint32 {
	if member := o.rows[o.indexes[0]].Member; member != nil {
		return uint32(hashOf(member.ID)) + uint32(len(o.indexes)) + o.group.replayedRebalances
	}
	return 0
}

// add records a sample. The partitions still have the offsets of the previous one.
func (o owner) add(reading bool, now readTime) {
	var moved, unread, overdue bool
	var wait time.Duration
	for row, p := range o.partitions() {
		unread = unread || row.Lag > 0 && !p.onlyMarkers
		if p.moved {
			moved, wait = true, max(wait, now.at-p.ownerIdleSince())
			overdue = overdue || o.group.paused(p, now.at)
		}
	}
	switch {
	case moved && !reading:
		for _, p := range o.partitions() {
			p.progress, p.restarted = nil, true
		}
		if !o.group.hasMembers() {
			wait = 0
		}
		o.addCommit(wait, false, now)
	case moved:
		o.addCommit(wait, overdue, now)
	case !unread: // The positions are exact, and the rate must fall while there is nothing to read.
		assignment := o.assignment()
		for row, p := range o.partitions() {
			if p.progress != nil {
				p.progress.push(point{now, position(row)}, assignment, o.group.options)
				p.progress.end, p.progress.behind, p.progress.roundsWaited = row.Log.End, false, 0
			}
		}
	}
}

// addCommit records that the owner has moved some partitions after a wait. If it was stalled, its rate starts again.
func (o owner) addCommit(wait time.Duration, wasStalled bool, now readTime) {
	busy, newBacklog, roundEnded := o.judgeCommit(wait)
	assignment := o.assignment()
	for row, p := range o.partitions() {
		here := point{now, position(row)}
		if p.progress == nil {
			p.progress = o.group.workspace.newProgress(progress{
				positions: windowAt(here), assigned: here, assignment: assignment,
				end: row.Log.End, interval: min(wait, maxFirstInterval), busyAt: now.at, behind: row.Lag > 1,
			})
			continue
		}
		state := p.progress
		previous := state.positions.to
		if newBacklog { // So far the rate showed how fast records arrived, and not how fast the owner can read.
			state.positions = windowAt(previous)
		}
		if state.push(here, assignment, o.group.options); wasStalled {
			state.positions = windowAt(here)
		}
		state.end, state.interval = row.Log.End, max(wait, min(state.interval*4/5, 2*wait))
		if busy {
			state.busyAt = now.at
		}
		if roundEnded {
			state.movedInRound, state.roundsWaited = false, min(state.roundsWaited+1, maxRoundsWaited)
		}
		if p.moved {
			state.ownWait = now.at - p.waitingSince
		}
		if p.moved || !p.hasUnread() {
			state.stuck, state.roundsWaited = false, 0
			continue
		}
		// The partition may wait while its owner works off a backlog elsewhere, but not after its turn has passed.
		since := p.waitingSince
		if state.roundsWaited < maxRoundsWaited {
			since = max(since, state.busyAt)
		}
		state.stuck = state.stuck || since < previous.at && now.at-since >= max(o.group.options.StallAfter, 2*min(state.ownWait, maxFirstInterval))
	}
}

// judgeCommit updates which partitions are behind. The owner is busy if it has read records
// that were already there at its previous commit. A backlog is new if it kept up until then.
func (o owner) judgeCommit(wait time.Duration) (busy, newBacklog, roundEnded bool) {
	var wasBehind bool
	var lag, rate float64
	var count, movedInRound int
	for row, p := range o.partitions() {
		state := p.progress
		if count++; state == nil {
			continue
		}
		behind := position(row)+1 < state.end // A transaction marker may stay unread.
		busy = busy || p.moved && (behind || state.behind)
		if p.hasLag && !state.stuck {
			wasBehind, lag, rate = wasBehind || state.behind, lag+float64(row.Lag), rate+state.positions.rate()
		}
		if state.behind, state.movedInRound = behind, state.movedInRound || p.moved; state.movedInRound {
			movedInRound++
		}
	}
	return busy, busy && !wasBehind && lag > max(2*rate*wait.Seconds(), smallLag), movedInRound >= max(count/2+1, 2)
}
