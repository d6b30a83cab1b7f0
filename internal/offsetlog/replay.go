package offsetlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kgroups/kgroups/internal/offsets"
)

// ErrCompacted marks a row whose commit at the requested time cannot be known.
var ErrCompacted = errors.New("compaction may have removed the commit from that time")

// Replay finds the committed offsets at the time asOf, or at the end of the log if asOf is zero.
func (l *Log) Replay(ctx context.Context, groups offsets.GroupSelector, asOf time.Time) (*Replayed, error) {
	limit := int64(noTimeLimit)
	if !asOf.IsZero() {
		limit = asOf.UnixMilli()
	}
	results := make([]*partitionResult, len(l.partitions))
	err := l.eachPartition(ctx, func(ctx context.Context, i int, p *partition) error {
		state, err := l.replayPartition(ctx, p, groups, limit)
		if err != nil {
			return err
		}
		if err := l.recheckCompaction(ctx, p, groups, state); err != nil {
			return err
		}
		results[i] = state.finish()
		return nil
	})
	if err != nil {
		return nil, err
	}
	found := func(group string) bool {
		return slices.ContainsFunc(results, func(r *partitionResult) bool { return r.names[group] })
	}
	gap := l.missing.gap(groups, found)
	replayed := mergePartitions(results, groups)
	if gap != nil {
		replayed.Gaps = append(replayed.Gaps, gap)
	}
	return replayed, nil
}

func (l *Log) eachPartition(ctx context.Context, do func(context.Context, int, *partition) error) error {
	defer l.progress.Show(readingTheLog)()
	group, ctx := errgroup.WithContext(ctx)
	if group.SetLimit(partitionsAtOnce); l.client == nil {
		group.SetLimit(min(runtime.GOMAXPROCS(0), maxWorkers))
	}
	for i, p := range l.partitions {
		group.Go(func() error { return do(ctx, i, p) })
	}
	err := group.Wait()
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the offsets log was not read to its end: %w", context.Cause(ctx))
	}
	return err
}

// entry is what the log says about one group's commit for one topic partition.
type entry struct {
	offsets.Position
	topicID      offsets.TopicID
	logOffset    int64 // of the last change up to asOf; -1 if none was seen
	successor    int64 // the log offset of the first change after asOf; -1 if none
	deleted      bool
	deletedLater bool // it is deleted after asOf
	err          error
}

type groupState struct {
	name                   string
	entries                map[offsets.TopicPartition]*entry
	kind                   offsets.GroupType // empty without a live group record
	protocolType           string
	lastCommit, lastActive int64
}

// partitionState is the replay of one partition of the log.
type partitionState struct {
	*changeReader
	partition *partition
	asOf      int64
	groups    map[string]*groupState
	recent    *groupState
	topics    map[string]string // one copy of each name
}

func (l *Log) replayPartition(ctx context.Context, p *partition, groups offsets.GroupSelector, asOf int64) (_ *partitionState, err error) {
	s := &partitionState{partition: p, asOf: asOf, groups: map[string]*groupState{}, topics: map[string]string{}}
	s.changeReader, err = l.readChanges(ctx, p, groups, asOf, s)
	return s, err
}

func (s *partitionState) group(name string) *groupState {
	if s.recent == nil || s.recent.name != name {
		if s.recent = s.groups[name]; s.recent == nil {
			s.recent = &groupState{name: strings.Clone(name), entries: map[offsets.TopicPartition]*entry{}, lastCommit: -1, lastActive: -1}
			s.groups[s.recent.name] = s.recent
		}
	}
	return s.recent
}

func (s *partitionState) entry(g *groupState, tp offsets.TopicPartition) *entry {
	e := g.entries[tp]
	if e == nil {
		if _, known := s.topics[tp.Topic]; !known {
			name := strings.Clone(tp.Topic)
			s.topics[name] = name
		}
		e, tp.Topic = &entry{logOffset: -1, successor: -1}, s.topics[tp.Topic]
		g.entries[tp] = e
	}
	return e
}

func (s *partitionState) apply(c *change) {
	g := s.group(c.group)
	e := s.entry(g, c.TopicPartition)
	switch {
	case c.logOffset < e.logOffset:
		return
	case c.time > s.asOf:
		if e.deletedLater = e.deletedLater || c.deleted; e.successor < 0 {
			e.successor = c.logOffset
		}
		return
	case c.deleted && e.logOffset < 0: // The commit was compacted away, and may have been made just before.
		g.lastActive = max(g.lastActive, c.time)
	}
	e.logOffset, e.successor, e.deleted, e.err = c.logOffset, -1, c.deleted, c.err
	switch {
	case c.deleted && c.time < 0 && s.asOf != noTimeLimit:
		e.err = errors.New("the commit was deleted, and this log has the old message format (magic 0), which does not record when")
	case c.deleted:
	case c.err != nil:
		g.lastCommit = max(g.lastCommit, c.time)
	default:
		e.SetOffset(c.Offset())
		e.SetLeaderEpoch(c.LeaderEpoch())
		e.topicID, g.lastCommit = c.TopicID, max(g.lastCommit, c.time)
		if e.Metadata != c.Metadata {
			e.Metadata = strings.Clone(c.Metadata)
		}
	}
}

