package format

import (
	"encoding/base64"
	"unicode/utf8"
)

// Payload is a record's key or value for programs: text if it is UTF-8, and else base64, so that nothing is lost.
// Nil is null. The value refers to data, or to the buffer, which is reused.
func Payload(buffer *[]byte, data []byte) Value {
	switch {
	case data == nil:
		return Null()
	case !utf8.Valid(data):
		*buffer = base64.StdEncoding.AppendEncode((*buffer)[:0], data)
		data = *buffer
	}
	return Text(view(data))
}

// PayloadEncoding says which of the two [Payload] chooses.
func PayloadEncoding(data []byte) Value {
	switch {
	case data == nil:
		return Null()
	case !utf8.Valid(data):
		return Text("base64")
	}
	return Text("utf-8")
}
