package format

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// appendCell appends a value as tables show it, and returns its width in terminal cells.
func appendCell(dst []byte, v Value) ([]byte, int) {
	start := len(dst)
	switch {
	case v.class == classInt:
		dst = strconv.AppendInt(dst, v.num, 10)
	case v.class == classSafe, v.class == classText && v.num > 0 && printableASCII(v.text()) && !hasSpaceAtAnEnd(v.text()):
		dst = append(dst, v.text()...)
	case v.blank():
		return append(dst, '-'), 1
	case v.class == classFloat:
		dst = strconv.AppendFloat(dst, v.float(), 'f', 1, 64)
	case v.class >= classText:
		if dst = v.appendBare(dst); hasSpaceAtAnEnd(view(dst[start:])) {
			dst = appendWithVisibleEnds(dst[:start], string(dst[start:]))
		}
		return escapeTail(dst, start)
	default:
		dst = v.appendBare(dst)
	}
	return dst, len(dst) - start
}

func hasSpaceAtAnEnd(text string) bool {
	return text != "" && (text[0] == ' ' || text[len(text)-1] == ' ')
}

// appendWithVisibleEnds escapes a space at either end. It would look like padding, and "app " like "app".
func appendWithVisibleEnds(dst []byte, text string) []byte {
	text, leading := strings.CutPrefix(text, " ")
	text, trailing := strings.CutSuffix(text, " ")
	if leading {
		dst = append(dst, `\x20`...)
	}
	if dst = append(dst, text...); trailing {
		dst = append(dst, `\x20`...)
	}
	return dst
}

// escapeTail escapes the text in dst[start:], and returns its width in terminal cells.
func escapeTail(dst []byte, start int) ([]byte, int) {
	text := view(dst[start:])
	if printableASCII(text) {
		return dst, len(text)
	}
	dst = slices.Delete(appendEscaped(dst, text), start, start+len(text))
	return dst, Width(view(dst[start:]))
}

func appendSpaces(dst []byte, count int) []byte {
	// Appending a constant is cheaper than a call to copy, even if most of it is cut off again.
	end := len(dst) + count
	for len(dst) < end {
		dst = append(dst, "                "...)
	}
	return dst[:end]
}

// A cell of more than maxAlignedCell bytes does not widen its column, because that would make every row as long.
const maxAlignedCell = 1000

// textTable is a table in Markdown or in plain columns. Plain columns are the layout of kafka-consumer-groups.sh:
// left-aligned, with one space between them.
type textTable[R any] struct {
	columns    []Column[R]
	widths     []int
	alignRight []bool // nil unless the table is Markdown
	scratch    []byte
}

// measure sets the widths for these rows. The last column is never padded, so it needs none.
func (t *textTable[R]) measure(rows []R) {
	t.widths = t.widths[:0]
	for i := range t.columns {
		t.widths = append(t.widths, max(t.columns[i].MinWidth, len(t.columns[i].Header)))
	}
	for r := range rows {
		for i := range len(t.columns) - 1 {
			if v := t.columns[i].Value(&rows[r]); !fitsWithoutRendering(v, t.widths[i]) {
				var width int
				if t.scratch, width = appendCell(t.scratch[:0], v); len(t.scratch) <= maxAlignedCell {
					t.widths[i] = max(t.widths[i], width)
				}
			}
		}
	}
}

// fitsWithoutRendering avoids rendering most cells only to measure them.
func fitsWithoutRendering(v Value, width int) bool {
	switch v.class {
	case classInt:
		return v.num >= 0 && float64(v.num) < math.Pow10(width)
	case classText:
		return v.num <= int64(width) && printableASCII(v.text()) && !hasSpaceAtAnEnd(v.text())
	default:
		return v.class <= classUnknown
	}
}

func (t *textTable[R]) appendHeader(dst []byte) []byte {
	for i := range t.columns {
		header := t.columns[i].Header
		dst = append(dst, header...)
		if i < len(t.columns)-1 {
			dst = appendSpaces(dst, t.widths[i]-len(header)+1)
		}
	}
	return append(dst, '\n')
}

func (t *textTable[R]) appendRow(dst []byte, row *R) []byte {
	if t.alignRight != nil {
		return t.appendMarkdownLine(dst, func(c *Column[R]) Value { return c.Value(row) })
	}
	for i := range t.columns {
		var width int
		dst, width = appendCell(dst, t.columns[i].Value(row))
		if i < len(t.columns)-1 {
			dst = appendSpaces(dst, max(t.widths[i]-width, 0)+1)
		}
	}
	return append(dst, '\n')
}

func (t *textTable[R]) writeRows(s *sink, rows []R) {
	for i := 0; i < len(rows) && s.flushIfFull(); i++ {
		s.buf = t.appendRow(s.buf, &rows[i])
	}
}
