package format

import (
	"encoding/base64"
	"math"
	"strconv"
	"time"
	"unicode/utf8"
	"unsafe"
)

// Value is one typed cell. The zero Value is null.
//
// It is packed like slog.Value, so that it is passed in registers and needs no allocation.
// It refers to the text or slice that it was made from, and is valid only until the next cell is read.
type Value struct {
	data  unsafe.Pointer // text, the first of a list of strings, or a nested writer
	num   int64          // the number itself, or the length of data
	class class
	style Style
}

type class uint8

const (
	classNull class = iota
	classUnknown
	classInt
	classFloat
	classBool
	classSeconds
	classMillis
	classText
	classSafe
	classStrings
	classRaw
	classNested
)

// Null is a missing value: "-" in tables, empty in CSV, null in JSON.
func Null() Value { return Value{} }

// Unknown is the null of a row that failed. Unlike [Null], it makes the column's total unknown too.
func Unknown() Value { return Value{class: classUnknown} }

// NullUnless is the value if it is known, and null otherwise.
func NullUnless(known bool, value Value) Value {
	if !known {
		return Value{}
	}
	return value
}

type integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32
}

// Int is a whole number.
func Int[N integer](n N) Value { return Value{class: classInt, num: int64(n)} }

// IntOrNull is null for a negative number, which is how Kafka says that there is none.
func IntOrNull[N integer](n N) Value { return NullUnless(n >= 0, Int(n)) }

// Float is a number with a fraction, of which tables show one digit. NaN and the infinities are null.
func Float(f float64) Value {
	return NullUnless(!math.IsNaN(f) && !math.IsInf(f, 0), Value{class: classFloat, num: int64(math.Float64bits(f))})
}

// Bool is true or false.
func Bool(b bool) Value {
	if b {
		return Value{class: classBool, num: 1}
	}
	return Value{class: classBool}
}

// Text is untrusted text, which each format escapes. Tables print "-" for an empty one.
func Text(text string) Value {
	return Value{class: classText, data: unsafe.Pointer(unsafe.StringData(text)), num: int64(len(text))}
}

// Bytes is [Text] for bytes, which it does not copy.
func Bytes(text []byte) Value { return Text(view(text)) }

// Safe is text of our own that no format needs to escape or quote, such as a formatted time. It must start with a
// letter or a digit, and have only letters, digits and the characters - : and . after that.
func Safe(text []byte) Value {
	v := Bytes(text)
	v.class = classSafe
	return v
}

// TextOrNull is null for empty text.
func TextOrNull(text string) Value { return NullUnless(text != "", Text(text)) }

// Error is an error's message, or null for nil.
func Error(err error) Value {
	if err == nil {
		return Value{}
	}
	return Text(err.Error()).Styled(Red)
}

// Time is a time in RFC 3339 and UTC, to the second. The zero time is null.
func Time(t time.Time) Value {
	return NullUnless(!t.IsZero(), Value{class: classSeconds, num: t.UnixMilli()})
}

// TimeMillis is [Time] with milliseconds.
func TimeMillis(t time.Time) Value {
	return NullUnless(!t.IsZero(), Value{class: classMillis, num: t.UnixMilli()})
}

// UnixMillis is [TimeMillis] for one of Kafka's timestamps. A negative one is null.
func UnixMillis(millis int64) Value {
	return NullUnless(millis >= 0, Value{class: classMillis, num: millis})
}

// Strings is a list in JSON, and joined by commas elsewhere.
func Strings[S ~string](list []S) Value {
	return Value{class: classStrings, data: unsafe.Pointer(unsafe.SliceData(list)), num: int64(len(list))}
}

// RawJSON is valid JSON on one line, which other formats show as text. An empty slice is null.
func RawJSON(encoded []byte) Value {
	return NullUnless(len(encoded) > 0, Value{class: classRaw, data: unsafe.Pointer(unsafe.SliceData(encoded)), num: int64(len(encoded))})
}

func emptyList() Value {
	v := Text("[]")
	v.class = classRaw
	return v
}

func nested(write func(*jsonWriter)) Value {
	return Value{class: classNested, data: unsafe.Pointer(&write)}
}

// Styled sets how the value looks on a terminal.
func (v Value) Styled(style Style) Value {
	v.style = style
	return v
}

func (v Value) text() string              { return unsafe.String((*byte)(v.data), v.num) }
func (v Value) strings() []string         { return unsafe.Slice((*string)(v.data), v.num) }
func (v Value) float() float64            { return math.Float64frombits(uint64(v.num)) }
func (v Value) nested() func(*jsonWriter) { return *(*func(*jsonWriter))(v.data) }

// blank reports whether a table has nothing to show for the value.
func (v Value) blank() bool {
	if v.class == classStrings {
		return v.num == 0 || v.num == 1 && v.strings()[0] == ""
	}
	return v.class <= classUnknown || v.class == classText && v.num == 0
}

// appendBare appends the value in full, without quotes or escapes. Null is nothing.
func (v Value) appendBare(dst []byte) []byte {
	switch v.class {
	case classInt:
		return strconv.AppendInt(dst, v.num, 10)
	case classFloat:
		return strconv.AppendFloat(dst, v.float(), 'f', -1, 64)
	case classBool:
		return strconv.AppendBool(dst, v.num != 0)
	case classSeconds, classMillis:
		return appendTime(dst, v.num, v.class == classMillis)
	case classText, classSafe, classRaw:
		return append(dst, v.text()...)
	case classStrings:
		for i, item := range v.strings() {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = append(dst, item...)
		}
		return dst
	case classNested:
		return v.AppendJSON(dst)
	default:
		return dst
	}
}

// view returns the bytes as a string without copying them, so they must not change while it is in use.
// With a copy, dump takes about 50% more CPU time, and decode -o csv over 10% more.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Payload is a record's key or value in JSON or CSV: text if it is UTF-8, and base64 otherwise, so that nothing is lost.
// Nil is null. The value refers to data, or to the buffer, which is reused.
func Payload(buffer *[]byte, data []byte) Value {
	if !utf8.Valid(data) {
		*buffer = base64.StdEncoding.AppendEncode((*buffer)[:0], data)
		data = *buffer
	}
	return NullUnless(data != nil, Bytes(data))
}

// PayloadEncoding names the encoding that [Payload] uses.
func PayloadEncoding(data []byte) Value {
	if !utf8.Valid(data) {
		return Text("base64")
	}
	return NullUnless(data != nil, Text("utf-8"))
}
