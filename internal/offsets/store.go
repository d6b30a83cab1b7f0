package offsets

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
)

// Store is a place that holds committed offsets.
type Store interface {
	// Address can be used to open the store again. It holds no secret.
	Address() string

	// Read returns every selected group. A named group that the store does not
	// have is returned too, with ErrGroupNotFound. Read fails only if the store
	// could not be read at all.
	Read(ctx context.Context, query Query) (*Snapshot, error)

	Close() error
}

// Query says what to read. The Skip fields only save work: a store may ignore them.
type Query struct {
	GroupSelector
	SkipCommits bool
	SkipMembers bool // also the assignor, and the state where it costs a request

	// Stable marks partitions that have a pending transactional commit with
	// ErrPending, where the store can tell.
	Stable bool

	// BeforeWrite says that Writer.Traits is called next, so the store may prepare its answer.
	BeforeWrite bool

	// CheckView asks the store to set Snapshot.LimitedView.
	CheckView bool

	// Topics are those that the user named. They are not a filter. If ACLs
	// hide the commits of one of them, the read fails.
	Topics []string
}

// Snapshot is the groups of one store at one time.
type Snapshot struct {
	ClusterID string // empty when the store does not say
	TakenAt   time.Time
	Groups    []Group // sorted by name

	// Gaps say why groups or commits may be missing completely, such as a
	// coordinator that is down. They make a result partial.
	Gaps []error

	// LimitedView says that the user may not describe every topic, so ACLs may have hidden some commits.
	LimitedView bool

	// Notes are facts about the source to show to the user.
	Notes []string

	// Fingerprints is set in a portable snapshot.
	Fingerprints *Fingerprints
}

// Sort sorts the groups by name, and their commits by partition.
func (s *Snapshot) Sort() {
	slices.SortFunc(s.Groups, func(a, b Group) int { return strings.Compare(a.Name, b.Name) })
	for i := range s.Groups {
		SortCommits(s.Groups[i].Commits)
	}
}

// Group finds a group by name, or returns nil.
func (s *Snapshot) Group(name string) *Group {
	i, found := slices.BinarySearchFunc(s.Groups, name, func(g Group, name string) int {
		return strings.Compare(g.Name, name)
	})
	if !found {
		return nil
	}
	return &s.Groups[i]
}

// RowCount counts the Commits of all groups, including those that could not be read.
func (s *Snapshot) RowCount() (count int) {
	for i := range s.Groups {
		count += len(s.Groups[i].Commits)
	}
	return count
}

// Names returns the names of the groups, in their order.
func (s *Snapshot) Names() []string {
	names := make([]string, len(s.Groups))
	for i := range s.Groups {
		names[i] = s.Groups[i].Name
	}
	return names
}

// GroupNames lists a store's groups without reading their commits or members.
func GroupNames(ctx context.Context, store Store) ([]string, error) {
	all, err := store.Read(ctx, Query{GroupSelector: GroupSelector{All: true}, SkipCommits: true, SkipMembers: true})
	if err != nil {
		return nil, err
	}
	return all.Names(), nil
}

// Causes that callers test for. Errors on groups and rows wrap them.
var (
	ErrGroupNotFound = errors.New("group does not exist")
	ErrDenied        = errors.New("not authorized")
	ErrTopicMissing  = errors.New("topic or partition does not exist")
	ErrNoLeader      = errors.New("partition has no leader")
	ErrPending       = errors.New("a transactional commit is pending")
)

// Causes that only writes have.
var (
	// ErrGroupActive marks a write that a store refused because of live members.
	ErrGroupActive = errors.New("the group has live members")
	// ErrUnconfirmed marks a write that failed, but may still reach the store's log, or be there already.
	ErrUnconfirmed = errors.New("the write was not confirmed, and may yet take effect")
)

// Causes that arise in stores outside Kafka.
var (
	// ErrMoved marks a change that a store refused because it no longer holds Old.
	ErrMoved = errors.New("the offset moved since the plan")

	// ErrIrreversible marks a refusal from Writer.Check that --allow-irreversible overrides.
	ErrIrreversible = errors.New("undo could not put everything back")
)
