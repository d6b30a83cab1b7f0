package cluster

import (
	"context"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/offsets"
)

// batchedFetchVersion is the first version of OffsetFetch with several groups. It came with Kafka 3.0.
const batchedFetchVersion = 8

// fetchedGroup is one group of an OffsetFetch response.
type fetchedGroup struct {
	name      string
	commits   []offsets.Commit // sorted
	errorCode int16
}

// offsetFetchResponse is decoded straight into commits. Through kmsg's structs, describing 100,000 rows takes about
// a quarter more CPU time.
type offsetFetchResponse struct {
	*kmsg.OffsetFetchResponse
	groups []fetchedGroup
}

type offsetFetchRequest struct{ *kmsg.OffsetFetchRequest }

func (r offsetFetchRequest) ResponseKind() kmsg.Response {
	return &offsetFetchResponse{OffsetFetchResponse: &kmsg.OffsetFetchResponse{Version: r.Version}}
}

// offsetFetch needs a request that has both forms filled in, because the version is chosen only when it is sent.
// A broker that lacks the batched form answers only for request.Group.
func offsetFetch(ctx context.Context, broker kmsg.Requestor, request *kmsg.OffsetFetchRequest) (*offsetFetchResponse, error) {
	answer, err := broker.Request(ctx, offsetFetchRequest{request})
	if err != nil {
		return nil, err
	}
	response, _ := answer.(*offsetFetchResponse)
	if response.Version < batchedFetchVersion {
		response.groups[0].name = request.Group
	}
	return response, nil
}

// ReadFrom implements kmsg.Response for the versions up to 9. The transport sends no later one.
func (r *offsetFetchResponse) ReadFrom(body []byte) error {
	if r.Version < batchedFetchVersion {
		return r.readOneGroup(body)
	}
	b := &kbin.Reader{Src: body}
	r.ThrottleMillis = b.Int32()
	var topics [][]offsets.Commit // Their memory is used again for the next group.
	for left := b.CompactArrayLen(); left > 0 && b.Ok(); left-- {
		name := b.CompactString()
		topics = topics[:0]
		for left := b.CompactArrayLen(); left > 0 && b.Ok(); left-- {
			topics = slices.Grow(topics, 1)[:len(topics)+1]
			topics[len(topics)-1] = appendTopic(topics[len(topics)-1][:0], b)
		}
		r.groups = append(r.groups, fetchedGroup{name: name, commits: sortedCommits(topics), errorCode: b.Int16()})
		kmsg.SkipTags(b)
	}
	kmsg.SkipTags(b)
	return b.Complete()
}

func appendTopic(commits []offsets.Commit, b *kbin.Reader) []offsets.Commit {
	topic := b.CompactString()
	for left := b.CompactArrayLen(); left > 0 && b.Ok(); left-- {
		partition, offset, epoch, metadata, code := b.Int32(), b.Int64(), b.Int32(), b.CompactNullableBytes(), b.Int16()
		commits = append(commits, commitOf(topic, partition, offsets.NewPosition(offset, epoch, string(metadata)), code))
		kmsg.SkipTags(b)
	}
	kmsg.SkipTags(b)
	return commits
}

func (r *offsetFetchResponse) readOneGroup(body []byte) error {
	err := r.OffsetFetchResponse.ReadFrom(body)
	topics := mapSlice(r.Topics, func(topic kmsg.OffsetFetchResponseTopic) []offsets.Commit {
		return mapSlice(topic.Partitions, func(p kmsg.OffsetFetchResponseTopicPartition) offsets.Commit {
			return commitOf(topic.Topic, p.Partition, offsets.NewPosition(p.Offset, p.LeaderEpoch, deref(p.Metadata)), p.ErrorCode)
		})
	})
	r.groups = []fetchedGroup{{commits: sortedCommits(topics), errorCode: r.ErrorCode}}
	return err
}

// sortedCommits copies the commits of several topics into one list.
func sortedCommits(topics [][]offsets.Commit) []offsets.Commit {
	topics = filter(topics, func(commits []offsets.Commit) bool { return len(commits) > 0 })
	slices.SortFunc(topics, func(a, b []offsets.Commit) int { return strings.Compare(a[0].Topic, b[0].Topic) })
	for _, commits := range topics {
		sortPartitions(commits)
	}
	return slices.Concat(topics...)
}

// sortPartitions sorts the commits of one topic. It needs no comparisons if there is a commit in each partition, as
// there usually is.
func sortPartitions(commits []offsets.Commit) {
	for i := range commits {
		for number := int(commits[i].Partition); number != i; number = int(commits[i].Partition) {
			if number < 0 || number >= len(commits) || int(commits[number].Partition) == number {
				offsets.SortCommits(commits)
				return
			}
			commits[i], commits[number] = commits[number], commits[i]
		}
	}
}
