// Package describe reads and prints the report: groups, their members and their lag.
// The packages below it each add one feature. They read the report and never change it.
package describe

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/kgroups/kgroups/internal/background"
	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
)

// Source is where a report comes from.
type Source struct {
	Store   offsets.Store
	Cluster func() (*cluster.Client, error) // called only when the cluster is needed
	Timeout time.Duration                   // for each read of a Reader
}

// Request says what to read.
type Request struct {
	Groups     offsets.GroupSelector
	Partitions offsets.PartitionFilter

	MembersOnly  bool // read no rows
	KeepCommits  bool // with MembersOnly, still read each group's Commits
	TimeLag      bool // read the first unread record of each row
	Explain      bool // like TimeLag, and also set the statuses that only the records show
	Retention    bool // with TimeLag or Explain, also read what Row.RetentionLeft needs
	FetchesLater bool // the caller will fetch records, so connect for that early

	// DropAssignments frees each member's Assignment and Target once the rows have their owners.
	DropAssignments bool

	// UncommittedFromStart gives an assigned partition without a committed offset the time lag of its oldest record.
	UncommittedFromStart bool
}

// Report is a list of groups with their lag. It must not be changed after it was read.
type Report struct {
	Snapshot *offsets.Snapshot
	Groups   []*Group
	Request  Request
	Logs     cluster.OffsetRanges
}

// Group has a row for each partition in which it has a committed offset or an assignment.
type Group struct {
	*offsets.Group
	Rows   []Row
	Total  Total     // of all selected rows, including those that --min-lag hides
	ReadAt time.Time // the time at which time lags were measured

	Retentions *Retentions // shared by all groups; nil without Request.Retention
}

// Reader reads a new report each time that it is called.
type Reader func(context.Context) (*Report, error)

// Reader returns a Reader that repeats the request.
func (s Source) Reader(request Request) Reader {
	return func(ctx context.Context) (*Report, error) {
		ctx, cancel := cluster.WithTimeout(ctx, s.Timeout)
		defer cancel()
		return Read(ctx, s, request)
	}
}

// Read reads a report. If a group or row cannot be read, the error is on that group or row.
func Read(ctx context.Context, source Source, request Request) (*Report, error) {
	var client *cluster.Client
	if request.TimeLag || request.Explain || request.FetchesLater {
		var err error
		if client, err = source.Cluster(); err != nil {
			return nil, err
		}
		client.PrepareFetch()
	}
	query := offsets.Query{GroupSelector: request.Groups, Topics: request.Partitions.Topics(), SkipCommits: request.MembersOnly && !request.KeepCommits && len(request.Partitions) == 0}
	snapshot, err := source.Store.Read(ctx, query)
	if err != nil {
		return nil, err
	}
	offsets.SuggestNames(ctx, source.Store, snapshot)
	report, err := NewReport(snapshot, request, source.logReader(ctx))
	if err == nil && (request.TimeLag || request.Explain) {
		report.readTimeLags(ctx, client)
	}
	return report, err
}

// LogReader returns the log start and log end offsets of some partitions.
type LogReader func(offsets.PartitionFilter) (cluster.OffsetRanges, error)

func (s Source) logReader(ctx context.Context) LogReader {
	return func(partitions offsets.PartitionFilter) (cluster.OffsetRanges, error) {
		client, err := s.Cluster()
		if err != nil {
			return nil, err
		}
		return client.OffsetRanges(ctx, partitions)
	}
}

