// Package offsets holds the types that every part of kgroups shares: the one
// group model, the snapshot, and the interfaces that stores implement.
package offsets

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"iter"
	"slices"
	"strconv"
)

// None stands for an offset or an epoch that is absent.
const None = -1

// TopicPartition names one partition.
type TopicPartition struct {
	Topic     string
	Partition int32
}

// Compare orders by topic, then by partition number.
func (tp TopicPartition) Compare(other TopicPartition) int {
	if tp.Topic != other.Topic {
		return cmp.Compare(tp.Topic, other.Topic)
	}
	return cmp.Compare(tp.Partition, other.Partition)
}

// String uses the syntax of --topic.
func (tp TopicPartition) String() string {
	return tp.Topic + ":" + strconv.Itoa(int(tp.Partition))
}

// TopicID distinguishes a topic from an earlier topic of the same name. It is zero when
// unknown, as on brokers before Kafka 2.8.
type TopicID [16]byte

// Known reports whether the id is set.
func (id TopicID) Known() bool { return id != TopicID{} }

// String formats the id as Kafka's tools do.
func (id TopicID) String() string { return base64.RawURLEncoding.EncodeToString(id[:]) }

// ParseTopicID is the inverse of TopicID.String.
func ParseTopicID(text string) (TopicID, error) {
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(raw) != len(TopicID{}) {
		return TopicID{}, fmt.Errorf("%q is not a topic id (22 characters of URL-safe base64)", text)
	}
	return TopicID(raw), nil
}

// Position is what a store keeps for one partition. Its zero value is no commit,
// so a forgotten field can never move a group to offset 0.
type Position struct {
	// Both are kept as their bitwise complement, which turns None into zero.
	offset      int64
	leaderEpoch int32

	// Placeholder is set when a store outside Kafka holds a negative offset,
	// as jobs do for "latest" and "earliest". It is not a commit, but undo must
	// restore it.
	Placeholder bool

	Metadata string
}

// NewPosition is a position as Kafka stores it.
func NewPosition(offset int64, leaderEpoch int32, metadata string) Position {
	return Position{offset: ^offset, leaderEpoch: ^leaderEpoch, Metadata: metadata}
}

// At is a position with no epoch and no metadata.
func At(offset int64) Position { return Position{offset: ^offset} }

// FromStored is the position of a row or node that holds a number, even a negative one.
func FromStored(number int64) Position { return Position{offset: ^number, Placeholder: number < 0} }

// NoCommit is the position of a partition that has no commit.
func NoCommit() Position { return Position{} }

// Offset is the next offset to read, or None.
func (p Position) Offset() int64 { return ^p.offset }

// LeaderEpoch is the leader epoch of the last record that was read, or None.
func (p Position) LeaderEpoch() int32 { return ^p.leaderEpoch }

// SetOffset changes the offset and keeps the rest.
func (p *Position) SetOffset(offset int64) { p.offset = ^offset }

// SetLeaderEpoch changes the leader epoch and keeps the rest.
func (p *Position) SetLeaderEpoch(epoch int32) { p.leaderEpoch = ^epoch }

// Committed reports whether there is a commit. Brokers store negative offsets,
// and consumers treat them as none.
func (p Position) Committed() bool { return p.Offset() >= 0 }

// Stored reports whether there is a commit or a placeholder.
func (p Position) Stored() bool { return p.Committed() || p.Placeholder }

// SameOffset reports whether both store the same number, or both store none.
func (p Position) SameOffset(other Position) bool {
	return p.offset == other.offset && p.Placeholder == other.Placeholder
}

// Commit is a group's position in one partition.
type Commit struct {
	TopicPartition
	Position
	TopicID TopicID
	Err     error // why the position is unknown; it is then NoCommit
}

// SortCommits puts commits in the order that Group.Commits promises.
func SortCommits(commits []Commit) {
	slices.SortFunc(commits, func(a, b Commit) int { return a.Compare(b.TopicPartition) })
}

// Runs yields each stretch of items that have the same key, such as the sorted
// rows of one topic.
func Runs[T any](items []T, key func(*T) string) iter.Seq2[string, []T] {
	return func(yield func(string, []T) bool) {
		for rest := items; len(rest) > 0; {
			name, count := key(&rest[0]), 1
			for count < len(rest) && key(&rest[count]) == name {
				count++
			}
			if !yield(name, rest[:count]) {
				return
			}
			rest = rest[count:]
		}
	}
}

// CommitsByTopic yields the commits of each topic. They must be sorted.
func CommitsByTopic(commits []Commit) iter.Seq2[string, []Commit] {
	return Runs(commits, func(c *Commit) string { return c.Topic })
}
