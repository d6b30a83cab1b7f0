package format

import (
	"slices"
	"strconv"
	"strings"
)

// UnescapeFormula removes the apostrophe that CSV output puts before text that a spreadsheet would run as a formula.
// Text that already looks escaped gets a second apostrophe, so that every text reads back exactly.
func UnescapeFormula(cell string) string {
	if rest, ok := strings.CutPrefix(cell, "'"); ok && looksLikeFormula(rest) {
		return rest
	}
	return cell
}

func looksLikeFormula(text string) bool {
	for i := range len(text) {
		switch text[i] {
		case '=', '+', '-', '@', '\t', '\r':
			return true
		case '\'', ' ': // some spreadsheets trim spaces first
		default:
			return false
		}
	}
	return false
}

func appendCSVHeader[R any](dst []byte, columns []Column[R]) []byte {
	for i := range columns {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, columns[i].Key...)
	}
	return append(dst, '\n')
}

func appendCSVRow[R any](dst []byte, columns []Column[R], row *R, out *Output) []byte {
	lineStart := len(dst)
	for i := range columns {
		if i > 0 {
			dst = append(dst, ',')
		}
		value, start := columns[i].Value(row), len(dst)
		switch value.class {
		case classNull:
		case classInt:
			dst = strconv.AppendInt(dst, value.num, 10)
		case classSafe:
			dst = append(dst, value.text()...)
		default:
			if dst = value.appendBare(dst); value.class >= classText && len(dst) > start {
				dst = escapeCSVCell(dst, start, out)
			}
		}
	}
	if len(dst) == lineStart {
		dst = append(dst, `""`...) // readers skip an empty line
	}
	return append(dst, '\n')
}

// escapeCSVCell escapes a formula in dst[start:], and adds quotes where they are needed.
func escapeCSVCell(dst []byte, start int, out *Output) []byte {
	if looksLikeFormula(view(dst[start:])) {
		if out.OnEscapedFormula != nil {
			out.OnEscapedFormula(string(dst[start:]))
		}
		dst = slices.Insert(dst, start, '\'')
	}
	if out.Terminal {
		dst, _ = escapeTail(dst, start)
	}
	if !needsQuotes(view(dst[start:])) {
		return dst
	}
	// The quoted form is built after the text, and then moved over it.
	end := len(dst)
	dst = append(slices.Grow(dst, roomToEscape(view(dst[start:]))), '"')
	for _, b := range dst[start:end] {
		if b == '"' {
			dst = append(dst, '"')
		}
		dst = append(dst, b)
	}
	return slices.Delete(append(dst, '"'), start, end)
}

// needsQuotes is also true for white space at either end and for a byte order mark, which a reader might remove.
func needsQuotes(text string) bool {
	return containsSpecial(text, csvSyntax) || len(strings.TrimSpace(text)) < len(text) || strings.HasPrefix(text, "\ufeff")
}
