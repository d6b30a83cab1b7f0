package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/kgroups/kgroups/internal/testing/kafkatest"
)

// workload is a cluster's content. Each group has a commit on every partition of one topic.
type workload struct {
	topics, partitions, groups int
	commits                    int // how often each group has committed
	recordBytes                int

	firstRecord time.Time // if set, the records have different keys, and are a millisecond apart from this time on
	static      bool      // its classic members have instance ids
}

const (
	recordsPerPartition = 100
	seedingWorkers      = 16

	partitionsPerRequest = 2000 // A controller refuses to create too many at once.
)

func standardWorkload() workload {
	return workload{topics: 40, partitions: 50, groups: 2000, commits: 10, recordBytes: 100}
}

func groupName(group int) string { return fmt.Sprintf("group-%05d", group) }
func topicName(topic int) string { return fmt.Sprintf("topic-%05d", topic) }

func (w workload) topicOf(group int) string { return topicName(group % w.topics) }

// offset is a group's last commit. Groups on one topic have different offsets, as real groups do.
func (w workload) offset(group, partition int) int64 {
	return int64(45 + (group/w.topics*7+partition)%50)
}

// offsets sums the commits of the first groups.
func (w workload) offsets(groups int) summary {
	total := summary{rows: groups * w.partitions}
	for group := range groups {
		for partition := range w.partitions {
			total.sum += w.offset(group, partition)
		}
	}
	return total
}

// lags sums the lags of the first groups.
func (w workload) lags(groups int) summary {
	total := w.offsets(groups)
	total.sum = int64(total.rows)*recordsPerPartition - total.sum
	return total
}

func (w workload) createTopics(t kafkatest.T, client *kafkatest.Client, prefix string) []string {
	topics := make([]string, w.topics)
	for i := range topics {
		topics[i] = prefix + topicName(i)
	}
	atFirst := min(w.partitions, partitionsPerRequest)
	client.CreateTopics(t, int32(atFirst), topics...)
	for count := atFirst; count < w.partitions; count += partitionsPerRequest {
		grown, err := client.Admin.UpdatePartitions(t.Context(), min(count+partitionsPerRequest, w.partitions), topics...)
		must(t, errors.Join(err, grown.Error()))
		client.AwaitTopics(t, int32(min(count+partitionsPerRequest, w.partitions)), topics...)
	}
	return topics
}

// writeSnapshot saves the last commits in the form of kgroups export, and returns the file.
func (w workload) writeSnapshot(t kafkatest.T) string {
	text := []byte(`{"version":1,"cluster_id":null,"taken_at":"2027-01-02T10:15:00Z","offsets":[`)
	for group := range w.groups {
		for partition := range w.partitions {
			text = fmt.Appendf(text, "\n  {\"group\":%q,\"topic\":%q,\"topic_id\":null,\"partition\":%d,\"offset\":%d,\"leader_epoch\":null,\"metadata\":\"\"},",
				groupName(group), w.topicOf(group), partition, w.offset(group, partition))
		}
	}
	file := filepath.Join(t.TempDir(), "snapshot.json")
	must(t, os.WriteFile(file, append(text[:len(text)-1], "\n]}\n"...), 0o600))
	return file
}

func (w workload) seed(t kafkatest.T, client *kafkatest.Client) {
	w.produce(t, client, w.createTopics(t, client, ""))
	for behind := w.commits - 1; behind >= 0; behind-- {
		w.commit(t, client, w.groups, int64(behind))
	}
}

// produce gives each partition one batch.
func (w workload) produce(t kafkatest.T, client *kafkatest.Client, topics []string) {
	producer := client.NewKafka(t, kgo.DisableIdempotentWrite(), kgo.ManualFlushing(), kgo.MaxBufferedRecords(1<<30),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(1<<20))
	defer producer.Close()
	value, written := make([]byte, w.recordBytes), time.Now().Add(-time.Hour)
	var promise kgo.FirstErrPromise
	for _, topic := range topics {
		for partition := range int32(w.partitions) {
			for i := range recordsPerPartition {
				record := &kgo.Record{Topic: topic, Partition: partition, Value: value, Timestamp: written}
				if !w.firstRecord.IsZero() {
					record.Key, record.Timestamp = fmt.Append(nil, "key-", i), w.firstRecord.Add(time.Duration(i)*time.Millisecond)
				}
				producer.Produce(t.Context(), record, promise.Promise())
			}
		}
		if producer.BufferedProduceBytes() > 8<<20 {
			must(t, producer.Flush(t.Context()))
		}
	}
	must(t, errors.Join(producer.Flush(t.Context()), promise.Err()))
}

// commit commits offsets for the first groups. The offsets are lower than their last commits by behind.
func (w workload) commit(t kafkatest.T, client *kafkatest.Client, groups int, behind int64) {
	eachGroup(t, client, groups, 1, func(ctx context.Context, group int, clients []*kgo.Client) error {
		topic := kmsg.OffsetCommitRequestTopic{Topic: w.topicOf(group)}
		for partition := range w.partitions {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetCommitRequestTopicPartition{
				Partition: int32(partition), Offset: w.offset(group, partition) - behind, LeaderEpoch: -1,
			})
		}
		request := kmsg.OffsetCommitRequest{Group: groupName(group), Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{topic}}
		response, err := request.RequestWith(ctx, clients[0])
		if err != nil {
			return err
		}
		for _, partition := range response.Topics[0].Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachGroup divides the groups among workers. Each worker has its own clients, because a broker handles one request at
// a time on each connection.
func eachGroup(t kafkatest.T, client *kafkatest.Client, groups, clientsEach int, work func(context.Context, int, []*kgo.Client) error) {
	workers, ctx := errgroup.WithContext(t.Context())
	for worker := range min(seedingWorkers, groups) {
		clients := make([]*kgo.Client, clientsEach)
		for i := range clients {
			clients[i] = client.NewKafka(t, kgo.ClientID(fmt.Sprint("worker-", i)))
			defer clients[i].Close()
		}
		workers.Go(func() error {
			for group := worker; group < groups; group += seedingWorkers {
				if err := work(ctx, group, clients); err != nil {
					return fmt.Errorf("seeding %s: %w", groupName(group), err)
				}
			}
			return nil
		})
	}
	must(t, workers.Wait())
}
