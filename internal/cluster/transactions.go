package cluster

import (
	"context"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/segment"
)

// Transaction is the oldest open transaction of a partition.
type Transaction struct {
	offsets.TopicPartition
	Offset int64 // of its first record

	// These stay negative or empty when the cluster does not tell.
	ProducerID      int64
	Timestamp       int64 // of the first record, in milliseconds
	TransactionalID string
}

// FindHolders fills in who holds each transaction, given its partition and offset.
// The first record names the producer, and its coordinator the transactional id.
func (c *Client) FindHolders(ctx context.Context, transactions []*Transaction) {
	if len(transactions) == 0 {
		return
	}
	slices.SortFunc(transactions, func(a, b *Transaction) int { return a.Compare(b.TopicPartition) })
	var names map[int64]string
	var listed sync.WaitGroup
	listed.Go(func() { names = c.openTransactionalIDs(ctx) })
	c.walkAll(ctx, mapSlice(transactions, func(t *Transaction) *walk {
		t.ProducerID, t.Timestamp = offsets.None, offsets.None
		w := newWalk(t.TopicPartition, t.Offset, t.Offset+1)
		w.stable, w.intoOpen = t.Offset, true
		w.take = func(batch *segment.Batch, _ *segment.Decoder) (int64, error) {
			if batch.Transactional() {
				t.ProducerID, t.Timestamp = batch.ProducerID, batch.MaxTimestamp
			}
			return w.end, nil
		}
		return w
	}))
	listed.Wait()
	for _, t := range transactions {
		t.TransactionalID = names[t.ProducerID]
	}
}

// openTransactionalIDs maps producer ids to names. It leaves out what brokers
// will not tell: they are older than Kafka 3.0, or the user may not describe the id.
func (c *Client) openTransactionalIDs(ctx context.Context) map[int64]string {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	names := map[int64]string{}
	brokers, _ := c.Brokers(ctx)
	var mu sync.Mutex
	var requests sync.WaitGroup
	for _, broker := range brokers {
		requests.Go(func() {
			request := kmsg.NewPtrListTransactionsRequest()
			request.StateFilters = []string{"Ongoing", "PrepareCommit", "PrepareAbort"}
			response, err := request.RequestWith(ctx, c.linkTo(broker))
			if err != nil {
				return
			}
			mu.Lock()
			defer mu.Unlock()
			for _, state := range response.TransactionStates {
				names[state.ProducerID] = state.TransactionalID
			}
		})
	}
	requests.Wait()
	return names
}
