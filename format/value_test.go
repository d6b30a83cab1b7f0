package format

import (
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
