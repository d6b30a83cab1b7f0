package cluster

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/kgroups/kgroups/internal/offsets"
)

// Log is the offsets that a partition holds: from Start up to, but not
// including, End, the high watermark. Both are offsets.None when Err is set.
type Log struct {
	Start, End int64
	Err        error
}

// TopicLogs is a topic with the logs that were asked for.
type TopicLogs struct {
	*Topic
	logs   []Log // by partition number
	absent Log   // of a partition that the topic lacks
}

// Logs holds the answer of Client.Logs by topic.
type Logs map[string]*TopicLogs

var errNotAsked = errors.New("the log was not read")

func failedLog(err error) Log { return Log{Start: offsets.None, End: offsets.None, Err: err} }

// Of returns the log of a partition. It is never nil, and must not be changed.
func (l Logs) Of(tp offsets.TopicPartition) *Log { return l[tp.Topic].Of(tp.Partition) }

// Of is Logs.Of without the look-up by name.
func (t *TopicLogs) Of(partition int32) *Log {
	switch {
	case t == nil:
		return new(failedLog(errNotAsked))
	case partition < 0 || int(partition) >= len(t.logs):
		return &t.absent
	}
	return &t.logs[partition]
}

// NewTopicLogs joins a topic with the logs of its partitions.
func NewTopicLogs(topic *Topic, logs []Log) *TopicLogs {
	return &TopicLogs{Topic: topic, logs: logs, absent: failedLog(cmp.Or(topic.Err, offsets.ErrTopicMissing))}
}

// Logs reads where the partitions of a scope start and end, and fresh metadata of
// their topics. Call it after reading commits: a log end read earlier can lie
// behind a busy group's commit.
func (c *Client) Logs(ctx context.Context, scope offsets.Scope) (Logs, error) {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	earlyStarts := c.askEveryBroker(ctx, scope, Earliest)
	earlyEnds := c.askEveryBroker(ctx, scope, Latest)
	names := scope.Topics()
	topics, err := c.Topics(ctx, names)
	if err != nil {
		return nil, err
	}

	logs := make(Logs, len(topics))
	var partitions []offsets.TopicPartition
	for _, name := range names {
		topic := NewTopicLogs(topics[name], make([]Log, len(topics[name].Leaders)))
		logs[name] = topic
		for partition := range int32(len(topic.logs)) {
			topic.logs[partition] = failedLog(errNotAsked)
			if tp := (offsets.TopicPartition{Topic: name, Partition: partition}); scope.Keeps(tp) {
				partitions = append(partitions, tp)
			}
		}
	}

	var starts []Found
	var wg sync.WaitGroup
	wg.Go(func() { starts = c.listOffsets(ctx, partitions, Earliest, earlyStarts) })
	ends := c.listOffsets(ctx, partitions, Latest, earlyEnds)
	wg.Wait()
	if err := c.spoiled(ctx); err != nil {
		return nil, err
	}
	for i, tp := range partitions {
		// The two answers are not from one instant, and retention may have run between them.
		log := Log{Start: starts[i].Offset, End: max(ends[i].Offset, starts[i].Offset)}
		if err := cmp.Or(ends[i].Err, starts[i].Err); err != nil {
			log = failedLog(err)
		}
		*logs.Of(tp) = log
	}
	return logs, nil
}
