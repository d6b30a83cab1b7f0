package records

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/segment"
)

// MaxPeekBytes limits the size of the records that one Peek keeps.
const MaxPeekBytes = 256 << 20

// keptRecordBytes is roughly the memory that a Record needs in addition to its content.
const keptRecordBytes = 128

var errPeekTooLarge = errors.New("the records take more than 256 MiB; ask for fewer with --count or --topic")

// Record is a record that a consumer would get. Key and Value are nil when null.
type Record struct {
	Offset     int64
	Timestamp  int64 // in milliseconds; negative if it has none
	Key, Value []byte
	Headers    []segment.Header
}

// PeekQuery asks for the first records in an offset range of one partition.
type PeekQuery struct {
	offsets.TopicPartition
	From, End int64

	Records []Record // their content may be shared with other queries
	Stable  int64    // where the oldest open transaction starts; End if there is none
	Err     error
}

// Peek reads up to count records for each query, as a read_committed consumer would.
func Peek(ctx context.Context, source Source, queries []*PeekQuery, count int) {
	FindKey(ctx, source, queries, nil, count, new(atomic.Int64))
}

// FindKey is Peek for the records that have a key, or for all records if the key is nil. It adds the
// offsets that it has passed to searched. With a key it may take long, so only each round of requests has a time limit.
func FindKey(ctx context.Context, source Source, queries []*PeekQuery, key []byte, count int, searched *atomic.Int64) {
	if key != nil {
		source = limitEachRound{source}
	}
	var open []*PeekQuery
	for _, query := range queries {
		if query.Stable = query.End; query.From < query.End {
			open = append(open, query)
		}
	}
	slices.SortFunc(open, func(a, b *PeekQuery) int { return cmp.Or(a.Compare(b.TopicPartition), cmp.Compare(a.From, b.From)) })
	job := &peekJob{key: key, count: count, searched: searched}
	var reads []*peekRead
	for len(open) > 0 {
		n := 1
		for n < len(open) && job.canShare(open[n-1], open[n]) {
			n++
		}
		reads, open = append(reads, job.newRead(open[:n])), open[n:]
	}
	for len(reads) > 0 {
		scans := make([]*Scan, len(reads))
		for i, read := range reads {
			scans[i] = read.Scan
		}
		Run(ctx, source, scans)
		var retries []*peekRead
		for _, read := range reads {
			retries = append(retries, read.finish()...)
		}
		reads = retries
	}
}

// A peekJob is what the reads of one call have in common.
type peekJob struct {
	key      []byte
	count    int
	searched *atomic.Int64
	held     atomic.Int64 // bytes of the records that are kept
}

// canShare reports whether the scan for a query is likely to reach the start of the next one.
func (j *peekJob) canShare(query, next *PeekQuery) bool {
	return query.TopicPartition == next.TopicPartition && (next.From-query.From <= nearOffsets || j.key != nil && next.From < query.End)
}

// A peekRead is one scan that serves several queries, as for the groups that read one partition.
type peekRead struct {
	*Scan
	*peekJob
	queries []*PeekQuery // in the order of From
	waiting []waitingQuery
}

type waitingQuery struct {
	*PeekQuery
	next int64 // the first offset that it has not seen
}

func (j *peekJob) newRead(queries []*PeekQuery) *peekRead {
	r, end := &peekRead{peekJob: j, queries: queries, waiting: make([]waitingQuery, len(queries))}, int64(0)
	for i, query := range queries {
		r.waiting[i], end = waitingQuery{query, query.From}, max(end, query.End)
	}
	r.Scan = NewScan(queries[0].TopicPartition, queries[0].From, end, r.visitBatch)
	r.expectOffsets(queries[len(queries)-1].From - queries[0].From)
	return r
}

func (r *peekRead) visitBatch(batch *segment.Batch, decoder *segment.Decoder) (int64, error) {
	if err := batch.Verify(); err != nil {
		return 0, err
	}
	for decoder.Reset(batch); len(r.waiting) > 0 && decoder.Next(); {
		if r.key == nil || bytes.Equal(decoder.Record.Key, r.key) {
			r.offer(&decoder.Record)
		}
	}
	if err := decoder.Err(); err != nil {
		return 0, err
	}
	for i := 0; i < len(r.waiting) && r.waiting[i].From <= batch.LastOffset; i++ {
		r.skipTo(&r.waiting[i], batch.LastOffset+1)
	}
	if r.dropFinished(); len(r.waiting) == 0 {
		return r.End, nil
	}
	return r.waiting[0].next, nil
}

// offer gives one copy of a record to all the queries that want it.
func (r *peekRead) offer(found *segment.Record) {
	var record Record
	copied := false
	for i := 0; i < len(r.waiting) && r.waiting[i].From <= found.Offset; i++ {
		query, size := &r.waiting[i], int64(keptRecordBytes)
		if found.Offset < query.next || found.Offset >= query.End {
			continue
		}
		if !copied {
			record, size = keepRecord(found)
			copied = true
		}
		if r.held.Add(size) > MaxPeekBytes {
			query.Err = errPeekTooLarge
		} else {
			query.Records = append(query.Records, record)
		}
		if query.Err != nil || len(query.Records) == r.count {
			r.skipTo(query, query.End)
		}
	}
	r.dropFinished()
}

func (r *peekRead) skipTo(query *waitingQuery, offset int64) {
	if offset = min(offset, query.End); offset > query.next {
		r.searched.Add(offset - query.next)
		query.next = offset
	}
}

// dropFinished looks only at the front, because a query that starts earlier usually finishes earlier.
func (r *peekRead) dropFinished() {
	for len(r.waiting) > 0 && r.waiting[0].next == r.waiting[0].End {
		r.waiting = r.waiting[1:]
	}
}

// finish gives the outcome to the queries. A query that starts after the place where the scan failed gets a read
// of its own instead, because its records may be readable.
func (r *peekRead) finish() (retries []*peekRead) {
	for _, query := range r.queries {
		query.Stable = min(r.LastStable, query.End)
	}
	for _, query := range r.waiting {
		switch {
		case r.Err == nil || query.next == query.End:
		case query.From > r.next && len(query.Records) == 0:
			retries = append(retries, r.newRead([]*PeekQuery{query.PeekQuery}))
		default:
			query.Err = r.Err
		}
	}
	return retries
}

// limitEachRound moves a source's time limit from the whole of Run to each round of its requests.
type limitEachRound struct{ Source }

func (limitEachRound) WithTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithCancel(ctx)
}

func (s limitEachRound) FetchFromLeaders(ctx context.Context, partitions []offsets.TopicPartition, read func(cluster.LeaderFetch)) []error {
	ctx, cancel := s.Source.WithTimeout(ctx)
	defer cancel()
	return s.Source.FetchFromLeaders(ctx, partitions, func(leader cluster.LeaderFetch) {
		fetch := leader.Fetch
		leader.Fetch = func(_ context.Context, cursors []cluster.Cursor, options cluster.FetchOptions) []cluster.Fetched {
			return fetch(ctx, cursors, options)
		}
		read(leader)
	})
}

// keepRecord copies a record out of the decoder's buffer.
func keepRecord(r *segment.Record) (record Record, size int64) {
	record = Record{Offset: r.Offset, Timestamp: r.Timestamp, Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value)}
	size = int64(keptRecordBytes + len(r.Key) + len(r.Value))
	for header := range r.Headers() {
		record.Headers = append(record.Headers, segment.Header{Key: bytes.Clone(header.Key), Value: bytes.Clone(header.Value)})
		size += int64(keptRecordBytes + len(header.Key) + len(header.Value))
	}
	return record, size
}
