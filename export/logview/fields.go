package logview

import (
	"encoding/base64"
	"unsafe"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsetlog"
)

// appendObject appends fields as a JSON object. Their names need no escaping.
func appendObject(dst []byte, fields offsetlog.Fields) []byte {
	return append(appendMembers(append(dst, '{'), fields), '}')
}

func appendMembers(dst []byte, fields offsetlog.Fields) []byte {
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
			dst = format.AppendInt(dst, field.Int)
		case offsetlog.Time:
			dst = format.UnixMillis(field.Int).AppendJSON(dst)
		case offsetlog.String:
			dst = format.AppendJSONString(dst, field.Text)
		case offsetlog.Bytes:
			dst = append(base64.StdEncoding.AppendEncode(append(dst, '"'), bytesOf(field.Text)), '"')
		case offsetlog.UUID:
			dst = append(appendUUID(append(dst, '"'), bytesOf(field.Text)), '"')
		case offsetlog.Object:
			dst = appendObject(dst, fields[i+1:][:field.Span])
		case offsetlog.List:
			dst = append(appendMembers(append(dst, '['), fields[i+1:][:field.Span]), ']')
		}
		i += int(field.Span)
	}
	return dst
}

// appendSummary appends name=value for each top-level field that says
// something in a few words. A list of objects shows its length.
func appendSummary(dst []byte, fields offsetlog.Fields) []byte {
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
			dst = appendMembers(dst, offsetlog.Fields{{Kind: field.Kind, Int: field.Int, Text: field.Text}})
		case len(content) > 0 && content[0].Kind != offsetlog.Object:
			dst = append(appendMembers(append(dst, '['), content), ']')
		default:
			var items int64
			for range content.All() {
				items++
			}
			dst = format.AppendInt(dst, items)
		}
	}
	return dst
}

func appendUUID(dst, id []byte) []byte { return base64.RawURLEncoding.AppendEncode(dst, id) }

// bytesOf and view convert without copying, for values that are used up at once.
func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
func view(data []byte) string    { return unsafe.String(unsafe.SliceData(data), len(data)) }
