package cluster

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/kgroups/kgroups/internal/offsets"
)

func TestSortPartitionsWithGapsAndRepeats(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		numbers := rapid.OneOf(rapid.Permutation([]int32{0, 1, 2, 3, 4, 5, 6}), rapid.SliceOfN(rapid.Int32Range(-1, 6), 0, 8)).Draw(t, "numbers")
		commits := mapSlice(numbers, func(n int32) offsets.Commit { return commitOf("t", n, offsets.At(int64(n)), 0) })
		sortPartitions(commits)
		if got := mapSlice(commits, func(c offsets.Commit) int32 { return int32(c.Offset()) }); !slices.Equal(got, slices.Sorted(slices.Values(numbers))) {
			t.Fatalf("got %v", got)
		}
	})
}

func drawTags(t *rapid.T) (tags kmsg.Tags) {
	if rapid.Bool().Draw(t, "tagged") {
		tags.Set(7, []byte("from a later release"))
	}
	return tags
}

func drawFetchResponse(t *rapid.T) *kmsg.OffsetFetchResponse {
	partition := rapid.Custom(func(t *rapid.T) kmsg.OffsetFetchResponseGroupTopicPartition {
		return kmsg.OffsetFetchResponseGroupTopicPartition{
			Partition: rapid.Int32Range(0, 4).Draw(t, "partition"), Offset: rapid.Int64().Draw(t, "offset"), LeaderEpoch: rapid.Int32().Draw(t, "epoch"),
			Metadata:    rapid.Ptr(rapid.String(), true).Draw(t, "metadata"),
			ErrorCode:   rapid.SampledFrom([]int16{0, 0, 0, kerr.UnstableOffsetCommit.Code}).Draw(t, "code"),
			UnknownTags: drawTags(t),
		}
	})
	topic := rapid.Custom(func(t *rapid.T) kmsg.OffsetFetchResponseGroupTopic {
		partitions := rapid.SliceOfNDistinct(partition, 0, 5, func(p kmsg.OffsetFetchResponseGroupTopicPartition) int32 { return p.Partition })
		return kmsg.OffsetFetchResponseGroupTopic{Topic: rapid.String().Draw(t, "topic"), Partitions: partitions.Draw(t, "partitions"), UnknownTags: drawTags(t)}
	})
	group := rapid.Custom(func(t *rapid.T) kmsg.OffsetFetchResponseGroup {
		topics := rapid.SliceOfNDistinct(topic, 0, 4, func(topic kmsg.OffsetFetchResponseGroupTopic) string { return topic.Topic })
		return kmsg.OffsetFetchResponseGroup{
			Group: rapid.String().Draw(t, "group"), Topics: topics.Draw(t, "topics"), ErrorCode: rapid.Int16().Draw(t, "code"), UnknownTags: drawTags(t),
		}
	})
	return &kmsg.OffsetFetchResponse{
		Version: rapid.Int16Range(8, 9).Draw(t, "version"), ThrottleMillis: rapid.Int32().Draw(t, "throttle"),
		Groups: rapid.SliceOfN(group, 0, 4).Draw(t, "groups"), UnknownTags: drawTags(t),
	}
}

// differenceFromKmsg decodes a response in both ways.
func differenceFromKmsg(version int16, body []byte) error {
	want, got := kmsg.OffsetFetchResponse{Version: version}, offsetFetchResponse{OffsetFetchResponse: &kmsg.OffsetFetchResponse{Version: version}}
	wantErr, err := want.ReadFrom(body), got.ReadFrom(body)
	if (err == nil) != (wantErr == nil) {
		return fmt.Errorf("got the error %w, want %w", err, wantErr)
	}
	if err != nil {
		return nil //nolint:nilerr // Both refuse it.
	}
	// Fuzzed data can name a partition twice, and the order of the two is open.
	line := func(c offsets.Commit) string {
		return fmt.Sprintf("%q %d %v %v", c.Topic, c.Partition, c.Position, c.Err)
	}
	var gotLines, wantLines []string
	for _, group := range got.groups {
		gotLines = slices.Concat(gotLines, []string{fmt.Sprint(group.name, group.errorCode)}, slices.Sorted(slices.Values(mapSlice(group.commits, line))))
	}
	for _, group := range want.Groups {
		var lines []string
		for _, topic := range group.Topics {
			for _, p := range topic.Partitions {
				lines = append(lines, line(commitOf(topic.Topic, p.Partition, offsets.NewPosition(p.Offset, p.LeaderEpoch, deref(p.Metadata)), p.ErrorCode)))
			}
		}
		wantLines = slices.Concat(wantLines, []string{fmt.Sprint(group.Group, group.ErrorCode)}, slices.Sorted(slices.Values(lines)))
	}
	if !slices.Equal(gotLines, wantLines) || got.ThrottleMillis != want.ThrottleMillis {
		return fmt.Errorf("got %q and throttle %d, want %q and %d", gotLines, got.ThrottleMillis, wantLines, want.ThrottleMillis)
	}
	return nil
}

func TestOffsetFetchResponsesAreReadLikeKmsgDoesAndSorted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := drawFetchResponse(t)
		body := sent.AppendTo(nil)
		for _, part := range [][]byte{body, body[:rapid.IntRange(0, len(body)-1).Draw(t, "cut")]} {
			if err := differenceFromKmsg(sent.Version, part); err != nil {
				t.Fatal(err)
			}
		}
		got := offsetFetchResponse{OffsetFetchResponse: &kmsg.OffsetFetchResponse{Version: sent.Version}}
		if err := got.ReadFrom(body); err != nil {
			t.Fatal(err)
		}
		for _, group := range got.groups {
			if !slices.IsSortedFunc(group.commits, func(a, b offsets.Commit) int { return a.Compare(b.TopicPartition) }) {
				t.Fatalf("the commits are not sorted: %v", group.commits)
			}
		}
	})
}

func FuzzOffsetFetchResponse(f *testing.F) {
	for seed := range 8 {
		f.Add(rapid.Custom(drawFetchResponse).Example(seed).AppendTo(nil))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if err := differenceFromKmsg(9, body); err != nil {
			t.Error(err)
		}
	})
}
