package reset

import (
	"fmt"
	"strings"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsets"
)

// Totals sums up a plan.
type Totals struct {
	Groups, Deleted       int
	Moved, Added, Removed int // commits
	Kept, Done            int // commits that are written unchanged, and that need no write
	Failed                int // rows, and groups without rows
	Replayed, Skipped     int64
}

// Total counts what a plan does.
func Total(plan *offsets.Plan) Totals {
	totals := Totals{Groups: len(plan.Groups)}
	for i := range plan.Groups {
		group := &plan.Groups[i]
		failed := totals.Failed
		for j := range group.Rows {
			totals.add(&group.Rows[j])
		}
		if group.Err != nil && totals.Failed == failed {
			totals.Failed++
		} else if group.Delete && group.Err == nil {
			totals.Deleted++
		}
	}
	return totals
}

func (t *Totals) add(row *offsets.PlanRow) {
	switch {
	case row.Err != nil:
		t.Failed++
	case row.Notes&offsets.NoteDone != 0:
		t.Done++
	case !row.New.Stored():
		t.Removed++
	case !row.Old.Stored():
		t.Added++
	case row.Old == row.New:
		t.Kept++
	default:
		t.Moved++
		t.Replayed += max(-row.Distance, 0)
		t.Skipped += max(row.Distance, 0)
	}
}

// Idle reports whether the plan writes nothing.
func (t Totals) Idle() bool { return t.Deleted+t.Moved+t.Added+t.Removed+t.Kept == 0 }

func (t Totals) String() string {
	parts := []string{format.Count(t.Groups, "group")}
	if t.Deleted > 0 {
		parts[0] = format.Count(t.Deleted, "group") + " deleted"
	}
	for _, part := range []struct {
		count int
		what  string
	}{{t.Moved, "moved"}, {t.Added, "added"}, {t.Removed, "removed"}, {t.Kept, "unchanged"}, {t.Done, "already as planned"}} {
		if part.count > 0 {
			parts = append(parts, format.Count(part.count, "commit")+" "+part.what)
		}
	}
	if t.Failed > 0 {
		parts = append(parts, format.Count(t.Failed, "row")+" failed")
	}
	text := strings.Join(parts, ", ")
	if t.Moved > 0 {
		text += fmt.Sprintf("; %s replayed, %s skipped", format.Count(t.Replayed, "record"), format.Number(t.Skipped))
	}
	return text
}

// Failures names the first few rows of a plan that failed, or is empty.
func Failures(plan *offsets.Plan) string {
	var failures examples
	for line := range tableLines(plan) {
		if err := line.Err; err != nil {
			failures.add(func() string {
				if line.Topic == "" {
					return line.Group.Name + ": " + err.Error()
				}
				return rowName(line.Group, line.PlanRow) + ": " + err.Error()
			})
		}
	}
	return failures.join("\n  ")
}
