package cluster

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/offsets"
)

// firstLeaveWithMembers is the first version of LeaveGroup that can name other members.
const firstLeaveWithMembers = 3

// ErrUnknownMember usually means that a member has left already.
var ErrUnknownMember = errors.New("the coordinator did not find this member to remove it")

// CanRemoveMembers reports whether the brokers are new enough for RemoveMembers.
func (c *Client) CanRemoveMembers(ctx context.Context) (bool, error) {
	ctx, cancel := c.WithTimeout(ctx)
	defer cancel()
	versions, err := c.pool.APIVersions(ctx)
	if err != nil {
		return false, err
	}
	version, _ := versions.LookupMaxKeyVersion(int16(kmsg.LeaveGroup))
	return version >= firstLeaveWithMembers, nil
}

// RemoveMembers removes members from a classic or KIP-848 group, and returns each one's error.
// The request has both ids of a static member, so it cannot
// remove a process that has started with the same instance id since the group was read.
// Since Kafka 3.2, the coordinator writes the reason to its log.
func (c *Client) RemoveMembers(ctx context.Context, group string, members []offsets.Member, reason string) []error {
	ctx, cancel := c.WithTimeout(ctx)
	defer cancel()
	return toCoordinators(ctx, c, members, func(offsets.Member) string { return group }, max(len(members), 1), func(ctx context.Context, b batch[offsets.Member]) error {
		request := kmsg.NewPtrLeaveGroupRequest()
		request.Group = group
		request.Members = mapSlice(b.items, func(member offsets.Member) kmsg.LeaveGroupRequestMember {
			leaving := kmsg.LeaveGroupRequestMember{MemberID: member.ID, Reason: &reason}
			if member.InstanceID != "" {
				leaving.InstanceID = &member.InstanceID
			}
			return leaving
		})
		response, err := request.RequestWith(ctx, b)
		if err != nil {
			return err
		}
		indexes := positions(b, func(member offsets.Member) string { return member.ID })
		for _, answer := range response.Members {
			if i, asked := indexes[answer.MemberID]; asked {
				b.errs[i] = leaveError(answer.ErrorCode, group)
			}
		}
		return leaveError(response.ErrorCode, group)
	})
}

func leaveError(code int16, group string) error {
	switch code {
	case kerr.UnknownMemberID.Code, kerr.GroupIDNotFound.Code:
		return ErrUnknownMember
	case kerr.FencedInstanceID.Code:
		return errors.New("another process has just joined with this instance id, and it was not removed")
	}
	return groupError(code, "Read", group)
}
