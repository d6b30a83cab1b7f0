package cluster

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/offsets"
)

// classicMemberType marks a classic client in a KIP-848 group.
const classicMemberType = 0

func describeConsumer(ctx context.Context, b batch[*description]) error {
	request := kmsg.NewPtrConsumerGroupDescribeRequest()
	request.Groups = mapSlice(b.items, (*description).name)
	response, err := request.RequestWith(ctx, b)
	if err != nil {
		return err
	}
	unpack := func(t kmsg.AssignmentTopicPartition) (string, []int32) { return t.Topic, t.Partitions }
	takeAnswers(b, response.Groups, func(answer *kmsg.ConsumerGroupDescribeResponseGroup) (offsets.Group, int16) {
		return offsets.Group{
			Name:         answer.Group,
			State:        answer.State,
			ProtocolType: consumerProtocol,
			Assignor:     answer.AssignorName,
			Epochs:       &offsets.Epochs{Current: answer.Epoch, Target: answer.AssignmentEpoch},
			Members: mapSlice(answer.Members, func(member kmsg.ConsumerGroupDescribeResponseGroupMember) offsets.Member {
				return offsets.Member{
					ID:           member.MemberID,
					InstanceID:   deref(member.InstanceID),
					ClientID:     member.ClientID,
					Host:         member.ClientHost,
					Topics:       member.SubscribedTopics,
					Assignment:   flatten(member.Assignment.TopicPartitions, unpack),
					Epoch:        member.MemberEpoch,
					Target:       flatten(member.TargetAssignment.TopicPartitions, unpack),
					SpeaksLegacy: response.Version >= 1 && member.MemberType == classicMemberType,
				}
			}),
		}, answer.ErrorCode
	})
	return nil
}
