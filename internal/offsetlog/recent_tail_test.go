package offsetlog

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/demo/fakekafka"
	"github.com/kgroups/kgroups/internal/offsets"
)

func TestReadRecentIsBoundedAndKeepsTheNewestCommits(t *testing.T) {
	t.Parallel()
	const total = 30_000
	fake, err := fakekafka.Start(kfake.SeedTopics(1, cluster.OffsetsTopic))
	if err != nil {
		t.Fatal(err)
	}
	defer fake.Close()
	start, records := time.Unix(1_700_000_000, 0), make([]*kgo.Record, total)
	for i := range records {
		records[i] = &kgo.Record{
			Topic: cluster.OffsetsTopic, Timestamp: start.Add(time.Duration(i) * time.Second),
			Key:   (&kmsg.OffsetCommitKey{Version: 1, Group: "g", Topic: "t"}).AppendTo(nil),
			Value: (&kmsg.OffsetCommitValue{Version: 3, Offset: int64(i), Metadata: strings.Repeat("m", 50)}).AppendTo(nil),
		}
	}
	for i := 0; i < total; i += 500 {
		if err := fake.Client.ProduceSync(t.Context(), records[i:i+500]...).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}
	client := cluster.New(t.Context(), cluster.Config{Seeds: fake.ListenAddrs(), Timeout: time.Minute})
	defer client.Close()
	for name, test := range map[string]struct {
		query       RecentQuery
		first, last int64
	}{
		"the tail": {RecentQuery{}, total - maxRecentRecords, total - 1},
		"deep":     {RecentQuery{Deep: true}, 0, total - 1},
		"a period": {RecentQuery{Since: records[1000].Timestamp, Until: records[2000].Timestamp}, 1000, 1999},
	} {
		test.query.Groups = []string{"g"}
		recent := ReadRecent(t.Context(), client, test.query)["g"]
		commits := recent.Commits[offsets.TopicPartition{Topic: "t"}]
		if len(commits) != int(test.last-test.first+1) || commits[0].Offset != test.first || recent.ReachesStart != (test.first == 0) {
			t.Errorf("%s: got %d commits, error %v", name, len(commits), recent.Err)
		}
	}
}

func TestEachRecentYieldsEveryGroupOnceWhateverItReadsAtATime(t *testing.T) {
	t.Parallel()
	counts := []int{30, 10, 10, 50, 5}
	fake, err := fakekafka.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer fake.Close()
	groups := make([]string, len(counts)) // one in each partition
	for i := 0; slices.Contains(groups, ""); i++ {
		name := fmt.Sprint("g", i)
		groups[offsets.PlacementOf("").Partition(name, int32(len(counts)))] = name
	}
	if err := fake.Fill(t.Context(), cluster.OffsetsTopic, counts, func(r *kgo.Record, offset int) {
		r.Key = (&kmsg.OffsetCommitKey{Version: 1, Group: groups[r.Partition], Topic: "t"}).AppendTo(nil)
		r.Value = (&kmsg.OffsetCommitValue{Version: 3, Offset: int64(offset)}).AppendTo(nil)
	}); err != nil {
		t.Fatal(err)
	}
	client := cluster.New(t.Context(), cluster.Config{Seeds: fake.ListenAddrs(), Timeout: time.Minute})
	defer client.Close()
	for _, atOnce := range []int64{1, 20, 60, 1000} {
		got := make([]int, len(counts))
		for group, recent := range EachRecent(t.Context(), client, RecentQuery{Groups: groups, RecordsAtOnce: atOnce}) {
			got[slices.Index(groups, group)] += len(recent.Commits[offsets.TopicPartition{Topic: "t"}])
		}
		if !slices.Equal(got, counts) {
			t.Errorf("with %d records at a time, got %v commits", atOnce, got)
		}
	}
}