// groupTypeOf returns the type of group that a key type describes, if any.
func groupTypeOf(keyType int16) offsets.GroupType {
	switch keyType {
	case keyClassicGroup:
		return offsets.Classic
	case keyConsumerGroup:
		return offsets.Consumer
	case keyShareGroup:
		return offsets.Share
	case keyStreamsGroup:
		return offsets.Streams
	}
	return ""
}

// observe tracks the group's type. A group's tombstone removes no offsets, because each offset has its own tombstone.
func (s *partitionState) observe(r *Record, _ int64) {
	if r.Timestamp > s.asOf || !r.HasGroup {
		return
	}
	g := s.group(r.Group)
	g.lastActive = max(g.lastActive, r.Timestamp)
	switch kind := groupTypeOf(r.KeyType); {
	case kind == "":
	case !r.Tombstone && kind == offsets.Classic:
		g.kind, g.protocolType = kind, strings.Clone(r.Value.Text("protocol_type"))
	case !r.Tombstone:
		g.kind, g.protocolType = kind, string(kind)
	case kind == g.kind:
		g.kind, g.protocolType = "", ""
	}
}

// holeCouldHide reports whether a hole between the entry's change and asOf could have contained a record with the same
// key. The cleaner removes a record only if a later one has its key.
func (s *partitionState) holeCouldHide(e *entry) bool {
	return e.successor >= 0 && s.coverage.lastHoleBeforeAsOf > max(e.logOffset, 0)
}

// uncertain reports whether compaction may have changed what an entry says.
//
// Kafka's cleaner removes all older records of a key at once, oldest first. So if a commit is still there, no later
// commit was removed. That does not hold if the next change is in the cleaned part of the log, or if the log is
// unevenly compacted.
func (s *partitionState) uncertain(e *entry) bool {
	return s.holeCouldHide(e) && (e.logOffset < 0 || e.successor <= s.coverage.cleanedTo || s.coverage.unevenlyCompacted())
}

// recheckCompaction reads a partition again if a row relies on a commit still being there, because the cleaner may have
// run during the first read.
func (l *Log) recheckCompaction(ctx context.Context, p *partition, groups offsets.GroupSelector, s *partitionState) error {
	var again *partitionState
	for name, g := range s.groups {
		for tp, e := range g.entries {
			if !s.holeCouldHide(e) || s.uncertain(e) {
				continue
			}
			if again == nil {
				var err error
				if again, err = l.replayPartition(ctx, p, groups, s.asOf); err != nil {
					return err
				}
				s.readErrors = append(s.readErrors, again.readErrors...)
			}
			if again.entry(again.group(name), tp).logOffset != e.logOffset {
				e.err = ErrCompacted
			}
		}
	}
	return nil
}

// result returns a group as it was at asOf, and whether it existed.
func (s *partitionState) result(g *groupState, pending []change) (ReplayedGroup, bool) {
	result := ReplayedGroup{Group: offsets.Group{Name: g.name, Type: cmp.Or(g.kind, offsets.Classic), ProtocolType: g.protocolType}}
	result.Commits = make([]offsets.Commit, 0, len(g.entries))
	for tp, e := range g.entries {
		commit := offsets.Commit{TopicPartition: tp, Position: offsets.NoCommit(), Err: e.err}
		switch {
		case s.uncertain(e):
			commit.Err = ErrCompacted
		case e.err != nil:
		case e.deleted || e.logOffset < 0:
			continue
		default:
			commit.Position, commit.TopicID = e.Position, e.topicID
			if e.deletedLater && !e.topicID.Known() {
				result.TopicsWithoutID = append(result.TopicsWithoutID, tp.Topic)
			}
		}
		result.Commits = append(result.Commits, commit)
	}
	offsets.SortCommits(result.Commits)
	for _, c := range pending {
		if e := g.entries[c.TopicPartition]; e == nil || e.logOffset < c.logOffset {
			result.Pending = append(result.Pending, c.TopicPartition)
		}
	}
	if result.LastActive = timeOf(max(g.lastActive, g.lastCommit)); len(s.readErrors) == 0 {
		result.LastCommit = timeOf(g.lastCommit)
	}
	return result, g.kind != "" || len(result.Commits)+len(result.Pending) > 0
}

// partitionResult is what a replay keeps of a partition, so that the state and the fetched records can be freed.
type partitionResult struct {
	partition  *partition
	groups     []ReplayedGroup // those that existed at the time
	names      map[string]bool // of every group that has a record
	readErrors []error
	coverage   coverage
}

func (s *partitionState) finish() *partitionResult {
	result := &partitionResult{partition: s.partition, names: make(map[string]bool, len(s.groups)), readErrors: s.readErrors, coverage: s.coverage}
	pending := map[string][]change{}
	for _, c := range s.pending() {
		if c.time <= s.asOf {
			pending[c.group] = append(pending[c.group], c)
		}
	}
	for name, g := range s.groups {
		result.names[name] = true
		if group, exists := s.result(g, pending[name]); exists {
			result.groups = append(result.groups, group)
		}
	}
	return result
}

func timeOf(millis int64) time.Time {
	if millis < 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}
