package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kgroups/kgroups/internal/cluster/transport"
	"github.com/kgroups/kgroups/internal/offsets"
)

// owner is the broker that is responsible for an item, or why there is none.
type owner struct {
	broker offsets.Broker
	err    error
}

// A batch is the items that go to one broker in one request.
type batch[T any] struct {
	*transport.Conn
	broker offsets.Broker
	items  []T
	errs   []error // one for each item, for the sender to fill in
	retry  bool    // some earlier attempt has failed

	number, total int // This is one of total batches that this attempt sends to the broker.
}

// A sender makes the request of one batch. The error that it returns applies to
// every item.
type sender[T any] func(ctx context.Context, b batch[T]) error

// toCoordinators sends each item to the coordinator of its group, and returns
// each item's error.
func toCoordinators[T any](ctx context.Context, c *Client, items []T, group func(T) string, batchSize int, send sender[T]) []error {
	return route(ctx, c, items, batchSize, send, func(items []T, stale bool) []owner {
		return c.findCoordinators(ctx, mapSlice(items, group), stale)
	})
}

// toLeaders does the same for the leaders of partitions. Its items are indexes into partitions.
func toLeaders(ctx context.Context, c *Client, partitions []offsets.TopicPartition, batchSize int, send sender[int]) []error {
	return route(ctx, c, indexesOf(partitions), batchSize, send, func(indexes []int, stale bool) []owner {
		return c.leaders(ctx, pick(partitions, indexes), stale)
	})
}

// route sends items to their owners, all brokers at once, and retries those
// that had a retriable error. Items keep their order within a batch.
func route[T any](ctx context.Context, c *Client, items []T, batchSize int, send sender[T], locate func(items []T, stale bool) []owner) []error {
	errs := make([]error, len(items))
	pending := indexesOf(items)
	c.pool.Retry(ctx, func(retry bool) error {
		byBroker := map[offsets.Broker][]int{}
		for n, owner := range locate(pick(items, pending), retry) {
			if errs[pending[n]] = owner.err; owner.err == nil {
				byBroker[owner.broker] = append(byBroker[owner.broker], pending[n])
			}
		}
		brokers := slices.Collect(maps.Keys(byBroker))
		concurrently(len(brokers), func(n int) {
			broker, conn, batches := brokers[n], c.pool.Conn(brokers[n]), chunks(byBroker[brokers[n]], batchSize)
			concurrently(len(batches), func(n int) {
				indexes := batches[n]
				b := batch[T]{
					Conn: conn, broker: broker, items: pick(items, indexes), errs: make([]error, len(indexes)),
					retry: retry, number: n, total: len(batches),
				}
				err := send(ctx, b)
				for place, i := range indexes {
					errs[i] = cmp.Or(err, b.errs[place])
				}
			})
		})
		pending = slices.DeleteFunc(pending, func(i int) bool { return !transport.Retriable(errs[i]) })
		return firstRetriable(errs)
	})
	return errs
}

// positions maps the keys of a batch's items to their indexes. It also marks every
// item as unanswered, so that an item which the broker leaves out counts as failed.
func positions[T any, K comparable](b batch[T], key func(T) K) map[K]int {
	indexes := make(map[K]int, len(b.items))
	for i, item := range b.items {
		indexes[key(item)] = i
		b.errs[i] = errUnanswered
	}
	return indexes
}

func mapSlice[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// maxConcurrent limits the requests that one step pipelines to one broker.
const maxConcurrent = 256

// concurrently calls do for each index below count, and waits for all calls.
func concurrently(count int, do func(i int)) {
	var calls errgroup.Group
	calls.SetLimit(maxConcurrent)
	for i := range count {
		calls.Go(func() error {
			do(i)
			return nil
		})
	}
	_ = calls.Wait() // No call returns an error.
}

func chunks[T any](items []T, size int) [][]T { return slices.Collect(slices.Chunk(items, size)) }

func indexesOf[T any](items []T) []int {
	indexes := make([]int, len(items))
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func pick[T any](items []T, indexes []int) []T {
	return mapSlice(indexes, func(i int) T { return items[i] })
}
