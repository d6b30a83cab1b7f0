package reset

import (
	"iter"
	"slices"
	"time"

	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
)

// A commitLog is what the offsets log shows about a group's commits in the topics that matter to a write.
// It takes a third of the memory of a Recent, because a write may need one for each of many thousand groups.
type commitLog struct {
	*offsetlog.Recent // without Commits and Rebalances

	commits []loggedCommit // sorted by partition, and then in the order that they took effect
}

type loggedCommit struct {
	topic          string
	partition      int32
	transactional  bool
	own            bool // a write of ours has made it
	millis, offset int64
}

func (c loggedCommit) time() time.Time { return time.UnixMilli(c.millis) }

func (c loggedCommit) topicPartition() offsets.TopicPartition {
	return offsets.TopicPartition{Topic: c.topic, Partition: c.partition}
}

func newCommitLog(recent *offsetlog.Recent, matters func(topic string) bool) *commitLog {
	partitions, count := make([]offsets.TopicPartition, 0, len(recent.Commits)), 0
	for tp, commits := range recent.Commits {
		if matters(tp.Topic) {
			partitions, count = append(partitions, tp), count+len(commits)
		}
	}
	slices.SortFunc(partitions, offsets.TopicPartition.Compare)
	log := &commitLog{Recent: new(*recent), commits: make([]loggedCommit, 0, count)}
	log.Commits, log.Rebalances = nil, nil
	for _, tp := range partitions {
		for _, c := range recent.Commits[tp] {
			log.commits = append(log.commits, loggedCommit{
				topic: tp.Topic, partition: tp.Partition, transactional: c.Transactional, millis: c.Time.UnixMilli(), offset: c.Offset,
			})
		}
	}
	return log
}

// of returns the commits of one partition.
func (l *commitLog) of(tp offsets.TopicPartition) []loggedCommit {
	first, _ := slices.BinarySearchFunc(l.commits, tp, func(c loggedCommit, tp offsets.TopicPartition) int { return c.topicPartition().Compare(tp) })
	end := first
	for end < len(l.commits) && l.commits[end].topicPartition() == tp {
		end++
	}
	return l.commits[first:end]
}

// partitions yields the commits of each partition.
func (l *commitLog) partitions() iter.Seq[[]loggedCommit] {
	return func(yield func([]loggedCommit) bool) {
		for next := 0; next < len(l.commits); {
			commits := l.of(l.commits[next].topicPartition())
			if !yield(commits) {
				return
			}
			next += len(commits)
		}
	}
}

// newest is the time of the latest commit, even if it is ours.
func (l *commitLog) newest() (newest time.Time) {
	for commits := range l.partitions() {
		if last := commits[len(commits)-1].time(); last.After(newest) {
			newest = last
		}
	}
	return newest
}

// markOwn marks one commit for each row of a write. A job that repeats the offset keeps its other commits.
func (l *commitLog) markOwn(write groupWrite) {
	half := write.until.Sub(write.from) / 2
	middle := write.from.Add(half)
	for _, row := range write.rows {
		if row.done {
			continue
		}
		// A job or another tool may have committed the same offset shortly before, so the nearest commit is ours.
		commits, own, nearest := l.of(row.topicPartition()), -1, half
		for n, c := range commits {
			if distance := c.time().Sub(middle).Abs(); c.offset == row.offset && !c.transactional && !c.own && distance <= nearest {
				own, nearest = n, distance
			}
		}
		if own >= 0 {
			commits[own].own = true
		}
	}
}
