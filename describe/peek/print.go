package peek

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/records"
	"github.com/kgroups/kgroups/internal/segment"
)

type recordRow struct {
	*records.Record
	row *describe.Row
}

// Print writes the records in the order of group, partition and offset.
func (r *Result) Print(out format.Output) error {
	sections := make([]format.Section[recordRow], 0, len(r.Groups))
	count := 0
	for _, group := range r.Groups {
		var rows []recordRow
		for _, row := range group.RowsWhere(func(row *describe.Row) bool { return r.queries[row] != nil }) {
			for i := range r.queries[row].Records {
				rows = append(rows, recordRow{Record: &r.queries[row].Records[i], row: row})
			}
		}
		if count += len(rows); len(rows) > 0 {
			section := format.Section[recordRow]{Rows: rows}
			if !r.options.NoGroup {
				section.Title = group.Title(out, out.Terminal)
			}
			sections = append(sections, section)
		}
	}
	drawn := out.Draws(count) && out.Kind != format.Wide
	if drawn && count <= maxVerticalRecords {
		return printVertically(out, sections)
	}
	columns := slices.Concat(recordColumns(drawn), schemaColumns(out.Terminal || out.Kind == format.Wide))
	if r.options.NoGroup {
		columns[0] = format.Column[recordRow]{Key: "group", Value: func(*recordRow) format.Value { return format.Null() }}
	}
	return format.WriteSections(out, "records", columns, count, slices.Values(sections))
}

// maxVerticalRecords is how many records fit on a screen or two with one line for each field.
const maxVerticalRecords = 6

// printVertically prints each record whole. It leaves long lines for the terminal to wrap, so that they can be copied.
func printVertically(out format.Output, sections []format.Section[recordRow]) error {
	const labelWidth = 16
	var text strings.Builder
	field := func(label, value string) {
		value = strings.ReplaceAll(format.EscapeLines(value), "\n", "\n"+strings.Repeat(" ", labelWidth))
		text.WriteString(out.Paint(format.Dim, fmt.Sprintf("  %-*s", labelWidth-2, label)) + value + "\n")
	}
	content := func(label string, data []byte) {
		if id, found := schemaID(data); found {
			field(label+" schema", fmt.Sprint("id ", id))
		}
		switch {
		case data == nil:
			field(label, "(null)")
		case len(data) == 0:
			field(label, "(empty)")
		default:
			field(label, string(data))
		}
	}
	for _, section := range sections {
		if section.Title != "" {
			text.WriteString(describe.TextIf(text.Len() > 0, "\n") + section.Title + "\n")
		}
		for _, r := range section.Rows {
			text.WriteString(describe.TextIf(text.Len() > 0, "\n"))
			text.WriteString(out.Paint(format.Bold, format.Escape(fmt.Sprintf("%s at offset %d", r.row.TopicPartition, r.Offset))) + "\n")
			if r.Timestamp >= 0 {
				field("time", time.UnixMilli(r.Timestamp).UTC().Format("2006-01-02T15:04:05.000Z"))
			}
			content("key", r.Key)
			for _, header := range r.Headers {
				field("header", string(header.Key)+"="+string(header.Value))
			}
			content("value", r.Value)
		}
	}
	_, err := io.WriteString(out.W, text.String())
	return err
}

// schemaID reads the header that Schema Registry serializers write: a zero byte, and then the id in four bytes.
func schemaID(data []byte) (id int32, found bool) {
	if len(data) < 5 || data[0] != 0 {
		return 0, false
	}
	id = int32(binary.BigEndian.Uint32(data[1:]))
	return id, id > 0
}

// schemaColumns are not in the tables that scripts read, where the value is the last column.
func schemaColumns(inTables bool) []format.Column[recordRow] {
	value := func(data []byte) format.Value {
		id, found := schemaID(data)
		return format.NullUnless(found, format.Int(id))
	}
	return []format.Column[recordRow]{
		{Key: "key_schema_id", Value: func(r *recordRow) format.Value { return value(r.Key) }},
		{Header: describe.TextIf(inTables, "SCHEMA"), Key: "value_schema_id", Optional: true, Identifier: true, Value: func(r *recordRow) format.Value { return value(r.Value) }},
	}
}

// maxCellBytes is more than a table on a terminal has room for.
const maxCellBytes = 512

func recordColumns(shorten bool) []format.Column[recordRow] {
	cell := func(data []byte) format.Value {
		if shorten && len(data) > maxCellBytes {
			return format.Text(fmt.Sprintf("%s… (%s)", data[:maxCellBytes], format.Count(len(data), "byte")))
		}
		return format.Bytes(data)
	}
	content := func(header, key string, data func(*recordRow) []byte) []format.Column[recordRow] {
		return append(payloadColumns(key, data), format.Column[recordRow]{Header: header, Shrink: true, Value: func(r *recordRow) format.Value {
			if data(r) == nil {
				return format.Text("(null)").Styled(format.Dim)
			}
			return cell(data(r))
		}})
	}
	headers := append([]format.Column[segment.Header]{{Key: "key", Value: func(h *segment.Header) format.Value { return format.Text(string(h.Key)) }}},
		payloadColumns("value", func(h *segment.Header) []byte { return h.Value })...)
	return slices.Concat(
		format.Via(func(r *recordRow) *describe.Row { return r.row }, describe.PartitionColumns()...),
		[]format.Column[recordRow]{
			{Header: "OFFSET", Key: "offset", MinWidth: describe.NumberWidth, Identifier: true, Value: func(r *recordRow) format.Value { return format.Int(r.Offset) }},
			{Header: "TIME", Key: "timestamp", Drop: 2, Value: func(r *recordRow) format.Value { return format.UnixMillis(r.Timestamp) }},
		},
		content("KEY", "key", func(r *recordRow) []byte { return r.Key }),
		[]format.Column[recordRow]{{
			Header: "HEADERS", Key: "headers", Shrink: true, Drop: 1,
			Value: func(r *recordRow) format.Value { return format.Objects(headers, r.Headers) },
			Cell: func(r *recordRow) format.Value {
				if len(r.Headers) == 0 {
					return format.Null()
				}
				pairs := make([]string, len(r.Headers))
				for i, header := range r.Headers {
					pairs[i] = string(header.Key) + "=" + string(header.Value)
				}
				return cell([]byte(strings.Join(pairs, ",")))
			},
		}},
		content("VALUE", "value", func(r *recordRow) []byte { return r.Value }),
	)
}

// payloadColumns give programs the exact bytes.
func payloadColumns[R any](key string, data func(*R) []byte) []format.Column[R] {
	var buffer []byte
	return []format.Column[R]{
		{Key: key + "_encoding", Value: func(row *R) format.Value { return format.PayloadEncoding(data(row)) }},
		{Key: key, Value: func(row *R) format.Value { return format.Payload(&buffer, data(row)) }},
	}
}
