package offsetlog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kgroups/kgroups/internal/offsets"
)

// lastPosition is a group's last known position in a partition.
type lastPosition struct {
	topic             string
	offset, logOffset int64
	mergeInto         int // index of the event that later commits are merged into
	skips             int // since the last commit of a member
}

// maxSkips is how many commits in a row can count as skips. More come from a job that assigns its own partitions.
const maxSkips = 10

// historyBuilder builds a History from one partition.
type historyBuilder struct {
	History
	query          HistoryQuery
	positions      map[offsets.TopicPartition]*lastPosition
	firstMergeable int // no commit is merged into an event before this index
	lastCommit     int64

	members    map[string]Member
	generation int64
	changes    memberChanges
}

// memberChanges collects the membership changes in one batch. A broker writes one step as several records, and writes a
// change of group protocol as a deletion and a creation.
type memberChanges struct {
	batch, logOffset, time int64
	before                 map[string]*Member // the old state of each changed member; nil if it was not a member
	generation             int64
	removed, kept          bool // a group record was deleted, or written
}

func newHistoryBuilder(group string, query HistoryQuery, logPartition int32) *historyBuilder {
	return &historyBuilder{
		History: History{Group: group, LogPartition: logPartition}, query: query,
		positions: map[offsets.TopicPartition]*lastPosition{}, lastCommit: -1, generation: -1,
	}
}

func (h *historyBuilder) event(kind EventKind, time, logOffset int64) Event {
	event := Event{Kind: kind, Group: h.Group, Time: time, Until: time, LogOffset: logOffset, From: -1, To: -1, Generation: h.generation, Members: -1}
	if h.members != nil {
		event.Members = len(h.members)
	}
	return event
}

func (h *historyBuilder) add(event Event) {
	if !h.query.Contains(event.Time) || event.Topic != "" && !h.query.Partitions.Includes(event.TopicPartition) {
		return
	}
	if h.Events = append(h.Events, new(event)); event.Kind != CommitEvent || event.Err != nil || event.Write != nil {
		h.firstMergeable = len(h.Events)
	}
}

func (h *historyBuilder) apply(c *change) {
	h.flushMemberChanges()
	h.Found = true
	at := h.positions[c.TopicPartition]
	if at == nil {
		at = &lastPosition{topic: strings.Clone(c.Topic), offset: -1, mergeInto: -1}
		h.positions[offsets.TopicPartition{Topic: at.topic, Partition: c.Partition}] = at
	}
	if c.logOffset < at.logOffset {
		return
	}
	event := h.event(DeleteEvent, c.time, c.logOffset)
	event.Topic, event.Partition, event.From, event.Transactional, event.Err = at.topic, c.Partition, at.offset, c.transactional, c.err
	if !c.deleted {
		event.Kind, event.Commits, h.lastCommit = CommitEvent, 1, max(h.lastCommit, c.time)
	}
	if !c.deleted && c.err == nil {
		if event.To, event.Metadata = c.Offset(), strings.Clone(c.Metadata); c.Offset() < at.offset {
			event.Kind = RewindEvent
		}
	}
	h.attribute(&event, at)
	at.offset, at.logOffset = event.To, c.logOffset

	if event.Kind == CommitEvent && c.err == nil && event.Write == nil && at.mergeInto >= h.firstMergeable && !h.query.AllCommits && h.query.Contains(c.time) {
		run := h.Events[at.mergeInto]
		run.Until, run.To, run.Metadata, run.Transactional = event.Time, event.To, event.Metadata, event.Transactional
		run.Commits++
		return
	}
	count := len(h.Events)
	if h.add(event); len(h.Events) > count {
		at.mergeInto = count
	}
}

