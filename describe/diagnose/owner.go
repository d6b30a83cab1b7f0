package diagnose

import (
	"slices"
	"time"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
)

const (
	// maxPollInterval is the default of max.poll.interval.ms. A member that needs longer for one poll leaves its group.
	maxPollInterval = 5 * time.Minute
	// recentIntervals is how many of the latest intervals between commits show what is usual for a member.
	recentIntervals = 10
	// consumeWindow is the shortest time over which the consume rate is measured, if the backlog is that old.
	consumeWindow = 2 * time.Minute
)

// An owner is a member with its partitions and its recent commits. A job without members is one owner.
// Progress is judged by owner, because a consumer drains a partition or two at a time while its others wait.
type owner struct {
	member *offsets.Member // nil for a job without members
	rows   describe.Rows
	now    time.Time

	history     *offsetlog.Recent      // nil for the one owner that stands for a group without a history
	recordTimes map[position]time.Time // nil until the details have been read

	assigned   time.Time   // the group's latest rebalance, or the start of the history
	rebalanced bool        // assigned is a rebalance
	commits    []time.Time // ascending, including those that moved no offset
	steps      []step      // ascending

	longest, median time.Duration // of the latest intervals between commits; 0 if none was seen
}

// A step is a commit that moved an offset forward.
type step struct {
	row   *describe.Row
	time  time.Time
	from  int64 // the first offset that is known to be read
	count int64
}

// standstill says since when an offset has not moved. If it is not exact, the history starts there.
type standstill struct {
	since time.Time
	exact bool
}

// findOwners needs the history. It leaves out the partitions that nobody reads.
func (g group) findOwners() []*owner {
	assigned, rebalanced := g.history.CompleteSince, false
	if n := len(g.history.Rebalances); n > 0 && g.history.Rebalances[n-1].Time > assigned.UnixMilli() {
		assigned, rebalanced = time.UnixMilli(g.history.Rebalances[n-1].Time), true
	}
	// A group that starts at the end of its partitions has no unread record from before it joined.
	fromStart := g.ReadAt.Add(-g.Total.MaxTimeLag).Before(assigned)
	var owners []*owner
	byMember, members, commits := map[*offsets.Member]*owner{}, max(len(g.Members), 1), 0
	for _, ofPartition := range g.history.Commits {
		commits += len(ofPartition)
	}
	for i := range g.Rows {
		row := &g.Rows[i]
		if !row.OffsetsKnown() || row.Member == nil && len(g.Members) > 0 {
			continue
		}
		o := byMember[row.Member]
		if o == nil {
			o = &owner{member: row.Member, now: g.ReadAt, history: g.history, recordTimes: g.recordTimes, assigned: assigned, rebalanced: rebalanced}
			o.rows, o.steps, o.commits = make(describe.Rows, 0, len(g.Rows)/members), make([]step, 0, commits/members), make([]time.Time, 0, commits/members)
			owners, byMember[row.Member] = append(owners, o), o
		}
		o.add(row, fromStart)
	}
	for _, o := range owners {
		slices.SortFunc(o.commits, time.Time.Compare)
		o.commits = slices.CompactFunc(o.commits, time.Time.Equal)
		slices.SortStableFunc(o.steps, func(a, b step) int { return a.time.Compare(b.time) })
		o.measureIntervals()
	}
	return owners
}

// add reads a row's history. With fromStart, its first commit covers all records before it.
func (o *owner) add(row *describe.Row, fromStart bool) {
	o.rows = append(o.rows, row)
	offset := int64(offsets.None)
	for i, commit := range o.history.Commits[row.TopicPartition] {
		if commit.Time.After(o.assigned) && commit.Offset != offsets.None {
			o.commits = append(o.commits, commit.Time)
			switch {
			case offset != offsets.None && commit.Offset > offset:
				o.steps = append(o.steps, step{row, commit.Time, offset, commit.Offset - offset})
			case offset != offsets.None || commit.Offset <= row.Log.Start || i == 0 && !o.history.CompleteSince.IsZero():
			case fromStart:
				o.steps = append(o.steps, step{row, commit.Time, commit.Offset - 1, commit.Offset - row.Log.Start})
			default:
				o.steps = append(o.steps, step{row, commit.Time, commit.Offset - 1, 1})
			}
		}
		offset = commit.Offset
	}
}

func (o *owner) standstill(row *describe.Row) standstill {
	if o.history == nil {
		return standstill{}
	}
	still, offset := standstill{since: o.history.CompleteSince}, int64(offsets.None)
	for i, commit := range o.history.Commits[row.TopicPartition] {
		if commit.Offset != offset {
			still, offset = standstill{commit.Time, i > 0 || o.history.CompleteSince.IsZero()}, commit.Offset
		}
	}
	// The log and the committed offsets were read at slightly different times.
	if offset != row.Offset() && (offset != offsets.None || still.since.IsZero()) {
		return standstill{since: o.now}
	}
	return still
}

func (o *owner) measureIntervals() {
	latest := o.commits[max(len(o.commits)-recentIntervals-1, 0):]
	var intervals []time.Duration
	for i := 1; i < len(latest); i++ {
		intervals = append(intervals, latest[i].Sub(latest[i-1]))
	}
	if len(o.commits) == 1 && o.rebalanced && len(o.steps) > 0 { // The time that it needed for its first records is all that is known.
		intervals = append(intervals, min(o.commits[0].Sub(o.assigned), maxPollInterval))
	}
	if slices.Sort(intervals); len(intervals) > 0 {
		o.longest, o.median = intervals[len(intervals)-1], intervals[(len(intervals)-1)/2]
	}
}

