package cluster

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/offsets"
)

// fetchesPerRequest keeps responses small, so that we decode one while the
// broker builds the next.
const fetchesPerRequest = 100

func (c *Client) fetchWith(ctx context.Context, groups []*groupRead, send sender[*groupRead]) {
	for i, err := range toCoordinators(ctx, c, groups, (*groupRead).name, fetchesPerRequest, send) {
		groups[i].fetched, groups[i].fetchErr = true, err
	}
}

// fetchCommits reads all commits of each group.
func (c *Client) fetchCommits(ctx context.Context, groups []*groupRead, stable bool) {
	c.fetchWith(ctx, groups, func(ctx context.Context, b batch[*groupRead]) error { return fetchBatch(ctx, b, stable) })
}

func fetchBatch(ctx context.Context, b batch[*groupRead], stable bool) error {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.RequireStable = stable
	request.Group = b.items[0].Name
	request.Groups = mapSlice(b.items, func(r *groupRead) kmsg.OffsetFetchRequestGroup {
		group := kmsg.NewOffsetFetchRequestGroup()
		group.Group = r.Name
		return group
	})
	response, err := offsetFetch(ctx, b, request)
	if err != nil {
		return err
	}
	indexes := positions(b, (*groupRead).name)
	if response.Version < batchedFetchVersion {
		sendOthersAlone(ctx, b, func(ctx context.Context, single batch[*groupRead]) error { return fetchBatch(ctx, single, stable) })
	}
	for _, answer := range response.groups {
		if i, asked := indexes[answer.name]; asked {
			b.items[i].Commits, b.errs[i] = answer.commits, fetchError(answer.errorCode, answer.name)
		}
	}
	return nil
}

// sendOthersAlone is for a broker before Kafka 3.0, which answers only for the first item. Each other item gets its own request.
func sendOthersAlone[T any](ctx context.Context, b batch[T], send sender[T]) {
	concurrently(len(b.items)-1, func(i int) {
		single := b
		single.items, single.errs = b.items[i+1:i+2], b.errs[i+1:i+2]
		if err := send(ctx, single); err != nil {
			single.errs[0] = err
		}
	})
}

// fetchError is the error of a group's OffsetFetch. An unknown group is not an error:
// Kafka returns no commits for it, but some other implementations return an error code.
func fetchError(code int16, group string) error {
	if code == kerr.GroupIDNotFound.Code {
		return nil
	}
	return groupError(code, "Describe", group)
}

func commitOf(topic string, partition int32, position offsets.Position, code int16) offsets.Commit {
	commit := offsets.Commit{TopicPartition: offsets.TopicPartition{Topic: topic, Partition: partition}, Position: position}
	if code != 0 {
		commit.Position, commit.Err = offsets.NoCommit(), topicError(code, "Describe", topic)
	}
	return commit
}

// fetchShareOffsets reads the start offsets of share groups as their commits.
func (c *Client) fetchShareOffsets(ctx context.Context, groups []*groupRead) {
	c.fetchWith(ctx, groups, func(ctx context.Context, b batch[*groupRead]) error {
		request := kmsg.NewPtrDescribeShareGroupOffsetsRequest()
		request.Groups = mapSlice(b.items, func(r *groupRead) kmsg.DescribeShareGroupOffsetsRequestGroup {
			return kmsg.DescribeShareGroupOffsetsRequestGroup{GroupID: r.Name}
		})
		response, err := request.RequestWith(ctx, b)
		if err != nil {
			return err
		}
		indexes := positions(b, (*groupRead).name)
		for _, answer := range response.Groups {
			if i, asked := indexes[answer.GroupID]; asked {
				b.items[i].Commits, b.items[i].BrokerLag = shareOffsets(answer.Topics, response.Version)
				b.errs[i] = groupError(answer.ErrorCode, "Describe", answer.GroupID)
			}
		}
		return nil
	})
}

func shareOffsets(topics []kmsg.DescribeShareGroupOffsetsResponseGroupTopic, version int16) ([]offsets.Commit, map[offsets.TopicPartition]int64) {
	var commits []offsets.Commit
	lags := map[offsets.TopicPartition]int64{}
	for _, topic := range topics {
		for _, partition := range topic.Partitions {
			commit := commitOf(topic.Topic, partition.Partition, offsets.NewPosition(partition.StartOffset, partition.LeaderEpoch, ""), partition.ErrorCode)
			commit.TopicID = topic.TopicID
			commits = append(commits, commit)
			if version >= 1 && commit.Err == nil && partition.Lag >= 0 {
				lags[commit.TopicPartition] = partition.Lag
			}
		}
	}
	offsets.SortCommits(commits)
	return commits, lags
}
