package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
)

// A Removal takes members out of a group. It changes no offset, so it has no plan and no backup.
type Removal struct {
	Group   string
	Members []RemovedMember
	Refusal string // why the removal cannot be made; empty if it can

	client *cluster.Client
}

// RemovedMember is a member to remove, and what happened to it.
type RemovedMember struct {
	offsets.Member
	Removed bool
	Failure error
}

// PlanRemoval finds the static members with these instance ids, or all members if there are no ids.
func PlanRemoval(ctx context.Context, client *cluster.Client, name string, instanceIDs []string) (*Removal, error) {
	snapshot, err := client.Read(ctx, offsets.Query{GroupSelector: offsets.Named(name), SkipCommits: true, BeforeWrite: true})
	if err != nil {
		return nil, err
	}
	offsets.SuggestNames(ctx, client, snapshot)
	group := &snapshot.Groups[0]
	if err := group.FirstError(); err != nil {
		return nil, err
	}
	removal := &Removal{Group: name, client: client}
	switch supported, err := client.CanRemoveMembers(ctx); {
	case err != nil:
		return nil, err
	case !supported:
		removal.Refusal = "Kafka before 2.4 cannot remove members; stop them, and wait for their session timeout"
	case !hasRemovableMembers(group):
		removal.Refusal = fmt.Sprintf("Kafka cannot remove the members of a %s group; stop them, and wait for their session timeout", group.Type)
	}
	for _, id := range instanceIDs {
		if removal.Refusal == "" && !slices.ContainsFunc(group.Members, func(m offsets.Member) bool { return m.InstanceID == id }) {
			return nil, unknownInstance(group, id)
		}
	}
	for _, member := range group.Members {
		if len(instanceIDs) == 0 || slices.Contains(instanceIDs, member.InstanceID) {
			removal.Members = append(removal.Members, RemovedMember{Member: member})
		}
	}
	return removal, nil
}

func hasRemovableMembers(group *offsets.Group) bool {
	return group.Type == offsets.Classic || group.Type == offsets.Consumer
}

func unknownInstance(group *offsets.Group, id string) error {
	var ids examples
	hint := "it has no static members"
	for _, member := range group.Members {
		if member.InstanceID != "" {
			ids.add(func() string { return member.InstanceID })
			hint = ""
		}
	}
	if hint == "" {
		hint = "its static members are " + ids.join(", ")
	}
	return fmt.Errorf("group %q has no member with the instance id %q; %s", group.Name, id, hint)
}

// removalHint is the part of the live-members refusal that is about static members, which stay in the group after they stop.
func removalHint(group *offsets.Group) string {
	i := slices.IndexFunc(group.Members, func(m offsets.Member) bool { return m.InstanceID != "" })
	if i < 0 || !hasRemovableMembers(group) {
		return ""
	}
	return fmt.Sprintf("; a static member such as %q stays until its session times out, even after it has stopped, and `kgroups remove-members` removes it sooner", group.Members[i].InstanceID)
}

// Execute removes the members, and then reads the group to see that they are gone. It returns the members that remain.
func (r *Removal) Execute(ctx context.Context, author offsets.Author) (remaining int, err error) {
	reason := "removed with kgroups remove-members by " + author.Who()
	if author.Reason != "" {
		reason += ": " + author.Reason
	}
	members := make([]offsets.Member, len(r.Members))
	for i := range r.Members {
		members[i] = r.Members[i].Member
	}
	for i, err := range r.client.RemoveMembers(ctx, r.Group, members, format.Escape(reason)) {
		r.Members[i].Removed, r.Members[i].Failure = err == nil, err
	}
	after, err := r.client.Read(ctx, offsets.Query{GroupSelector: offsets.Named(r.Group), SkipCommits: true})
	if err == nil && !missing(&after.Groups[0]) {
		err = after.Groups[0].Err
	}
	if err != nil {
		return 0, fmt.Errorf("the group could not be read after the removal: %w", err)
	}
	now := map[string]bool{}
	for _, member := range after.Groups[0].Members {
		now[member.ID] = true
	}
	for i := range r.Members {
		member := &r.Members[i]
		switch listed := now[member.ID]; {
		case !listed && errors.Is(member.Failure, cluster.ErrUnknownMember): // It left by itself, or an earlier attempt removed it.
			member.Removed, member.Failure = true, nil
		case listed && member.Removed && after.Groups[0].Type == offsets.Classic: // A KIP-848 member may join again with the same id.
			member.Removed, member.Failure = false, errors.New("the coordinator accepted the request, but the member is still in the group")
		}
	}
	return len(after.Groups[0].Members), nil
}

// Failures lists the members that could not be removed.
func (r *Removal) Failures() (failures []error) {
	for i := range r.Members {
		if member := &r.Members[i]; member.Failure != nil {
			failures = append(failures, fmt.Errorf("%s: %w", cmp.Or(member.InstanceID, member.ID), member.Failure))
		}
	}
	return failures
}

// Print writes one row for each member.
func (r *Removal) Print(out format.Output) error {
	type row = RemovedMember
	return format.Write(out, "members", []format.Column[row]{
		{Header: "GROUP", Key: "group", Shrink: true, Drop: 4, Value: func(*row) format.Value { return format.Text(r.Group) }},
		{Header: "GROUP-INSTANCE-ID", Short: "INSTANCE", Key: "instance_id", Shrink: true, Value: func(m *row) format.Value { return format.TextOrNull(m.InstanceID) }},
		{Header: "CONSUMER-ID", Key: "consumer_id", Shrink: true, Drop: 3, Value: func(m *row) format.Value { return format.Text(m.ID) }},
		{Header: "HOST", Key: "host", Drop: 1, Value: func(m *row) format.Value { return format.Text(m.Host) }},
		{Header: "CLIENT-ID", Key: "client_id", Shrink: true, Drop: 2, Value: func(m *row) format.Value { return format.Text(m.ClientID) }},
		{Header: "#PARTITIONS", Short: "#PARTS", Key: "partitions", Value: func(m *row) format.Value { return format.NullUnless(m.Err == nil, format.Int(len(m.Assignment))) }},
		{Key: "removed", Value: func(m *row) format.Value { return format.Bool(m.Removed) }},
		{Key: "error", Value: func(m *row) format.Value { return format.Error(m.Failure) }},
	}, r.Members)
}
