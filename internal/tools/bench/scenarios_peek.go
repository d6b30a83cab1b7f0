package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgroups/kgroups/internal/testing/kafkatest"
)

const (
	searchedRecords    = 1_000_000
	searchedPartitions = 4
)

// produceSearched fills a topic with records of different keys, in batches of a Java producer's default size.
func produceSearched(t kafkatest.T, cluster *kafkatest.Client, records int) {
	cluster.CreateTopics(t, searchedPartitions, "events")
	producer := cluster.NewKafka(t, kgo.DisableIdempotentWrite(), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(16<<10))
	var promise kgo.FirstErrPromise
	for i := range records {
		record := &kgo.Record{Topic: "events", Partition: int32(i % searchedPartitions), Key: fmt.Append(nil, "key-", i), Value: fmt.Appendf(nil, "%0100d", i)}
		producer.Produce(t.Context(), record, promise.Promise())
	}
	must(t, errors.Join(producer.Flush(t.Context()), promise.Err()))
}

func startSearched(t kafkatest.T) variables {
	cluster := kafkatest.Start(t, kafkatest.Options{FullSpeed: true})
	produceSearched(t, cluster.Client, searchedRecords)

	// A candidate is one process, so the pipe needs a script.
	script := filepath.Join(t.TempDir(), "search.sh")
	pipe := fmt.Sprintf(`kcl --no-config-file -B %s consume events --num %d --format '%%k %%o %%v\n' | grep "^$1 "`, cluster.Addr(), searchedRecords)
	must(t, os.WriteFile(script, []byte(pipe), 0o600))
	return variables{"near": cluster.Addr(), "grep": script}
}

func peekScenario() scenario {
	const last = searchedRecords - 1
	key, peer := fmt.Sprint("key-", last), "kcl into grep"
	return scenario{
		name: "peek-key", title: "Find a key among 1,000,000 records", want: summary{rows: 1, sum: last / searchedPartitions},
		candidates: []candidate{
			{name: kgroups, command: "kgroups peek --topic events -b ${searched.near} --key " + key, row: `^events +\d+ +(\d+)`},
			{name: peer, command: "sh ${searched.grep} " + key, row: `^key-\d+ (\d+)`},
		},
		targets: []target{faster(kgroups, 1, peer)},
	}
}
