package format

import (
	"fmt"
	"io"
	"slices"
	"testing"
)

type lagRow struct {
	group, topic, consumer, host, client string
	partition                            int32
	current, end                         int64
}

func lagColumns() []Column[lagRow] {
	return []Column[lagRow]{
		{Header: "GROUP", Key: "group", MinWidth: 15, InTitle: true, Shrink: true, Value: func(r *lagRow) Value { return Text(r.group) }},
		{Header: "TOPIC", Key: "topic", MinWidth: 15, Shrink: true, Value: func(r *lagRow) Value { return Text(r.topic) }},
		{Header: "PARTITION", Key: "partition", MinWidth: 10, Short: "PART", Identifier: true, Value: func(r *lagRow) Value { return Int(r.partition) }},
		{Header: "CURRENT-OFFSET", Key: "current_offset", MinWidth: 15, Short: "OFFSET", Value: func(r *lagRow) Value { return IntOrNull(r.current) }},
		{Header: "LOG-END-OFFSET", Key: "log_end_offset", MinWidth: 15, Short: "END", Value: func(r *lagRow) Value { return IntOrNull(r.end) }},
		{Header: "LAG", Key: "lag", MinWidth: 15, Total: true, Value: func(r *lagRow) Value {
			if r.end < 0 {
				return Unknown()
			}
			return Int(r.end - r.current)
		}},
		{Header: "CONSUMER-ID", Key: "consumer_id", MinWidth: 15, Shrink: true, Drop: 1, Value: func(r *lagRow) Value { return TextOrNull(r.consumer) }},
		{Header: "HOST", Key: "host", MinWidth: 15, Drop: 2, Value: func(r *lagRow) Value { return TextOrNull(r.host) }},
		{Header: "CLIENT-ID", Key: "client_id", Drop: 3, Value: func(r *lagRow) Value { return TextOrNull(r.client) }},
	}
}

func lagRows(count int) []lagRow {
	rows := make([]lagRow, count)
	for i := range rows {
		rows[i] = lagRow{
			group: fmt.Sprintf("billing-%04d", i/50), topic: fmt.Sprintf("orders.eu.v%d", i/10%100),
			partition: int32(i % 10), current: int64(i) * 977, end: int64(i)*977 + int64(i%5000),
		}
		if i/50%2 == 0 {
			rows[i].consumer = fmt.Sprintf("consumer-billing-1-3f2b8c1e-7a44-4c09-9d1b-%012x", i/5)
			rows[i].host, rows[i].client = "/10.0.12.107", "consumer-billing-1"
		}
	}
	return rows
}

func sectionsOf(rows []lagRow, size int) func(func(Section[lagRow]) bool) {
	return func(yield func(Section[lagRow]) bool) {
		for chunk := range slices.Chunk(rows, size) {
			if !yield(Section[lagRow]{Title: Escape(chunk[0].group), Rows: chunk}) {
				return
			}
		}
	}
}

func BenchmarkSections(b *testing.B) {
	rows, columns := lagRows(100_000), lagColumns()
	for _, kind := range []Kind{Plain, JSON, CSV, Markdown} {
		b.Run(string(kind), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_ = WriteSections(Output{W: io.Discard, Kind: kind}, "rows", columns, len(rows), sectionsOf(rows, 50))
			}
		})
	}
}

func BenchmarkDocument(b *testing.B) {
	rows, columns := lagRows(100_000), lagColumns()
	b.ReportAllocs()
	for b.Loop() {
		_ = WriteDocument(io.Discard, Field{"rows", Objects(columns, rows)})
	}
}

func BenchmarkDrawn(b *testing.B) {
	rows, columns := lagRows(50), lagColumns()
	b.ReportAllocs()
	for b.Loop() {
		_ = Write(Output{W: io.Discard, Terminal: true, Colour: true, Width: 120}, "rows", columns, rows)
	}
}
