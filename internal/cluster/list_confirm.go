package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/offsets"
)

// confirm makes sure that a broker's silence on a partition means that it has no
// groups. A new leader says so in its metadata before its coordinator knows, and
// until then lists nothing for that partition, without an error. Where every
// partition has a listed group, this costs no request.
func (c *Client) confirm(ctx context.Context, first listing) listing {
	probe := kmsg.NewPtrDescribeGroupsRequest()
	if probe.Groups = first.probeNames(); len(probe.Groups) == 0 {
		return first
	}
	l := c.linkTo(first.broker)
	var second listing
	response, err := requestThen[*kmsg.DescribeGroupsResponse](ctx, l, probe, func() { second = c.listBroker(ctx, first.broker) })
	first.groups = append(first.groups, second.groups...)
	switch {
	case err != nil:
		first.err = err
	case second.err != nil:
		first.err = second.err
	case !slices.Equal(first.leaders, second.leaders):
		first.err = c.notReady(l)
	default:
		first.err = c.readiness(ctx, l, first.broker, response.Groups)
	}
	return first
}

// probeNames has a group name for each partition that the broker leads and lists no group for.
func (l *listing) probeNames() (names []string) {
	if l.err != nil {
		return nil
	}
	count := int32(len(l.leaders))
	silent := map[int32]bool{}
	for partition := range count {
		if l.leaders[partition] == l.broker.ID {
			silent[partition] = true
		}
	}
	for i := 0; i < len(l.groups) && len(silent) > 0; i++ {
		delete(silent, offsets.LogPartition(l.groups[i].Group, count))
	}
	// Names that merely count up would reach few of 31 partitions, the base of Kafka's hash.
	const scatter = 0x9e3779b1
	for n := uint32(0); len(silent) > 0; n += scatter {
		name := fmt.Sprintf("kgroups-probe-%08x", n)
		if partition := offsets.LogPartition(name, count); silent[partition] {
			delete(silent, partition)
			names = append(names, name)
		}
	}
	return names
}

// readiness fails if the broker turns away a probe that it calls its own. Other
// implementations of the protocol place groups by another hash than Kafka's.
func (c *Client) readiness(ctx context.Context, l *link, broker offsets.Broker, answers []kmsg.DescribeGroupsResponseGroup) error {
	i := slices.IndexFunc(answers, func(a kmsg.DescribeGroupsResponseGroup) bool { return kerr.IsRetriable(kerr.ErrorForCode(a.ErrorCode)) })
	if i < 0 {
		return nil
	}
	var found [1]owner
	c.lookUpBatch(ctx, l, []string{answers[i].Group}, found[:])
	if found[0].err == nil && found[0].broker.ID != broker.ID {
		return nil
	}
	return c.notReady(l)
}

func (c *Client) notReady(l *link) error {
	return worded(fmt.Sprintf("groups are moving to or from %s; try again shortly", c.nameOf(l.address)), kerr.NotCoordinator)
}

// requestThen makes a request, and runs next as soon as that is on its way. A
// broker serves a connection in order, so what next asks on the same link is
// answered later, and still in the same round trip.
func requestThen[R kmsg.Response](ctx context.Context, l *link, request kmsg.Request, next func()) (R, error) {
	var following sync.WaitGroup
	defer following.Wait()
	follow := make(chan struct{})
	release := sync.OnceFunc(func() { close(follow) })
	defer release()
	following.Go(func() {
		<-follow
		next()
	})
	response, err := l.Request(ctx, announced{request, release})
	typed, _ := response.(R)
	return typed, err
}

// announced tells when kgo encodes a request, which it does in the order of sending.
type announced struct {
	kmsg.Request
	sending func()
}

func (a announced) AppendTo(dst []byte) []byte {
	a.sending()
	return a.Request.AppendTo(dst)
}
