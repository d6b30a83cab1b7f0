package format

import (
	"iter"
	"slices"
)

// Section is the rows of one table among several.
type Section[R any] struct {
	// Title is printed above a table that is drawn on a terminal. It is not escaped, so [Escape] the names in it.
	Title string
	// Rows may be overwritten for the next section.
	Rows []R
}

// Write prints rows in the output's format. As JSON they are {"key": [...]}.
func Write[R any](out Output, key string, columns []Column[R], rows []R) error {
	return write(out, key, columns, len(rows), slices.Values([]Section[R]{{Rows: rows}}), false)
}

// WriteSections prints each section as a table with its own header and widths. In plain columns each follows an
// empty line, as in kafka-consumer-groups.sh. The other formats join the sections, as [Write] prints them.
// RowCount is the number of rows in all sections, which decides whether the tables are drawn.
func WriteSections[R any](out Output, key string, columns []Column[R], rowCount int, sections iter.Seq[Section[R]]) error {
	return write(out, key, columns, rowCount, sections, !out.Draws(rowCount))
}

func write[R any](out Output, key string, columns []Column[R], rowCount int, sections iter.Seq[Section[R]], emptyLine bool) error {
	if !out.Kind.ForPeople() || out.Kind == Markdown {
		return writeJoined(out, key, columns, sections)
	}
	columns = columnsOf(out.Kind, columns)
	s, table := sink{w: out.W}, textTable[R]{}
	for section := range sections {
		if emptyLine {
			s.buf = append(s.buf, '\n')
		}
		emptyLine = true
		if out.Draws(rowCount) {
			draw(&s, out, section.Title, gridOf(appendFilled(nil, columns, section.Rows), section.Rows, section.Title != ""))
		} else {
			s.buf = table.appendStart(s.buf, out, columns, section.Rows)
			table.writeRows(&s, section.Rows)
		}
		if !s.flushIfFull() {
			break
		}
	}
	return s.flush()
}

// appendStart chooses the columns and widths for a section in plain columns, and appends its header.
func (t *textTable[R]) appendStart(dst []byte, out Output, columns []Column[R], rows []R) []byte {
	t.columns = appendFilled(t.columns[:0], columns, rows)
	if t.measure(rows); out.NoHeader {
		return dst
	}
	return t.appendHeader(dst)
}

func writeJoined[R any](out Output, key string, columns []Column[R], sections iter.Seq[Section[R]]) error {
	stream := NewStream(out, key, columns)
	for section := range sections {
		for i := range section.Rows {
			if err := stream.Row(&section.Rows[i]); err != nil {
				return err
			}
		}
	}
	return stream.Close()
}
