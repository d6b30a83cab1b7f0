package cluster

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/segment"
)

// MaxPeekBytes bounds the records that one Peek holds.
const MaxPeekBytes = 256 << 20

// keptRecordBytes is roughly what a Record takes beside its content.
const keptRecordBytes = 128

var errPeekTooLarge = errors.New("the records take more than 256 MiB; ask for fewer with --count or --topic")

// Record is a record that a consumer would get. Key and Value are nil when null.
type Record struct {
	Offset     int64
	Timestamp  int64 // in milliseconds; negative if it has none
	Key, Value []byte
	Headers    []segment.Header
}

// PeekQuery asks for the first records in a stretch of one partition.
type PeekQuery struct {
	offsets.TopicPartition
	From, End int64

	Records []Record
	Stable  int64 // where the oldest open transaction starts; End if there is none
	Err     error
}

// Peek reads up to count records for each query, as a read_committed consumer would.
func (c *Client) Peek(ctx context.Context, queries []*PeekQuery, count int) {
	queries = slices.SortedStableFunc(slices.Values(queries), func(a, b *PeekQuery) int { return a.Compare(b.TopicPartition) })
	var held atomic.Int64
	walks := mapSlice(queries, func(query *PeekQuery) *walk {
		w := newWalk(query.TopicPartition, query.From, query.End)
		w.take = func(batch *segment.Batch, decoder *segment.Decoder) (int64, error) {
			if err := batch.Verify(); err != nil {
				return 0, err
			}
			for decoder.Reset(batch); len(query.Records) < count && decoder.Next(); {
				if r := &decoder.Record; r.Offset >= w.next && r.Offset < w.end {
					record, size := keepRecord(r)
					if held.Add(size) > MaxPeekBytes {
						query.Err = errPeekTooLarge
						return w.end, nil
					}
					query.Records = append(query.Records, record)
				}
			}
			if len(query.Records) == count {
				return w.end, nil
			}
			return batch.LastOffset + 1, decoder.Err()
		}
		return w
	})
	c.walkAll(ctx, walks)
	for i, w := range walks {
		if queries[i].Stable = w.stable; w.err != nil {
			queries[i].Err = w.err
		}
	}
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
