package offsetlog

import "iter"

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
