package offsetlog

import (
	"errors"
	"iter"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kbin"
)

// maxFields bounds the decoded form of one record. A group of 1,000 members
// on 100,000 partitions needs a quarter of it.
const maxFields = 1 << 20

var (
	errShort    = errors.New("it ends in the middle of a field")
	errLong     = errors.New("bytes are left after its last field")
	errTooLarge = errors.New("it has more than the limit of 1,048,576 fields")
)

// parser reads bytes as their specs describe them.
type parser struct {
	in            kbin.Reader
	out           Fields
	tooLarge      bool
	version       int16
	flexible      bool
	otherProtocol bool // embedded messages do not use the consumer protocol, as in Kafka Connect
}

// message reads all of data as one struct, into out.
func (p *parser) message(data []byte, specs []spec, version int16, flexible bool) error {
	p.in, p.out, p.tooLarge, p.version, p.flexible, p.otherProtocol = kbin.Reader{Src: data}, p.out[:0], false, version, flexible, false
	switch p.structure(specs); {
	case p.tooLarge:
		return errTooLarge
	case !p.in.Ok():
		return errShort
	case len(p.in.Src) > 0:
		return errLong
	}
	return nil
}

func (p *parser) structure(specs []spec) {
	untagged := 0
	for ; untagged < len(specs) && specs[untagged].tag < 0; untagged++ {
		if s := &specs[untagged]; p.version < s.first || p.version > s.last {
			p.absent(s)
		} else {
			p.value(s)
		}
	}
	p.tags(specs[untagged:])
}

// tags reads a struct's tagged fields, which are in ascending order both on the wire and in specs.
func (p *parser) tags(specs []spec) {
	var count uint32
	if p.flexible {
		count = p.in.Uvarint()
	}
	var unknown Fields
	for ; p.ok(len(unknown)) && count > 0; count-- {
		tag := int(p.in.Uvarint())
		content := p.in.Span(int(p.in.Uvarint()))
		for ; len(specs) > 0 && specs[0].tag < tag; specs = specs[1:] {
			p.absent(&specs[0])
		}
		if len(specs) > 0 && specs[0].tag == tag {
			rest := p.in.Src
			p.in.Src = content
			p.value(&specs[0])
			p.in.Src, specs = rest, specs[1:]
			continue
		}
		unknown = append(unknown, Field{Kind: Object, Span: 2},
			Field{Name: "tag", Kind: Number, Int: int64(tag)}, Field{Name: "data", Kind: Bytes, Text: view(content)})
	}
	for i := range specs {
		p.absent(&specs[i])
	}
	if unknown != nil {
		p.out = append(append(p.out, Field{Name: "unknown_tags", Kind: List, Span: int32(len(unknown))}), unknown...)
	}
}

func (p *parser) absent(s *spec) {
	if s.wire == wireArray {
		p.add(s, List, 0, "")
	} else {
		p.add(s, Null, -1, "")
	}
}

func (p *parser) add(s *spec, kind Kind, number int64, text string) {
	p.out = append(p.out, Field{Name: s.name, Kind: kind, Int: number, Text: text})
}

func (p *parser) value(s *spec) {
	switch s.wire {
	case wireInt8:
		p.number(s, Number, int64(p.in.Int8()))
	case wireInt16:
		p.number(s, Number, int64(p.in.Int16()))
	case wireMemberVersion:
		p.in.Int16()
	case wireUint16:
		p.number(s, Number, int64(p.in.Uint16()))
	case wireInt32:
		p.number(s, Number, int64(p.in.Int32()))
	case wireInt64:
		p.number(s, Number, p.in.Int64())
	case wireTime:
		p.number(s, Time, p.in.Int64())
	case wireUUID:
		if id := p.in.Span(16); id == nil || [16]byte(id) == [16]byte{} {
			p.absent(s)
		} else {
			p.add(s, UUID, 0, view(id))
		}
	case wireString:
		p.sized(s, String)
	case wireBytes:
		p.sized(s, Bytes)
	case wireEmbedded:
		p.embedded(s)
	case wireStruct:
		if s.nullable && p.in.Int8() <= 0 { // Null is -1, but 0 in a tag.
			p.absent(s)
			return
		}
		at := p.open(s, Object)
		p.structure(s.parts)
		p.close(at)
	case wireArray:
		at := p.open(s, List)
		for count := p.length(s); p.ok(0) && count > 0; count-- {
			p.value(&s.parts[0])
		}
		p.close(at)
	}
}

