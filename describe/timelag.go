package describe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/records"
)

// These make a time lag unknown, but they are not failures: the record was read.
var (
	errNoTimestamp       = errors.New("the first unread record has no timestamp")
	errFutureTime        = errors.New("the first unread record's timestamp is in the future")
	ErrAcknowledgedAhead = errors.New("the share group may have acknowledged records after its start offset, and Kafka does not say which")
)

// maxClockSkew is how far a producer's clock may be ahead of ours. A later timestamp does not show a record's age.
const maxClockSkew = time.Minute

// NextOffset is where the group would read next. Without a committed offset in the log, it is the log start offset.
func (r *Row) NextOffset() int64 { return max(r.Offset(), r.Log.Start) }

// AtEnd reports whether the offsets alone show that nothing is left to read.
func (r *Row) AtEnd() bool { return r.NextOffset() >= r.Log.End || r.HasLag && r.Lag == 0 }

// OffsetsKnown reports whether both the committed offset and the log's offsets could be read.
func (r *Row) OffsetsKnown() bool { return r.Err == nil && r.Log.Err == nil }

// AcknowledgedAhead reports whether a share group may have acknowledged records after its start offset.
// The record at the start offset is then only the oldest one that the group may still need.
func (r *Row) AcknowledgedAhead() bool {
	return r.Group.Type == offsets.Share && r.Committed() && r.Lag < r.Log.End-r.NextOffset()
}

// ReadFirstUnread returns the first unread record of each row. The rows' offsets must be known.
// Rows with the same next offset in the same partition share one result.
func (rows Rows) ReadFirstUnread(ctx context.Context, client *cluster.Client) []*records.FirstUnreadRecord {
	nothingLeft, results := &records.FirstUnreadRecord{Offset: offsets.None}, make([]*records.FirstUnreadRecord, len(rows))
	byLog := map[*cluster.OffsetRange][]int32{} // indexes into rows
	for i, row := range rows {
		if results[i] = nothingLeft; !row.AtEnd() {
			byLog[row.Log] = append(byLog[row.Log], int32(i))
		}
	}
	var queries []*records.FirstUnreadQuery
	var from []int64
	for log, indexes := range byLog {
		from = from[:0]
		for _, i := range indexes {
			from = append(from, rows[i].NextOffset())
		}
		slices.Sort(from)
		from = slices.Compact(from)
		query := &records.FirstUnreadQuery{TopicPartition: rows[indexes[0]].TopicPartition, End: log.End, Records: make([]records.FirstUnreadRecord, len(from))}
		for _, i := range indexes {
			n, _ := slices.BinarySearch(from, rows[i].NextOffset())
			query.Records[n].From, results[i] = from[n], &query.Records[n]
		}
		queries = append(queries, query)
	}
	records.ReadFirstUnread(ctx, client, queries)
	return results
}

func (r *Report) readTimeLags(ctx context.Context, client *cluster.Client) {
	now := time.Now()
	rows, uncommitted := make(Rows, 0, r.RowCount()), Rows{}
	for row := range r.Rows() {
		if row.OffsetsKnown() && (row.Committed() || row.AtEnd() || r.Request.UncommittedFromStart && row.Member != nil) {
			rows = append(rows, row)
		} else if r.Request.Explain && row.Uncommitted() > 0 {
			uncommitted = append(uncommitted, row)
		}
	}
	var retentions *Retentions
	var wg sync.WaitGroup
	if r.Request.Retention {
		wg.Go(func() { retentions = readRetentions(ctx, client, rows, uncommitted) })
	}
	firstUnread := rows.ReadFirstUnread(ctx, client)
	wg.Wait()
	for i, first := range firstUnread {
		row := rows[i]
		row.FirstUnread = first
		row.Status |= failureStatus(first.Err) &^ TopicMissing // A topic that was deleted during the read is a failure.
		if r.Request.Explain && first.Err == nil && !row.AtEnd() {
			row.Status |= row.recordStatus()
		}
	}
	for _, group := range r.Groups {
		group.ReadAt, group.Retentions = now, retentions
		group.computeTotal()
	}
}

// recordStatus is what the records at a row's next offset show about its lag.
func (r *Row) recordStatus() (status Status) {
	// A group that has committed past the start of a transaction does not wait for it.
	if r.FirstUnread.Stable < r.Log.End && r.NextOffset() <= r.FirstUnread.Stable {
		status |= OpenTransaction
	}
	if r.FirstUnread.Offset == offsets.None && r.FirstUnread.Hidden {
		status |= MarkersOnly
	}
	if r.FirstUnread.Gaps {
		status |= Compacted
	}
	return status
}

// TimeLag is the age of the first unread record, or 0 if there is none.
func (r *Row) TimeLag() (age time.Duration, known bool) {
	switch {
	case r.FirstUnread == nil || r.TimeLagErr() != nil:
		return 0, false
	case r.FirstUnread.Offset == offsets.None:
		return 0, true
	}
	return r.Group.AgeOf(r.FirstUnread.Timestamp), true
}

// AgeOf returns the age of a timestamp. It is never negative, even if the producer's clock is ahead of ours.
func (g *Group) AgeOf(millis int64) time.Duration {
	return time.Duration(max(g.ReadAt.UnixMilli()-millis, 0)) * time.Millisecond
}

// TimeLagErr says why a row has no time lag although its record was requested.
func (r *Row) TimeLagErr() error {
	switch first := r.FirstUnread; {
	case first == nil:
		return nil
	case first.Err != nil || first.Offset == offsets.None:
		return first.Err
	case first.Timestamp < 0:
		return errNoTimestamp
	case first.Timestamp > r.Group.ReadAt.Add(maxClockSkew).UnixMilli():
		return errFutureTime
	case r.AcknowledgedAhead():
		return fmt.Errorf("%w; the time lag is at most %s", ErrAcknowledgedAhead, format.Duration(r.Group.AgeOf(first.Timestamp)))
	}
	return nil
}

// FetchFailure says why the row's first unread record could not be fetched.
func (r *Row) FetchFailure() error {
	if r.FirstUnread == nil {
		return nil
	}
	return r.FirstUnread.Err
}

// TimeLag is the highest time lag of the rows. It is unknown if that of any row is unknown.
func (t Total) TimeLag() (age time.Duration, known bool) {
	return t.MaxTimeLag, t.hasTimeLag && !t.timeLagUnknown && !t.incomplete
}

// timeLagColumn appears in tables only if shown is true.
func timeLagColumn[R any](shown bool, timeLag func(*R) (time.Duration, bool)) format.Column[R] {
	return DurationColumn(TextIf(shown, "TIME-LAG"), TimeLagColumn, timeLag)
}

// DurationColumn has seconds in data formats, and text such as "1m30s" in tables.
func DurationColumn[R any](header string, id ColumnID, read func(*R) (time.Duration, bool)) format.Column[R] {
	as := func(value func(time.Duration) format.Value) func(*R) format.Value {
		return func(row *R) format.Value {
			if d, known := read(row); known {
				return value(d)
			}
			return format.Null()
		}
	}
	return format.Column[R]{
		Header: header, Key: string(id), MinWidth: NumberWidth,
		Value: as(func(d time.Duration) format.Value { return format.Float(seconds(d)) }),
		Cell:  as(func(d time.Duration) format.Value { return format.Text(format.Duration(d)) }),
	}
}

// seconds keeps whole milliseconds. Duration.Seconds would add rounding errors in the last digit.
func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }
