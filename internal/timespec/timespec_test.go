package timespec

import (
	"strings"
	"testing"
	"time"
)

func TestParseInstant(t *testing.T) {
	for text, want := range map[string]string{
		"2027-01-02T09:30:00Z":          "2027-01-02T09:30:00Z",
		"2027-01-02T09:30Z":             "2027-01-02T09:30:00Z",
		" 2027-01-02 09:30:00z ":        "2027-01-02T09:30:00Z",
		"2027-01-02T09:30:00.5Z":        "2027-01-02T09:30:00.5Z",
		"2027-01-02T09:30:00.000+0530":  "2027-01-02T04:00:00Z",
		"2027-01-02T09:30:00.000+05:30": "2027-01-02T04:00:00Z",
		"2027-01-02T09:30:00.000-02":    "2027-01-02T11:30:00Z",
		"2027-01-02T09:30:00.000":       "2027-01-02T09:30:00Z",
		"2027-01-02":                    "2027-01-02T00:00:00Z",
		"1798882200123":                 "2027-01-02T09:30:00.123Z",
	} {
		got, err := ParseInstant(text, time.UTC)
		if err != nil || got.UTC().Format(time.RFC3339Nano) != want {
			t.Errorf("%q gives %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestParseInstantRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"2027-01-02T09:30":         "2027-01-02T09:30:00Z for UTC, or 2027-01-02T09:30:00+01:00 for local",
		"2027-02-30T09:30Z":        "does not exist: day out of range",
		"2027-01-02T25:30Z":        "does not exist: hour out of range",
		"24-01-02T09:30:00.000Z":   "is not a time",
		"0024-01-02T09:30:00.000Z": "before 1970",
		"2027-01-02T09:30:00Zulu":  "is not a time",
		"01.02.2027":               "is not a time",
		"1798882200":               "looks like seconds since 1970, and Kafka counts milliseconds; write 1798882200000",
		"1798882200.5":             "looks like seconds",
		"1798882200123456":         "looks like microseconds",
		"1798882200123456789":      "looks like nanoseconds",
		"20270102":                 "neither",
		"":                         "is not a time",
	} {
		if _, err := ParseInstant(text, time.FixedZone("CET", 3600)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v; want %q", text, err, want)
		}
	}
}

func TestParseDuration(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"90m": 90 * time.Minute, "2d12h": 60 * time.Hour, "1w": 7 * day, "1.5d": 36 * time.Hour, "250ms": 250 * time.Millisecond, "0": 0,
		"PT1H30M": 90 * time.Minute, "p2d": 2 * day, "P1W": 7 * day, "P1DT0.5S": day + time.Second/2, "PT0S": 0,
	} {
		if got, err := ParseDuration(text); err != nil || got != want {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "90", "P", "PT", "P1DT", "P1M", "P1H", "PT1H1H", "-5m", "PT-5M", "1M", "1h2d", "999999w", "d"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q gives %v; want an error", text, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"2027-01-02T09:30:00.5+01:00", "1798882200", "P1DT2H", "1w2d3h"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if duration, err := ParseDuration(text); err == nil && duration < 0 {
			t.Errorf("%q gives the negative %v", text, duration)
		}
		if instant, err := ParseInstant(text, time.UTC); err == nil && instant.Year() < 1970 {
			t.Errorf("%q gives %v", text, instant)
		}
	})
}
