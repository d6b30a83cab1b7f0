package diagnose

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/heap"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/records"
)

// produceWindow is the time over which the produce rate is measured.
const produceWindow = time.Minute

var errNoHistory = errors.New("only the cluster's own groups have a history of commits")

// inputs are everything that the rules may use.
type inputs struct {
	report    *describe.Report
	writable  bool // the store accepts writes
	inCluster bool // the groups are the cluster's own

	recent           map[string]*offsetlog.Recent // by group
	older            map[string]*offsetlog.Recent // the part of the log whose offsets expire next, for groups that stopped before recent
	transactions     map[offsets.TopicPartition]*records.Transaction
	produced         map[offsets.TopicPartition]int64 // the offsets added in the last produceWindow
	recordTimes      map[position]time.Time           // of records that members have read lately, and of the oldest ones where there is no commit
	sessionTimeouts  map[string]setting               // by group, for KIP-848 groups with a silent static member
	offsetsRetention map[int32]setting                // by coordinator
}

type position struct {
	offsets.TopicPartition
	offset int64
}

// setting is a duration that was read from a broker.
type setting struct {
	time.Duration
	err error
}

// readInputs reads the report and the recent history, and then what they show to be needed.
func readInputs(ctx context.Context, source describe.Source, request describe.Request) (*inputs, error) {
	client, err := source.Cluster()
	if err != nil {
		return nil, err
	}
	in := &inputs{inCluster: source.Store.Address() == cluster.Address}
	_, in.writable = source.Store.(offsets.Writer)
	readHistory := func(groups []string) {
		if in.inCluster {
			in.recent = offsetlog.ReadRecent(ctx, client, offsetlog.RecentQuery{Groups: groups})
		}
	}
	var wg sync.WaitGroup
	if !request.Groups.NeedsListing() {
		wg.Go(func() { readHistory(request.Groups.Names) })
	}
	request.Explain, request.Retention, request.MembersOnly = true, true, false
	in.report, err = describe.Read(ctx, source, request)
	if wg.Wait(); err != nil {
		return nil, err
	}
	if in.report.RowCount() >= 10*heap.ManyRows { // Otherwise the garbage of the rules would double the memory of the report.
		heap.KeepSmall()
	}
	if request.Groups.NeedsListing() {
		names := make([]string, len(in.report.Groups))
		for i, g := range in.report.Groups {
			names[i] = g.Name
		}
		readHistory(names)
	}
	in.readMoreHistory(ctx, client)
	in.readDetails(ctx, client)
	return in, nil
}

// readMoreHistory reads a longer tail for the groups that are behind, if so much is committed that the usual one covers too short a time.
func (in *inputs) readMoreHistory(ctx context.Context, client *cluster.Client) {
	query := offsetlog.RecentQuery{Deep: true}
	for _, reported := range in.report.Groups {
		g := in.withHistory(reported)
		if g.historyErr == nil && g.historyIsShort() && g.hasRow(isBehind) && (len(g.Members) > 0 || !in.withOwners(reported).stopped()) {
			query.Groups, query.Since = append(query.Groups, g.Name), g.ReadAt.Add(-maxPollInterval)
		}
	}
	for name, longer := range offsetlog.ReadRecent(ctx, client, query) {
		if longer.Err == nil && longer.CompleteSince.Before(in.recent[name].CompleteSince) {
			in.recent[name] = longer
		}
	}
}

// readDetails makes its requests together. A healthy group needs none of them.
func (in *inputs) readDetails(ctx context.Context, client *cluster.Client) {
	// The owners of all groups together take much memory, so only what each request needs is kept.
	var behind, silent []*describe.Group
	var positions describe.Rows
	var expiring []group
	for _, reported := range in.report.Groups {
		g := in.withOwners(reported)
		if !g.stopped() && (g.hasRow(isBehind) || g.Total.Uncommitted > 0) {
			behind = append(behind, reported)
		}
		if g.hasSilentStaticMember() {
			silent = append(silent, reported)
		}
		if g.mayExpire() {
			expiring = append(expiring, g)
		}
		positions = append(positions, g.positionsToRead()...)
	}
	var wg sync.WaitGroup
	wg.Go(func() { in.transactions = readTransactions(ctx, client, in.report) })
	wg.Go(func() { in.produced = readProduced(ctx, client, behind) })
	wg.Go(func() { in.recordTimes = readRecordTimes(ctx, client, positions) })
	wg.Go(func() { in.sessionTimeouts = readSessionTimeouts(ctx, client, silent) })
	wg.Go(func() {
		in.offsetsRetention = readOffsetsRetention(ctx, client, expiring)
		in.older = readOlder(ctx, client, expiring)
	})
	wg.Wait()
}

