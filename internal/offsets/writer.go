package offsets

import "context"

// Writer is a store that can be changed. Only the reset package calls it.
type Writer interface {
	Store

	Traits(ctx context.Context) (Traits, error)

	// Check returns the reason why the store would refuse the edits, if it
	// can tell without writing.
	Check(ctx context.Context, edits []Edit) error

	// Write applies the edits and sets Err on each change that failed, or whose
	// result is unknown. A store that can compare and set writes a change only
	// while it still holds Old.
	Write(ctx context.Context, edits []Edit)
}

// Traits are the differences between stores that the write path must know.
type Traits struct {
	// InCluster stores are part of the cluster that has the topics. They accept
	// commits only for its topics, and hide those of topics that the user may not describe.
	InCluster bool

	// ManagesGroups stores give each group a type, and a group exists even without commits.
	ManagesGroups bool

	// NoMembership stores do not show whether a job is running, so a write first
	// waits and checks that the offsets do not change.
	NoMembership bool

	// NoPlaceholders stores treat a negative offset as no commit.
	NoPlaceholders bool

	// ChecksOnlyNewCommits stores need no call of Check for a write that adds no
	// commit. This saves a copy of every row.
	ChecksOnlyNewCommits bool

	// Far stores take so long to answer that a few extra reads cost less than a round trip.
	Far bool

	// OffsetsOnly stores keep no leader epoch and no metadata.
	OffsetsOnly bool

	// HidesUnconfirmed stores can hold a write that timed out, and show it only later.
	HidesUnconfirmed bool

	// CannotRemove says why single commits cannot be removed; empty if they can.
	CannotRemove string

	// NoRollback says why a failed write may be left half done in a store that
	// users expect to be atomic. Writing then needs --allow-irreversible.
	NoRollback string
}

// Edit is everything that a write does to one group.
type Edit struct {
	Group   string
	Type    GroupType
	Changes []Change // sorted by partition

	// Emptied are the topics in which a share group keeps no offset afterwards.
	Emptied []string

	// Delete removes the group itself. Changes then lists all that it stores,
	// and Err reports a failure, because Changes may be empty.
	Delete bool
	Err    error
}

// Change moves one commit. Old is NoCommit when it creates the commit, and New
// is NoCommit when it removes it.
type Change struct {
	TopicPartition
	Old, New Position
	Err      error
}