// usualDelay is how old an unread record may be, or how long an offset may stand still, while all is well.
func (o *owner) usualDelay() time.Duration {
	limit := maxPollInterval // Longer irregular intervals are times without records.
	if regular := len(o.commits) > 2 && o.longest <= o.median*3/2; regular && o.median <= offsetlog.LongestCommitInterval {
		limit = 2 * offsetlog.LongestCommitInterval
	}
	return max(maxCommitDelay, min(2*o.longest, limit))
}

func (o *owner) isStatic() bool { return o.member != nil && o.member.InstanceID != "" }

// silence is the time since the owner's last commit.
func (o *owner) silence() time.Duration {
	if len(o.commits) == 0 {
		return o.now.Sub(o.assigned)
	}
	return o.now.Sub(o.commits[len(o.commits)-1])
}

// stillFor is how long the row has had something to read, and this owner, without moving.
func (o *owner) stillFor(row *describe.Row) time.Duration {
	still := o.now.Sub(later(o.standstill(row).since, o.assigned))
	if age, known := fromOldest(row, o.recordTimes).TimeLag(); known {
		return min(still, age)
	}
	return still
}

// waiting returns the partitions that have not moved for longer than usual. They are stuck, unless the owner is busy.
func (o *owner) waiting() describe.Rows {
	limit := o.usualDelay()
	// A member that has not shown its speed yet may need minutes for one poll of 500 records.
	if speedUnknown := len(o.steps) == 0 || o.steps[0].time.Equal(o.steps[len(o.steps)-1].time); speedUnknown && o.silence() > limit/2 {
		limit = max(limit, 2*maxCommitDelay)
	}
	return slices.DeleteFunc(slices.Clone(o.rows), func(row *describe.Row) bool {
		return !hasBacklog(row) && !hasUncommitted(row) || o.stillFor(row) < limit
	})
}

// latestSteps returns the steps of the last two commits that moved an offset, unless they are too long ago.
func (o *owner) latestSteps() []step {
	first := len(o.steps)
	for commits := 0; first > 0 && o.now.Sub(o.steps[first-1].time) < o.usualDelay(); first-- {
		if first == len(o.steps) || !o.steps[first-1].time.Equal(o.steps[first].time) {
			if commits++; commits > 2 {
				break
			}
		}
	}
	return o.steps[first:]
}

// passedOver returns the waiting partitions whose owner reads nothing, or reads only records that are much newer
// than the wait. An owner that works through old records in other partitions has not reached them yet.
func (o *owner) passedOver() describe.Rows {
	const newerBy = 4
	waiting := o.waiting()
	if len(waiting) == 0 {
		return nil
	}
	var delay time.Duration
	for _, s := range o.latestSteps() {
		if s.from >= s.row.Log.End { // The record arrived after the report was read.
			continue
		}
		written, known := o.recordTimes[position{s.row.TopicPartition, s.from}]
		if !known {
			return nil
		}
		delay = max(delay, s.time.Sub(written))
	}
	return slices.DeleteFunc(waiting, func(row *describe.Row) bool { return o.stillFor(row) < newerBy*delay })
}

// consumeRate is in offsets per second, from one commit to another, since the owner has had this backlog.
func (o *owner) consumeRate(backlogAge time.Duration) (rate float64, known bool) {
	start := o.now.Add(-min(backlogAge, max(consumeWindow, 3*min(o.longest, offsetlog.LongestCommitInterval))))
	first, _ := slices.BinarySearchFunc(o.commits, start, time.Time.Compare)
	var from time.Time
	switch {
	case first < len(o.commits)-1:
		from = o.commits[first]
	// The first commit of a KIP-848 consumer can include records that it has not processed yet.
	case len(o.commits) == 1 && o.rebalanced && o.assigned.After(start) && len(o.steps) > 0 && o.rows[0].Group.Type != offsets.Consumer:
		from = o.assigned
	default:
		return 0, false
	}
	to := o.commits[len(o.commits)-1]
	var consumed int64
	for _, s := range o.steps {
		if s.time.After(from) {
			consumed += s.count
		}
	}
	return float64(consumed) / to.Sub(from).Seconds(), to.Sub(from) >= time.Second
}

// readsOldRecords is false if only fresh records are being read. The backlog is then in partitions that the owner passes over.
func (o *owner) readsOldRecords() bool {
	return slices.ContainsFunc(o.rows, func(row *describe.Row) bool {
		age, known := row.TimeLag()
		return hasBacklog(row) && (!known || age >= o.usualDelay()/4) && o.now.Sub(o.standstill(row).since) < o.usualDelay()*3/4 && row.Offset() > row.Log.Start
	})
}

// keepsCommitting reports whether an owner without members is a running job: it has made three commits at intervals,
// and the next is not overdue. Fewer commits may be resets.
func (o *owner) keepsCommitting() bool {
	var latest []time.Time // newest first; the tasks of a job commit at almost the same time
	for i := len(o.commits) - 1; i >= 0 && len(latest) < 3; i-- {
		if len(latest) == 0 || latest[len(latest)-1].Sub(o.commits[i]) >= time.Second {
			latest = append(latest, o.commits[i])
		}
	}
	if len(latest) < 3 {
		return false
	}
	interval := min(latest[0].Sub(latest[1]), latest[1].Sub(latest[2]))
	return interval <= offsetlog.LongestCommitInterval && o.silence() <= max(maxCommitDelay/2, interval*5/2)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
