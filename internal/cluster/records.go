package cluster

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/offsets"
)

// recordLink is the link for a broker's Fetch requests. kgo gives them a
// connection of their own, and holds up a client's other requests while it dials.
func (c *Client) recordLink(broker offsets.Broker) *link {
	return c.linkFor(broker.Address(), true, c.patience())
}

// WarmRecordLinks dials ahead, in the background, for a caller that will read records.
func (c *Client) WarmRecordLinks() {
	go func() {
		<-c.greeted
		c.mu.Lock()
		brokers := c.brokers
		c.mu.Unlock()
		if len(brokers) <= fewBrokers {
			for _, broker := range brokers {
				c.recordLink(broker)
			}
		}
	}()
}

// A recordsQuery asks for the batches of one partition, from the one that holds an offset.
type recordsQuery struct {
	offsets.TopicPartition
	offset int64

	// The first partition of a request that has any gets one whole batch, however
	// large. The others get nothing if their first batch is larger than this.
	maxBytes int32
}

// askRecords makes one Fetch, which neither waits nor opens a session. No two
// queries may name the same partition. Each gets an answer or an error.
func (c *Client) askRecords(ctx context.Context, broker offsets.Broker, readCommitted bool, maxBytes int32, queries []recordsQuery) ([]*kmsg.FetchResponseTopicPartition, []error) {
	b := batch[recordsQuery]{items: queries, errs: make([]error, len(queries))}
	answers := make([]*kmsg.FetchResponseTopicPartition, len(queries))
	places := positions(b, func(q recordsQuery) offsets.TopicPartition { return q.TopicPartition })
	response, err := c.untilUnthrottled(ctx, broker, recordsRequest(queries, readCommitted, maxBytes))
	if err != nil {
		for i := range b.errs {
			b.errs[i] = err
		}
		return answers, b.errs
	}
	for _, topic := range response.Topics {
		for n := range topic.Partitions {
			answer := &topic.Partitions[n]
			if i, asked := places[offsets.TopicPartition{Topic: topic.Topic, Partition: answer.Partition}]; asked {
				if b.errs[i] = topicError(answer.ErrorCode, "Read", topic.Topic); b.errs[i] == nil {
					answers[i] = answer
				}
			}
		}
	}
	return answers, b.errs
}

// untilUnthrottled asks again when a quota left the answer empty. kgo waits out the delay.
func (c *Client) untilUnthrottled(ctx context.Context, broker offsets.Broker, request *kmsg.FetchRequest) (*kmsg.FetchResponse, error) {
	for {
		response, err := request.RequestWith(ctx, c.recordLink(broker))
		if err != nil {
			return nil, err
		}
		if response.ThrottleMillis == 0 || len(response.Topics) > 0 {
			return response, kerr.ErrorForCode(response.ErrorCode)
		}
	}
}

func recordsRequest(queries []recordsQuery, readCommitted bool, maxBytes int32) *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.MaxBytes = maxBytes
	if readCommitted {
		request.IsolationLevel = 1
	}
	for i, query := range queries {
		if i == 0 || query.Topic != queries[i-1].Topic {
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: query.Topic})
		}
		partition := kmsg.NewFetchRequestTopicPartition()
		partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = query.Partition, query.offset, query.maxBytes
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, partition)
	}
	return request
}