func readTransactions(ctx context.Context, client *cluster.Client, report *describe.Report) map[offsets.TopicPartition]*records.Transaction {
	transactions := map[offsets.TopicPartition]*records.Transaction{}
	var open []*records.Transaction
	for row := range report.Rows() {
		if row.Status.Has(describe.OpenTransaction) && transactions[row.TopicPartition] == nil {
			transactions[row.TopicPartition] = &records.Transaction{TopicPartition: row.TopicPartition, Offset: row.FirstUnread.Stable}
			open = append(open, transactions[row.TopicPartition])
		}
	}
	records.FindProducers(ctx, client, open)
	return transactions
}

// readProduced leaves out a partition whose offset could not be looked up.
func readProduced(ctx context.Context, client *cluster.Client, groups []*describe.Group) map[offsets.TopicPartition]int64 {
	var partitions []offsets.TopicPartition
	var now time.Time
	ends := map[offsets.TopicPartition]int64{}
	for _, g := range groups {
		now = g.ReadAt
		for _, row := range g.RowsWhere((*describe.Row).OffsetsKnown) {
			if _, seen := ends[row.TopicPartition]; !seen {
				partitions, ends[row.TopicPartition] = append(partitions, row.TopicPartition), row.Log.End
			}
		}
	}
	produced := make(map[offsets.TopicPartition]int64, len(partitions))
	for i, first := range client.ListOffsets(ctx, partitions, cluster.AtTime(now.Add(-produceWindow))) {
		switch tp := partitions[i]; {
		case first.Err != nil:
		case first.Offset == offsets.None:
			produced[tp] = 0
		default:
			produced[tp] = max(ends[tp]-first.Offset, 0)
		}
	}
	return produced
}

// positionsToRead returns the positions of the records that tell whether a member with a waiting partition is busy with
// other ones, and of the oldest record in each partition that has no commit.
func (g group) positionsToRead() (rows describe.Rows) {
	add := func(row *describe.Row, offset int64) {
		rows = append(rows, &describe.Row{Commit: &offsets.Commit{TopicPartition: row.TopicPartition, Position: offsets.At(offset)}, Log: row.Log})
	}
	for _, row := range g.RowsWhere(hasUncommitted) {
		add(row, row.Log.Start)
	}
	for _, o := range g.owners {
		if steps := o.latestSteps(); len(steps) > 0 && len(o.waiting()) > 0 {
			for _, s := range steps {
				add(s.row, s.from)
			}
		}
	}
	return rows
}

func readRecordTimes(ctx context.Context, client *cluster.Client, rows describe.Rows) map[position]time.Time {
	times := make(map[position]time.Time, len(rows))
	for i, record := range rows.ReadFirstUnread(ctx, client) {
		if record.Err == nil && record.Offset != offsets.None && record.Timestamp >= 0 {
			times[position{rows[i].TopicPartition, rows[i].Offset()}] = time.UnixMilli(record.Timestamp)
		}
	}
	return times
}

// hasSilentStaticMember is only for KIP-848 groups. The session timeouts of classic members are in the history.
func (g group) hasSilentStaticMember() bool {
	return g.Type == offsets.Consumer && g.Coordinator != nil && slices.ContainsFunc(g.owners, func(o *owner) bool {
		return o.isStatic() && o.silence() >= minSilence && len(o.waiting()) > 0
	})
}

func readSessionTimeouts(ctx context.Context, client *cluster.Client, groups []*describe.Group) map[string]setting {
	timeouts := map[string]setting{}
	var wg sync.WaitGroup
	var mu sync.Mutex
	for _, g := range groups {
		wg.Go(func() {
			timeout, err := client.SessionTimeout(ctx, g.Name, *g.Coordinator)
			mu.Lock()
			defer mu.Unlock()
			timeouts[g.Name] = setting{timeout, err}
		})
	}
	wg.Wait()
	return timeouts
}

func readOffsetsRetention(ctx context.Context, client *cluster.Client, groups []group) map[int32]setting {
	coordinators := map[int32]offsets.Broker{}
	for _, g := range groups {
		if g.historyErr == nil {
			coordinators[g.Coordinator.ID] = *g.Coordinator
		}
	}
	retentions := make(map[int32]setting, len(coordinators))
	var wg sync.WaitGroup
	var mu sync.Mutex
	for id, broker := range coordinators {
		wg.Go(func() {
			retention, err := client.OffsetsRetention(ctx, broker)
			mu.Lock()
			defer mu.Unlock()
			retentions[id] = setting{retention, err}
		})
	}
	wg.Wait()
	return retentions
}

// readOlder looks for the stopped groups that the tail does not show, in the part of the log that expires within a day.
func readOlder(ctx context.Context, client *cluster.Client, groups []group) map[string]*offsetlog.Recent {
	var query offsetlog.RecentQuery
	var names []string
	for _, g := range groups {
		retention := g.offsetsRetention[g.Coordinator.ID].Duration
		if _, err := g.offsetsExpiry(); errors.Is(err, errOldActivity) && retention > offsetlog.ExpiryMargin {
			query, names = offsetlog.ExpiringPart(g.ReadAt, retention), append(names, g.Name)
		}
	}
	query.Groups = names
	return offsetlog.ReadRecent(ctx, client, query)
}
