package format

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"
)

// AppendInt appends n in decimal. Offsets are most of what we print, and writing the digits in place takes half
// the time of strconv.AppendInt, which copies them.
func AppendInt(dst []byte, n int64) []byte {
	const pairs = "00010203040506070809101112131415161718192021222324252627282930313233343536373839404142434445464748" +
		"495051525354555657585960616263646566676869707172737475767778798081828384858687888990919293949596979899"
	if n < 0 {
		return strconv.AppendInt(dst, n, 10)
	}
	rest := uint64(n)
	at := len(dst) + digitCount(rest)
	dst = slices.Grow(dst, at-len(dst))[:at]
	for ; rest >= 100; rest /= 100 {
		at -= 2
		pair := rest % 100 * 2
		dst[at], dst[at+1] = pairs[pair], pairs[pair+1]
	}
	dst[at-1] = pairs[rest*2+1]
	if rest >= 10 {
		dst[at-2] = pairs[rest*2]
	}
	return dst
}

var powersOfTen = [...]uint64{0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

func digitCount(n uint64) int {
	count := bits.Len64(n) * 1233 >> 12 // 1233/4096 is log10(2), so this is right or one too few
	if n >= powersOfTen[count] {
		count++
	}
	return count
}

// appendTime appends an instant in RFC 3339 and UTC.
func appendTime(dst []byte, unixMillis int64, withMillis bool) []byte {
	// Only this exact layout has a fast path in the time package, so the milliseconds are added by hand.
	t := time.UnixMilli(unixMillis).UTC()
	dst = t.AppendFormat(dst, time.RFC3339)
	if !withMillis {
		return dst
	}
	millis := t.Nanosecond() / 1e6
	return append(dst[:len(dst)-1], '.', byte('0'+millis/100), byte('0'+millis/10%10), byte('0'+millis%10), 'Z')
}

// Number is n with thousands separators: 1,234,567.
func Number[N integer](n N) string { return separateThousands(strconv.FormatInt(int64(n), 10)) }

func separateThousands(number string) string {
	end := strings.IndexByte(number, '.')
	if end < 0 {
		end = len(number)
	}
	for at := end - 3; at > 0 && number[at-1] != '-'; at -= 3 {
		number = number[:at] + "," + number[at:]
	}
	return number
}

// Count is a number with its noun, whose plural is regular: "1 group", "2,000 groups", "3 batches".
func Count[N integer](n N, noun string) string {
	plural := noun + "s"
	if strings.HasSuffix(noun, "ch") || strings.HasSuffix(noun, "s") {
		plural = noun + "es"
	}
	return Number(n) + " " + Plural(n, noun, plural)
}

// Plural chooses the words that agree with n.
func Plural[N integer](n N, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

// Duration is d in its two largest units, rounded down: "250ms", "45s", "1m33s", "2h", "3d4h".
func Duration(d time.Duration) string {
	millis, text := d.Milliseconds(), ""
	if millis < 0 {
		millis, text = -millis, "-"
	}
	if millis == 0 {
		return "0s"
	}
	units := [...]struct {
		millis int64
		name   string
	}{{86_400_000, "d"}, {3_600_000, "h"}, {60_000, "m"}, {1000, "s"}}
	for i, unit := range units {
		if millis < unit.millis {
			continue
		}
		text += strconv.FormatInt(millis/unit.millis, 10) + unit.name
		if rest := millis % unit.millis; i+1 < len(units) && rest >= units[i+1].millis {
			text += strconv.FormatInt(rest/units[i+1].millis, 10) + units[i+1].name
		}
		return text
	}
	return text + strconv.FormatInt(millis, 10) + "ms"
}