func (p *parser) number(s *spec, kind Kind, number int64) {
	if s.optional && number < 0 {
		kind = Null
	}
	p.add(s, kind, number, "")
}

func (p *parser) sized(s *spec, kind Kind) {
	size := p.length(s)
	if size < 0 {
		p.absent(s)
		return
	}
	text := view(p.in.Span(size))
	if s.protocol {
		p.otherProtocol = text != "consumer"
	}
	p.add(s, kind, 0, text)
}

// embedded reads a subscription or an assignment. Clients write these and the broker does not check them, so one that
// cannot be parsed is shown as raw bytes and is not an error.
func (p *parser) embedded(s *spec) {
	content := p.in.Span(max(p.length(s), 0))
	if len(content) == 0 {
		p.absent(s)
		return
	}
	at := p.open(s, Object)
	inner := parser{in: kbin.Reader{Src: content}, out: p.out}
	if !p.otherProtocol {
		inner.version = inner.in.Int16()
		inner.out = append(inner.out, Field{Name: "version", Kind: Number, Int: int64(inner.version)})
		inner.structure(s.parts) // Later versions only add fields at the end.
	}
	if p.out = inner.out; p.otherProtocol || !inner.ok(0) || inner.version < 0 {
		p.out = append(p.out[:at+1], rawField(content))
	}
	p.tooLarge = p.tooLarge || inner.tooLarge
	p.close(at)
}

func rawField(data []byte) Field { return Field{Name: "raw", Kind: Bytes, Text: view(data)} }

func (p *parser) open(s *spec, kind Kind) int {
	p.add(s, kind, 0, "")
	return len(p.out) - 1
}

func (p *parser) close(at int) { p.out[at].Span = int32(len(p.out) - at - 1) }

// ok reports whether parsing can continue, given the number of fields that are not in p.out yet.
func (p *parser) ok(extra int) bool {
	p.tooLarge = p.tooLarge || len(p.out)+extra > maxFields
	return p.in.Ok() && !p.tooLarge
}

// length is negative for null.
func (p *parser) length(s *spec) int {
	switch {
	case p.flexible:
		return int(p.in.Uvarint()) - 1
	case s.wire == wireString:
		return int(p.in.Int16())
	}
	return int(p.in.Int32())
}

// view returns the bytes as a string without copying them, so they must not change while it is in use.
// With a copy, decode and export from files take 20% to 30% more CPU time.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Kind is what a Field holds.
type Kind uint8

// The kinds of field.
const (
	Null   Kind = iota // absent from this version, null, or Kafka's -1 for none
	Number             // in Int
	Time               // in Int, as milliseconds
	String             // in Text
	Bytes              // in Text
	UUID               // in Text, as 16 bytes
	Object             // the next Span fields
	List               // the next Span fields, whose items have no name
)

// Field is one decoded field. Text aliases the batch.
type Field struct {
	Name string
	Text string
	Int  int64
	Span int32
	Kind Kind
}

// Fields is a tree laid out flat, each container before its content, so that
// one slice serves every record and decoding allocates nothing.
type Fields []Field

// All yields each top-level field with its content.
func (f Fields) All() iter.Seq2[*Field, Fields] {
	return func(yield func(*Field, Fields) bool) {
		for rest := f; len(rest) > 0; {
			end := 1 + rest[0].Span
			if !yield(&rest[0], rest[1:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// Find returns a top-level field and its content; a missing one is null.
func (f Fields) Find(name string) (Field, Fields) {
	for field, content := range f.All() {
		if field.Name == name {
			return *field, content
		}
	}
	return Field{Name: name, Int: -1}, nil
}

// Text is the text of a top-level field.
func (f Fields) Text(name string) string {
	field, _ := f.Find(name)
	return field.Text
}

// Int is the number in a top-level field, or -1.
func (f Fields) Int(name string) int64 {
	field, _ := f.Find(name)
	return field.Int
}
