package format

import (
	"slices"
	"strings"
)

// measureMarkdown aligns numbers to the right. A table that is printed as a stream is not padded.
func (t *textTable[R]) measureMarkdown(rows []R, padded bool) {
	t.widths, t.alignRight = make([]int, len(t.columns)), make([]bool, len(t.columns))
	for i, column := range gridOf(t.columns, rows, false).columns {
		if t.alignRight[i] = column.numeric; !padded {
			continue
		}
		t.widths[i] = Width(column.header)
		for _, cell := range column.cells {
			if len(cell.text) <= maxAlignedCell {
				t.widths[i] = max(t.widths[i], Width(string(escapeMarkdown([]byte(cell.text), 0))))
			}
		}
	}
}

func (t *textTable[R]) appendMarkdownHeader(dst []byte) []byte {
	dst = t.appendMarkdownLine(dst, func(c *Column[R]) Value { return Text(c.Header) })
	for i, width := range t.widths {
		if dashes := strings.Repeat("-", max(width+1, 2)); t.alignRight[i] {
			dst = append(dst, "|"+dashes+":"...)
		} else {
			dst = append(dst, "|:"+dashes...)
		}
	}
	return append(dst, "|\n"...)
}

func (t *textTable[R]) appendMarkdownLine(dst []byte, cell func(*Column[R]) Value) []byte {
	for i := range t.columns {
		start, padding := len(dst)+2, 0
		dst, _ = appendCell(append(dst, "| "...), cell(&t.columns[i]))
		if dst = escapeMarkdown(dst, start); t.widths[i] > 0 {
			padding = max(t.widths[i]-Width(view(dst[start:])), 0)
		}
		if t.alignRight[i] && padding > 0 {
			dst, padding = slices.Insert(dst, start, appendSpaces(nil, padding)...), 0
		}
		dst = appendSpaces(dst, padding+1)
	}
	return append(dst, "|\n"...)
}

// escapeMarkdown puts a backslash before each character in dst[start:] that could end the cell or start markup.
func escapeMarkdown(dst []byte, start int) []byte {
	if !containsSpecial(view(dst[start:]), markdownSyntax) {
		return dst
	}
	end := len(dst)
	dst = slices.Grow(dst, roomToEscape(view(dst[start:])))
	text := dst[start:end]
	for i, b := range text {
		insideWord := b == '_' && i > 0 && i < len(text)-1 && isAlphanumeric(text[i-1]) && isAlphanumeric(text[i+1])
		if specialBytes[b]&markdownSyntax != 0 && !insideWord {
			dst = append(dst, '\\')
		}
		dst = append(dst, b)
	}
	return slices.Delete(dst, start, end)
}

func isAlphanumeric(b byte) bool {
	return '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}
