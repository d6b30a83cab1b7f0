// Package store opens any place that holds committed offsets, by its address.
// Each kind of store is one package below this one and one entry in Kinds.
package store

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
)

// Store is an open store. Its fields say what it can do, so that no caller
// needs to know its kind.
type Store struct {
	offsets.Store

	// Writer is nil for a read-only store, and ReadOnlyReason then says why.
	Writer         offsets.Writer
	ReadOnlyReason string

	// HasHistory is true if the store can be read as of an earlier time.
	HasHistory bool

	// SingleGroup is true if the store returns the same offsets for every group name.
	SingleGroup bool

	// Checkpoints is true if MirrorMaker has translated the offsets for this cluster already.
	// Each is at or before the record that the group would read next on the source.
	Checkpoints bool

	// Plan is set if the store holds a saved plan or a backup.
	Plan *offsets.Plan

	// Cluster is set if the offsets are read from a running cluster's coordinators.
	Cluster *cluster.Client

	// Remote is true if the address named its own cluster. Cluster is then not the command's
	// client: it has its own login, the topics are read through it, and Close closes it.
	Remote     bool
	RemoteName Remote // how the address named it

	locate func(group string, tp offsets.TopicPartition) string
}

// Locate tells the user where a group's offset is stored: the file and line if
// there is one, or else the store's address.
func (s *Store) Locate(group string, tp offsets.TopicPartition) string {
	if s.locate == nil {
		return s.Address()
	}
	return s.locate(group, tp)
}

// ReadCommits reads the committed offsets of the selected groups and partitions.
func (s *Store) ReadCommits(ctx context.Context, query offsets.Query, partitions offsets.PartitionFilter) (*offsets.Snapshot, error) {
	// Stable offsets are read for a restore, which must notice consumers that still run in its source.
	query.SkipMembers, query.Topics = !query.Stable, partitions.Topics()
	snapshot, err := s.Read(ctx, query)
	if err != nil {
		return nil, err
	}
	for i := range snapshot.Groups {
		group := &snapshot.Groups[i]
		group.Commits = slices.DeleteFunc(group.Commits, func(c offsets.Commit) bool {
			return !c.Committed() && c.Err == nil || !partitions.Includes(c.TopicPartition)
		})
	}
	return snapshot, nil
}

// ReadSnapshot is ReadCommits plus the topic ids, if the store is a cluster. A
// restore uses the ids to notice a topic that was deleted and created again.
func (s *Store) ReadSnapshot(ctx context.Context, query offsets.Query, partitions offsets.PartitionFilter) (*offsets.Snapshot, error) {
	query.CheckView = len(partitions) == 0 // A topic that is named and hidden is an error.
	snapshot, err := s.ReadCommits(ctx, query, partitions)
	if err != nil || s.Cluster == nil {
		return snapshot, err
	}
	runs := map[string][][]offsets.Commit{}
	for i := range snapshot.Groups {
		for topic, commits := range offsets.CommitsByTopic(snapshot.Groups[i].Commits) {
			runs[topic] = append(runs[topic], commits)
		}
	}
	topics, err := s.Cluster.Topics(ctx, slices.Sorted(maps.Keys(runs)))
	if err != nil {
		return nil, err
	}
	for name, topic := range topics {
		for _, commits := range runs[name] {
			for i := range commits {
				commits[i].TopicID = topic.ID
			}
		}
	}
	return snapshot, nil
}

// OneGroup returns a read-only store that gives the offsets of one group to
// every group name that it is asked for.
func (s *Store) OneGroup(name string) *Store {
	one := &Store{Store: groupStore{s.Store, name}, SingleGroup: true, Cluster: s.Cluster, Remote: s.Remote, Checkpoints: s.Checkpoints}
	if s.locate != nil {
		one.locate = func(_ string, tp offsets.TopicPartition) string { return s.locate(name, tp) }
	}
	return one
}

// GroupName returns the NAME of group:NAME. It is empty for any other address.
func GroupName(address string) string {
	if kind, name := Lookup(address); kind.Argument == GroupArgument {
		return name
	}
	return ""
}

type groupStore struct {
	offsets.Store
	name string
}

func (s groupStore) Address() string {
	if inner := s.Store.Address(); inner != cluster.Address {
		return fmt.Sprintf("group %s of %s", s.name, inner)
	}
	return "group:" + s.name
}

// Read keeps the group's own name if the query names no group.
func (s groupStore) Read(ctx context.Context, query offsets.Query) (*offsets.Snapshot, error) {
	wanted := query.GroupSelector
	query.GroupSelector = offsets.Named(s.name)
	snapshot, err := s.Store.Read(ctx, query)
	if err != nil {
		return nil, err
	}
	offsets.SuggestNames(ctx, s.Store, snapshot)
	group := snapshot.Groups[0]
	if group.Err != nil {
		return nil, fmt.Errorf("%s: %w", s.Address(), group.Err)
	}
	snapshot.Groups = wanted.GroupsWithCommits(s.name, group.Commits)
	for i, copied := range snapshot.Groups {
		group.Name, group.Commits = copied.Name, copied.Commits
		snapshot.Groups[i] = group
	}
	return snapshot, nil
}
