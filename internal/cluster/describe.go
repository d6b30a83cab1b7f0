package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kgroups/kgroups/internal/cluster/transport"
	"github.com/kgroups/kgroups/internal/offsets"
)

const descriptionsPerRequest = 250

// A description is the result of one type of describe request for one group.
type description struct {
	group     *groupRead
	groupType offsets.GroupType
	result    offsets.Group
	err       error
}

func (d *description) name() string { return d.group.Name }

// describers has the request for each group type. The first result that finds
// the group is used. Classic is last, because some brokers answer it for other types too.
var describers = []struct {
	groupType offsets.GroupType
	send      sender[*description]
}{
	{offsets.Consumer, describeConsumer},
	{offsets.Share, describeShare},
	{offsets.Streams, describeStreams},
	{offsets.Classic, describeClassic},
}

// describeGroups sends the requests for each group's likely types, and if these do
// not find it, for all types: the request for a wrong type reports a group as dead.
// It returns the groups that turned out to be share groups.
func (c *Client) describeGroups(ctx context.Context, groups []*groupRead) []*groupRead {
	notShares := filter(groups, (*groupRead).isNotShare)
	c.describeAs(ctx, groups, func(r *groupRead, groupType offsets.GroupType) bool {
		return r.Type == groupType || r.Type == "" && (groupType == offsets.Classic || groupType == offsets.Consumer)
	})
	// The likely types are asked again, because a group can change its type in between.
	missing := filter(groups, func(r *groupRead) bool { return !r.found && r.describeErr == nil })
	c.describeAs(ctx, missing, func(*groupRead, offsets.GroupType) bool { return true })
	return filter(notShares, (*groupRead).isShare)
}

func (c *Client) describeAs(ctx context.Context, groups []*groupRead, ask func(*groupRead, offsets.GroupType) bool) {
	byType := make([][]*description, len(describers))
	concurrently(len(describers), func(i int) {
		describer := describers[i]
		for _, r := range groups {
			if ask(r, describer.groupType) {
				byType[i] = append(byType[i], &description{group: r, groupType: describer.groupType})
			}
		}
		for n, err := range toCoordinators(ctx, c, byType[i], (*description).name, descriptionsPerRequest, describer.send) {
			byType[i][n].err = err
		}
	})
	for _, d := range slices.Concat(byType...) {
		d.group.applyDescription(d)
	}
}

// applyDescription sets only the fields of a description, because the commits are written concurrently.
func (r *groupRead) applyDescription(d *description) {
	switch {
	case r.found, errors.Is(d.err, offsets.ErrGroupNotFound), errors.Is(d.err, transport.ErrUnsupported):
	case d.groupType != offsets.Classic && errors.Is(d.err, kerr.InvalidGroupID): // Only a classic group can have an empty name.
	case d.err != nil:
		r.describeErr = d.err
	case d.result.State != stateDead:
		r.found, r.describeErr = true, nil
		r.Type, r.State, r.ProtocolType, r.Assignor = d.groupType, d.result.State, d.result.ProtocolType, d.result.Assignor
		r.Coordinator, r.Epochs, r.Members, r.InternalTopics = d.result.Coordinator, d.result.Epochs, d.result.Members, d.result.InternalTopics
		slices.SortFunc(r.Members, func(a, b offsets.Member) int { return strings.Compare(a.ID, b.ID) })
	}
}

// storeDescriptions stores each group of a response in the description that asked for it.
func storeDescriptions[A any](b batch[*description], answers []A, convert func(*A) (offsets.Group, int16)) {
	indexes := positions(b, (*description).name)
	coordinator := new(b.broker) // A pointer into b would keep all that the batch has read in memory.
	for n := range answers {
		group, code := convert(&answers[n])
		if i, asked := indexes[group.Name]; asked {
			group.Coordinator = coordinator
			b.items[i].result, b.errs[i] = group, groupError(code, "Describe", group.Name)
		}
	}
}

// flatten turns a protocol's lists of partitions by topic into a sorted assignment.
func flatten[T any](topics []T, unpack func(T) (topic string, partitions []int32)) []offsets.TopicPartition {
	var assignment []offsets.TopicPartition
	for _, entry := range topics {
		topic, partitions := unpack(entry)
		assignment = slices.Grow(assignment, len(partitions))
		for _, partition := range partitions {
			assignment = append(assignment, offsets.TopicPartition{Topic: topic, Partition: partition})
		}
	}
	slices.SortFunc(assignment, offsets.TopicPartition.Compare)
	return slices.Compact(assignment)
}
