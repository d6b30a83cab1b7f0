// Package logview prints what packages offsetlog and segment read: decoded records, histories, dumps of segment files
// and the locations of groups.
package logview

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsetlog"
)

// Decode prints a log's records. It calls reportError, in log order, for each part that could not be read.
func Decode(ctx context.Context, out format.Output, log *offsetlog.Log, options offsetlog.DecodeOptions, reportError func(error)) (notes []string, err error) {
	if out.Kind == KafkaText || out.Kind == KafkaJSON {
		return decodeAsKafka(ctx, out, log, options, reportError)
	}
	printer := &recordPrinter{Stream: format.NewStream(out, "records", recordColumns(out.Kind)), reportError: reportError}
	err = log.Decode(ctx, options, printer)
	if err != nil && !errors.Is(err, context.Canceled) {
		return nil, err
	}
	if closeErr := printer.Close(); closeErr != nil {
		return nil, closeErr
	}
	if !printer.matched.Load() && out.Kind.ForPeople() {
		notes = append(notes, "no record matched")
	}
	return notes, err
}

type recordPrinter struct {
	*format.Stream[recordRow]
	reportError func(error)
	matched     atomic.Bool
}

func (p *recordPrinter) ReportError(err error) { p.reportError(err) }

func (p *recordPrinter) NewBuffer() offsetlog.Buffer {
	return &recordBuffer{Buffer: p.Stream.NewBuffer(), matched: &p.matched}
}

type recordBuffer struct {
	*format.Buffer[recordRow]
	row     recordRow
	matched *atomic.Bool
}

func (b *recordBuffer) Add(r *offsetlog.Record) int {
	if b.row.Record == nil {
		b.matched.Store(true)
	}
	b.row.Record = r
	return b.Buffer.Add(&b.row)
}

// recordRow is a record, and a buffer in which to build one cell.
type recordRow struct {
	*offsetlog.Record
	encoder
	cell []byte
}

type recordColumn = format.Column[recordRow]

// recordColumns nests the key and the value in JSON. Tables and CSV spread a
// commit over columns instead, since that is what people sort and filter by.
func recordColumns(kind format.Kind) []recordColumn {
	nested := kind == format.JSON || kind == format.JSONL
	columns := []recordColumn{
		{Header: "LOG", Key: "log_partition", Identifier: true, Drop: 2, Value: func(r *recordRow) format.Value { return format.IntOrNull(r.LogPartition) }},
		{Header: "LOG-OFFSET", Key: "log_offset", Identifier: true, Drop: 2, Value: func(r *recordRow) format.Value { return format.Int(r.LogOffset) }},
		{Header: "TIME", Key: "timestamp", Value: func(r *recordRow) format.Value { return r.timeCell(r.Timestamp) }},
		{Header: "TYPE", Key: "type", Shrink: true, Value: func(r *recordRow) format.Value { return format.Text(r.Type) }},
		{Header: "KEY-TYPE", Key: "key_type", Wide: true, Value: func(r *recordRow) format.Value { return format.IntOrNull(r.KeyType) }},
		{Header: "VERSION", Key: "value_version", Wide: true, Value: func(r *recordRow) format.Value { return format.IntOrNull(r.ValueVersion) }},
		{Header: "GROUP", Key: "group", Shrink: true, Primary: true, Value: groupValue},
		{Header: "TRANSACTION", Key: "transaction", Short: "TXN", Value: transactionValue},
		{Header: "PRODUCER", Key: "producer_id", Wide: true, Identifier: true, Value: func(r *recordRow) format.Value { return format.IntOrNull(r.ProducerID) }},
	}
	errorColumn := recordColumn{Key: "error", Value: func(r *recordRow) format.Value { return format.Error(r.Err) }}
	if nested {
		return append(columns, recordColumn{Key: "key", Value: keyValue}, recordColumn{Key: "value", Value: valueValue}, errorColumn)
	}
	return slices.Concat(columns, commitColumns(), []recordColumn{
		{Key: "tombstone", Value: func(r *recordRow) format.Value { return format.Bool(r.Tombstone) }},
		{Key: "key", Value: func(r *recordRow) format.Value { return r.unless(r.IsCommit, keyValue) }},
		{Key: "value", Value: func(r *recordRow) format.Value { return r.unless(r.fitsColumns(), valueValue) }},
		errorColumn,
		{Header: "DETAIL", Shrink: true, Drop: 1, Value: func(r *recordRow) format.Value { return r.detail(kind == format.Wide) }},
	})
}

