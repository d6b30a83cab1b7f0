package offsetlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/segment"
)

// The limits of ReadRecent. A commit takes about 100 bytes.
const (
	recentRecordsInAll                 = 200_000
	minRecentRecords, maxRecentRecords = 4_000, 20_000 // of one partition
	recentBytesPerRecord               = 200
	recentBytesPerBroker               = 48 << 20
	maxRecentFetches                   = 5
)

// LongestCommitInterval is the longest time between two commits of one run of a job. Commits that are further apart
// come from separate runs, or from resets.
const LongestCommitInterval = 15 * time.Minute

// Reasons why a cluster's log cannot be read. The third one is offsets.ErrDenied.
var (
	ErrNoLog       = errors.New("the cluster has no topic " + cluster.OffsetsTopic)
	ErrOtherLayout = errors.New("the cluster does not lay out " + cluster.OffsetsTopic + " as Kafka does")
)

// RecentQuery says what ReadRecent reads.
type RecentQuery struct {
	Groups []string

	// Since skips older records, which saves time on a busy cluster. Without it, the whole bounded tail is read.
	Since time.Time

	// Until reads the part of the log that ends at this time, instead of its tail.
	Until time.Time

	// Deep reads up to ten times as many records.
	Deep bool

	// RecordsAtOnce makes EachRecent hold fewer records at a time than usual, which takes more round trips.
	RecordsAtOnce int64
}

// TimedCommit is one commit. Its time is from the broker's clock; in a transaction, it is when the transaction ended.
type TimedCommit struct {
	Time          time.Time
	Offset        int64 // offsets.None for a deletion
	Transactional bool

	logOffset int64
}

// Recent is what the tail of the offsets log shows about one group.
type Recent struct {
	// Commits are in the order that they took effect, and include those that repeat an offset.
	Commits map[offsets.TopicPartition][]TimedCommit

	// Pending is the number of commits in open transactions.
	Pending int

	// Rebalances are oldest first. A member that joined before the tail has only its ID in Left. Members is -1 where
	// the tail does not show every member, and the first event of a classic group then has no Joined.
	Rebalances []Event

	// SessionTimeouts are those of a classic group's members, by member id, if the tail shows its last rebalance.
	SessionTimeouts map[string]time.Duration

	// EmptySince is when the last member that the tail shows left. It is zero if one is left or none was seen. Use it
	// only for a group that has no members now.
	EmptySince time.Time

	// ExpiresFromEmpty is true if the group's last record is that of an empty classic group which once had members.
	// Kafka counts the retention of such a group from EmptySince. For other groups it counts from each commit.
	ExpiresFromEmpty bool

	// Found is true if the tail has any record of the group.
	Found bool

	// CompleteSince is the time from which no record is missing. Older records may be present, but compaction has
	// thinned them. It is zero if the tail is everything that was ever written to the group's partition.
	CompleteSince time.Time

	// ReadSince is the time from which the log was read, whether or not it is compacted there.
	ReadSince time.Time

	// ReachesStart is true if the tail starts where the log does. It then has the latest record for each key.
	ReachesStart bool

	// Err says why the log could not be read, and the other fields are then empty. It may wrap offsets.ErrDenied,
	// ErrNoLog or ErrOtherLayout.
	Err error
}

// ReadRecent reads a bounded tail of each partition that holds one of the groups. The result has an entry for each
// group. It takes three round trips (Metadata, ListOffsets, Fetch), and more only if the records are unusually large or many.
// It needs nothing but the names, so call it concurrently with other reads.
func ReadRecent(ctx context.Context, client *cluster.Client, query RecentQuery) map[string]*Recent {
	return maps.Collect(EachRecent(ctx, client, query))
}

// EachRecent is ReadRecent for a caller that keeps only a part of each result. It reads a few partitions at a time if
// there are very many records, and yields the groups in no particular order.
func EachRecent(ctx context.Context, client *cluster.Client, query RecentQuery) iter.Seq2[string, *Recent] {
	return func(yield func(string, *Recent) bool) {
		ctx, cancel := client.WithTimeout(ctx)
		defer cancel()
		tails, err := findTails(ctx, client, query)
		if err != nil {
			for _, group := range query.Groups {
				if !yield(group, &Recent{Err: err}) {
					break
				}
			}
			return
		}
		for len(tails) > 0 {
			batch := tails[:tailsAtOnce(tails, cmp.Or(query.RecordsAtOnce, recentRecordsInAll))]
			fetchTails(ctx, client, batch)
			for i, t := range batch {
				for _, group := range t.groups {
					if !yield(group, t.result(group)) {
						return
					}
				}
				batch[i] = nil // Free its records.
			}
			tails = tails[len(batch):]
		}
	}
}

// tailsAtOnce returns how many of the first tails fit in a limit of records. It returns at least one.
func tailsAtOnce(tails []*tail, limit int64) int {
	records := int64(0)
	for i, t := range tails {
		if records += max(t.end-t.next, 0); i > 0 && records > limit {
			return i
		}
	}
	return len(tails)
}

// findTails chooses the offsets to read.
func findTails(ctx context.Context, client *cluster.Client, query RecentQuery) ([]*tail, error) {
	if len(query.Groups) == 0 {
		return nil, nil
	}
	client.PrepareFetch()
	count, err := PartitionCount(ctx, client)
	if err != nil {
		return nil, err
	}
	clusterID, err := client.ID(ctx)
	if err != nil {
		return nil, err
	}
	placement, groups := offsets.PlacementOf(clusterID), map[int32][]string{}
	for _, group := range query.Groups {
		number := placement.Partition(group, count)
		groups[number] = append(groups[number], group)
	}
	var partitions []offsets.TopicPartition
	for _, number := range slices.Sorted(maps.Keys(groups)) {
		partitions = append(partitions, logPartition(number))
	}

	var starts, atTime, atUntil []cluster.ListedOffset
	var wg sync.WaitGroup
	wg.Go(func() { starts = client.ListOffsets(ctx, partitions, cluster.Earliest) })
	if !query.Since.IsZero() {
		wg.Go(func() { atTime = client.ListOffsets(ctx, partitions, cluster.AtTime(query.Since)) })
	}
	if !query.Until.IsZero() {
		wg.Go(func() { atUntil = client.ListOffsets(ctx, partitions, cluster.AtTime(query.Until)) })
	}
	ends := client.ListOffsets(ctx, partitions, cluster.Latest)
	wg.Wait()

	records := int64(min(max(recentRecordsInAll/len(partitions), minRecentRecords), maxRecentRecords))
	if query.Deep {
		records = max(min(4*recentRecordsInAll/int64(len(partitions)), 10*maxRecentRecords), records)
	}
	tails := make([]*tail, len(partitions))
	for i, tp := range partitions {
		t := &tail{
			partition: partition{number: tp.Partition, start: starts[i].Offset, end: ends[i].Offset, err: cmp.Or(ends[i].Err, starts[i].Err)},
			groups:    groups[tp.Partition], maxBytes: int32(records * recentBytesPerRecord),
			belongs: func(group string) bool { return placement.Partition(group, count) == tp.Partition },
		}
		if atUntil != nil {
			if t.err = cmp.Or(t.err, atUntil[i].Err); atUntil[i].Offset >= 0 {
				t.end, t.stopsEarly = atUntil[i].Offset, true
			}
		}
		from, since := max(t.start, t.end-records), time.Time{}
		if atTime != nil && atTime[i].Err == nil {
			first := atTime[i].Offset
			if first < 0 {
				first = t.end
			}
			if first >= from && first > t.start {
				from, since = first, query.Since
			}
		}
		t.restart(from)
		t.since, tails[i] = since, t
	}
	return tails, nil
}

// fetchTails reads all tails together, with one request to each leader in each round.
func fetchTails(ctx context.Context, client *cluster.Client, tails []*tail) {
	for fetches := 0; ; fetches++ {
		tails = slices.DeleteFunc(slices.Clone(tails), func(t *tail) bool { return t.err != nil || t.next >= t.end })
		if len(tails) == 0 || fetches == maxRecentFetches {
			break
		}
		cursors := make([]cluster.Cursor, len(tails))
		for i, t := range tails {
			cursors[i] = cluster.Cursor{TopicPartition: logPartition(t.number), Offset: t.next, MaxBytes: t.maxBytes}
		}
		var wg sync.WaitGroup
		for i, fetched := range client.Fetch(ctx, cursors, cluster.FetchOptions{BrokerBytes: recentBytesPerBroker}) {
			wg.Go(func() { tails[i].accept(fetched) })
		}
		wg.Wait()
	}
	for _, t := range tails {
		t.err = fmt.Errorf("the broker did not return its newest records in %d requests", maxRecentFetches)
	}
}

// tail is the end of one partition of the log, while it is read.
type tail struct {
	partition
	groups   []string
	belongs  func(group string) bool // reports whether we would look for the group in this partition
	maxBytes int32

	stopsEarly bool // end is not the end of the log

	from, next int64
	since      time.Time // set if from is the first record since that time
	firstTime  int64     // of the first batch; -1 before it
	reader     *changeReader
	builders   recentBuilders
}

// restart forgets what was read, and continues at an offset.
func (t *tail) restart(from int64) {
	t.from, t.next, t.since, t.firstTime, t.builders = from, from, time.Time{}, -1, recentBuilders{t.number, map[string]*recentBuilder{}}
	t.reader = &changeReader{
		decoder: newDecoder(), filter: recordFilter{Filter: Filter{Groups: offsets.Named(t.groups...)}}, handler: t.builders,
		coverage: coverage{asOf: noTimeLimit, next: from, completeSince: -1, lastTime: -1}, uncommitted: map[int64]map[commitKey]change{},
	}
}

func (t *tail) accept(fetched cluster.Fetched) {
	if t.err = fetched.Err; t.err != nil {
		return
	}
	before := t.next
	for batch, err := range segment.Batches(fetched.Batches) {
		if err == nil {
			err = t.read(batch)
		}
		if err != nil {
			t.err = fmt.Errorf("%w: %w", ErrOtherLayout, err)
			return
		}
	}
	switch last := &t.reader.record; {
	case t.next == before && fetched.HighWatermark >= t.end && len(fetched.Batches) == 0 && t.firstTime >= 0 && t.reader.coverage.lastHole > 0:
		t.reader.coverage.finish(t.end) // Compaction has removed the rest.
		t.next = t.end
	case t.next == before:
	case t.next >= t.end:
		if last.HasGroup && last.Type != TypeUnknown && !t.belongs(last.Group) {
			t.err = fmt.Errorf("%w: it chooses the partition of a group by another rule", ErrOtherLayout)
		}
	default:
		// The records are large. The newest ones matter most, so skip ahead if the rest would not fit in one response.
		fit := max((t.next-before)*int64(t.maxBytes)/int64(len(fetched.Batches)), 1)
		if t.end-t.next > fit {
			t.restart(t.end - max(fit*3/4, 1))
		}
	}
}

func (t *tail) read(batch *segment.Batch) error {
	if t.stopsEarly && batch.BaseOffset >= t.end {
		t.next = t.end
		return nil
	}
	if batch.LastOffset < t.next {
		return nil
	}
	if err := batch.Verify(); err != nil {
		return err
	}
	if t.firstTime < 0 {
		t.firstTime = batch.MaxTimestamp
	}
	t.next = batch.LastOffset + 1
	return t.reader.read(batch)
}

func (t *tail) result(group string) *Recent {
	if t.err != nil {
		return &Recent{Err: fmt.Errorf("cannot read %s: %w", &t.partition, t.err)}
	}
	recent := t.builders.of(group).finish(t.from == 0 && t.reader.coverage.lastHole == 0)
	if recent.Err != nil {
		return &Recent{Err: fmt.Errorf("%w: %w", ErrOtherLayout, recent.Err)}
	}
	for _, held := range t.reader.uncommitted {
		for key := range held {
			if key.group == group {
				recent.Pending++
			}
		}
	}
	recent.ReachesStart, recent.ReadSince = t.from <= t.start, cmp.Or(t.since, timeOf(t.firstTime))
	switch coverage := &t.reader.coverage; {
	case coverage.lastHole > 0:
		recent.CompleteSince = timeOf(max(coverage.completeSince, t.firstTime))
		if coverage.completeSince < 0 {
			recent.CompleteSince = time.Now()
		}
	case !t.since.IsZero():
		recent.CompleteSince = t.since
	case t.from > 0 && t.firstTime < 0:
		recent.CompleteSince = time.Now()
	case t.from > 0:
		recent.CompleteSince = timeOf(t.firstTime)
	}
	return recent
}
