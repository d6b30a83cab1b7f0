package offsets

import (
	"strconv"
	"strings"
)

// Ranges gathers partition numbers, which must come in rising order.
type Ranges []struct{ first, last int32 }

// Add takes in the numbers from first to last, which are none if last is lower.
func (r *Ranges) Add(first, last int32) {
	switch n := len(*r) - 1; {
	case last < first:
	case n >= 0 && (*r)[n].last+1 == first:
		(*r)[n].last = last
	default:
		*r = append(*r, Ranges{{first, last}}...)
	}
}

// String gives the spelling that --topic takes after the colon: 0,4-7.
func (r Ranges) String() string {
	texts := make([]string, len(r))
	for i, numbers := range r {
		texts[i] = strconv.Itoa(int(numbers.first))
		if numbers.last > numbers.first {
			texts[i] += "-" + strconv.Itoa(int(numbers.last))
		}
	}
	return strings.Join(texts, ",")
}