// attribute finds the backup that explains an event, and decides whether a commit is a skip. The log does not
// say who committed, so it is one if a backup matches, or if the group had members earlier and has none now.
func (h *historyBuilder) attribute(event *Event, at *lastPosition) {
	if event.Members > 0 && event.Kind != DeleteEvent {
		at.skips = 0
		return
	}
	if event.Err != nil || event.Transactional || event.To == event.From && event.Kind != DeleteEvent {
		return
	}
	event.Write = h.findWrite(event)
	membersLeft := event.Members == 0 && event.Generation > 0
	if event.Kind == CommitEvent && event.From >= 0 && (event.Write != nil || membersLeft && at.skips < maxSkips) {
		event.Kind = SkipEvent
		at.skips++
	}
}

func (h *historyBuilder) findWrite(event *Event) *offsets.Plan {
	if h.query.FindWrite == nil || !h.query.Contains(event.Time) {
		return nil
	}
	return h.query.FindWrite(*event)
}

func (h *historyBuilder) observe(r *Record, batch int64) {
	h.Found = true
	isMember := r.KeyType == keyConsumerMember || r.KeyType == keyShareMember || r.KeyType == keyStreamsMember
	if r.Err != nil || !isMember && groupTypeOf(r.KeyType) == "" {
		return
	}
	if h.changes.before == nil || h.changes.batch != batch || h.changes.time != r.Timestamp {
		h.flushMemberChanges()
		h.changes = memberChanges{batch: batch, logOffset: r.LogOffset, time: r.Timestamp, before: map[string]*Member{}, generation: h.generation}
	}
	if h.members == nil {
		h.members = map[string]Member{}
	}
	switch {
	case isMember && r.Tombstone:
		h.setMember(r.Key.Text("member_id"), nil)
	case isMember:
		h.setMember(r.Key.Text("member_id"), r.Value)
	case r.KeyType == keyClassicGroup:
		h.observeClassic(r)
	case r.Tombstone:
		h.changes.removed = true
	default:
		h.changes.kept, h.generation = true, r.Value.Int("epoch")
	}
}

// observeClassic reads a record that lists all members.
func (h *historyBuilder) observeClassic(r *Record) {
	for _, id := range slices.Collect(maps.Keys(h.members)) {
		h.setMember(id, nil)
	}
	if r.Tombstone {
		h.changes.removed = true
		return
	}
	h.changes.kept, h.generation = true, r.Value.Int("generation")
	_, members := r.Value.Find("members")
	for _, member := range members.All() {
		h.setMember(member.Text("member_id"), member)
	}
}

// setMember removes the member if it has no fields.
func (h *historyBuilder) setMember(id string, fields Fields) {
	id = strings.Clone(id)
	if _, touched := h.changes.before[id]; !touched {
		h.changes.before[id] = nil
		if member, was := h.members[id]; was {
			h.changes.before[id] = &member
		} else if fields == nil {
			h.changes.before[id] = &Member{ID: id} // Compaction has removed the record of its join.
		}
	}
	if fields == nil {
		delete(h.members, id)
		return
	}
	h.members[id] = Member{
		ID: id, InstanceID: strings.Clone(cmp.Or(fields.Text("group_instance_id"), fields.Text("instance_id"))),
		ClientID: strings.Clone(fields.Text("client_id")), Host: strings.Clone(fields.Text("client_host")),
	}
}

// flushMemberChanges turns the collected changes into an event.
func (h *historyBuilder) flushMemberChanges() {
	if h.changes.before == nil {
		return
	}
	event := h.event(RebalanceEvent, h.changes.time, h.changes.logOffset)
	for _, id := range slices.Sorted(maps.Keys(h.changes.before)) {
		switch now, is := h.members[id]; {
		case is && h.changes.before[id] == nil:
			event.Joined = append(event.Joined, now)
		case !is && h.changes.before[id] != nil:
			event.Left = append(event.Left, *h.changes.before[id])
		}
	}
	switch {
	case h.changes.removed && !h.changes.kept:
		event.Kind, event.Generation, h.generation = DeleteEvent, -1, -1
		event.Write = h.findWrite(&event)
		h.add(event)
	case len(event.Joined)+len(event.Left) > 0 || h.generation > 0 && h.generation != h.changes.generation:
		h.add(event)
	}
	h.changes = memberChanges{}
}
