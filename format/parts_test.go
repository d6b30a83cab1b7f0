package format

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func partColumns() []Column[string] {
	return []Column[string]{
		{Header: "NAME", Key: "name", Value: func(s *string) Value { return Text(*s) }},
		{Header: "ODD", Key: "odd", Optional: true, Value: func(s *string) Value { return NullUnless(len(*s)%2 == 1, Bool(true)) }},
		{Header: "LENGTH", Key: "length", Value: func(s *string) Value { return Int(len(*s)) }},
	}
}

func TestWritePartsPrintsTheSameAsWriteSections(t *testing.T) {
	section := rapid.Custom(func(t *rapid.T) Section[string] {
		return Section[string]{Rows: rapid.SliceOfN(rapid.String(), 0, 4).Draw(t, "rows")}
	})
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.SliceOfN(section, 0, 3), 0, 9).Draw(t, "parts")
		out := Output{Kind: rapid.SampledFrom(Kinds()).Draw(t, "kind"), NoHeader: rapid.Bool().Draw(t, "no header"), Terminal: rapid.Bool().Draw(t, "terminal")}
		count := rapid.SampledFrom([]int{1, MaxDrawnRows + 1}).Draw(t, "count")
		var got, want bytes.Buffer
		out.W = &got
		err := WriteParts(out, "rows", partColumns(), count, parts)
		out.W = &want
		if err := errors.Join(err, WriteSections(out, "rows", partColumns(), count, slices.Values(slices.Concat(parts...)))); err != nil {
			t.Fatal(err)
		}
		if got.String() != want.String() {
			t.Fatalf("got\n%s\nwant\n%s", &got, &want)
		}
	})
}

// fullDisk fails from its third write on.
type fullDisk struct{ writes int }

var errFullDisk = errors.New("the disk is full")

func (d *fullDisk) Write(data []byte) (int, error) {
	if d.writes++; d.writes >= 3 {
		return 0, errFullDisk
	}
	return len(data), nil
}

func TestWritePartsStopsAtTheFirstFailedWrite(t *testing.T) {
	part := []Section[string]{{Rows: slices.Repeat([]string{"a row of some length"}, 5000)}}
	for _, kind := range []Kind{Plain, JSON, JSONL, CSV} {
		var disk fullDisk
		err := WriteParts(Output{W: &disk, Kind: kind}, "rows", partColumns(), 100_000, slices.Repeat([][]Section[string]{part}, 20))
		if !errors.Is(err, errFullDisk) || disk.writes != 3 {
			t.Errorf("%s: got %v after %d writes", kind, err, disk.writes)
		}
	}
}
