package offsetlog

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kgroups/kgroups/internal/offsets"
)

// Replayed is the result of a replay.
type Replayed struct {
	Groups []ReplayedGroup // sorted; only those that existed at the time

	// Gaps are the parts of the log that could not be read.
	Gaps []error

	// Compacted is true if compaction has removed records from before the requested time. CompleteSince is then the
	// time after which no record was removed, if that is known.
	Compacted     bool
	CompleteSince time.Time

	// HasSegmentGap is true if some offsets are missing before or between the files. The cause is compaction, or a
	// compacted segment that was lost.
	HasSegmentGap bool

	// UnevenlyCompacted names the partitions in which compacted records follow uncompacted ones.
	UnevenlyCompacted []string

	// LastRecord is the time of the newest record in any partition. EarliestEnd is the time of the last record in the
	// partition that ends first.
	LastRecord, EarliestEnd time.Time
}

// ReplayedGroup is one group in the log.
type ReplayedGroup struct {
	offsets.Group

	// LastCommit is zero if the log has no commit, or was not read completely. LastActive also counts pending and
	// aborted commits, and changes of membership.
	LastCommit, LastActive time.Time

	Pending []offsets.TopicPartition // with a commit in an open transaction

	// TopicsWithoutID are the topics whose commits have no topic id and were deleted after the requested time. That
	// happens when the topic itself is deleted.
	TopicsWithoutID []string
}

func mergePartitions(partitions []*partitionResult, selector offsets.GroupSelector) *Replayed {
	replayed, partitionCounts := &Replayed{}, map[string]int{}
	for _, s := range relevant(partitions, selector) {
		replayed.add(s)
		for name := range s.names {
			partitionCounts[name]++
		}
	}
	slices.SortStableFunc(replayed.Groups, func(a, b ReplayedGroup) int { return strings.Compare(a.Name, b.Name) })
	replayed.Groups = slices.CompactFunc(replayed.Groups, func(a, b ReplayedGroup) bool { return a.Name == b.Name })

	// A group is in several partitions if their count was changed, or if files of several logs were given.
	for i := range replayed.Groups {
		if g := &replayed.Groups[i]; partitionCounts[g.Name] > 1 {
			g.Commits, g.Err = nil, fmt.Errorf("%w; give only the partition that `kgroups locate` names", errSeveralPartitions)
		}
	}
	return replayed
}

func (r *Replayed) add(s *partitionResult) {
	r.Groups, r.Gaps = append(r.Groups, s.groups...), append(r.Gaps, s.readErrors...)
	if last := timeOf(s.coverage.lastTime); !last.IsZero() {
		if r.LastRecord = later(r.LastRecord, last); r.EarliestEnd.IsZero() || last.Before(r.EarliestEnd) {
			r.EarliestEnd = last
		}
	}
	if len(s.readErrors) > 0 {
		return // The holes may come from the errors and not from compaction.
	}
	if r.HasSegmentGap = r.HasSegmentGap || s.coverage.hasSegmentGap; s.coverage.lastHoleBeforeAsOf > 0 {
		r.Compacted, r.CompleteSince = true, later(r.CompleteSince, timeOf(s.coverage.completeSince))
	}
	if s.coverage.unevenlyCompacted() {
		r.UnevenlyCompacted = append(r.UnevenlyCompacted, s.partition.String())
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

var errSeveralPartitions = errors.New("the group is in more than one partition of the log")

// relevant leaves out the other partitions when every named group has been found, so that damage in them does not make
// the result partial.
func relevant(partitions []*partitionResult, selector offsets.GroupSelector) []*partitionResult {
	for _, name := range selector.Names {
		if !slices.ContainsFunc(partitions, func(s *partitionResult) bool { return s.names[name] }) {
			return partitions
		}
	}
	if selector.NeedsListing() {
		return partitions
	}
	return slices.DeleteFunc(partitions, func(s *partitionResult) bool { return len(s.names) == 0 })
}

// PendingNote says that commits were left out because their transactions are open.
func PendingNote(commits int) string {
	if commits == 1 {
		return "left out 1 commit whose transaction is still open; `kgroups decode` shows it as pending"
	}
	return fmt.Sprintf("left out %d commits whose transactions are still open; `kgroups decode` shows them as pending", commits)
}

// FormatTime formats a time as --as-of accepts it.
func FormatTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }
