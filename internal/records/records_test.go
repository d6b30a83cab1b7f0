package records

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/segment/segmenttest"
)

// fakeLog is one leader whose partitions all hold the same batches. Like Kafka, it
// cuts a response at the byte limit, except for the first batch of a request.
type fakeLog struct {
	batches     []segmenttest.Batch
	aborted     []kmsg.FetchResponseTopicPartitionAbortedTransaction
	start       int64
	stable, end int64
	damaged     bool
	rounds      atomic.Int32
	cursors     atomic.Int32
}

func (*fakeLog) WithTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithCancel(ctx)
}

func (*fakeLog) OpenTransactionalIDs(context.Context) map[int64]string {
	return map[int64]string{7: "payments"}
}

func (l *fakeLog) FetchFromLeaders(_ context.Context, partitions []offsets.TopicPartition, read func(cluster.LeaderFetch)) []error {
	l.rounds.Add(1)
	leader := cluster.LeaderFetch{Errs: make([]error, len(partitions)), Fetch: l.fetch}
	for i := range partitions {
		leader.Indexes = append(leader.Indexes, i)
	}
	read(leader)
	return leader.Errs
}

func (l *fakeLog) fetch(_ context.Context, cursors []cluster.Cursor, options cluster.FetchOptions) []cluster.Fetched {
	results := make([]cluster.Fetched, len(cursors))
	l.cursors.Add(int32(len(cursors)))
	seen := map[offsets.TopicPartition]bool{}
	for i, cursor := range cursors {
		result := cluster.Fetched{HighWatermark: l.end, LastStable: l.stable}
		if seen[cursor.TopicPartition] {
			result.Err = errors.New("a request names a partition twice")
		}
		if seen[cursor.TopicPartition] = true; cursor.Offset < l.start {
			result.Err = kerr.OffsetOutOfRange
		}
		limit := int(cursor.MaxBytes)
		for _, batch := range l.batches {
			if batch.Offset+int64(len(batch.Records)) <= cursor.Offset || options.Committed && batch.Offset >= l.stable {
				continue
			}
			data := batch.Bytes()
			if l.damaged {
				data[len(data)-1] ^= 1
			}
			if i == 0 && result.Batches == nil {
				limit = max(limit, len(data))
			}
			result.Batches = append(result.Batches, data...)
		}
		result.Batches = result.Batches[:min(len(result.Batches), limit)]
		if options.Committed {
			result.Aborted = slices.Clone(l.aborted)
		}
		results[i] = result
	}
	return results
}

// add appends a batch whose timestamp is its first offset, and returns its offsets.
func (l *fakeLog) add(producer int64, count, size int) (added []int64) {
	records := slices.Repeat([]segmenttest.Record{{Value: make([]byte, size)}}, count)
	l.batches = append(l.batches, segmenttest.Batch{Offset: l.end, Time: l.end, Producer: producer, Records: records})
	for range count {
		added, l.end = append(added, l.end), l.end+1
	}
	return added
}

func (l *fakeLog) endTransaction(producer, first int64, commit bool) {
	l.batches = append(l.batches, segmenttest.Marker(l.end, l.end, producer, commit))
	l.end++
	if !commit {
		l.aborted = append(l.aborted, kmsg.FetchResponseTopicPartitionAbortedTransaction{ProducerID: producer, FirstOffset: first})
	}
}

// randomLog returns the offsets that a read_committed consumer gets, and those of an open transaction.
func randomLog(random *rand.Rand) (l *fakeLog, committed, open []int64) {
	l = new(fakeLog)
	for producer := range int64(12) {
		count, size := 1+random.IntN(4), []int{1, 100, 9000}[random.IntN(3)]
		switch first := l.end; random.IntN(5) {
		case 0:
			l.end += int64(count) // removed by compaction
		case 1:
			l.add(producer+1, count, size)
			l.endTransaction(producer+1, first, false)
		case 2:
			committed = append(committed, l.add(producer+1, count, size)...)
			l.endTransaction(producer+1, first, true)
		default:
			committed = append(committed, l.add(0, count, size)...)
		}
	}
	committed = append(committed, l.add(0, 1, 1)...)
	if l.stable = l.end; random.IntN(2) == 0 {
		open = l.add(99, 2, 1)
	}
	return l, committed, open
}

func from(all []int64, position int64) []int64 {
	i, _ := slices.BinarySearch(all, position)
	return all[i:]
}

func TestPeekReturnsWhatAReadCommittedConsumerGets(t *testing.T) {
	for seed := range uint64(20) {
		log, committed, _ := randomLog(rand.New(rand.NewPCG(seed, 0)))
		var queries []*PeekQuery
		for position := range log.end {
			queries = append(queries, &PeekQuery{TopicPartition: offsets.TopicPartition{Partition: int32(position % 5)}, From: position, End: log.end})
		}
		Peek(t.Context(), log, queries, 3)
		for _, query := range queries {
			var got []int64
			for _, record := range query.Records {
				got = append(got, record.Offset)
			}
			want := from(committed, query.From)
			if want = want[:min(3, len(want))]; !slices.Equal(got, want) || query.Err != nil || query.Stable != log.stable {
				t.Fatalf("seed %d from %d: got %v, stable %d, %v; want %v, stable %d", seed, query.From, got, query.Stable, query.Err, want, log.stable)
			}
		}
	}
}

func TestSearchesInOnePartitionShareAScanAndKeepTheirOwnRanges(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 2))
		log, _, _ := randomLog(random)
		for _, batch := range log.batches {
			for i := range batch.Records {
				if batch.Records[i].Key == nil { // Markers have their own keys.
					batch.Records[i].Key = []byte{byte(random.IntN(2))}
				}
			}
		}
		var queries []*PeekQuery
		for range 100 {
			start := random.Int64N(log.end)
			queries = append(queries, &PeekQuery{From: start, End: start + random.Int64N(log.end-start+1)})
		}
		FindKey(t.Context(), log, queries, []byte{1}, 2, new(atomic.Int64))
		if fetches := int(log.cursors.Load()); fetches > len(log.batches) {
			t.Errorf("seed %d: %d fetches for %d batches", seed, fetches, len(log.batches))
		}
		for _, shared := range queries {
			alone := &PeekQuery{From: shared.From, End: shared.End}
			if FindKey(t.Context(), log, []*PeekQuery{alone}, []byte{1}, 2, new(atomic.Int64)); !reflect.DeepEqual(shared, alone) {
				t.Fatalf("seed %d: got %.300v, and alone %.300v", seed, fmt.Sprint(shared), fmt.Sprint(alone))
			}
		}
	}
}

func TestTheFirstUnreadRecordMayBeInAnOpenTransactionButNotInAnAbortedOne(t *testing.T) {
	for seed := range uint64(50) {
		log, committed, open := randomLog(rand.New(rand.NewPCG(seed, 1)))
		query := &FirstUnreadQuery{End: log.end}
		for position := range log.end {
			query.Records = append(query.Records, FirstUnreadRecord{From: position})
		}
		ReadFirstUnread(t.Context(), log, []*FirstUnreadQuery{query})
		for _, got := range query.Records {
			if want := from(slices.Concat(committed, open), got.From)[0]; got.Offset != want || got.Err != nil {
				t.Fatalf("seed %d: got %+v, want offset %d", seed, got, want)
			}
		}
	}
}

func TestRoundsDoNotGrowWithPartitions(t *testing.T) {
	log := &fakeLog{stable: 3}
	log.add(0, 3, 10)
	var queries []*PeekQuery
	for partition := range int32(5000) {
		queries = append(queries, &PeekQuery{TopicPartition: offsets.TopicPartition{Partition: partition}, End: log.end})
	}
	Peek(t.Context(), log, queries, 1)
	if rounds := log.rounds.Load(); rounds != 1 || len(queries[4999].Records) != 1 {
		t.Errorf("%d rounds, and the last partition got %+v", rounds, queries[4999])
	}
}

func TestRecordsThatCannotBeReadAreAnError(t *testing.T) {
	damaged := &fakeLog{stable: 1, damaged: true}
	damaged.add(0, 1, 10)
	for name, log := range map[string]*fakeLog{"damaged": damaged, "never sent": {stable: 1, end: 1}} {
		query := &PeekQuery{End: 1}
		if Peek(t.Context(), log, []*PeekQuery{query}, 1); query.Err == nil || len(query.Records) > 0 {
			t.Errorf("%s: got %+v", name, query)
		}
	}
}

func TestFindProducers(t *testing.T) {
	log := &fakeLog{stable: 2}
	log.add(0, 2, 1)
	log.add(7, 1, 1)
	got := Transaction{Offset: 2}
	FindProducers(t.Context(), log, []*Transaction{&got})
	if want := (Transaction{Offset: 2, ProducerID: 7, Timestamp: 2, TransactionalID: "payments"}); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestAFailedScanLosesNoRecordsOfTheQueriesThatStartLater(t *testing.T) {
	log := &fakeLog{stable: 3}
	for range 3 {
		log.add(0, 1, 10)
	}
	log.batches[2].Records[0].Key = []byte("k")
	log.start = 1 // Retention has deleted the first record since its offset was listed.
	for _, key := range [][]byte{nil, []byte("k")} {
		early, late := &PeekQuery{From: 0, End: 3}, &PeekQuery{From: 2, End: 3}
		FindKey(t.Context(), log, []*PeekQuery{early, late}, key, 1, new(atomic.Int64))
		if !errors.Is(early.Err, kerr.OffsetOutOfRange) || late.Err != nil || len(late.Records) != 1 || late.Records[0].Offset != 2 {
			t.Errorf("key %q: the early query has %v, and the late one has %v and %v", key, early.Err, late.Records, late.Err)
		}
	}
}
