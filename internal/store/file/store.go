// Package file reads and writes offsets in files: snapshots, plans, the
// CSV of kafka-consumer-groups.sh, and Spark's offsets JSON.
package file

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kgroups/kgroups/internal/offsets"
)

// Store is the offsets of one file. They are all loaded when it is opened.
type Store struct {
	path string // as the user gave it

	clusterID    string
	takenAt      time.Time
	limitedView  bool
	noGroups     bool // the file has no group names
	rows         []row
	shareGroups  []string
	gaps         []gap
	notes        []string
	plan         *offsets.Plan
	fingerprints *offsets.Fingerprints
}

// gap is something that a partial export could not read.
type gap struct {
	group   string // empty when whole groups may be missing
	message string
}

func (s *Store) name() string {
	if s.path == "-" {
		return "standard input"
	}
	return s.path
}

func (s *Store) location(line int) string { return fmt.Sprintf("%s, line %d", s.name(), line) }

func (s *Store) errorAt(line int, layout string, args ...any) error {
	return fmt.Errorf("%s: %w", s.location(line), fmt.Errorf(layout, args...))
}

// Locate names the file and line that hold a group's offset.
func (s *Store) Locate(group string, tp offsets.TopicPartition) string {
	if s.noGroups {
		group = ""
	}
	i, found := slices.BinarySearchFunc(s.rows, row{rowText: &rowText{group: group, topic: tp.Topic}, partition: tp.Partition}, compareRows)
	if !found {
		return s.name()
	}
	return s.location(s.rows[i].line)
}

// Plan returns the plan that the file holds, or nil for the other formats.
func (s *Store) Plan() *offsets.Plan { return s.plan }

// TakePlan is Plan, but the store forgets the plan, so that the caller can free its rows.
func (s *Store) TakePlan() (plan *offsets.Plan) {
	plan, s.plan = s.plan, nil
	return plan
}

// Address implements offsets.Store.
func (s *Store) Address() string { return s.path }

// Close implements offsets.Store.
func (s *Store) Close() error { return nil }

// Read implements offsets.Store. A plan reads as its new offsets.
func (s *Store) Read(_ context.Context, query offsets.Query) (*offsets.Snapshot, error) {
	found := s.groups(query.GroupSelector)
	if s.noGroups {
		if len(query.Names) == 0 {
			return nil, fmt.Errorf("%s has no group names; name the group that its offsets are for", s.name())
		}
		found = query.GroupsWithCommits("", found[0].Commits)
	}
	snapshot := &offsets.Snapshot{ClusterID: s.clusterID, TakenAt: s.takenAt, LimitedView: s.limitedView, Notes: s.notes, Fingerprints: s.fingerprints, Groups: query.Select(found)}
	slices.SortFunc(snapshot.Groups, func(a, b offsets.Group) int { return strings.Compare(a.Name, b.Name) })
	for _, name := range s.shareGroups {
		if group := snapshot.Group(name); group != nil && group.Err == nil {
			group.Type = offsets.Share
		}
	}
	s.markGaps(snapshot, query.GroupSelector)
	return snapshot, nil
}

func (s *Store) groups(selector offsets.GroupSelector) []offsets.Group {
	var groups []offsets.Group
	for name, rows := range offsets.Runs(s.rows, func(r *row) string { return r.group }) {
		if !s.noGroups && !selector.Includes(name) {
			continue
		}
		commits := make([]offsets.Commit, 0, len(rows))
		for i := range rows {
			if r := &rows[i]; r.offset >= 0 || r.err != nil {
				position := offsets.NewPosition(r.offset, r.epoch, r.metadata)
				commits = append(commits, offsets.Commit{TopicPartition: r.topicPartition(), Position: position, TopicID: r.topicID, Err: r.err})
			}
		}
		groups = append(groups, offsets.Group{Name: name, Commits: commits})
	}
	return groups
}

// markGaps makes sure that a partial export is not mistaken for a complete one.
func (s *Store) markGaps(snapshot *offsets.Snapshot, selector offsets.GroupSelector) {
	for _, gap := range s.gaps {
		if gap.group == "" && selector.NeedsListing() || gap.group != "" && selector.Includes(gap.group) {
			snapshot.Gaps = append(snapshot.Gaps, errors.New(s.name()+" is partial: "+gap.message))
		}
	}
}