func commitColumns() []recordColumn {
	return []recordColumn{
		{Header: "TOPIC", Key: "topic", Shrink: true, Value: func(r *recordRow) format.Value { return format.NullUnless(r.IsCommit, format.Text(r.Commit.Topic)) }},
		{Header: "PARTITION", Key: "partition", Short: "PART", Identifier: true, Value: func(r *recordRow) format.Value { return format.NullUnless(r.IsCommit, format.Int(r.Commit.Partition)) }},
		{Header: "OFFSET", Key: "offset", Identifier: true, MinWidth: 10, Cell: offsetCell, Value: offsetValue},
		{Header: "LEADER-EPOCH", Key: "leader_epoch", Wide: true, Value: func(r *recordRow) format.Value {
			return format.NullUnless(r.hasPosition(), format.IntOrNull(r.Commit.LeaderEpoch()))
		}},
		{Key: "metadata", Value: func(r *recordRow) format.Value {
			return format.NullUnless(r.hasPosition(), format.Text(r.Commit.Metadata))
		}},
		{Key: "commit_timestamp", Value: func(r *recordRow) format.Value {
			return format.NullUnless(r.hasPosition(), r.timeCell(r.Commit.CommitTime))
		}},
		{Key: "expire_timestamp", Value: func(r *recordRow) format.Value {
			return format.NullUnless(r.hasPosition(), format.UnixMillis(r.Commit.ExpireTime))
		}},
		{Key: "topic_id", Value: func(r *recordRow) format.Value {
			return format.NullUnless(r.hasPosition() && r.Commit.TopicID.Known(), format.Bytes(r.uuid(r.Commit.TopicID)))
		}},
	}
}

func (r *recordRow) unless(shownElsewhere bool, value func(*recordRow) format.Value) format.Value {
	if shownElsewhere {
		return format.Null()
	}
	return value(r)
}

func (r *recordRow) timeCell(millis int64) format.Value {
	if quoted := r.timeJSON(millis); quoted != nil {
		return format.Safe(quoted[1 : len(quoted)-1])
	}
	return format.Null()
}

func (r *recordRow) hasPosition() bool { return r.IsCommit && !r.Tombstone && r.Err == nil }

// fitsColumns reports whether commitColumns show the whole value, which they do unless it has unknown tags.
func (r *recordRow) fitsColumns() bool {
	return r.hasPosition() && (r.Value == nil || r.Value[len(r.Value)-1].Name == "topic_id")
}

func offsetValue(r *recordRow) format.Value {
	return format.NullUnless(r.hasPosition(), format.Int(r.Commit.Offset()))
}

// offsetCell shows a tombstone in the OFFSET column, because a narrow terminal never drops that column.
func offsetCell(r *recordRow) format.Value {
	if r.Tombstone {
		return format.Text("deleted").Styled(format.Yellow)
	}
	return offsetValue(r)
}

func groupValue(r *recordRow) format.Value {
	return format.NullUnless(r.HasGroup, format.Text(r.Group))
}

func transactionValue(r *recordRow) format.Value {
	switch r.Transaction {
	case offsetlog.Aborted:
		return format.Text(string(r.Transaction)).Styled(format.Red)
	case offsetlog.Pending:
		return format.Text(string(r.Transaction)).Styled(format.Yellow)
	}
	return format.TextOrNull(string(r.Transaction))
}

func keyValue(r *recordRow) format.Value {
	if r.IsCommit && r.Key == nil {
		r.cell = format.AppendJSONString(append(r.cell[:0], `{"topic":`...), r.Commit.Topic)
		r.cell = append(appendNumber(r.cell, `,"partition":`, int64(r.Commit.Partition)), '}')
	} else {
		r.cell = r.appendObject(r.cell[:0], r.Key)
	}
	return format.RawJSON(r.cell)
}

func valueValue(r *recordRow) format.Value {
	if r.hasPosition() && r.Value == nil {
		r.cell = r.appendCommit(r.cell[:0], &r.Commit)
	} else {
		r.cell = r.appendObject(r.cell[:0], r.Value)
	}
	return format.NullUnless(!r.Tombstone, format.RawJSON(r.cell))
}

// detail is what the other columns of a table leave out, either as a summary or complete.
func (r *recordRow) detail(complete bool) format.Value {
	r.cell = r.cell[:0]
	switch {
	case r.fitsColumns() && r.Commit.Metadata == "":
		return format.Null()
	case r.fitsColumns():
		r.cell = append(append(r.cell, "metadata="...), r.Commit.Metadata...)
		return format.Bytes(r.cell)
	case r.Err != nil:
		r.cell = fmt.Append(r.cell, r.Err, ";")
	}
	if !r.IsCommit {
		r.cell = r.appendSummary(r.cell, r.Key)
	}
	switch {
	case r.Tombstone:
	case complete && len(r.cell) > 0:
		r.cell = r.appendObject(append(r.cell, ' '), r.Value)
	case complete:
		r.cell = r.appendObject(r.cell, r.Value)
	default:
		r.cell = r.appendSummary(r.cell, r.Value)
	}
	return format.Bytes(r.cell)
}

