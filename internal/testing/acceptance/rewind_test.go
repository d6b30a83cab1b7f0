package acceptance

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgroups/kgroups/internal/testing/kafkatest"
)

func TestReplaySinceABadDeploy(t *testing.T) {
	t.Parallel()
	onEachKafka(t, func(t *testing.T, c *kafkatest.Cluster) {
		s, deploy := newGroupFixture(t, c, 2), time.Now().Add(-time.Hour).Truncate(time.Second)
		var records []*kgo.Record
		for i := range 20 { // In each partition, the record at offset 5 is the first one since the deploy.
			records = append(records, &kgo.Record{Topic: s.topic, Partition: int32(i % 2), Timestamp: deploy.Add(time.Duration(i/2-5) * time.Second)})
		}
		c.ProduceRecords(t, records...)
		behind := s.group + "-behind"
		s.commit(10, 8)
		c.Commit(t, behind, s.topic, 2, 7)
		replay := func(more ...string) []string {
			return append([]string{"reset", s.group, behind, "--all-topics", "--to-datetime", deploy.Format(time.RFC3339)}, more...)
		}
		wantSaid(t, s.exits(4, replay("--execute")...), "use --rewind-only")

		totals := s.exits(0, replay("--rewind-only", "--by", "group", "-o", "csv")...)
		wantSaid(t, totals, behind+" "+s.topic+":0")
		wantMention(t, totals.Stdout, s.group+",,2,2,8,0,", behind+",,1,1,2,0,")

		// The partition that was left out may move on before the plan is applied, and before it is undone.
		plan := s.write("plan.json", s.ok(replay("--rewind-only", "-o", "json")...))
		c.Commit(t, behind, s.topic, 3, 7)
		s.ok("reset", "--from", plan, "--execute")
		wantOffsetsAt(t, c, s.group, s.topic, 5, 5)
		wantOffsetsAt(t, c, behind, s.topic, 3, 5)
		c.Commit(t, behind, s.topic, 4, 5)
		s.ok("undo", latestBackup(s.user), "--execute")
		wantOffsetsAt(t, c, s.group, s.topic, 10, 8)
		wantOffsetsAt(t, c, behind, s.topic, 4, 7)

		// A plan that would skip records, and another group as the source.
		plan = s.write("plan.json", s.ok(replay("-o", "json")...))
		s.exits(4, "reset", "--from", plan, "--execute")
		s.ok("reset", behind, "--from", plan, "--rewind-only", "--execute")
		wantOffsetsAt(t, c, behind, s.topic, 4, 5)
		wantSaid(t, s.exits(0, "reset", behind, "--from", "group:"+s.group, "--rewind-only", "--execute"), "nothing to change")
		wantOffsetsAt(t, c, behind, s.topic, 4, 5)
	})
}

func TestDeleteIdleGroups(t *testing.T) {
	t.Parallel()
	onEachKafka(t, func(t *testing.T, c *kafkatest.Cluster) {
		s := newGroupFixture(t, c, 1)
		s.produce(10)
		live, match := s.group+"-live", "^"+s.group
		s.commit(4)
		c.Commit(t, live, s.topic, 4)
		c.Join(t, kafkatest.Members{Group: live, Topics: []string{s.topic}, Count: 1})

		wantSaid(t, s.exits(0, "delete", "--match", match, "--idle-for", "1h", "--execute"), "nothing to change")
		wantSaid(t, s.exits(4, "delete", s.group, "--idle-for", "1h", "--execute"), "--idle-for")

		// A commit of the same offset is not a move, so only the offsets log shows that the plan is out of date.
		plan := s.ok("delete", "--match", match, "--idle-for", "1ms", "-o", "json")
		wantMention(t, plan, `"delete --idle-for 1ms"`, `"delete":true`)
		s.commit(4)
		wantSaid(t, s.exits(4, "reset", "--from", s.write("plan.json", strings.Replace(plan, `"idle_for":"1ms"`, `"idle_for":"1h"`, 1)), "--execute"), "--idle-for")
		wantOffsetsAt(t, c, s.group, s.topic, 4)

		wantSaid(t, s.exits(0, "delete", "--match", match, "--idle-for", "1ms", "--execute"), "1 group deleted")
		wantOffsetsAt(t, c, live, s.topic, 4)
		s.ok("undo", latestBackup(s.user), "--execute")
		wantOffsetsAt(t, c, s.group, s.topic, 4)

		// The lock of the backup folder holds the delete between its plan and its write.
		locks, _ := filepath.Glob(filepath.Join(s.home, ".local/state/kgroups/.lock-*"))
		lock := flock.New(locks[0])
		s.must(lock.Lock())
		deletion := s.start("delete", "--match", match, "--idle-for", "1ms", "--execute", "--timeout", "5m")
		deletion.AwaitOutput(t, "waiting for another write")
		s.commit(4)
		s.must(lock.Unlock())
		if result := deletion.Wait(t); result.Code != 4 {
			t.Errorf("want a refusal, got %v", result)
		}
		wantOffsetsAt(t, c, s.group, s.topic, 4)
	})
}
