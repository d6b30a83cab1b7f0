package acceptance

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kgroups/kgroups/internal/testing/kafkatest"
)

// askUntilAccepted repeats a request while its answer has an error code.
func askUntilAccepted[R kmsg.Response](t *testing.T, client *kgo.Client, request kmsg.Request, code func(R) int16) R {
	t.Helper()
	var answer R
	kafkatest.Eventually(t, kmsg.NameForKey(request.Key()), func() error {
		response, err := client.Request(t.Context(), request)
		if err != nil {
			return err
		}
		answer = response.(R)
		return kerr.ErrorForCode(code(answer))
	})
	return answer
}

func TestPendingTransactionalCommitStopsAWrite(t *testing.T) {
	t.Parallel()
	for _, version := range []kafkatest.Version{kafkatest.V4, kafkatest.V3} {
		c := kafka(t, version)
		topic, group, u := unique("orders"), unique("billing"), newUser(t)
		c.CreateTopics(t, 2, topic)
		c.Produce(t, topic, 9, 9)
		c.Commit(t, group, topic, 4)

		for partition := range int32(2) { // The second has no commit yet.
			id := unique("transaction")
			client := c.NewKafka(t, kgo.MaxVersions(withoutTopicIDs()))
			start := kmsg.NewPtrInitProducerIDRequest()
			start.TransactionalID, start.TransactionTimeoutMillis = &id, 60_000
			producer := askUntilAccepted(t, client, start, func(r *kmsg.InitProducerIDResponse) int16 { return r.ErrorCode })
			askUntilAccepted(t, client, &kmsg.AddOffsetsToTxnRequest{TransactionalID: id, ProducerID: producer.ProducerID, ProducerEpoch: producer.ProducerEpoch, Group: group},
				func(r *kmsg.AddOffsetsToTxnResponse) int16 { return r.ErrorCode })
			askUntilAccepted(t, client, &kmsg.TxnOffsetCommitRequest{
				TransactionalID: id, ProducerID: producer.ProducerID, ProducerEpoch: producer.ProducerEpoch, Group: group, Generation: -1,
				Topics: []kmsg.TxnOffsetCommitRequestTopic{{Topic: topic, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Partition: partition, Offset: 7}}}},
			}, func(r *kmsg.TxnOffsetCommitResponse) int16 { return r.Topics[0].Partitions[0].ErrorCode })

			write := []string{"reset", group, "-t", fmt.Sprint(topic, ":", partition), "--to-earliest", "--execute", "-o", "json", "-b", c.Addr()}
			wantSaid(t, u.exits(4, write...), "an open transaction")
			wantSaid(t, u.exits(4, append(write, "a-"+group, "z-"+group, "--create")...), "an open transaction") // Groups share a request.
			waiting := u.start(append(write, "--wait", "1m")...)
			waiting.AwaitOutput(t, "waiting up to")
			askUntilAccepted(t, client, &kmsg.EndTxnRequest{TransactionalID: id, ProducerID: producer.ProducerID, ProducerEpoch: producer.ProducerEpoch, Commit: true},
				func(r *kmsg.EndTxnResponse) int16 { return r.ErrorCode })
			if result := waiting.Wait(t); result.Code != 0 || !strings.Contains(result.Stdout, `"old_offset":7`) {
				t.Fatalf("want a write whose backup has the transaction's commit, but %v", result)
			}
		}
		wantOffsetsAt(t, c, group, topic, 0, 0)
	}
}

// withoutTopicIDs keeps transactional requests to the versions that take topic names.
func withoutTopicIDs() *kversion.Versions {
	versions := kversion.Stable()
	for _, key := range []kmsg.Key{kmsg.TxnOffsetCommit, kmsg.EndTxn} {
		versions.SetMaxKeyVersion(key.Int16(), 3)
	}
	return versions
}

