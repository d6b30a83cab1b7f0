package format

import (
	"encoding/binary"
	"sync/atomic"
)

// Stream prints any number of rows in flat memory.
//
// A table holds back its first [MaxDrawnRows] rows. If that is all, it looks as [Write] prints it. Otherwise those
// rows set the widths of plain columns, and Optional columns stay, since a later row may fill them.
//
// One goroutine calls Row. Or several call Append, each with its own buffer, and one hands the buffers to Write.
type Stream[R any] struct {
	sink
	out     Output
	columns []Column[R]
	begun   bool // a JSON row has been written
	scratch []byte

	held      []heldRow
	heldTable plainTable[heldRow]
	// layout is nil while a table's rows are held back.
	layout atomic.Pointer[plainTable[R]]
}

// NewStream starts a result. As JSON it is {"key": [...]}.
func NewStream[R any](out Output, key string, columns []Column[R]) *Stream[R] {
	s := &Stream[R]{sink: sink{w: out.W}, out: out, columns: columnsOf(out.Kind, columns)}
	switch {
	case out.Kind == JSON:
		s.buf = append(AppendJSONString(append(s.buf, '{'), key), ':', '[')
	case out.Kind == CSV && !out.NoHeader:
		s.buf = appendCSVHeader(s.buf, s.columns)
	case out.Kind.ForPeople():
		s.heldTable.columns = heldColumns(s.columns)
	}
	return s
}

// Append encodes a row for Write, and keeps nothing of it. Many goroutines may call it at once.
func (s *Stream[R]) Append(dst []byte, row *R) []byte {
	switch s.out.Kind {
	case JSON:
		return appendObject(append(dst, ",\n  "...), s.columns, row, nil)
	case JSONL:
		return append(appendObject(dst, s.columns, row, nil), '\n')
	case CSV:
		return appendCSVRow(dst, s.columns, row, &s.out)
	}
	if layout := s.layout.Load(); layout != nil {
		return appendTableRow(dst, s.out.Kind, layout, row)
	}
	return appendHeldRow(dst, s.columns, row)
}

// Write prints whole rows that Append encoded. The buffer may be reused afterwards.
func (s *Stream[R]) Write(rows []byte) (int, error) {
	size := len(rows)
	if s.out.Kind == JSON && !s.begun && size > 0 {
		rows, s.begun = rows[1:], true // the first row follows no comma
	}
	for s.out.Kind.ForPeople() && len(rows) > 0 && rows[0] == heldMark {
		var row heldRow
		row, rows = readHeldRow(rows, len(s.columns))
		s.take(row)
	}
	if len(rows) >= flushAt/2 {
		_ = s.flush() // kept in s.err
		s.write(rows)
	} else {
		s.buf = append(s.buf, rows...)
	}
	if !s.spill() {
		return 0, s.err
	}
	return size, nil
}

// Row prints one row, and keeps nothing of it.
func (s *Stream[R]) Row(row *R) error {
	s.scratch = s.Append(s.scratch[:0], row)
	_, err := s.Write(s.scratch)
	return err
}

// Flush shows the rows so far, for a reader who is waiting. From then on a table is plain columns.
func (s *Stream[R]) Flush() error {
	if len(s.held) > 0 {
		s.release()
	}
	return s.flush()
}

// Close ends the result.
func (s *Stream[R]) Close() error {
	switch {
	case s.out.Kind == JSON && s.begun:
		s.buf = append(s.buf, "\n]}\n"...)
	case s.out.Kind == JSON:
		s.buf = append(s.buf, "]}\n"...)
	case !s.out.Kind.ForPeople() || s.layout.Load() != nil:
	case s.out.Kind == Markdown:
		drawMarkdown(&s.sink, gridOf(appendFilled(nil, s.heldTable.columns, s.held), s.held, false))
	default:
		return Write(s.out, "", s.heldTable.columns, s.held)
	}
	return s.flush()
}

// take holds a row back, or prints one that was encoded before the widths were set.
func (s *Stream[R]) take(row heldRow) {
	if s.layout.Load() != nil {
		s.buf = appendTableRow(s.buf, s.out.Kind, &s.heldTable, &row)
		s.spill()
		return
	}
	if s.held = append(s.held, row); len(s.held) > MaxDrawnRows {
		s.release()
	}
}

// release sets the widths from the held rows, and prints those.
func (s *Stream[R]) release() {
	s.heldTable.measure(s.held)
	s.layout.Store(&plainTable[R]{columns: s.columns, widths: s.heldTable.widths})
	if s.out.Kind == Markdown {
		s.buf = appendMarkdownHeader(s.buf, gridOf(s.heldTable.columns, s.held, false))
	} else if !s.out.NoHeader {
		s.buf = s.heldTable.appendHeader(s.buf)
	}
	for _, row := range s.held {
		s.take(row)
	}
	s.held = nil
}

func appendTableRow[R any](dst []byte, kind Kind, table *plainTable[R], row *R) []byte {
	if kind == Markdown {
		return appendMarkdownRow(dst, table.columns, row)
	}
	return table.appendRow(dst, row)
}

// heldRow is a row's cells, independent of the memory that the row came from.
type heldRow []Value

// heldMark starts an encoded heldRow. No finished line starts with it, since tables escape control characters.
const heldMark = 0

func heldColumns[R any](columns []Column[R]) []Column[heldRow] {
	held := make([]Column[heldRow], len(columns))
	for i := range columns {
		held[i] = retype(&columns[i], func(row *heldRow) Value { return (*row)[i] }, nil)
	}
	return held
}

// appendHeldRow encodes each cell as class, style, a number, and for text as many bytes as that number says.
func appendHeldRow[R any](dst []byte, columns []Column[R], row *R) []byte {
	dst = append(dst, heldMark)
	for i := range columns {
		v := columns[i].Value(row)
		dst = binary.LittleEndian.AppendUint64(append(dst, byte(min(v.class, classText)), byte(v.style)), uint64(v.num))
		if start := len(dst); v.class >= classText {
			dst = v.appendBare(dst)
			binary.LittleEndian.PutUint64(dst[start-8:], uint64(len(dst)-start))
		}
	}
	return dst
}

func readHeldRow(encoded []byte, cells int) (row heldRow, rest []byte) {
	row, rest = make(heldRow, cells), encoded[1:]
	for i := range row {
		v := Value{class: class(rest[0]), style: Style(rest[1]), num: int64(binary.LittleEndian.Uint64(rest[2:]))}
		rest = rest[10:]
		if v.class == classText {
			v, rest = Text(string(rest[:v.num])).Styled(v.style), rest[v.num:]
		}
		row[i] = v
	}
	return row, rest
}
