package offsetlog

import (
	"strings"
	"time"

	"github.com/kgroups/kgroups/internal/offsets"
)

// recentBuilders passes the records of a partition to the builders of their groups.
type recentBuilders struct {
	logPartition int32
	byGroup      map[string]*recentBuilder
}

func (b recentBuilders) apply(c *change)                { b.of(c.group).apply(c) }
func (b recentBuilders) observe(r *Record, batch int64) { b.of(r.Group).observe(r, batch) }

// of makes a builder only when it is needed, so that the partitions which are not read yet take no memory.
func (b recentBuilders) of(group string) *recentBuilder {
	builder := b.byGroup[group]
	if builder == nil {
		group = strings.Clone(group)
		builder = newRecentBuilder(group, b.logPartition)
		b.byGroup[group] = builder
	}
	return builder
}

// recentBuilder builds the Recent of one group.
type recentBuilder struct {
	Recent
	topic   string          // of the last commit, so that its partitions share one copy
	members *historyBuilder // gets no commits, so its events are those of the whole group

	// firstClassic is the log offset of the first record that lists all members, or -1.
	firstClassic int64
}

func newRecentBuilder(group string, logPartition int32) *recentBuilder {
	return &recentBuilder{
		Recent: Recent{Commits: map[offsets.TopicPartition][]TimedCommit{}}, firstClassic: -1,
		members: newHistoryBuilder(group, HistoryQuery{}, logPartition),
	}
}

func (b *recentBuilder) apply(c *change) {
	b.Found = true
	if c.Topic != b.topic {
		b.topic = strings.Clone(c.Topic)
	}
	commit := TimedCommit{Time: timeOf(c.time), Offset: offsets.None, Transactional: c.transactional, logOffset: c.logOffset}
	switch {
	case c.err != nil:
		b.Err = c.err
	case !c.deleted:
		commit.Offset = c.Offset()
	}
	tp := offsets.TopicPartition{Topic: b.topic, Partition: c.Partition}
	if earlier := b.Commits[tp]; len(earlier) == 0 || c.logOffset >= earlier[len(earlier)-1].logOffset {
		b.Commits[tp] = append(earlier, commit)
	}
}

func (b *recentBuilder) observe(r *Record, batch int64) {
	b.Found = true
	b.members.observe(r, batch)
	switch {
	case r.KeyType == keyClassicGroup && r.Err != nil:
		b.Err = r.Err
	case r.KeyType == keyClassicGroup && !r.Tombstone:
		if b.firstClassic < 0 {
			b.firstClassic = r.LogOffset
		}
		b.EmptySince, b.ExpiresFromEmpty = time.Time{}, false
		b.SessionTimeouts = map[string]time.Duration{}
		_, members := r.Value.Find("members")
		for _, member := range members.All() {
			b.SessionTimeouts[strings.Clone(member.Text("member_id"))] = time.Duration(member.Int("session_timeout")) * time.Millisecond
		}
		// A group that never had members has no protocol type.
		if len(b.members.members) == 0 && r.Value.Text("protocol_type") != "" {
			b.EmptySince = timeOf(r.Timestamp)
			if stateTime := r.Value.Int("current_state_timestamp"); stateTime > 0 {
				b.EmptySince, b.ExpiresFromEmpty = timeOf(stateTime), true
			}
		}
	case r.KeyType == keyClassicGroup || groupTypeOf(r.KeyType) != "" && !r.Tombstone:
		b.EmptySince, b.ExpiresFromEmpty = time.Time{}, false
	}
}

// finish completes the result. everything says that no earlier record of the partition is missing.
func (b *recentBuilder) finish(everything bool) *Recent {
	b.members.flushMemberChanges()
	var lastLeft time.Time
	for _, event := range b.members.Events {
		if event.Kind != RebalanceEvent {
			lastLeft = time.Time{}
			continue
		}
		if len(event.Left) > 0 {
			lastLeft = timeOf(event.Time)
		}
		switch {
		case everything:
		case event.LogOffset == b.firstClassic:
			event.Joined = nil
		case b.firstClassic < 0 || event.LogOffset < b.firstClassic:
			event.Members = -1
		}
		b.Rebalances = append(b.Rebalances, *event)
	}
	if b.EmptySince.IsZero() && len(b.members.members) == 0 {
		b.EmptySince = lastLeft
	}
	return new(b.Recent) // A copy frees the rest of the builder.
}
