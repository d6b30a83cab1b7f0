package main

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/segment/segmenttest"
	"github.com/kgroups/kgroups/internal/testing/kafkatest"
)

// scaleShape is an input of --scale. Except for the first, each is much larger than usual in one dimension.
type scaleShape struct {
	name, title string
	start       func(kafkatest.T) variables
	commands    []scaleCommand
	jsonOnly    bool // the shape changes the requests, and not the size of the output
}

func scaleShapes() []scaleShape {
	onKafka := slices.Concat(groupCommands(), logCommands())
	withMembers := slices.Concat(onKafka, memberCommands())
	usual := workload{topics: 40, partitions: 50, groups: 2000}
	return []scaleShape{{
		name: "small", title: "Three groups with 12 rows", commands: withMembers,
		start: realShape(workload{topics: 2, partitions: 4, groups: 3}, 2, 0),
	}, {
		name: "groups", title: "20,000 groups and 1,000,000 rows", commands: onKafka,
		start: realShape(workload{topics: 40, partitions: 50, groups: 20_000}, 0, 0),
	}, {
		name: "members", title: "One group with 500 members and 10,000 partitions", commands: withMembers,
		start: realShape(workload{topics: 1, partitions: 10_000, groups: 1}, 500, 0),
	}, {
		name: "topics", title: "5,000 topics (kfake)", commands: groupCommands(),
		start: fakeShape(workload{topics: 5000, partitions: 4, groups: 5000}, 3),
	}, {
		name: "brokers", title: "30 brokers (kfake)", commands: groupCommands(), jsonOnly: true,
		start: fakeShape(usual, 30),
	}, {
		name: "latency", title: "2,000 groups, 100 ms away", commands: onKafka, jsonOnly: true,
		start: realShape(usual, 0, 100*time.Millisecond),
	}, {
		name: "records", title: "A topic of 10,000,000 records, a record of 20 MB, and a history of 1,000,000 commits", commands: recordCommands(),
		start: startRecordsShape,
	}}
}

func scaleFixtures() map[string]func(kafkatest.T) variables {
	builders := map[string]func(kafkatest.T) variables{}
	for _, shape := range scaleShapes() {
		builders[shape.name] = shape.start
	}
	return builders
}

// forScale lets two clusters get the same records, and each member an instance id.
func (w workload) forScale() workload {
	w.commits, w.firstRecord, w.static = 1, time.Now().Add(-time.Hour), true
	return w
}

func realShape(w workload, members int, latency time.Duration) func(kafkatest.T) variables {
	return func(t kafkatest.T) variables {
		w := w.forScale()
		cluster, fixture := startKafka(t, w, kafkatest.Options{})
		maps.Copy(fixture, copyLog(t, cluster))
		maps.Copy(fixture, w.otherStores(t, cluster.Client))
		if members > 0 {
			w.joinClassic(t, cluster.Client, members)
		}
		if latency > 0 {
			cluster.Proxy.SetLatency(latency)
			fixture["near"] = fixture["far"]
		}
		return fixture
	}
}

func fakeShape(w workload, brokers int) func(kafkatest.T) variables {
	return func(t kafkatest.T) variables {
		w := w.forScale()
		address := startFake(t, w, brokers)
		fixture := w.otherStores(t, kafkatest.Connect(t, address))
		fixture["near"] = address
		return fixture
	}
}

// startFake seeds a kfake cluster in this process, and returns its address.
func startFake(t kafkatest.T, w workload, brokers int, options ...kfake.Opt) string {
	fake, err := kfake.NewCluster(append(options, kfake.NumBrokers(brokers))...)
	must(t, err)
	t.Cleanup(fake.Close)
	w.seed(t, kafkatest.Connect(t, fake.ListenAddrs()...))
	return fake.ListenAddrs()[0]
}

// otherStores puts the workload's offsets into files, into MirrorMaker's checkpoints, and into a second cluster.
func (w workload) otherStores(t kafkatest.T, client *kafkatest.Client) variables {
	w.produceCheckpoints(t, client)
	snapshot := w.writeSnapshot(t)
	return variables{
		"snapshot": snapshot, "gzip": compressFile(t, snapshot), "saved": w.writeSavedTable(t), "spark": w.writeSparkCheckpoint(t),
		"config": writeContexts(t, startFake(t, w, 1, kfake.ClusterID("other")), w.topics),
	}
}

// produceCheckpoints writes what MirrorMaker 2 would, if its copies kept the names and offsets of their topics.
func (w workload) produceCheckpoints(t kafkatest.T, client *kafkatest.Client) {
	const topic = mirrorAlias + ".checkpoints.internal"
	client.CreateTopics(t, 1, topic)
	producer := client.NewKafka(t, kgo.DisableIdempotentWrite(), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(16<<10))
	defer producer.Close()
	var promise kgo.FirstErrPromise
	for group := range w.groups {
		names := kbin.AppendString(kbin.AppendString(nil, groupName(group)), w.topicOf(group))
		for partition, offset := range w.positions(group) {
			value := kbin.AppendString(kbin.AppendInt64(kbin.AppendInt64(kbin.AppendInt16(nil, 0), offset), offset), "")
			key := kbin.AppendInt32(slices.Clip(names), int32(partition))
			producer.Produce(t.Context(), &kgo.Record{Topic: topic, Key: key, Value: value}, promise.Promise())
		}
	}
	must(t, errors.Join(producer.Flush(t.Context()), promise.Err()))
}

func startRecordsShape(t kafkatest.T) variables {
	const largest = 32 << 20
	cluster := kafkatest.Start(t, kafkatest.Options{FullSpeed: true, Properties: []string{fmt.Sprint("message.max.bytes=", largest)}})
	produceSearched(t, cluster.Client, 10*searchedRecords)

	cluster.CreateTopics(t, 1, "large")
	producer := cluster.NewKafka(t, kgo.DisableIdempotentWrite(), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(largest))
	defer producer.Close()
	const item = `{"name":"Zürich","price":12.5},`
	value := slices.Concat([]byte("["), bytes.Repeat([]byte(item), 20_000_000/len(item)), []byte("null]"))
	must(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "large", Value: value}).FirstErr())

	fixture := workload{topics: 1, partitions: 50, groups: 1, commits: 20_000}.writeHistory(t)
	fixture["near"] = cluster.Addr()
	return fixture
}

// writeHistory builds an offsets log in which the first group moves forward with each commit.
func (w workload) writeHistory(t kafkatest.T) variables {
	return saveLog(t, func(partition int) (segment []byte) {
		if partition != int(offsets.LogPartition(groupName(0), offsetsPartitions)) {
			return nil
		}
		for commit := range int64(w.commits) {
			batch := segmenttest.Batch{Offset: commit * int64(w.partitions), Time: time.Now().UnixMilli(), Records: w.commitRecords(0, -commit)}
			segment = append(segment, batch.Bytes()...)
		}
		return segment
	})
}
