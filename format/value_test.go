package format

import (
	"slices"
	"strings"
	"testing"
)

func TestSafeTextLooksLikeOtherText(t *testing.T) {
	rows := [][]byte{[]byte("2027-01-02T10:15:00.123Z"), []byte("a")}
	printed := func(out Output, value func([]byte) Value) string {
		var text strings.Builder
		out.W = &text
		column := Column[[]byte]{Header: "TIME", Key: "time", Value: func(row *[]byte) Value { return value(*row) }}
		if err := Write(out, "rows", []Column[[]byte]{column, column}, rows); err != nil {
			t.Fatal(err)
		}
		return text.String()
	}
	for _, kind := range Kinds() {
		for _, out := range []Output{{Kind: kind}, {Kind: kind, Terminal: true}} {
			if got, want := printed(out, Safe), printed(out, Bytes); got != want {
				t.Errorf("%+v printed\n%s\nwant\n%s", out, got, want)
			}
		}
	}
}

func TestOneVeryLongCellWidensNoOtherRow(t *testing.T) {
	rows := append(slices.Repeat([]string{"short"}, 100), strings.Repeat("long", 10_000))
	column := Column[string]{Header: "VALUE", Value: func(row *string) Value { return Text(*row) }}
	for _, kind := range []Kind{Table, Wide, Markdown} {
		var text strings.Builder
		if err := Write(Output{W: &text, Kind: kind}, "rows", []Column[string]{column, column}, rows); err != nil {
			t.Fatal(err)
		}
		if long := rows[len(rows)-1]; strings.Count(text.String(), long) != 2 || text.Len() > 3*len(long) {
			t.Errorf("%s has %d bytes: %.200s", kind, text.Len(), &text)
		}
	}
}

func TestATerminalThatIsTooNarrowShortensAVeryLongCell(t *testing.T) {
	rows := []string{"short", strings.Repeat("long", 10_000)}
	column := Column[string]{Header: "VALUE", Value: func(row *string) Value { return Text(*row) }}
	for _, width := range []int{0, 5} {
		var text strings.Builder
		err := Write(Output{W: &text, Kind: Wide, Terminal: true, Width: width}, "rows", []Column[string]{column, column}, rows)
		if err != nil || strings.Count(text.String(), "…") != 2 || Width(text.String()) > 10*maxAlignedCell {
			t.Errorf("at %d columns, %d bytes: %v", width, text.Len(), err)
		}
	}
}