// NewReport computes the lag of a snapshot. It leaves out the groups that read none of the selected partitions,
// unless they were named or could not be read.
func NewReport(snapshot *offsets.Snapshot, request Request, readLogs LogReader) (report *Report, err error) {
	report = &Report{Snapshot: snapshot, Request: request, Groups: make([]*Group, 0, len(snapshot.Groups))}
	logs := background.Start(func() (cluster.OffsetRanges, error) {
		if partitions := partitionsOf(snapshot, request); len(partitions) > 0 {
			return readLogs(partitions)
		}
		return nil, nil
	})
	for i := range snapshot.Groups {
		group := &Group{Group: &snapshot.Groups[i]}
		group.Rows = rowsOf(group, request.Partitions)
		if len(request.Partitions) == 0 || group.reads(request.Partitions) || group.Err != nil || request.Groups.IsNamed(group.Name) {
			report.Groups = append(report.Groups, group)
		}
		if request.MembersOnly {
			group.Rows = nil
		}
	}
	if report.Logs, err = logs(); err != nil {
		return nil, err
	}
	for _, group := range report.Groups {
		group.computeLag(report.Logs)
		for i := 0; request.DropAssignments && i < len(group.Members); i++ {
			group.Members[i].Assignment, group.Members[i].Target = nil, nil
		}
	}
	return report, nil
}

// partitionsOf returns the partitions that will have a row.
func partitionsOf(snapshot *offsets.Snapshot, request Request) offsets.PartitionFilter {
	if request.MembersOnly {
		return nil
	}
	var partitions offsets.PartitionSet
	add := func(tp offsets.TopicPartition) {
		if request.Partitions.Includes(tp) {
			partitions.Add(tp)
		}
	}
	for g := range snapshot.Groups {
		group := &snapshot.Groups[g]
		for i := range group.Commits {
			add(group.Commits[i].TopicPartition)
		}
		for i := range group.Members {
			for _, tp := range group.Members[i].Assignment {
				add(tp)
			}
		}
	}
	return partitions.Filter()
}

// reads is also true for a subscription that has not led to an assignment yet.
func (g *Group) reads(filter offsets.PartitionFilter) bool {
	return len(g.Rows) > 0 || slices.ContainsFunc(g.Members, func(member offsets.Member) bool {
		return slices.ContainsFunc(member.Topics, func(topic string) bool {
			partitions, selected := filter[topic]
			return selected && partitions == nil
		})
	})
}

// Rows yields the rows of all groups.
func (r *Report) Rows() iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		for _, group := range r.Groups {
			for i := range group.Rows {
				if !yield(&group.Rows[i]) {
					return
				}
			}
		}
	}
}

// RowCount counts the rows of all groups.
func (r *Report) RowCount() int { return rowCount(r.Groups) }

func rowCount(groups []*Group) (count int) {
	for _, group := range groups {
		count += len(group.Rows)
	}
	return count
}

// Found reports whether any part of the group could be read.
func (g *Group) Found() bool { return g.Err == nil || len(g.Members) > 0 || len(g.Commits) > 0 }

// KnowsMembers is false if the group may have members although none is listed.
func (g *Group) KnowsMembers() bool { return len(g.Members) > 0 || g.State != "" && g.Err == nil }

// Rebalancing reports whether the group's partitions are being reassigned.
func (g *Group) Rebalancing() bool {
	return slices.Contains([]string{"PreparingRebalance", "CompletingRebalance", "Assigning", "Reconciling"}, g.State)
}

// Rows is a selection of a report's rows.
type Rows []*Row

// RowsWhere selects rows of the group, in their order.
func (g *Group) RowsWhere(keep func(*Row) bool) Rows {
	var rows Rows
	for i := range g.Rows {
		if keep(&g.Rows[i]) {
			if rows == nil {
				rows = make(Rows, 0, len(g.Rows)-i)
			}
			rows = append(rows, &g.Rows[i])
		}
	}
	return rows
}

// RowsWith selects the rows that have a status.
func (g *Group) RowsWith(status Status) Rows {
	return g.RowsWhere(func(row *Row) bool { return row.Status.Has(status) })
}

// ByTopic splits sorted rows into one part for each topic.
func (rows Rows) ByTopic() iter.Seq2[string, []*Row] {
	return offsets.Runs(rows, func(row **Row) string { return (*row).Topic })
}

// Names returns each row as topic:partition.
func (rows Rows) Names() []string {
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = row.String()
	}
	return names
}

// String names the first few rows, and counts the rest.
func (rows Rows) String() string { return ShortList(rows.Names()) }

// Total adds up the rows.
func (rows Rows) Total() (total Total) {
	for _, row := range rows {
		total.add(row)
	}
	return total
}
