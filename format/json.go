package format

import (
	"io"
	"iter"
	"slices"
	"strconv"
	"unicode/utf8"
)

// Field is one member of a JSON document.
type Field struct {
	Key   string
	Value Value
}

// WriteDocument streams one JSON object. Each item of a list of objects is on its own line, so that a saved
// document can be read, searched and compared line by line.
func WriteDocument(w io.Writer, fields ...Field) error {
	j := jsonWriter{sink: sink{w: w}, lines: true}
	j.fields(fields)
	j.buf = append(j.buf, '\n')
	return j.flush()
}

// Fields is a JSON object with the given members.
func Fields(fields ...Field) Value {
	return nested(func(j *jsonWriter) { j.fields(fields) })
}

// Object is a row as a JSON object, or null for nil.
func Object[R any](columns []Column[R], row *R) Value {
	if row == nil {
		return Null()
	}
	return nested(func(j *jsonWriter) { j.buf = appendObject(j.buf, columns, row, j) })
}

// Objects is rows as a JSON list of objects.
func Objects[R any](columns []Column[R], rows []R) Value {
	if len(rows) == 0 {
		return emptyList() // Most lists inside a row are empty, and this allocates nothing.
	}
	return ObjectsFrom(columns, func(yield func(*R) bool) {
		for i := range rows {
			if !yield(&rows[i]) {
				return
			}
		}
	})
}

// ObjectsFrom is [Objects] for rows that are made as they are printed.
func ObjectsFrom[R any](columns []Column[R], rows iter.Seq[*R]) Value {
	return nested(func(j *jsonWriter) {
		j.buf = append(j.buf, '[')
		j.depth++
		empty := true
		for row := range rows {
			if !empty {
				j.buf = append(j.buf, ',')
			}
			if j.newLine(); j.lines && !j.flushIfFull() {
				break
			}
			j.buf, empty = appendObject(j.buf, columns, row, j), false
		}
		if j.depth--; !empty {
			j.newLine()
		}
		j.buf = append(j.buf, ']')
	})
}

// Ints is a JSON list of numbers.
func Ints(list []int32) Value {
	encoded := append(make([]byte, 0, 2+4*len(list)), '[')
	for i, number := range list {
		if i > 0 {
			encoded = append(encoded, ',')
		}
		encoded = strconv.AppendInt(encoded, int64(number), 10)
	}
	return RawJSON(append(encoded, ']'))
}

// jsonWriter writes nested values.
type jsonWriter struct {
	sink
	lines bool // a document: list items get their own lines, and the buffer is written out between them
	depth int
}

func (j *jsonWriter) fields(fields []Field) {
	j.buf = append(j.buf, '{')
	for i, field := range fields {
		if i > 0 {
			j.buf = append(j.buf, ',')
		}
		j.buf = append(AppendJSONString(j.buf, field.Key), ':')
		if field.Value.class == classNested {
			field.Value.nested()(j)
		} else {
			j.buf = field.Value.AppendJSON(j.buf)
		}
	}
	j.buf = append(j.buf, '}')
}

func (j *jsonWriter) newLine() {
	if j.lines {
		j.buf = appendSpaces(append(j.buf, '\n'), 2*j.depth)
	}
}

// appendObject appends a row as an object. Nested values go through the enclosing writer, if there is one.
func appendObject[R any](dst []byte, columns []Column[R], row *R, enclosing *jsonWriter) []byte {
	before := byte('{')
	for i := range columns {
		column := &columns[i]
		if column.Key == "" {
			continue
		}
		dst = append(append(append(dst, before, '"'), column.Key...), '"', ':')
		before = ','
		if value := column.Value(row); value.class == classNested && enclosing != nil {
			enclosing.buf = dst
			value.nested()(enclosing)
			dst = enclosing.buf
		} else {
			dst = value.AppendJSON(dst)
		}
	}
	if before == '{' {
		dst = append(dst, '{')
	}
	return append(dst, '}')
}

// AppendJSON appends the value as JSON on one line.
func (v Value) AppendJSON(dst []byte) []byte {
	switch v.class {
	case classNull, classUnknown:
		return append(dst, "null"...)
	case classInt:
		return strconv.AppendInt(dst, v.num, 10)
	case classText:
		return AppendJSONString(dst, v.text())
	case classSafe:
		return append(append(append(dst, '"'), v.text()...), '"')
	case classRaw:
		return append(dst, v.text()...)
	case classSeconds, classMillis:
		return append(v.appendBare(append(dst, '"')), '"')
	case classStrings:
		dst = append(dst, '[')
		for i, item := range v.strings() {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = AppendJSONString(dst, item)
		}
		return append(dst, ']')
	case classNested:
		j := jsonWriter{sink: sink{buf: dst}}
		v.nested()(&j)
		return j.buf
	default:
		return v.appendBare(dst)
	}
}

// AppendJSONString appends text in quotes. Characters that could control a terminal are escaped, and invalid UTF-8,
// which JSON cannot hold, becomes U+FFFD.
func AppendJSONString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	plain := 0
	for plain < len(text) && text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' && text[plain] != '\\' {
		plain++
	}
	if dst = append(dst, text[:plain]...); plain == len(text) {
		return append(dst, '"')
	}
	dst = slices.Grow(dst, roomToEscape(text[plain:]))
	for _, r := range text[plain:] {
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case r == '\n':
			dst = append(dst, `\n`...)
		case needsEscape(r):
			dst = appendCodePoint(dst, r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return append(dst, '"')
}