// encoder turns fields into text. Neighbouring records usually have the same second and the same topic id,
// so it keeps the text of the last of each. Without that, decode takes 25% to 30% more CPU time for JSON and CSV.
type encoder struct {
	second   int64
	timeText []byte
	id       [16]byte
	idText   []byte
}

// timeJSON is valid until the next call.
func (e *encoder) timeJSON(millis int64) []byte {
	if millis < 0 {
		return nil
	}
	if millis/1000 != e.second || e.timeText == nil {
		e.second, e.timeText = millis/1000, format.UnixMillis(millis).AppendJSON(e.timeText[:0])
	}
	digits := e.timeText[len(e.timeText)-len(`000Z"`):]
	digits[0], digits[1], digits[2] = byte('0'+millis/100%10), byte('0'+millis/10%10), byte('0'+millis%10)
	return e.timeText
}

// uuid is valid until the next call.
func (e *encoder) uuid(id [16]byte) []byte {
	if id != e.id || e.idText == nil {
		e.id, e.idText = id, base64.RawURLEncoding.AppendEncode(e.idText[:0], id[:])
	}
	return e.idText
}

// appendCommit appends what appendObject would for the fields of a commit's value.
func (e *encoder) appendCommit(dst []byte, c *offsetlog.Commit) []byte {
	dst = appendNumber(dst, `{"offset":`, c.Offset())
	dst = format.IntOrNull(c.LeaderEpoch()).AppendJSON(append(dst, `,"leader_epoch":`...))
	dst = format.AppendJSONString(append(dst, `,"metadata":`...), c.Metadata)
	dst = format.RawJSON(e.timeJSON(c.CommitTime)).AppendJSON(append(dst, `,"commit_timestamp":`...))
	dst = format.RawJSON(e.timeJSON(c.ExpireTime)).AppendJSON(append(dst, `,"expire_timestamp":`...))
	if !c.TopicID.Known() {
		return append(dst, `,"topic_id":null}`...)
	}
	return append(append(append(dst, `,"topic_id":"`...), e.uuid(c.TopicID)...), `"}`...)
}

// appendObject appends fields as a JSON object. Their names need no escaping.
func (e *encoder) appendObject(dst []byte, fields offsetlog.Fields) []byte {
	return append(e.appendMembers(append(dst, '{'), fields), '}')
}

func (e *encoder) appendMembers(dst []byte, fields offsetlog.Fields) []byte {
	for i := 0; i < len(fields); i++ {
		field := &fields[i]
		if i > 0 {
			dst = append(dst, ',')
		}
		if field.Name != "" {
			dst = append(append(append(dst, '"'), field.Name...), '"', ':')
		}
		switch field.Kind {
		case offsetlog.Null:
			dst = append(dst, "null"...)
		case offsetlog.Number:
			dst = strconv.AppendInt(dst, field.Int, 10)
		case offsetlog.Time:
			dst = append(dst, e.timeJSON(field.Int)...)
		case offsetlog.String:
			dst = format.AppendJSONString(dst, field.Text)
		case offsetlog.Bytes:
			dst = append(base64.StdEncoding.AppendEncode(append(dst, '"'), []byte(field.Text)), '"')
		case offsetlog.UUID:
			dst = append(append(append(dst, '"'), e.uuid([16]byte([]byte(field.Text)))...), '"')
		case offsetlog.Object:
			dst = e.appendObject(dst, fields[i+1:][:field.Span])
		case offsetlog.List:
			dst = append(e.appendMembers(append(dst, '['), fields[i+1:][:field.Span]), ']')
		}
		i += int(field.Span)
	}
	return dst
}

// appendSummary appends name=value for each top-level field that has
// a short value. A list of objects shows its length.
func (e *encoder) appendSummary(dst []byte, fields offsetlog.Fields) []byte {
	for field, content := range fields.All() {
		if field.Kind == offsetlog.Null || field.Kind == offsetlog.Time || field.Kind == offsetlog.Object ||
			field.Kind == offsetlog.String && field.Text == "" {
			continue
		}
		if len(dst) > 0 {
			dst = append(dst, ' ')
		}
		dst = append(append(dst, field.Name...), '=')
		switch {
		case field.Kind == offsetlog.String:
			dst = append(dst, field.Text...)
		case field.Kind != offsetlog.List:
			dst = e.appendMembers(dst, offsetlog.Fields{{Kind: field.Kind, Int: field.Int, Text: field.Text}})
		case len(content) > 0 && content[0].Kind != offsetlog.Object:
			dst = append(e.appendMembers(append(dst, '['), content), ']')
		default:
			var items int64
			for range content.All() {
				items++
			}
			dst = strconv.AppendInt(dst, items, 10)
		}
	}
	return dst
}
