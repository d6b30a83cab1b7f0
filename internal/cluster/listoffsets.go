package cluster

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/background"
	"github.com/kgroups/kgroups/internal/cluster/transport"
	"github.com/kgroups/kgroups/internal/offsets"
)

const (
	partitionsPerRequest = 2000

	// If connecting took this long, a round trip costs more than a few extra requests.
	slowConnectTime    = 8 * time.Millisecond
	maxEarlyPartitions = 500
)

// OffsetSpec says which offset of a partition to look up.
type OffsetSpec struct {
	timestamp int64
	isolation int8
	times     map[offsets.TopicPartition]int64 // replaces the timestamp, if set
}

// The offsets that every partition has.
var (
	Earliest   = OffsetSpec{timestamp: -2}
	Latest     = OffsetSpec{timestamp: -1}
	LastStable = OffsetSpec{timestamp: -1, isolation: 1} // where the oldest open transaction starts
)

// AtTime selects the first record at or after an instant. Negative timestamps are
// special values, so earlier instants count as 1970.
func AtTime(instant time.Time) OffsetSpec { return OffsetSpec{timestamp: max(instant.UnixMilli(), 0)} }

// ListedOffset is the result for one partition. Offset is offsets.None when there is
// no record at or after the requested time, and when Err is set.
type ListedOffset struct {
	Offset int64
	Err    error
}

// ListOffsets looks up an offset in each partition. Sort the partitions to keep requests small.
func (c *Client) ListOffsets(ctx context.Context, partitions []offsets.TopicPartition, spec OffsetSpec) []ListedOffset {
	ctx, cancel := c.WithTimeout(ctx)
	defer cancel()
	return c.listOffsets(ctx, partitions, spec, nil)
}

// earlyRequests are requests that have been sent already, by broker id.
type earlyRequests map[int32]func() (*kmsg.ListOffsetsResponse, error)

// askEveryBroker saves the round trip that finds the leaders, on a small cluster with
// high latency. It asks each broker about every partition, while the metadata is
// being read. Only the response of the leader is used.
func (c *Client) askEveryBroker(ctx context.Context, selected offsets.PartitionFilter, spec OffsetSpec) earlyRequests {
	if c.pool.ConnectTime() < slowConnectTime || c.pool.LoginsRateLimited() {
		return nil
	}
	var partitions []offsets.TopicPartition
	for topic, numbers := range selected {
		if numbers == nil || len(partitions)+len(numbers) > maxEarlyPartitions {
			return nil
		}
		for _, number := range numbers {
			partitions = append(partitions, offsets.TopicPartition{Topic: topic, Partition: number})
		}
	}
	brokers, err := c.Brokers(ctx)
	if err != nil || len(brokers) > transport.FewBrokers || len(partitions) == 0 {
		return nil
	}
	early := earlyRequests{}
	for _, broker := range brokers {
		early[broker.ID] = background.Start(func() (*kmsg.ListOffsetsResponse, error) {
			return c.listOffsetsRequest(partitions, spec).RequestWith(ctx, c.pool.Conn(broker))
		})
	}
	return early
}

func (c *Client) listOffsets(ctx context.Context, partitions []offsets.TopicPartition, spec OffsetSpec, early earlyRequests) []ListedOffset {
	found := make([]ListedOffset, len(partitions))
	ask := func(b batch[int]) error {
		answer := early[b.broker.ID]
		if answer == nil || b.retry {
			answer = func() (*kmsg.ListOffsetsResponse, error) {
				return c.listOffsetsRequest(pick(partitions, b.items), spec).RequestWith(ctx, b)
			}
		}
		response, err := answer()
		if err != nil {
			return err
		}
		indexOf := positions(b, func(i int) offsets.TopicPartition { return partitions[i] })
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				n, asked := indexOf[offsets.TopicPartition{Topic: topic.Topic, Partition: p.Partition}]
				if !asked {
					continue
				}
				if p.ErrorCode == 0 && p.Offset < 0 && spec.timestamp < 0 {
					p.ErrorCode = kerr.OffsetNotAvailable.Code
				}
				found[b.items[n]].Offset, b.errs[n] = p.Offset, leaderError(p.ErrorCode, "Describe", topic.Topic)
			}
		}
		return nil
	}
	errs := toLeaders(ctx, c, partitions, partitionsPerRequest, func(ctx context.Context, b batch[int]) error {
		err := ask(b)
		if err == nil && spec.timestamp >= 0 {
			searchInSmallBatches(ctx, b, ask)
		}
		return err
	})
	for i, err := range errs {
		if err != nil {
			found[i] = ListedOffset{Offset: offsets.None, Err: err}
		}
	}
	return found
}

