package offsetlog

import (
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"
)

// maxFields bounds the decoded form of one record. A group of 1,000 members
// on 100,000 partitions needs a quarter of it.
const maxFields = 1 << 20

var (
	errShort    = errors.New("it ends in the middle of a field")
	errLong     = errors.New("bytes are left after its last field")
	errTooLarge = errors.New("it has more than the limit of 1,048,576 fields")
)

// parser reads bytes by their specs. After an error it reads only zeros.
type parser struct {
	data     []byte
	out      Fields
	err      error
	version  int16
	flexible bool
	foreign  bool // embedded messages are not a consumer's, as in Kafka Connect
}

// message reads all of data as one struct, into out.
func (p *parser) message(data []byte, specs []spec, version int16, flexible bool) error {
	p.data, p.out, p.err, p.version, p.flexible, p.foreign = data, p.out[:0], nil, version, flexible, false
	if p.structure(specs); p.err == nil && len(p.data) > 0 {
		return errLong
	}
	return p.err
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

// tags reads a struct's tagged fields, which ascend on the wire and in specs.
func (p *parser) tags(specs []spec) {
	var count uint64
	if p.flexible {
		count = p.uvarint()
	}
	var unknown Fields
	for ; count > 0 && p.err == nil; count-- {
		tag := int(p.uvarint())
		content := p.take(int(p.uvarint()))
		for ; len(specs) > 0 && specs[0].tag < tag; specs = specs[1:] {
			p.absent(&specs[0])
		}
		if len(specs) > 0 && specs[0].tag == tag {
			rest := p.data
			p.data = content
			p.value(&specs[0])
			p.data, specs = rest, specs[1:]
			continue
		}
		unknown = append(unknown, Field{Kind: Object, Span: 2},
			Field{Name: "tag", Kind: Number, Int: int64(tag)}, Field{Name: "data", Kind: Bytes, Text: view(content)})
		p.limit(len(unknown))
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
	// Filling the field in place is several times faster than appending a copy.
	at := len(p.out)
	if at == cap(p.out) {
		p.out = slices.Grow(p.out, 1)
	}
	p.out = p.out[:at+1]
	f := &p.out[at]
	f.Name, f.Text, f.Int, f.Span, f.Kind = s.name, text, number, 0, kind
}

func (p *parser) value(s *spec) {
	switch s.wire {
	case wireInt8:
		p.number(s, Number, int64(int8(p.fixed(1)[0])))
	case wireInt16:
		p.number(s, Number, int64(p.int16()))
	case wireUint16:
		p.number(s, Number, int64(uint16(p.int16())))
	case wireInt32:
		p.number(s, Number, int64(p.int32()))
	case wireInt64:
		p.number(s, Number, p.int64())
	case wireTime:
		p.number(s, Time, p.int64())
	case wireUUID:
		if id := p.fixed(16); [16]byte(id) == [16]byte{} {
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
		if s.nullable && int8(p.fixed(1)[0]) <= 0 { // Null is -1, but 0 in a tag.
			p.absent(s)
			return
		}
		at := p.open(s, Object)
		p.structure(s.parts)
		p.close(at)
	case wireArray:
		at := p.open(s, List)
		for count := p.length(s); count > 0 && p.err == nil; count-- {
			p.value(&s.parts[0])
			p.limit(0)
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
	text := view(p.take(size))
	if s.protocol {
		p.foreign = text != "consumer"
	}
	p.add(s, kind, 0, text)
}

// embedded reads a subscription or an assignment. Clients write these, and the
// broker stores them unread, so one that does not fit is shown raw and is no fault.
func (p *parser) embedded(s *spec) {
	content := p.take(max(p.length(s), 0))
	if len(content) == 0 {
		p.absent(s)
		return
	}
	at := p.open(s, Object)
	inner := parser{data: content, out: p.out}
	if !p.foreign {
		inner.version = inner.int16()
		inner.out = append(inner.out, Field{Name: "version", Kind: Number, Int: int64(inner.version)})
		inner.structure(s.parts) // Later versions only add fields at the end.
	}
	if p.out = inner.out; p.foreign || inner.err != nil || inner.version < 0 {
		p.out = append(p.out[:at+1], rawField(content))
	}
	if errors.Is(inner.err, errTooLarge) {
		p.fail(errTooLarge)
	}
	p.close(at)
}

func rawField(data []byte) Field { return Field{Name: "raw", Kind: Bytes, Text: view(data)} }

func (p *parser) open(s *spec, kind Kind) int {
	p.add(s, kind, 0, "")
	return len(p.out) - 1
}

func (p *parser) close(at int) { p.out[at].Span = int32(len(p.out) - at - 1) }

func (p *parser) limit(extra int) {
	if len(p.out)+extra > maxFields {
		p.fail(errTooLarge)
	}
}

// length is negative for null.
func (p *parser) length(s *spec) int {
	switch {
	case p.flexible:
		return int(p.uvarint()) - 1
	case s.wire == wireString:
		return int(p.int16())
	}
	return int(p.int32())
}

func (p *parser) int16() int16 { return int16(binary.BigEndian.Uint16(p.fixed(2))) }
func (p *parser) int32() int32 { return int32(binary.BigEndian.Uint32(p.fixed(4))) }
func (p *parser) int64() int64 { return int64(binary.BigEndian.Uint64(p.fixed(8))) }

func (p *parser) uvarint() uint64 {
	value, size := binary.Uvarint(p.data)
	if size <= 0 || value >= 1<<31 {
		p.fail(errShort)
		return 0
	}
	p.data = p.data[size:]
	return value
}

var zeros [16]byte

// fixed always returns size bytes, which must be at most 16.
func (p *parser) fixed(size int) []byte {
	if size > len(p.data) {
		p.fail(errShort)
		return zeros[:size]
	}
	field := p.data[:size]
	p.data = p.data[size:]
	return field
}

func (p *parser) take(size int) []byte {
	if size > len(p.data) {
		p.fail(errShort)
		return nil
	}
	field := p.data[:size]
	p.data = p.data[size:]
	return field
}

func (p *parser) fail(err error) {
	if p.data = nil; p.err == nil {
		p.err = err
	}
}

// view reads bytes as a string for as long as they stay unchanged.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
