package file

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kgroups/kgroups/internal/offsets"
)

func TestAPlanKeepsItsOptionsWhateverItsDescription(t *testing.T) {
	for _, test := range []struct {
		plan    offsets.Plan
		version int
	}{
		{offsets.Plan{Description: "reset --from a --rewind-only"}, 1},
		{offsets.Plan{Description: "delete --idle-for 30d"}, 1},
		{offsets.Plan{Description: "other words", RewindOnly: true}, 2},
		{offsets.Plan{IdleFor: time.Microsecond}, 2},
		{offsets.Plan{IdleFor: 30*24*time.Hour + time.Second}, 2},
	} {
		var text bytes.Buffer
		if err := WritePlan(&text, &test.plan); err != nil || !strings.HasPrefix(text.String(), fmt.Sprintf(`{"version":%d,`, test.version)) {
			t.Fatalf("want version %d, got %s%v", test.version, &text, err)
		}
		got, err := ParsePlanHead("plan", &text)
		if err != nil || got.RewindOnly != test.plan.RewindOnly || got.IdleFor != test.plan.IdleFor {
			t.Errorf("%+v became %+v, %v", test.plan, got, err)
		}
	}
}

func TestTheOptionsOfAPlan(t *testing.T) {
	for keys, want := range map[string]string{
		`"description":"reset --to-offset 7"`:                                                       "false 0s",
		`"description":"reset --to-offset 7 --rewind-only"`:                                         "true 0s",
		`"action":"undo","description":"undo a --rewind-only"`:                                      "false 0s",
		`"action":"delete","description":"delete --idle-for 2d"`:                                    "false 48h0m0s",
		`"action":"delete","description":"reset --from a","strategy":"delete --idle-for 1h5m"`:      "false 1h5m0s",
		`"action":"delete","description":"delete --idle-for long"`:                                  "is not a duration",
		`"action":"delete","idle_for":"2d"`:                                                         "false 48h0m0s",
		`"action":"delete","description":"delete --idle-for 2d","rewind_only":false,"idle_fr":"2d"`: "false 48h0m0s",
		`"description":"reset --to-offset 7 --rewind-only","rewind-only":true,"idle_for":null`:      "true 0s",
		`"idle_for":30`:       "must be null or a duration",
		`"idle_for":"0s"`:     "must be null or a duration",
		`"idle_for":["2d"]`:   "must be null or a duration",
		`"rewind_only":"yes"`: "must be true or false",
		`"rewind_only":{}`:    "must be true or false",
	} {
		store, err := Parse("plan", strings.NewReader(`{"version":1,`+keys+`,"changes":[]}`))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(store.Plan().RewindOnly, store.Plan().IdleFor)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
	}
}