func (c *Client) listOffsetsRequest(partitions []offsets.TopicPartition, spec OffsetSpec) *kmsg.ListOffsetsRequest {
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = spec.isolation
	request.TimeoutMillis = 0
	if spec.timestamp >= 0 { // Only a search by time may have to wait for tiered storage.
		request.TimeoutMillis = int32(c.pool.RequestTimeout().Milliseconds())
	}
	indexOf := map[string]int{}
	for _, tp := range partitions {
		i, seen := indexOf[tp.Topic]
		if !seen {
			i = len(request.Topics)
			indexOf[tp.Topic] = i
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: tp.Topic})
		}
		partition := kmsg.NewListOffsetsRequestTopicPartition()
		partition.Partition, partition.Timestamp = tp.Partition, spec.timestamp
		if spec.times != nil {
			partition.Timestamp = spec.times[tp]
		}
		request.Topics[i].Partitions = append(request.Topics[i].Partitions, partition)
	}
	return request
}

// OffsetRange is the offsets that a partition holds: from Start up to, but not
// including, End, the high watermark. Both are offsets.None when Err is set.
type OffsetRange struct {
	Start, End int64
	Err        error
}

// TopicRanges is a topic with the offset ranges that were asked for.
type TopicRanges struct {
	*Topic
	ranges []OffsetRange // by partition number
	absent OffsetRange   // of a partition that the topic does not have
}

// OffsetRanges holds the result of Client.OffsetRanges by topic.
type OffsetRanges map[string]*TopicRanges

var errNotRead = errors.New("the log was not read")

func failedRange(err error) OffsetRange {
	return OffsetRange{Start: offsets.None, End: offsets.None, Err: err}
}

// Of returns the range of a partition. It is never nil, and must not be changed.
func (l OffsetRanges) Of(tp offsets.TopicPartition) *OffsetRange { return l[tp.Topic].Of(tp.Partition) }

// Of is OffsetRanges.Of without the lookup by name.
func (t *TopicRanges) Of(partition int32) *OffsetRange {
	switch {
	case t == nil:
		return new(failedRange(errNotRead))
	case partition < 0 || int(partition) >= len(t.ranges):
		return &t.absent
	}
	return &t.ranges[partition]
}

// NewTopicRanges joins a topic with the ranges of its partitions.
func NewTopicRanges(topic *Topic, ranges []OffsetRange) *TopicRanges {
	return &TopicRanges{Topic: topic, ranges: ranges, absent: failedRange(cmp.Or(topic.Err, offsets.ErrTopicMissing))}
}

// OffsetRanges reads the log start and end offsets of the selected partitions, and
// new metadata of their topics. Call it after reading commits: a log end offset that
// was read earlier can be lower than the committed offset of a busy group.
func (c *Client) OffsetRanges(ctx context.Context, selected offsets.PartitionFilter) (OffsetRanges, error) {
	ctx, cancel := c.WithTimeout(ctx)
	defer cancel()
	earlyStarts := c.askEveryBroker(ctx, selected, Earliest)
	earlyEnds := c.askEveryBroker(ctx, selected, Latest)
	names := selected.Topics()
	topics, err := c.Topics(ctx, names)
	if err != nil {
		return nil, err
	}

	ranges := make(OffsetRanges, len(topics))
	var partitions []offsets.TopicPartition
	for _, name := range names {
		topic := NewTopicRanges(topics[name], make([]OffsetRange, len(topics[name].Leaders)))
		ranges[name] = topic
		for partition := range int32(len(topic.ranges)) {
			topic.ranges[partition] = failedRange(errNotRead)
			if tp := (offsets.TopicPartition{Topic: name, Partition: partition}); selected.Includes(tp) {
				partitions = append(partitions, tp)
			}
		}
	}

	var starts []ListedOffset
	var wg sync.WaitGroup
	wg.Go(func() { starts = c.listOffsets(ctx, partitions, Earliest, earlyStarts) })
	ends := c.listOffsets(ctx, partitions, Latest, earlyEnds)
	wg.Wait()
	if err := c.fatalErr(ctx); err != nil {
		return nil, err
	}
	for i, tp := range partitions {
		// The two offsets were read at different times, and retention may have run between them.
		log := OffsetRange{Start: starts[i].Offset, End: max(ends[i].Offset, starts[i].Offset)}
		if err := cmp.Or(ends[i].Err, starts[i].Err); err != nil {
			log = failedRange(err)
		}
		*ranges.Of(tp) = log
	}
	return ranges, nil
}
