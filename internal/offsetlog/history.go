package offsetlog

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kgroups/kgroups/internal/offsets"
)

// EventKind is what happened to a group.
type EventKind string

// The kinds of event, with their names in JSON.
const (
	CommitEvent    EventKind = "commit"
	RewindEvent    EventKind = "rewind"
	SkipEvent      EventKind = "skip"
	RebalanceEvent EventKind = "rebalance"
	DeleteEvent    EventKind = "delete"
)

// Event is one step in a group's history. Unknown numbers are -1.
type Event struct {
	Kind        EventKind
	Time, Until int64 // milliseconds; they differ when several commits are merged into one event
	LogOffset   int64
	Group       string

	// TopicPartition has no topic for an event of the whole group.
	offsets.TopicPartition
	From, To      int64
	Commits       int
	Metadata      string // of the last commit
	Transactional bool   // the last commit was made in a transaction
	Err           error

	Generation   int64 // or the group's epoch
	Members      int   // after the event
	Joined, Left []Member

	Write *offsets.Plan // the backup that explains the event, without its rows; nil if there is none
}

// Member is a group member as the log records it.
type Member struct{ ID, InstanceID, ClientID, Host string }

// History is what the log still contains about one group.
type History struct {
	Group        string
	LogPartition int32
	Events       []*Event // pointers, because a growing list of such large values takes several times their memory
	Found        bool     // the log has some record of the group
	LastCommit   time.Time
	Pending      int // commits in open transactions

	// MayHideSkips is true if a filter for skips has removed jumps forward that a tool or a job without members may have made.
	MayHideSkips bool

	// Compacted is true if compaction has removed records from the group's partition. CompleteSince is then the time
	// after which no record was removed, if that is known.
	Compacted     bool
	CompleteSince time.Time

	Gaps  []error
	Notes []string // about the source

	// Restore is set if the history ends with a deletion of commits that can be restored.
	Restore *RestorePoint
}

// RestorePoint is the store address and the time from which deleted commits can be restored.
type RestorePoint struct {
	Address string
	AsOf    time.Time
}

// Err is an error if the whole log was read and has no record of the group.
func (h *History) Err() error {
	if h.Found || len(h.Gaps) > 0 {
		return nil
	}
	return fmt.Errorf("the log has no record of group %q; check its name with `kgroups list`", h.Group)
}

// HistoryQuery chooses the events of a history.
type HistoryQuery struct {
	Groups     []string
	Kinds      []EventKind             // empty for all
	Partitions offsets.PartitionFilter // events of the whole group always pass
	AllCommits bool                    // do not merge commits that only move forward
	Period

	// FindWrite, if set, returns the backup of the write that made an event, or nil. It is called concurrently.
	FindWrite func(Event) *offsets.Plan
}

// historyBuilders passes each record of a partition to the builder of its group.
type historyBuilders map[string]*historyBuilder

func (b historyBuilders) apply(c *change)                { b[c.group].apply(c) }
func (b historyBuilders) observe(r *Record, batch int64) { b[r.Group].observe(r, batch) }

// Histories reads what happened to each group, in the order that it took effect. The groups are sorted by name.
func (s Source) Histories(ctx context.Context, query HistoryQuery) ([]*History, error) {
	selector := offsets.Named(query.Groups...)
	l, err := s.Open(ctx, selector)
	if err != nil {
		return nil, err
	}
	builders := make([]historyBuilders, len(l.partitions))
	err = l.eachPartition(ctx, func(ctx context.Context, i int, p *partition) error {
		builders[i] = historyBuilders{}
		for _, group := range selector.Names {
			builders[i][group] = newHistoryBuilder(group, query, p.number)
		}
		w, err := l.readChanges(ctx, p, selector, noTimeLimit, builders[i])
		for _, c := range w.pending() {
			builders[i][c.group].Pending++
		}
		for _, h := range builders[i] {
			h.flushMemberChanges()
			h.Gaps, h.LastCommit, h.Found = slices.Clip(w.readErrors), timeOf(h.lastCommit), h.Found || h.Pending > 0
			h.Compacted, h.CompleteSince = w.coverage.lastHole > 0 && len(w.readErrors) == 0, timeOf(w.coverage.completeSince)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	histories := make([]*History, len(selector.Names))
	for n, group := range selector.Names {
		candidates := make([]*History, len(builders))
		for i := range builders {
			candidates[i] = &builders[i][group].History
		}
		h := l.chooseHistory(candidates)
		h.Notes, h.Restore = l.Notes, s.restorePoint(h, query)
		if len(query.Kinds) > 0 {
			h.MayHideSkips = slices.Contains(query.Kinds, SkipEvent) && !slices.Contains(query.Kinds, CommitEvent) && slices.ContainsFunc(h.Events, mayBeSkip)
			h.Events = slices.DeleteFunc(h.Events, func(e *Event) bool { return !slices.Contains(query.Kinds, e.Kind) })
		}
		histories[n] = h
	}
	return histories, nil
}

// mayBeSkip is true for a commit without members. In the log, that of a tool looks like that of a job which assigns its own partitions.
func mayBeSkip(e *Event) bool {
	return e.Kind == CommitEvent && e.Members <= 0 && !e.Transactional && (e.Commits > 1 || e.From >= 0) && e.To > e.From
}

// chooseHistory takes one group's history in each partition, and returns the one with the latest commit.
func (l *Log) chooseHistory(histories []*History) *History {
	if slices.ContainsFunc(histories, func(h *History) bool { return h.Found }) {
		histories = slices.DeleteFunc(histories, func(h *History) bool { return !h.Found })
	}
	slices.SortStableFunc(histories, func(a, b *History) int { return b.LastCommit.Compare(a.LastCommit) })
	chosen := histories[0]
	for _, other := range histories[1:] {
		if chosen.Gaps = append(chosen.Gaps, other.Gaps...); other.Found {
			chosen.Gaps = append(chosen.Gaps, errSeveralPartitions)
		}
	}
	if gap := l.missing.gap(offsets.Named(chosen.Group), func(string) bool { return chosen.Found }); gap != nil {
		chosen.Gaps = append(chosen.Gaps, gap)
	}
	return chosen
}

func (s Source) restorePoint(h *History, query HistoryQuery) *RestorePoint {
	// A filtered history may hide commits after the deletion, and a log: address has room for only one path.
	if len(query.Partitions) > 0 || !query.Until.IsZero() || len(h.Gaps) > 0 || len(s.Paths) > 1 {
		return nil
	}
	for _, event := range slices.Backward(h.Events) {
		if event.Kind != DeleteEvent {
			break
		}
		if event.From >= 0 { // At the time of the event itself, the commits are already deleted.
			return &RestorePoint{Address: s.Address(), AsOf: time.UnixMilli(event.Time - 1)}
		}
	}
	return nil
}
