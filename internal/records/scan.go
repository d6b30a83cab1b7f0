// Package records reads the records of many partitions in few requests and with
// bounded memory. Each feature describes what it needs as a list of [Scan]s, and
// [Run] shows it the record batches.
package records

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/segment"
)

const (
	tinyFetch   = 2 << 10
	smallFetch  = 17 << 10 // holds a Java producer's batch, by default
	sharedFetch = 128 << 10
	largeFetch  = 1 << 20
	hugeFetch   = 4 << 20 // for a long read of so few partitions that they all fit in bytesInFlight

	maxEmptyResponses = 3

	// Positions this close are likely to come in the same response, so they share a scan.
	nearOffsets = 512
	// bytesPerOffset is the first guess at the size of each record between them.
	bytesPerOffset = 128
)

var errNoRecords = errors.New("the broker sent no record at this offset; it may be in remote storage")

// A Visitor looks at one record batch, and returns the next offset that it wants.
// That may be far ahead; the scan's End stops the scan. The batch may hold offsets
// outside the scan, and its memory is reused after the call. The visitors of
// different scans run concurrently.
type Visitor func(*segment.Batch, *segment.Decoder) (next int64, err error)

// A Scan reads one partition from an offset up to End. It leaves out what no
// application sees: transaction markers and the records of aborted transactions.
type Scan struct {
	offsets.TopicPartition
	End int64

	// ReadOpen also reads the records of open transactions. Without it, the scan
	// stops at the last stable offset.
	ReadOpen bool

	// Run sets these.
	LastStable int64 // where the oldest open transaction starts; End if there is none
	LastHidden int64 // the highest offset seen of a marker or an aborted record
	LastGap    int64 // the highest offset seen that compaction has removed
	Err        error

	visit      Visitor
	next       int64
	maxBytes   int32 // for the next fetch
	ownRequest bool  // the next batch may be large, so the scan needs its own request
	empties    int   // empty responses in a row
}

// NewScan returns a scan of the offsets from from up to, but not including, end.
func NewScan(tp offsets.TopicPartition, from, end int64, visit Visitor) *Scan {
	return &Scan{TopicPartition: tp, End: end, LastStable: end, LastHidden: offsets.None, LastGap: offsets.None, visit: visit, next: from}
}

// Expect sizes the first fetch of a scan that will read about this many bytes, which saves round trips.
func (s *Scan) Expect(bytes int64) { s.maxBytes = int32(min(bytes, largeFetch)) }

// ReadsAll tells a scan that its visitor will not stop early, so that it does not start with small fetches.
func (s *Scan) ReadsAll() { s.maxBytes = largeFetch }

// expectOffsets makes the first fetch large enough for about that many more records.
func (s *Scan) expectOffsets(count int64) {
	s.maxBytes = int32(min(count, sharedFetch/bytesPerOffset) * bytesPerOffset)
}

func (s *Scan) pastLastStable() bool { return s.next >= s.LastStable }

func (s *Scan) done() bool {
	return s.Err != nil || s.next >= s.End || s.pastLastStable() && !s.ReadOpen
}

// advance reads one response, and sizes the next fetch. When there are few scans,
// one that got nothing gets its own request at once, which always returns a batch.
func (s *Scan) advance(fetched *cluster.Fetched, decoder *segment.Decoder, scans int) error {
	from, wasPast := s.next, s.pastLastStable()
	if !wasPast && fetched.LastStable >= 0 {
		s.LastStable = min(fetched.LastStable, s.End)
	}
	if err := s.read(fetched, decoder); err != nil {
		return fmt.Errorf("the records from offset %d are damaged: %w", from, err)
	}
	switch {
	case s.next > from:
		s.maxBytes, s.empties = min(4*s.maxBytes, fetchLimit(scans)), 0
	case s.pastLastStable() != wasPast:
	case s.ownRequest:
		if s.empties++; s.empties == maxEmptyResponses {
			return errNoRecords
		}
	case s.maxBytes < sharedFetch && scans > fewScans:
		s.maxBytes = min(8*s.maxBytes, sharedFetch)
	default:
		s.maxBytes, s.ownRequest = tinyFetch, true
	}
	return nil
}

func fetchLimit(scans int) int32 {
	return int32(min(max(bytesInFlight/scans-assumedBatch, largeFetch), hugeFetch))
}

// read looks at every batch header, even after the visitor is done, because the
// headers show gaps at no cost.
func (s *Scan) read(fetched *cluster.Fetched, decoder *segment.Decoder) error {
	slices.SortFunc(fetched.Aborted, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	aborted := abortedTransactions{upcoming: fetched.Aborted}
	expected := s.next
	for batch, err := range segment.Batches(fetched.Batches) {
		if err != nil {
			return err
		}
		if expected >= s.End {
			break
		}
		hidden := aborted.hides(batch)
		if err := s.findGaps(batch, expected, decoder); err != nil {
			return err
		}
		expected = max(expected, batch.LastOffset+1)
		if hidden && batch.BaseOffset < s.End {
			s.LastHidden = batch.LastOffset
		}
		wanted := expected
		if !hidden && s.next < min(expected, s.End) {
			if wanted, err = s.visit(batch, decoder); err != nil {
				return err
			}
		}
		s.next = max(s.next, expected, wanted)
	}
	return nil
}

// findGaps notes the offsets, up to the batch's last, that compaction has removed.
func (s *Scan) findGaps(batch *segment.Batch, expected int64, decoder *segment.Decoder) error {
	reach := func(offset int64) {
		if offset > expected && expected < s.End {
			s.LastGap = offset - 1
		}
	}
	if gapless(batch) {
		reach(batch.BaseOffset)
		return nil
	}
	for decoder.Reset(batch); decoder.Next(); expected = max(expected, decoder.Record.Offset+1) {
		reach(decoder.Record.Offset)
	}
	reach(batch.LastOffset + 1)
	return decoder.Err()
}

// gapless reports whether the header shows that the batch has a record for each of its offsets.
func gapless(batch *segment.Batch) bool {
	return int64(batch.Count) == batch.LastOffset-batch.BaseOffset+1
}

// abortedTransactions follows the transactions that a response lists as aborted.
type abortedTransactions struct {
	upcoming  []kmsg.FetchResponseTopicPartitionAbortedTransaction
	producers map[int64]bool // the producers that are inside an aborted transaction
}

// hides reports whether a batch is a marker or was aborted. It must see every batch, in order.
func (a *abortedTransactions) hides(batch *segment.Batch) bool {
	for ; len(a.upcoming) > 0 && a.upcoming[0].FirstOffset <= batch.LastOffset; a.upcoming = a.upcoming[1:] {
		if a.producers == nil {
			a.producers = map[int64]bool{}
		}
		a.producers[a.upcoming[0].ProducerID] = true
	}
	if batch.Control() {
		delete(a.producers, batch.ProducerID)
		return true
	}
	return batch.Transactional() && a.producers[batch.ProducerID]
}
