package describe

import (
	"fmt"
	"time"

	"github.com/kgroups/kgroups/format"
)

func (b *Breach) timed() bool { return b.Check == maxTimeLagCheck }

func (b *Breach) text(amount int64) string {
	if b.timed() {
		return format.Duration(time.Duration(amount))
	}
	return format.Number(amount)
}

// String tells of the breach in a line.
func (b *Breach) String() string {
	if !b.Known {
		return fmt.Sprintf("group %q: %s", b.Group, b.Detail)
	}
	return fmt.Sprintf("group %q is at %s against --%s %s", b.Group, b.text(b.value), b.Check, b.text(b.limit))
}

// PrintVerdict writes what breached. A table of nothing is left out.
func PrintVerdict(out format.Output, verdict Verdict) error {
	amountColumn := func(header, key string, amount func(*Breach) (int64, bool)) format.Column[Breach] {
		as := func(duration func(time.Duration) format.Value) func(*Breach) format.Value {
			return func(b *Breach) format.Value {
				n, known := amount(b)
				if known && b.timed() {
					return duration(time.Duration(n))
				}
				return intIfKnown(n, known)
			}
		}
		return format.Column[Breach]{
			Header: header, Key: key, MinWidth: numberWidth,
			Value: as(secondsValue), Cell: as(durationValue),
		}
	}
	columns := []format.Column[Breach]{
		{Header: "GROUP", Key: "group", MinWidth: nameWidth, Shrink: true, Value: func(b *Breach) format.Value { return format.Text(b.Group) }},
		{Header: "CHECK", Key: "check", MinWidth: nameWidth, Value: func(b *Breach) format.Value { return format.Text(b.Check).Styled(format.Red) }},
		amountColumn("LIMIT", "limit", func(b *Breach) (int64, bool) { return b.limit, true }),
		amountColumn("VALUE", "value", func(b *Breach) (int64, bool) { return b.value, b.Known }),
		{Header: "DETAIL", Key: "detail", Shrink: true, Value: func(b *Breach) format.Value { return format.TextOrNull(b.Detail) }},
	}
	switch {
	case out.Kind == format.JSON:
		return format.WriteDocument(out.W,
			format.Field{Key: "holds", Value: format.Bool(verdict.Holds())},
			format.Field{Key: "groups_checked", Value: format.Int(len(verdict.Report.Groups))},
			format.Field{Key: "breaches", Value: format.Objects(columns, verdict.Breaches)})
	case out.Kind.ForPeople() && len(verdict.Breaches) == 0:
		return nil
	}
	return format.Write(out, "breaches", columns, verdict.Breaches)
}
