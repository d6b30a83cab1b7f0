package acceptance

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgroups/kgroups/internal/testing/kafkatest"
)

// heldCommits is all that a group's commits hold, as sorted lines.
func heldCommits(t *testing.T, c *kafkatest.Cluster, group string) []string {
	t.Helper()
	var lines []string
	c.Committed(t, group).Each(func(o kadm.Offset) {
		lines = append(lines, fmt.Sprintf("%s:%d=%d epoch %d %q", o.Topic, o.Partition, o.At, o.LeaderEpoch, o.Metadata))
	})
	slices.Sort(lines)
	return lines
}

func wantHeld(t *testing.T, c *kafkatest.Cluster, group string, want []string) {
	t.Helper()
	if got := heldCommits(t, c, group); !slices.Equal(got, want) {
		t.Fatalf("%s holds\n%s\nwant\n%s", group, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func wantOffsetsAt(t *testing.T, c *kafkatest.Cluster, group, topic string, want ...int64) {
	t.Helper()
	var got []int64
	for _, commit := range c.Committed(t, group).Sorted() {
		if commit.Topic == topic {
			got = append(got, commit.At)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%s is at %v in %s; want %v", group, got, topic, want)
	}
}

// commitRichly commits with an epoch and metadata, as a real consumer does.
func commitRichly(t *testing.T, c *kafkatest.Cluster, group, topic string, positions ...int64) []string {
	t.Helper()
	var commits []kadm.Offset
	for partition, at := range positions {
		commits = append(commits, kadm.Offset{Topic: topic, Partition: int32(partition), At: at, Metadata: fmt.Sprintf("state \"%d\"\né", partition)})
	}
	c.CommitOffsets(t, group, commits...)
	return heldCommits(t, c, group)
}

// executeOn runs a write that must end with the code, and returns its backup's id.
func (u *user) executeOn(c *kafkatest.Cluster, code int, args ...string) string {
	u.t.Helper()
	result := u.exits(code, append(args, "--execute", "-o", "json", "-b", c.Addr())...)
	var plan struct{ Backup string }
	if err := json.Unmarshal([]byte(result.Stdout), &plan); err != nil {
		u.t.Fatalf("no plan was printed: %v\n%v", err, result)
	}
	return plan.Backup
}

func sortedWords(text string) []string { return slices.Sorted(slices.Values(strings.Fields(text))) }

func TestEachResetStrategyEndsWhereTheReferenceDoes(t *testing.T) {
	t.Parallel()
	onEachKafka(t, func(t *testing.T, c *kafkatest.Cluster) {
		topic, group, u := unique("orders"), unique("billing"), newUser(t)
		c.CreateTopics(t, 4, topic)
		start := time.Now().Add(-10 * time.Hour).Truncate(time.Second)
		var records []*kgo.Record
		for partition, count := range []int{10, 10, 3, 0} {
			for i := range count {
				records = append(records, &kgo.Record{Topic: topic, Partition: int32(partition), Timestamp: start.Add(time.Duration(i) * time.Hour)})
			}
		}
		c.ProduceRecords(t, records...)
		c.DeleteRecords(t, topic, 1, 4)
		before := commitRichly(t, c, group, topic, 8, 5, 1)
		file := u.write("offsets.csv", fmt.Sprintf("%[1]s,0,2\n%[1]s,1,1\n%[1]s,2,99\n", topic))

		for _, strategy := range [][]string{
			{"--topic", topic, "--to-earliest"},
			{"--topic", topic + ":0,2", "--to-latest"},
			{"--topic", topic, "--to-current"},
			{"--topic", topic, "--to-offset", "3"},
			{"--all-topics", "--shift-by", "-3"},
			{"--topic", topic, "--to-datetime", start.Add(5 * time.Hour).In(time.FixedZone("", 19800)).Format("2006-01-02T15:04:05.000-07:00")},
			{"--all-topics", "--by-duration", "PT8H30M"},
			{"--from-file", file},
		} {
			reference := c.ConsumerGroups(t, append([]string{"--reset-offsets", "--dry-run", "--export", "--group", group}, strategy...)...)
			id := u.executeOn(c, 0, append([]string{"reset", group, "--allow-skip", "--clamp"}, strategy...)...)
			rows := slices.DeleteFunc(sortedWords(reference.Stdout), func(word string) bool { return !strings.HasPrefix(word, topic+",") })
			if len(rows) < 2 {
				t.Fatalf("%v: the reference planned nothing: %v", strategy, reference)
			}
			held := c.Committed(t, group)
			for _, row := range rows {
				partition := int32(row[len(topic)+1] - '0')
				if ours := fmt.Sprintf("%s,%d,%d", topic, partition, held[topic][partition].At); ours != row {
					t.Errorf("%v gives %s; the reference gives %s", strategy, ours, row)
				}
			}
			// Kafka 2.3 cannot remove the commit that partition 3 has gained.
			if added := len(held[topic]) > len(before); added && c.Version == kafkatest.V2 {
				wantSaid(t, u.exits(3, "undo", id, "--execute", "-b", c.Addr()), "too old to remove single commits")
				before = append(before, heldCommits(t, c, group)[3])
			} else {
				u.executeOn(c, 0, "undo", id)
			}
			wantHeld(t, c, group, before)
		}
	})
}

func TestCSVLoadsInTheReferenceAndBack(t *testing.T) {
	t.Parallel()
	onEachKafka(t, func(t *testing.T, c *kafkatest.Cluster) {
		topic, plain, odd, u := unique("orders"), unique("billing"), unique(`a,"b"`), newUser(t)
		c.CreateTopics(t, 2, topic)
		c.Produce(t, topic, 9, 9)
		c.Commit(t, plain, topic, 1, 2)
		c.Commit(t, odd, topic, 3, 4)
		ours := u.write("ours.csv", u.ok("export", plain, odd, "-o", "csv", "-b", c.Addr()))
		u.executeOn(c, 0, "reset", plain, odd, "--all-topics", "--to-latest")

		theirs := c.ConsumerGroups(t, "--reset-offsets", "--group", plain, "--group", odd, "--from-file", ours, "--execute", "--export")
		wantOffsetsAt(t, c, plain, topic, 1, 2)
		wantOffsetsAt(t, c, odd, topic, 3, 4)
		u.executeOn(c, 0, "reset", plain, odd, "--all-topics", "--to-earliest")
		u.exits(5, "diff", ours, "kafka:", "--all-groups", "--topic", topic, "-b", c.Addr())
		u.executeOn(c, 0, "reset", "--all-groups", "--from", u.write("theirs.csv", theirs.Stdout))
		wantOffsetsAt(t, c, plain, topic, 1, 2)
		wantOffsetsAt(t, c, odd, topic, 3, 4)
		u.ok("diff", ours, "kafka:", "-g", plain, "-g", odd, "-b", c.Addr())
	})
}

func TestDeletesAreUndoneAndUndoIsUndone(t *testing.T) {
	t.Parallel()
	onEachKafka(t, func(t *testing.T, c *kafkatest.Cluster) {
		topic, group, twin, u := unique("orders"), unique("billing"), unique("twin"), newUser(t)
		c.CreateTopics(t, 2, topic)
		c.Produce(t, topic, 9, 9)
		before := commitRichly(t, c, group, topic, 3, 99)
		c.DeleteRecords(t, topic, 0, 5)

		u.ok("delete", group, "-b", c.Addr())
		wantHeld(t, c, group, before)
		deletion := u.executeOn(c, 0, "delete", group)
		u.exits(1, "describe", group, "-b", c.Addr())
		undoing := u.executeOn(c, 0, "undo", deletion)
		wantHeld(t, c, group, before) // One lies below the log start and one past its end.
		redoing := u.executeOn(c, 0, "undo", undoing)
		u.exits(1, "describe", group, "-b", c.Addr())
		u.executeOn(c, 0, "undo", redoing)

		u.executeOn(c, 4, "reset", twin, "--from", "group:"+group, "--clamp")
		copying := u.executeOn(c, 0, "reset", twin, "--from", "group:"+group, "--clamp", "--create")
		wantOffsetsAt(t, c, twin, topic, 5, 9)
		u.executeOn(c, 0, "undo", copying)
		u.exits(1, "describe", twin, "-b", c.Addr())

		// An old broker is asked about each new group in its own request.
		u.executeOn(c, 0, "reset", twin, twin+"-2", "--from", "group:"+group, "--clamp", "--create")
		wantOffsetsAt(t, c, twin+"-2", topic, 5, 9)

		if c.Version == kafkatest.V2 {
			wantSaid(t, u.exits(4, "delete-offsets", group, "-t", topic, "--execute", "-b", c.Addr()), "needs Kafka 2.4")
		} else {
			removal := u.executeOn(c, 0, "delete-offsets", group, "-t", topic+":1")
			wantHeld(t, c, group, before[:1])
			u.executeOn(c, 0, "undo", removal)
		}
		wantHeld(t, c, group, before)
	})
}

func TestLiveMembersStopEveryWriteUntilTheyGo(t *testing.T) {
	t.Parallel()
	onEachKafka(t, func(t *testing.T, c *kafkatest.Cluster) {
		for _, kip848 := range []bool{false, c.Version == kafkatest.V4} {
			topic, former, group, idle, u := unique("orders"), unique("former"), unique("billing"), unique("idle"), newUser(t)
			c.CreateTopics(t, 1, topic, former)
			c.Produce(t, topic, 9)
			c.Commit(t, idle, topic, 5)
			c.Commit(t, group, topic, 5)
			c.Commit(t, group, former, 0)
			live := c.Join(t, kafkatest.Members{Group: group, Topics: []string{topic}, KIP848: kip848})
			state := u.ok("describe", group, "--members", "--verbose", "-b", c.Addr())

			wantSaid(t, u.exits(0, "reset", group, "--all-topics", "--to-earliest", "-b", c.Addr()), "would be refused", "member-0")
			u.executeOn(c, 4, "reset", group, idle, "--all-topics", "--to-earliest", "--force")
			u.executeOn(c, 4, "delete", group, idle)
			u.executeOn(c, 4, "delete-offsets", group, "-t", topic)
			wantOffsetsAt(t, c, idle, topic, 5)
			if c.Version != kafkatest.V2 {
				u.executeOn(c, 0, "delete-offsets", group, "-t", former)
				wantOffsetsAt(t, c, group, former)
			}
			if after := u.ok("describe", group, "--members", "--verbose", "-b", c.Addr()); after != state {
				t.Errorf("the group was disturbed:\n%s\n%s", state, after)
			}

			waiting := u.start("reset", group, "-t", topic, "--shift-by", "-2", "--execute", "--wait", "1m", "-b", c.Addr())
			waiting.AwaitOutput(t, "member-0")
			live.Leave()
			if result := waiting.Wait(t); result.Code != 0 {
				t.Fatal(result)
			}
			wantOffsetsAt(t, c, group, topic, 3)
		}
	})
}

func TestSnapshotKnowsItsTopicAndCluster(t *testing.T) {
	t.Parallel()
	c, other := kafka(t, kafkatest.V4), kafka(t, kafkatest.V3)
	topic, group, u := unique("orders"), unique("billing"), newUser(t)
	for _, cluster := range []*kafkatest.Cluster{c, other} {
		cluster.CreateTopics(t, 1, topic)
		cluster.Produce(t, topic, 9)
	}
	before := commitRichly(t, c, group, topic, 4)
	u.ok("export", group, "--file", "snapshot.json", "-b", c.Addr())
	u.executeOn(c, 0, "reset", group, "--all-topics", "--to-latest")
	wantHeld(t, c, group, []string{topic + `:0=9 epoch -1 ""`})
	u.executeOn(c, 0, "reset", group, "--from", "snapshot.json")
	wantHeld(t, c, group, before)

	if _, err := c.Admin.DeleteTopic(t.Context(), topic); err != nil {
		t.Fatal(err)
	}
	kafkatest.Eventually(t, "the commits go with their topic", func() error {
		left, err := c.Admin.FetchOffsets(t.Context(), group) // It fails while the topic is half gone.
		if err == nil && len(left) > 0 {
			return fmt.Errorf("%v", left)
		}
		return err
	})
	fresh := kafkatest.Connect(t, c.Addr()) // The shared client remembers the old topic's id.
	fresh.CreateTopics(t, 1, topic)
	fresh.Produce(t, topic, 9)
	for cluster, cause := range map[*kafkatest.Cluster]string{c: "an earlier topic of the same name", other: "another cluster"} {
		restore := []string{"reset", group, "--from", "snapshot.json", "--create", "--execute", "-b", cluster.Addr()}
		wantSaid(t, u.exits(4, append(restore, "--force")...), cause, "--same-offsets")
		wantSaid(t, u.exits(0, append(restore, "--same-offsets")...), "not translated")
		if got, want := heldCommits(t, cluster, group), []string{strings.Replace(before[0], "epoch 0", "epoch -1", 1)}; !slices.Equal(got, want) {
			t.Errorf("after a restore from %s: %v; want %v", cause, got, want)
		}
	}
}

func TestGroupLargerThanOneBatchOfTheOffsetsLogIsRestored(t *testing.T) {
	t.Parallel()
	c := kafka(t, kafkatest.V4)
	topic, group, u := unique("wide"), unique("billing"), newUser(t)
	const partitions = 300
	c.CreateTopics(t, partitions, topic)
	var commits []kadm.Offset
	for partition := range int32(partitions) {
		commits = append(commits, kadm.Offset{Topic: topic, Partition: partition, Metadata: strings.Repeat("x", 4000)})
	}
	for some := range slices.Chunk(commits, 100) {
		c.CommitOffsets(t, group, some...)
	}
	before := heldCommits(t, c, group)
	u.executeOn(c, 0, "undo", u.executeOn(c, 0, "delete", group))
	wantHeld(t, c, group, before)
}
