package records

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/segment"
)

const (
	fewScans        = 96
	firstRoundBytes = 48 << 20 // what all scans together ask for at first

	bytesPerRequest = 2 << 20
	bytesInFlight   = 24 << 20
	assumedBatch    = 128 << 10 // the batch size, until a larger one has been seen
	maxDecoders     = 4
)

// Source is the part of [cluster.Client] that scans need.
type Source interface {
	WithTimeout(context.Context) (context.Context, context.CancelFunc)
	FetchFromLeaders(context.Context, []offsets.TopicPartition, func(cluster.LeaderFetch)) []error
}

// A scheduler packs the fetches of many scans into requests, and limits their memory.
type scheduler struct {
	memory   *semaphore.Weighted
	largest  atomic.Int64 // the most bytes by which a response has exceeded its limit
	decoders chan *segment.Decoder
	scans    []*Scan // those of this round
}

type lessMemoryKey struct{}

// WithLessMemory makes scans ask for a third of the usual bytes at a time, which takes more round trips. That does not
// apply once large batches have been seen, because reading them is slow already.
func WithLessMemory(ctx context.Context) context.Context {
	return context.WithValue(ctx, lessMemoryKey{}, true)
}

// Run runs each scan until it ends or fails. A partition may have several scans.
// All scans advance together, so the number of round trips does not grow with them.
func Run(ctx context.Context, source Source, scans []*Scan) {
	ctx, cancel := source.WithTimeout(ctx)
	defer cancel()
	s := &scheduler{memory: semaphore.NewWeighted(bytesInFlight), decoders: make(chan *segment.Decoder, min(runtime.GOMAXPROCS(0), maxDecoders))}
	for range cap(s.decoders) {
		s.decoders <- new(segment.Decoder)
	}
	for _, scan := range scans {
		scan.maxBytes += int32(min(max(firstRoundBytes/len(scans), tinyFetch), smallFetch))
	}
	s.scans = slices.Clone(scans)
	slices.SortStableFunc(s.scans, func(a, b *Scan) int { return a.Compare(b.TopicPartition) })
	for {
		if s.scans = slices.DeleteFunc(s.scans, (*Scan).done); len(s.scans) == 0 {
			return
		}
		partitions := make([]offsets.TopicPartition, len(s.scans))
		for i, scan := range s.scans {
			partitions[i] = scan.TopicPartition
		}
		for i, err := range source.FetchFromLeaders(ctx, partitions, func(leader cluster.LeaderFetch) { s.fetchAll(ctx, leader) }) {
			s.scans[i].Err = err
		}
	}
}

// fetchAll makes one fetch for each scan of one leader.
func (s *scheduler) fetchAll(ctx context.Context, leader cluster.LeaderFetch) {
	var requests sync.WaitGroup
	defer requests.Wait()
	for _, r := range s.pack(leader.Indexes) {
		cost := min(r.bytes+max(s.largest.Load(), assumedBatch), bytesInFlight)
		if ctx.Value(lessMemoryKey{}) != nil && s.largest.Load() <= assumedBatch {
			cost = min(cost+2*r.bytes, bytesInFlight)
		}
		if s.memory.Acquire(ctx, cost) != nil {
			for _, i := range r.places {
				leader.Errs[i] = context.Cause(ctx)
			}
			continue
		}
		requests.Go(func() {
			defer s.memory.Release(cost)
			s.fetch(ctx, leader, r)
		})
	}
}

func (s *scheduler) fetch(ctx context.Context, leader cluster.LeaderFetch, r *request) {
	cursors := make([]cluster.Cursor, len(r.places))
	for n, i := range r.places {
		scan := s.scans[leader.Indexes[i]]
		cursors[n] = cluster.Cursor{TopicPartition: scan.TopicPartition, Offset: scan.next, MaxBytes: scan.maxBytes}
	}
	results := leader.Fetch(ctx, cursors, cluster.FetchOptions{Committed: !r.uncommitted, BrokerBytes: math.MaxInt32})
	decoder := <-s.decoders
	defer func() { s.decoders <- decoder }()
	for n, i := range r.places {
		fetched := &results[n]
		if leader.Errs[i] = fetched.Err; fetched.HighWatermark == offsets.None || fetched.Err != nil {
			continue // If a quota left the response empty, the next round asks again.
		}
		if excess := int64(len(fetched.Batches)) - int64(cursors[n].MaxBytes); excess > s.largest.Load() {
			s.largest.Store(excess)
		}
		leader.Errs[i] = s.scans[leader.Indexes[i]].advance(fetched, decoder, len(s.scans))
	}
}

// A request is the scans that share one Fetch request.
type request struct {
	places      []int // in the leader's Indexes
	bytes       int64
	uncommitted bool
}

// pack divides scans among requests. A request can name a partition only once and
// has one isolation level, so only the nth scans of different partitions share one.
func (s *scheduler) pack(indexes []int) []*request {
	type kind struct {
		nth         int
		uncommitted bool
	}
	var requests []*request
	filling := map[kind]*request{}
	nth := 0
	for i, index := range indexes {
		scan := s.scans[index]
		if nth++; i == 0 || scan.TopicPartition != s.scans[indexes[i-1]].TopicPartition {
			nth = 0
		}
		k := kind{nth, scan.pastLastStable()}
		r := filling[k]
		if r == nil || scan.ownRequest || r.bytes+int64(scan.maxBytes) > bytesPerRequest {
			r = &request{uncommitted: k.uncommitted}
			requests = append(requests, r)
			if !scan.ownRequest {
				filling[k] = r
			}
		}
		r.places, r.bytes = append(r.places, i), r.bytes+int64(scan.maxBytes)
	}
	return requests
}
