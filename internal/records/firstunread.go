package records

import (
	"context"

	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/segment"
)

// FirstUnreadRecord is the first record that a consumer would get from some position.
// Markers and aborted records do not count; those of an open transaction do.
type FirstUnreadRecord struct {
	From      int64 // the position
	Offset    int64 // offsets.None if no record is left
	Timestamp int64 // in milliseconds; negative if the record has none

	Stable int64 // where the oldest open transaction starts; the log end if there is none
	Hidden bool  // a marker or an aborted record was seen at or after the position
	Gaps   bool  // an offset that compaction has removed was seen at or after the position
	Err    error
}

// FirstUnreadQuery asks for the first unread records of one partition.
type FirstUnreadQuery struct {
	offsets.TopicPartition
	End     int64
	Records []FirstUnreadRecord // only From is set; the positions ascend, differ and lie within the log
}

// ReadFirstUnread fills in the records of each query.
func ReadFirstUnread(ctx context.Context, source Source, queries []*FirstUnreadQuery) {
	var searches []*unreadSearch
	var scans []*Scan
	for _, query := range queries {
		for rest := query.Records; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].From-rest[n-1].From <= nearOffsets {
				n++
			}
			search := newUnreadSearch(query, rest[:n])
			searches, scans, rest = append(searches, search), append(scans, search.Scan), rest[n:]
		}
	}
	Run(ctx, source, scans)
	for _, search := range searches {
		search.finish()
	}
}

// An unreadSearch is one scan that serves several close positions.
type unreadSearch struct {
	*Scan
	records []FirstUnreadRecord
	found   int
}

func newUnreadSearch(query *FirstUnreadQuery, records []FirstUnreadRecord) *unreadSearch {
	r := &unreadSearch{records: records}
	r.Scan = NewScan(query.TopicPartition, records[0].From, query.End, r.visitBatch)
	r.expectOffsets(records[len(records)-1].From - records[0].From)
	r.ReadOpen = true
	return r
}

func (r *unreadSearch) visitBatch(batch *segment.Batch, decoder *segment.Decoder) (int64, error) {
	if gapless(batch) && r.resolveFromHeader(batch) {
		return r.wanted(), nil
	}
	if err := batch.Verify(); err != nil {
		return 0, err
	}
	for decoder.Reset(batch); r.wanted() <= batch.LastOffset && r.found < len(r.records) && decoder.Next(); {
		r.resolve(decoder.Record.Offset, decoder.Record.Timestamp)
	}
	return r.wanted(), decoder.Err()
}

// resolveFromHeader avoids decompressing the batch where the header is enough, and
// reports whether it was.
func (r *unreadSearch) resolveFromHeader(batch *segment.Batch) bool {
	switch {
	case batch.LogAppendTime():
		for r.found < len(r.records) && r.wanted() <= batch.LastOffset && batch.BaseOffset < r.End {
			r.resolve(max(r.wanted(), batch.BaseOffset), batch.MaxTimestamp)
		}
	case batch.DeleteHorizon() < 0 && batch.FirstTimestamp == batch.MaxTimestamp:
		// In other batches, the base timestamp may be the earliest one and not that of the first record.
		r.resolve(batch.BaseOffset, batch.FirstTimestamp)
	}
	return r.found == len(r.records) || r.wanted() > batch.LastOffset
}

// resolve gives a record to each waiting position at or before it.
func (r *unreadSearch) resolve(offset, timestamp int64) {
	for ; offset < r.End && r.wanted() <= offset; r.found++ {
		r.records[r.found].Offset, r.records[r.found].Timestamp = offset, timestamp
	}
}

func (r *unreadSearch) wanted() int64 {
	if r.found == len(r.records) {
		return r.End
	}
	return r.records[r.found].From
}

func (r *unreadSearch) finish() {
	for i := range r.records {
		record := &r.records[i]
		record.Stable, record.Hidden, record.Gaps = r.LastStable, r.LastHidden >= record.From, r.LastGap >= record.From
		if i >= r.found {
			record.Offset, record.Err = offsets.None, r.Err
		}
	}
}