func TestShareGroupIsResetDeletedAndBroughtBack(t *testing.T) {
	t.Parallel()
	c := kafka(t, kafkatest.V4)
	topic, other, group, u := unique("jobs"), unique("other"), unique("workers"), newUser(t)
	c.CreateTopics(t, 2, topic, other)
	c.Produce(t, topic, 9, 9)
	c.Produce(t, other, 9, 9)
	starts := func(want ...string) {
		t.Helper()
		if got := sortedWords(u.ok("export", group, "-o", "csv", "-b", c.Addr())); !slices.Equal(got, want) {
			t.Fatalf("start offsets are %v; want %v", got, want)
		}
	}
	at := func(partition, offset int) string { return fmt.Sprintf("%s,%s,%d,%d", group, topic, partition, offset) }

	u.stdin = fmt.Sprintf(`{"version":1,"share_groups":[%[1]q],"offsets":[{"group":%[1]q,"topic":%[2]q,"partition":0,"offset":4}]}`, group, topic)
	u.executeOn(c, 0, "reset", group, "--from", "-", "--create", "--timeout", "2m")
	starts(at(0, 4))
	widening := u.executeOn(c, 0, "reset", group, "-t", topic, "-t", other, "--to-offset", "6")
	u.executeOn(c, 0, "undo", widening)
	starts(at(0, 4))
	u.executeOn(c, 0, "reset", group, "-t", topic, "--to-offset", "2")
	wantSaid(t, u.exits(4, "reset", group, "-t", topic, "--shift-by", "1", "--execute", "-b", c.Addr()), "a share group cannot be shifted")
	wantSaid(t, u.exits(4, "delete-offsets", group, "-t", topic+":0", "--execute", "-b", c.Addr()), "only for whole topics")
	u.executeOn(c, 0, "undo", u.executeOn(c, 0, "delete-offsets", group, "-t", topic))
	deletion := u.executeOn(c, 0, "delete", group)
	u.exits(1, "describe", group, "-b", c.Addr())
	u.executeOn(c, 0, "undo", deletion)
	starts(at(0, 2), at(1, 2))

	rows := tableRows(c.Tool(t, "share-groups", "--bootstrap-server", c.Addr(), "--describe", "--group", group).Stdout)
	if len(rows) != 2 || rows[0]["START-OFFSET"] != "2" || rows[1]["START-OFFSET"] != "2" {
		t.Fatalf("Kafka's tool shows %v", rows)
	}
	fetches := c.NewKafka(t, kgo.ShareGroup(group), kgo.ConsumeTopics(topic)).PollFetches(t.Context())
	if records := fetches.Records(); len(records) == 0 || records[0].Offset != 2 {
		t.Fatalf("a share consumer got %v, %v; want offset 2 first", records, fetches.Err())
	}
	wantSaid(t, u.exits(4, "reset", group, "-t", topic, "--to-latest", "--execute", "-b", c.Addr()), "has 1 member")
	u.executeOn(c, 4, "delete", group)
}

func TestStreamsGroupIsGuardedAndItsRepartitionTopicsAreNamed(t *testing.T) {
	t.Parallel()
	c := kafka(t, kafkatest.V4)
	topic, group, u := unique("clicks"), unique("counter"), newUser(t)
	shuffle := group + "-by-user-repartition"
	c.CreateTopics(t, 1, topic, shuffle)
	c.Produce(t, topic, 9)
	beat := kmsg.NewPtrStreamsGroupHeartbeatRequest()
	beat.Group, beat.MemberID, beat.ProcessID, beat.RebalanceTimeoutMillis = group, "member", new("process"), 60_000
	beat.ActiveTasks, beat.StandbyTasks, beat.WarmupTasks = []kmsg.TaskIDs{}, []kmsg.TaskIDs{}, []kmsg.TaskIDs{}
	beat.Topology = &kmsg.StreamsGroupHeartbeatRequestTopology{Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{
		{SubtopologyID: "0", SourceTopics: []string{topic}},
	}}
	send := func() {
		response, err := beat.RequestWith(t.Context(), c.Kafka.Broker(1))
		if err != nil || response.ErrorCode != 0 {
			t.Fatal(errors.Join(err, fmt.Errorf("%+v", response)))
		}
	}
	send()
	wantSaid(t, u.exits(4, "reset", group, "-t", topic, "--to-offset", "3", "--execute", "-b", c.Addr()), "has 1 member")
	u.executeOn(c, 4, "delete", group)
	beat.MemberEpoch, beat.Topology = -1, nil
	send()

	wantSaid(t, u.exits(0, "reset", group, "-t", topic, "-t", shuffle, "--to-offset", "3", "--execute", "-b", c.Addr()),
		"includes a repartition topic: "+shuffle, "state stores")
	u.executeOn(c, 0, "undo", u.executeOn(c, 0, "delete", group))
	wantOffsetsAt(t, c, group, topic, 3)
}
