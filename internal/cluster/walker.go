package cluster

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/segment"
)

const (
	fewWalks   = 96
	firstRound = 48 << 20 // what all walks together ask for at first

	bytesPerRequest = 2 << 20
	bytesInFlight   = 24 << 20
	assumedBatch    = 128 << 10 // until a larger one has been seen
	maxDecoders     = 4
)

// A walker runs many walks in few requests and bounded memory.
type walker struct {
	client   *Client
	memory   *semaphore.Weighted
	largest  atomic.Int64 // the most by which an answer has passed its limit
	decoders chan *segment.Decoder
	few      bool // there are few walks in this round
}

// walkAll runs each walk to its end or its error. They must be sorted by partition.
func (c *Client) walkAll(ctx context.Context, walks []*walk) {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	w := &walker{client: c, memory: semaphore.NewWeighted(bytesInFlight), decoders: make(chan *segment.Decoder, min(runtime.GOMAXPROCS(0), maxDecoders))}
	for range cap(w.decoders) {
		w.decoders <- new(segment.Decoder)
	}
	for _, walk := range walks {
		walk.limit += int32(min(max(firstRound/len(walks), tinyFetch), smallFetch))
	}
	partition := func(w *walk) offsets.TopicPartition { return w.TopicPartition }
	for pending := slices.Clone(walks); ; {
		if pending = slices.DeleteFunc(pending, (*walk).done); len(pending) == 0 {
			return
		}
		w.few = len(pending) <= fewWalks
		for i, err := range toLeaders(ctx, c, pending, partition, math.MaxInt, w.step) {
			pending[i].err = err
		}
	}
}

// step makes one fetch for each of a broker's walks.
func (w *walker) step(ctx context.Context, b batch[*walk]) error {
	var requests sync.WaitGroup
	defer requests.Wait()
	for _, r := range packWalks(b.items) {
		cost := min(r.bytes+max(w.largest.Load(), assumedBatch), bytesInFlight)
		if w.memory.Acquire(ctx, cost) != nil {
			for _, i := range r.places {
				b.errs[i] = context.Cause(ctx)
			}
			continue
		}
		requests.Go(func() {
			defer w.memory.Release(cost)
			w.fetch(ctx, b, r)
		})
	}
	return nil
}

func (w *walker) fetch(ctx context.Context, b batch[*walk], r *walkRequest) {
	cursors := mapSlice(r.places, func(i int) Cursor {
		return Cursor{TopicPartition: b.items[i].TopicPartition, Offset: b.items[i].next, maxBytes: b.items[i].limit}
	})
	answers := w.client.fetchFrom(ctx, b.broker, cursors, FetchOptions{Committed: !r.inOpen, BrokerBytes: math.MaxInt32})
	decoder := <-w.decoders
	defer func() { w.decoders <- decoder }()
	for n, i := range r.places {
		answer := &answers[n]
		if b.errs[i] = answer.Err; answer.HighWatermark == offsets.None || answer.Err != nil {
			continue // If a quota left the answer empty, the next round asks again.
		}
		if excess := int64(len(answer.Batches)) - int64(cursors[n].maxBytes); excess > w.largest.Load() {
			w.largest.Store(excess)
		}
		b.errs[i] = b.items[i].advance(answer, decoder, w.few)
	}
}

// A walkRequest is the walks that share one Fetch.
type walkRequest struct {
	places []int
	bytes  int64
	inOpen bool
}

// packWalks fills requests. One can name a partition only once, so the nth walk
// of each partition goes in the nth lane.
func packWalks(walks []*walk) []*walkRequest {
	type lane struct {
		number int
		inOpen bool
	}
	var requests []*walkRequest
	filling := map[lane]*walkRequest{}
	number := 0
	for i, w := range walks {
		if number++; i == 0 || w.TopicPartition != walks[i-1].TopicPartition {
			number = 0
		}
		l := lane{number, w.inOpen()}
		r := filling[l]
		if r == nil || w.alone || r.bytes+int64(w.limit) > bytesPerRequest {
			r = &walkRequest{inOpen: l.inOpen}
			requests = append(requests, r)
			if !w.alone {
				filling[l] = r
			}
		}
		r.places, r.bytes = append(r.places, i), r.bytes+int64(w.limit)
	}
	return requests
}
