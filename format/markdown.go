package format

import (
	"bytes"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter/renderer"
)

// drawMarkdown appends a short table with its columns lined up.
func drawMarkdown(s *sink, g *grid) {
	var drawn bytes.Buffer
	table := newTablewriter(&drawn, g, renderer.NewMarkdown())
	table.Header(g.line(func(c *gridColumn) string { return c.header }))
	if err := render(table, g, func(cell gridCell) string { return string(escapeMarkdown([]byte(cell.text), 0)) }); err != nil {
		s.err = err
	}
	s.buf = append(s.buf, drawn.Bytes()...)
}

// appendMarkdownHeader starts a long table. It is not padded, and renders the same as a short one.
func appendMarkdownHeader(dst []byte, g *grid) []byte {
	headers := g.line(func(c *gridColumn) string { return c.header })
	rules := g.line(func(c *gridColumn) string {
		if c.numeric {
			return "--:"
		}
		return ":--"
	})
	return append(dst, "| "+strings.Join(headers, " | ")+" |\n|"+strings.Join(rules, "|")+"|\n"...)
}

func appendMarkdownRow[R any](dst []byte, columns []Column[R], row *R) []byte {
	dst = append(dst, '|')
	for i := range columns {
		start := len(dst) + 1
		dst, _ = appendCell(append(dst, ' '), columns[i].Value(row))
		dst = append(escapeMarkdown(dst, start), ' ', '|')
	}
	return append(dst, '\n')
}

// escapeMarkdown puts a backslash before each character in dst[start:] that could end the cell or start markup.
func escapeMarkdown(dst []byte, start int) []byte {
	if !holds(view(dst[start:]), markup) {
		return dst
	}
	end := len(dst)
	text := dst[start:end]
	for i, b := range text {
		insideWord := b == '_' && i > 0 && i < len(text)-1 && isAlphanumeric(text[i-1]) && isAlphanumeric(text[i+1])
		if traitsOf[b]&markup != 0 && !insideWord {
			dst = append(dst, '\\')
		}
		dst = append(dst, b)
	}
	return slices.Delete(dst, start, end)
}

func isAlphanumeric(b byte) bool {
	return '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}
