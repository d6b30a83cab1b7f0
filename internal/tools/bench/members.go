package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/kgroups/kgroups/internal/demo/fakekafka"
	"github.com/kgroups/kgroups/internal/testing/kafkatest"
)

// Members join with raw requests and a long session timeout, and then send no heartbeats. Heartbeats from ten thousand
// clients would use the CPU that we are measuring.
const memberSession = 12 * time.Hour

// joinClassic gives each group that many members of the classic protocol.
func (w workload) joinClassic(t kafkatest.T, client *kafkatest.Client, members int) {
	eachGroup(t, client, w.groups, members, func(ctx context.Context, group int, clients []*kgo.Client) error {
		joining, ctx := errgroup.WithContext(ctx)
		for i, member := range clients {
			joining.Go(func() error { return w.joinOneClassic(ctx, member, group, i, members) })
		}
		return joining.Wait()
	})
}

func (w workload) joinOneClassic(ctx context.Context, client *kgo.Client, group, member, members int) error {
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{w.topicOf(group)}}
	session := int32(memberSession.Milliseconds())
	join := kmsg.JoinGroupRequest{
		Group: groupName(group), SessionTimeoutMillis: session, RebalanceTimeoutMillis: session, ProtocolType: "consumer",
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription.AppendTo(nil)}},
	}
	if w.static {
		join.InstanceID = new(fmt.Sprint("instance-", member))
	}
	for {
		joined, err := join.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		join.MemberID = joined.MemberID
		err = kerr.ErrorForCode(joined.ErrorCode)
		leaderIsEarly := joined.LeaderID == joined.MemberID && len(joined.Members) < members
		if err == nil && leaderIsEarly {
			time.Sleep(time.Millisecond)
			continue
		}
		if err == nil {
			err = w.sync(ctx, client, group, joined)
		}
		if !errors.Is(err, kerr.MemberIDRequired) && !errors.Is(err, kerr.RebalanceInProgress) && !errors.Is(err, kerr.IllegalGeneration) {
			return err
		}
	}
}

// sync completes a classic join. Only the leader knows the members, so only the leader assigns partitions.
func (w workload) sync(ctx context.Context, client *kgo.Client, group int, joined *kmsg.JoinGroupResponse) error {
	request := kmsg.SyncGroupRequest{
		Group: groupName(group), Generation: joined.Generation, MemberID: joined.MemberID,
		ProtocolType: joined.ProtocolType, Protocol: joined.Protocol,
	}
	for i, member := range joined.Members {
		share := kmsg.ConsumerMemberAssignmentTopic{Topic: w.topicOf(group)}
		for partition := i * w.partitions / len(joined.Members); partition < (i+1)*w.partitions/len(joined.Members); partition++ {
			share.Partitions = append(share.Partitions, int32(partition))
		}
		assignment := kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{share}}
		request.GroupAssignment = append(request.GroupAssignment,
			kmsg.SyncGroupRequestGroupAssignment{MemberID: member.MemberID, MemberAssignment: assignment.AppendTo(nil)})
	}
	synced, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(synced.ErrorCode)
}

// joinKIP848 gives each group that many members of the consumer protocol. They send heartbeats until the group is
// stable.
func (w workload) joinKIP848(t kafkatest.T, client *kafkatest.Client, members int) {
	eachGroup(t, client, w.groups, 1, func(ctx context.Context, group int, clients []*kgo.Client) error {
		heartbeats := make([]kmsg.ConsumerGroupHeartbeatRequest, members)
		for i := range heartbeats {
			heartbeats[i] = kmsg.ConsumerGroupHeartbeatRequest{
				Group: groupName(group), MemberID: rand.Text(), RebalanceTimeoutMillis: int32(memberSession.Milliseconds()),
				SubscribedTopicNames: []string{w.topicOf(group)}, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
			}
		}
		for !w.isStable(heartbeats) {
			for i := range heartbeats {
				if err := fakekafka.Heartbeat(ctx, clients[0], &heartbeats[i]); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (w workload) isStable(heartbeats []kmsg.ConsumerGroupHeartbeatRequest) bool {
	owned := 0
	for _, beat := range heartbeats {
		if len(beat.Topics) == 0 || beat.MemberEpoch != heartbeats[0].MemberEpoch {
			return false
		}
		owned += len(beat.Topics[0].Partitions)
	}
	return owned == w.partitions
}
