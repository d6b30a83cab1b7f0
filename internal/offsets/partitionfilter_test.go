package offsets

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestParseScopeMergesRepeatedTopics(t *testing.T) {
	got, err := ParsePartitionFilter([]string{"a:7, 4-5", "b", "a:0,4", "b:1", "c:2", " c "})
	if diff := cmp.Diff(PartitionFilter{"a": {0, 4, 5, 7}, "b": nil, "c": nil}, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestParseScopeRefusesWhatCouldMeanSomethingElse(t *testing.T) {
	for spec, phrase := range map[string]string{
		"":               "has no topic name",
		":1":             "has no topic name",
		"a,b":            "repeat --topic",
		"a:":             "not a partition number",
		"a:1,":           "not a partition number",
		"a:-1":           "not a partition number",
		"a:1:2":          "not a partition number",
		"a:2147483648":   "not a partition number",
		"a:3-2":          "backwards",
		"a:0-2147483647": "more than 1000000",
	} {
		if _, err := ParsePartitionFilter([]string{spec}); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q: got %v, want %q", spec, err, phrase)
		}
	}
}

func FuzzParseScope(f *testing.F) {
	f.Add("orders:0,1,4-7")
	f.Add("a: 1 - 2")
	f.Fuzz(func(t *testing.T, spec string) {
		scope, err := ParsePartitionFilter([]string{spec})
		if err != nil {
			return
		}
		for topic, partitions := range scope {
			if partitions == nil {
				continue
			}
			again, err := ParsePartitionFilter([]string{topic + ":" + strings.ReplaceAll(strings.Trim(fmt.Sprint(partitions), "[]"), " ", ",")})
			if err != nil || !slices.Equal(again[topic], partitions) || !scope.Includes(TopicPartition{topic, partitions[0]}) {
				t.Errorf("%q gave %v, and spelled out again %v, %v", spec, scope, again, err)
			}
		}
	})
}

func TestRangesJoinNeighboursAndSkipEmptyOnes(t *testing.T) {
	var ranges Ranges
	for _, pair := range [][2]int32{{0, 0}, {2, 1}, {4, 5}, {6, 6}, {7, 7}, {9, 10}} {
		ranges.Add(pair[0], pair[1])
	}
	if got, want := ranges.String(), "0,4-7,9-10"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPartitionSetHasEachPartitionOnceAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var set PartitionSet
		want := PartitionFilter{}
		for range rapid.IntRange(0, 60).Draw(t, "count") {
			tp := TopicPartition{Topic: rapid.SampledFrom([]string{"", "a"}).Draw(t, "topic"), Partition: rapid.Int32Range(-1, 8).Draw(t, "partition")}
			set.Add(tp)
			if i, found := slices.BinarySearch(want[tp.Topic], tp.Partition); !found {
				want[tp.Topic] = slices.Insert(want[tp.Topic], i, tp.Partition)
			}
		}
		if got := set.Filter(); !maps.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
