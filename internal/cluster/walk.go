package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/segment"
)

const (
	tinyFetch   = 2 << 10
	smallFetch  = 17 << 10 // holds a Java producer's batch, by default
	sharedFetch = 128 << 10
	largeFetch  = 1 << 20

	maxEmptyAnswers = 3
)

var errNoRecords = errors.New("the broker sent no record at this offset; it may be in remote storage")

// A walk goes forward through one partition, and passes over what no application
// sees: transaction markers and the records of aborted transactions.
type walk struct {
	offsets.TopicPartition
	next, end int64

	// take gets each other batch, and returns the next offset that it wants.
	take func(*segment.Batch, *segment.Decoder) (int64, error)

	// intoOpen goes on into open transactions. Without it the walk ends at the first.
	intoOpen bool

	limit   int32 // bytes for the next fetch
	alone   bool  // the next batch may be large, so it needs a request to itself
	empties int

	stable     int64 // the last stable offset, once known
	lastHidden int64 // the highest offset seen of a marker or an aborted record
	lastGap    int64 // the highest offset seen that the log no longer holds
	err        error
}

func newWalk(tp offsets.TopicPartition, from, end int64) *walk {
	return &walk{TopicPartition: tp, next: from, end: end, stable: end, lastHidden: offsets.None, lastGap: offsets.None}
}

func (w *walk) inOpen() bool { return w.next >= w.stable }

func (w *walk) done() bool { return w.err != nil || w.next >= w.end || w.inOpen() && !w.intoOpen }

// advance takes in one answer, and sizes the next fetch. Among few walks, one that
// got nothing takes a request to itself at once, which is sure to bring a batch.
func (w *walk) advance(answer *Fetched, decoder *segment.Decoder, few bool) error {
	from, wasInOpen := w.next, w.inOpen()
	if !wasInOpen && answer.LastStable >= 0 {
		w.stable = min(answer.LastStable, w.end)
	}
	if err := w.read(answer, decoder); err != nil {
		return fmt.Errorf("the records from offset %d are damaged: %w", from, err)
	}
	switch {
	case w.next > from:
		w.limit, w.empties = min(4*w.limit, largeFetch), 0
	case w.inOpen() != wasInOpen:
	case w.alone:
		if w.empties++; w.empties == maxEmptyAnswers {
			return errNoRecords
		}
	case w.limit < sharedFetch && !few:
		w.limit = min(8*w.limit, sharedFetch)
	default:
		w.limit, w.alone = tinyFetch, true
	}
	return nil
}

// read looks at every header, also past what take wants: gaps show there for free.
func (w *walk) read(answer *Fetched, decoder *segment.Decoder) error {
	aborted := abortedOf(answer)
	expected := w.next
	for batch, err := range segment.Batches(answer.Batches) {
		if err != nil {
			return err
		}
		if expected >= w.end {
			break
		}
		hidden := aborted.hides(batch)
		if err := w.findGaps(batch, expected, decoder); err != nil {
			return err
		}
		expected = max(expected, batch.LastOffset+1)
		if hidden && batch.BaseOffset < w.end {
			w.lastHidden = batch.LastOffset
		}
		wanted := expected
		if !hidden && w.next < min(expected, w.end) {
			if wanted, err = w.take(batch, decoder); err != nil {
				return err
			}
		}
		w.next = max(w.next, expected, wanted)
	}
	return nil
}

// findGaps notes the offsets, up to the batch's last, that compaction has removed.
func (w *walk) findGaps(batch *segment.Batch, expected int64, decoder *segment.Decoder) error {
	reach := func(offset int64) {
		if offset > expected && expected < w.end {
			w.lastGap = offset - 1
		}
	}
	if dense(batch) {
		reach(batch.BaseOffset)
		return nil
	}
	for decoder.Reset(batch); decoder.Next(); expected = max(expected, decoder.Record.Offset+1) {
		reach(decoder.Record.Offset)
	}
	reach(batch.LastOffset + 1)
	return decoder.Err()
}

// dense reports whether the header shows that each of the batch's offsets has its record.
func dense(batch *segment.Batch) bool {
	return int64(batch.Count) == batch.LastOffset-batch.BaseOffset+1
}

// abortedTransactions follows the transactions that an answer lists as aborted.
type abortedTransactions struct {
	ahead     []kmsg.FetchResponseTopicPartitionAbortedTransaction
	producers map[int64]bool // those inside one
}

func abortedOf(answer *Fetched) abortedTransactions {
	slices.SortFunc(answer.Aborted, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	return abortedTransactions{ahead: answer.Aborted}
}

// hides must see every batch, in order.
func (a *abortedTransactions) hides(batch *segment.Batch) bool {
	for ; len(a.ahead) > 0 && a.ahead[0].FirstOffset <= batch.LastOffset; a.ahead = a.ahead[1:] {
		if a.producers == nil {
			a.producers = map[int64]bool{}
		}
		a.producers[a.ahead[0].ProducerID] = true
	}
	if batch.Control() {
		delete(a.producers, batch.ProducerID)
		return true
	}
	return batch.Transactional() && a.producers[batch.ProducerID]
}
