package offsetlog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/segment"
)

const followWait = 250 * time.Millisecond

// follow prints new records as they come. It outlasts brokers that go away.
func (pipe *pipeline) follow(ctx context.Context) error {
	w := pipe.newWorker()
	w.live = true
	partitions := pipe.log.partitions
	cursors := make([]cluster.Cursor, len(partitions))
	for i, p := range partitions {
		// One that had no leader has no known end, and is read from its start once it is back.
		cursors[i] = cluster.Cursor{TopicPartition: logPartition(p.number), Offset: max(p.end, 0)}
	}
	failing, options := false, cluster.FetchOptions{PartitionBytes: smallFetch, BrokerBytes: 4 * largeFetch}
	for {
		if err := pipe.printer.Flush(); err != nil {
			return err
		}
		var failure error
		answers := pipe.log.client.Fetch(ctx, cursors, options)
		options.Wait = followWait
		for i, fetched := range answers {
			s := scanner{partition: partitions[i], fault: pipe.printer.Fault, visit: func(run segment.Run) error {
				return w.do(ctx, &job{partition: partitions[i], run: run})
			}}
			var err error
			if cursors[i].Offset, err = s.accept(fetched.Batches, cursors[i].Offset); err != nil {
				return err
			}
			if len(fetched.Batches) > 0 && cursors[i].Offset < fetched.HighWatermark {
				options.Wait = 0 // A quiet broker must not hold up a busy one.
			}
			if fetched.Err != nil {
				failure = fmt.Errorf("cannot read %s from offset %d on, and will keep trying: %w", partitions[i], cursors[i].Offset, fetched.Err)
			}
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(failure, offsets.ErrDenied):
			return errors.Unwrap(failure)
		case failure != nil && !failing:
			pipe.printer.Fault(failure)
		case failure != nil:
			pause(ctx, followWait)
		}
		failing = failure != nil
	}
}

func (l *Log) topicPartitions() []offsets.TopicPartition {
	partitions := make([]offsets.TopicPartition, len(l.partitions))
	for i, p := range l.partitions {
		partitions[i] = logPartition(p.number)
	}
	return partitions
}

type transactionKey struct {
	partition int32
	producer  int64
}

// openTransaction is what has been printed as pending for one producer.
type openTransaction struct {
	groups  map[string]bool
	batches map[int64][]byte // by offset; kept only if they are to be printed again
}

// waitingRoom remembers the transactions whose markers are due.
type waitingRoom struct {
	mu   sync.Mutex
	open map[transactionKey]openTransaction
}

func (room *waitingRoom) add(r *Record, batch *segment.Batch, keepBatch bool) {
	room.mu.Lock()
	defer room.mu.Unlock()
	key := transactionKey{r.LogPartition, r.ProducerID}
	open, seen := room.open[key]
	if !seen {
		if room.open == nil {
			room.open = map[transactionKey]openTransaction{}
		}
		open = openTransaction{groups: map[string]bool{}, batches: map[int64][]byte{}}
		room.open[key] = open
	}
	if !open.groups[r.Group] {
		open.groups[strings.Clone(r.Group)] = true
	}
	if keepBatch && open.batches[batch.BaseOffset] == nil {
		open.batches[batch.BaseOffset] = bytes.Clone(batch.Bytes)
	}
}

// endTransaction prints a marker, once for each group that was waiting for it.
func (w *worker) endTransaction(ctx context.Context, j *job, marker *segment.Batch) error {
	outcome, ends := w.marker(marker)
	if !ends {
		return nil
	}
	key := transactionKey{j.partition.number, marker.ProducerID}
	open := w.pipe.waiting.open[key]
	delete(w.pipe.waiting.open, key)
	for _, group := range slices.Sorted(maps.Keys(open.groups)) {
		w.rendered = w.render(w.rendered, &Record{
			LogPartition: key.partition, LogOffset: marker.BaseOffset, Timestamp: marker.MaxTimestamp, ProducerID: key.producer,
			Transaction: outcome, Type: TypeMarker, KeyType: -1, ValueVersion: -1, Group: group, HasGroup: true,
			Value: Fields{{Name: "coordinator_epoch", Kind: Number, Int: int64(w.records.Record.Marker().CoordinatorEpoch)}},
		})
	}
	for _, offset := range slices.Sorted(maps.Keys(open.batches)) {
		for _, batch := range (segment.Run{Data: open.batches[offset]}).Batches() {
			if err := w.renderBatch(ctx, j, batch, 0, outcome); err != nil {
				return err
			}
		}
	}
	return nil
}
