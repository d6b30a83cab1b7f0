package main

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/pause"
	"github.com/kgroups/kgroups/internal/testing/kafkatest"
)

// committer is a member that commits for its whole group.
type committer struct {
	id         string
	generation int32
}

// committers returns one member of each group. If the groups have no members yet, they get some.
func (w workload) committers(t kafkatest.T, client *kafkatest.Client) []committer {
	described, err := client.Admin.DescribeGroups(t.Context(), groupName(0))
	must(t, err)
	if len(described[groupName(0)].Members) == 0 {
		w.joinClassic(t, client, membersPerGroup)
	}
	described, err = client.Admin.DescribeGroups(t.Context())
	must(t, errors.Join(err, described.Error()))
	members := make([]committer, w.groups)
	for group := range members {
		members[group] = committer{id: described[groupName(group)].Members[0].MemberID, generation: 1}
	}
	eachGroup(t, client, w.groups, 1, func(ctx context.Context, group int, clients []*kgo.Client) error { // The first commits are slow.
		return members[group].commit(ctx, clients[0], w, group, 0)
	})
	return members
}

// keepCommitting moves every partition of every group forward, once in each period or as fast as the brokers allow.
// Stop returns how many commits each group has made on average.
func (w workload) keepCommitting(t kafkatest.T, client *kafkatest.Client, members []committer, period time.Duration) (stop func() (rounds int)) {
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	var commits atomic.Int64
	errs := make([]error, seedingWorkers)
	for worker := range seedingWorkers {
		own := client.NewKafka(t)
		wg.Go(func() {
			defer own.Close()
			for round := int64(0); ctx.Err() == nil && errs[worker] == nil; round++ {
				start := time.Now()
				for group := worker; group < w.groups && ctx.Err() == nil && errs[worker] == nil; group += seedingWorkers {
					const steps = 45 // No last commit of the workload is lower.
					errs[worker] = members[group].commit(t.Context(), own, w, group, steps-round%steps)
					commits.Add(1)
				}
				_ = pause.For(ctx, period-time.Since(start)) // The loop checks the context.
			}
		})
	}
	return func() int {
		cancel()
		wg.Wait()
		must(t, errors.Join(errs...))
		return int(commits.Load()) / w.groups
	}
}

// commit counts up to the group's generation, because no request reports it to an outsider.
func (c *committer) commit(ctx context.Context, client *kgo.Client, w workload, group int, behind int64) error {
	topic := kmsg.OffsetCommitRequestTopic{Topic: w.topicOf(group)}
	for partition := range w.partitions {
		topic.Partitions = append(topic.Partitions, kmsg.OffsetCommitRequestTopicPartition{
			Partition: int32(partition), Offset: w.offset(group, partition) - behind, LeaderEpoch: -1,
		})
	}
	for ; ; c.generation++ {
		request := kmsg.OffsetCommitRequest{Group: groupName(group), MemberID: c.id, Generation: c.generation, Topics: []kmsg.OffsetCommitRequestTopic{topic}}
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		if err := kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode); !errors.Is(err, kerr.IllegalGeneration) || c.generation > 1000 {
			return err
		}
	}
}
