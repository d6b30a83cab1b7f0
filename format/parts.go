package format

import (
	"runtime"
	"slices"
	"sync"
)

// More than maxEncoders would make text faster than it can be written.
const maxEncoders = 4

// WriteParts is [WriteSections] on several cores, so the columns must be safe for concurrent use. The sections come in
// parts, and each part is kept in memory until those before it are written.
func WriteParts[R any](out Output, key string, columns []Column[R], rowCount int, parts [][]Section[R]) error {
	switch {
	case len(parts) < 2 || out.Draws(rowCount) || out.Kind == Markdown:
		return WriteSections(out, key, columns, rowCount, slices.Values(slices.Concat(parts...)))
	case out.Kind.ForPeople():
		columns = columnsOf(out.Kind, columns)
		return encodeInOrder(parts, func() encoder[Section[R]] { return &plainEncoder[R]{out: out, columns: columns} })
	}
	stream := NewStream(out, key, columns)
	if err := encodeInOrder(parts, func() encoder[Section[R]] { return streamEncoder[R]{stream.NewBuffer()} }); err != nil {
		return err
	}
	return stream.Close()
}

// An encoder collects items on one goroutine. Print writes them, and empties it.
type encoder[T any] interface {
	add(T)
	Print() error
}

// encodeInOrder gives the parts to the encoders in turn. Only one prints at a time, and all stop at the first error.
func encodeInOrder[T any](parts [][]T, newEncoder func() encoder[T]) error {
	printed := make([]chan error, len(parts)+1) // the outcome of all parts before this one
	for i := range printed {
		printed[i] = make(chan error, 1)
	}
	printed[0] <- nil
	var wg sync.WaitGroup
	count := min(runtime.GOMAXPROCS(0), maxEncoders)
	for first := range count {
		wg.Go(func() {
			var err error
			encoder := newEncoder()
			for i := first; i < len(parts); i += count {
				for n := 0; n < len(parts[i]) && err == nil; n++ {
					encoder.add(parts[i][n])
				}
				if err = <-printed[i]; err == nil {
					err = encoder.Print()
				}
				printed[i+1] <- err
			}
		})
	}
	wg.Wait()
	return <-printed[len(parts)]
}

type streamEncoder[R any] struct{ *Buffer[R] }

func (e streamEncoder[R]) add(section Section[R]) {
	for i := range section.Rows {
		e.Add(&section.Rows[i])
	}
}

type plainEncoder[R any] struct {
	out     Output
	columns []Column[R]
	table   textTable[R]
	encoded []byte
}

func (e *plainEncoder[R]) add(section Section[R]) {
	e.encoded = e.table.appendStart(append(e.encoded, '\n'), e.out, e.columns, section.Rows)
	for i := range section.Rows {
		e.encoded = e.table.appendRow(e.encoded, &section.Rows[i])
	}
}

func (e *plainEncoder[R]) Print() error {
	_, err := e.out.W.Write(e.encoded)
	e.encoded = e.encoded[:0]
	return err
}
