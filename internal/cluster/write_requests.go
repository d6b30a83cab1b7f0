package cluster

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/offsets"
)

// commitOffsets commits from outside the group, with generation -1, which the
// broker accepts only while there are no members.
func commitOffsets(ctx context.Context, to kmsg.Requestor, chunk *commitChunk) error {
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group = chunk.name()
	request.Topics = byTopic(chunk, func(topic string, changes []*offsets.Change) kmsg.OffsetCommitRequestTopic {
		return kmsg.OffsetCommitRequestTopic{Topic: topic, Partitions: mapSlice(changes, func(c *offsets.Change) kmsg.OffsetCommitRequestTopicPartition {
			partition := kmsg.NewOffsetCommitRequestTopicPartition()
			partition.Partition, partition.Offset = c.Partition, c.New.Offset()
			partition.LeaderEpoch, partition.Metadata = c.New.LeaderEpoch(), &c.New.Metadata
			return partition
		})}
	})
	response, err := request.RequestWith(ctx, to)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			chunk.setResult(topic.Topic, partition.Partition, writeError(partition.ErrorCode, "Read", chunk.name(), topic.Topic))
		}
	}
	return nil
}

func deleteOffsets(ctx context.Context, to kmsg.Requestor, chunk *commitChunk) error {
	request := kmsg.NewPtrOffsetDeleteRequest()
	request.Group = chunk.name()
	request.Topics = byTopic(chunk, func(topic string, changes []*offsets.Change) kmsg.OffsetDeleteRequestTopic {
		return kmsg.OffsetDeleteRequestTopic{Topic: topic, Partitions: mapSlice(changes, func(c *offsets.Change) kmsg.OffsetDeleteRequestTopicPartition {
			return kmsg.OffsetDeleteRequestTopicPartition{Partition: c.Partition}
		})}
	})
	response, err := request.RequestWith(ctx, to)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			chunk.setResult(topic.Topic, partition.Partition, writeError(partition.ErrorCode, "Delete", chunk.name(), topic.Topic))
		}
	}
	return writeError(response.ErrorCode, "Delete", chunk.name(), "")
}

func alterShareOffsets(ctx context.Context, to kmsg.Requestor, chunk *commitChunk) error {
	request := kmsg.NewPtrAlterShareGroupOffsetsRequest()
	request.GroupID = chunk.name()
	request.Topics = byTopic(chunk, func(topic string, changes []*offsets.Change) kmsg.AlterShareGroupOffsetsRequestTopic {
		return kmsg.AlterShareGroupOffsetsRequestTopic{Topic: topic, Partitions: mapSlice(changes, func(c *offsets.Change) kmsg.AlterShareGroupOffsetsRequestTopicPartition {
			return kmsg.AlterShareGroupOffsetsRequestTopicPartition{Partition: c.Partition, StartOffset: c.New.Offset()}
		})}
	})
	response, err := request.RequestWith(ctx, to)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			chunk.setResult(topic.Topic, partition.Partition, writeError(partition.ErrorCode, "Read", chunk.name(), topic.Topic))
		}
	}
	return writeError(response.ErrorCode, "Read", chunk.name(), "")
}

func deleteShareOffsets(ctx context.Context, to kmsg.Requestor, chunk *commitChunk) error {
	request := kmsg.NewPtrDeleteShareGroupOffsetsRequest()
	request.GroupID = chunk.name()
	request.Topics = byTopic(chunk, func(topic string, _ []*offsets.Change) kmsg.DeleteShareGroupOffsetsRequestTopic {
		return kmsg.DeleteShareGroupOffsetsRequestTopic{Topic: topic}
	})
	response, err := request.RequestWith(ctx, to)
	if err != nil {
		return err
	}
	answers := make(map[string]error, len(response.Topics))
	for _, topic := range response.Topics {
		answers[topic.Topic] = writeError(topic.ErrorCode, "Delete", chunk.name(), topic.Topic)
	}
	for _, change := range chunk.changes {
		if answer, answered := answers[change.Topic]; answered {
			change.Err = answer
		}
	}
	return writeError(response.ErrorCode, "Delete", chunk.name(), "")
}

func deleteGroups(ctx context.Context, b batch[*offsets.Edit]) error {
	request := kmsg.NewPtrDeleteGroupsRequest()
	request.Groups = mapSlice(b.items, editName)
	response, err := request.RequestWith(ctx, b)
	if err != nil {
		return err
	}
	places := positions(b, editName)
	for _, answer := range response.Groups {
		if i, asked := places[answer.Group]; asked {
			b.errs[i] = writeError(answer.ErrorCode, "Delete", answer.Group, "")
			if answer.ErrorCode == kerr.GroupDeletionFailed.Code && answer.ErrorMessage != nil { // Only the message has the cause.
				b.errs[i] = fmt.Errorf("the broker could not delete the group: %q", *answer.ErrorMessage)
			}
		}
	}
	return nil
}

func findPending(ctx context.Context, b batch[*commitChunk]) error {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Groups = mapSlice(b.items, func(chunk *commitChunk) kmsg.OffsetFetchRequestGroup {
		group := kmsg.NewOffsetFetchRequestGroup()
		group.Group = chunk.name()
		group.Topics = byTopic(chunk, func(topic string, changes []*offsets.Change) kmsg.OffsetFetchRequestGroupTopic {
			return kmsg.OffsetFetchRequestGroupTopic{Topic: topic, Partitions: mapSlice(changes, func(c *offsets.Change) int32 { return c.Partition })}
		})
		return group
	})
	request.RequireStable, request.Group = true, request.Groups[0].Group
	request.Topics = mapSlice(request.Groups[0].Topics, func(t kmsg.OffsetFetchRequestGroupTopic) kmsg.OffsetFetchRequestTopic {
		return kmsg.OffsetFetchRequestTopic{Topic: t.Topic, Partitions: t.Partitions}
	})
	response, err := offsetFetch(ctx, b, request)
	if err != nil {
		return err
	}
	indexes := positions(b, (*commitChunk).name)
	if response.Version < batchedFetchVersion {
		sendOthersAlone(ctx, b, findPending)
	}
	for _, answer := range response.groups {
		if i, asked := indexes[answer.name]; asked {
			b.errs[i] = cmp.Or(fetchError(answer.errorCode, answer.name), (&offsets.Group{Name: answer.name, Commits: answer.commits}).FirstError())
		}
	}
	return nil
}
