package reset

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/store/file"
)

type line = file.PlanLine

// Print shows a plan. As JSON it is the plan file.
func Print(out format.Output, plan *offsets.Plan) error {
	if out.Kind == format.JSON {
		return file.WritePlan(out.W, plan)
	}
	return format.Write(out, "changes", append(tableColumns(plan), file.PlanColumns()...), collectLines(plan))
}

// collectLines also gives a line to a group whose deletion or error no row shows.
func collectLines(plan *offsets.Plan) []line {
	count := len(plan.Groups)
	for i := range plan.Groups {
		count += len(plan.Groups[i].Rows)
	}
	lines := make([]line, 0, count)
	for i := range plan.Groups {
		group, shown := &plan.Groups[i], false
		for j := range group.Rows {
			shown = shown || group.Rows[j].Err != nil || group.Err == nil
			lines = append(lines, line{Group: group, PlanRow: &group.Rows[j]})
		}
		if !shown && (group.Delete || group.Err != nil) {
			blank := offsets.Change{TopicPartition: offsets.TopicPartition{Partition: offsets.None}, Err: group.Err}
			lines = append(lines, line{Group: group, PlanRow: &offsets.PlanRow{Change: blank}})
		}
	}
	return lines
}

func tableColumns(plan *offsets.Plan) []format.Column[line] {
	removes := plan.Action == offsets.ActionDelete || plan.Action == offsets.ActionDeleteOffsets
	return []format.Column[line]{
		{Header: "GROUP", MinWidth: 15, Shrink: true, Value: func(l *line) format.Value { return format.Text(l.Group.Name) }},
		{Header: "TOPIC", MinWidth: 15, Shrink: true, Value: func(l *line) format.Value { return format.Text(l.Topic) }},
		{Header: "PARTITION", Short: "PART", MinWidth: 10, Identifier: true, Value: func(l *line) format.Value { return format.IntOrNull(l.Partition) }},
		{Header: "OLD-OFFSET", Short: "OLD", Identifier: true, Value: func(l *line) format.Value { return format.IntOrNull(l.Old.Offset()) }},
		{Header: "NEW-OFFSET", Short: "NEW", Identifier: true, Value: func(l *line) format.Value { return format.IntOrNull(l.New.Offset()) }},
		{Header: "REPLAYED", Total: true, Optional: removes, Value: (*line).Replayed},
		{Header: "SKIPPED", Total: true, Optional: removes, Value: skippedCell},
		{Header: "TRANSLATION", Optional: true, Value: translationCell},
		{Header: "OLD-EPOCH", Wide: true, Identifier: true, Value: func(l *line) format.Value { return format.IntOrNull(l.Old.LeaderEpoch()) }},
		{Header: "NEW-EPOCH", Wide: true, Identifier: true, Value: func(l *line) format.Value { return format.IntOrNull(l.New.LeaderEpoch()) }},
		{Header: "OLD-METADATA", Wide: true, Shrink: true, Value: func(l *line) format.Value { return format.Text(l.Old.Metadata) }},
		{Header: "NEW-METADATA", Wide: true, Shrink: true, Value: func(l *line) format.Value { return format.Text(l.New.Metadata) }},
		{Header: "NOTES", Optional: true, Shrink: true, Value: func(l *line) format.Value { return notesCell(l, plan.Executed) }},
		{Header: "ERROR", Optional: true, Shrink: true, Value: func(l *line) format.Value { return format.Error(l.Err) }},
	}
}

func skippedCell(l *line) format.Value {
	if l.Distance > 0 {
		return l.Skipped().Styled(format.Yellow)
	}
	return l.Skipped()
}

func translationCell(l *line) format.Value {
	if l.Translation > offsets.Exact {
		return format.Text(l.Translation.String()).Styled(format.Yellow)
	}
	return format.TextOrNull(l.Translation.String())
}

func notesCell(l *line, executed bool) format.Value {
	var change string
	switch {
	case l.Err != nil, l.Notes&offsets.NoteDone != 0:
	case l.Group.Delete:
		change = "group " + passive("deleted", executed)
	case l.New.Placeholder:
		change = "stored as " + formatOffset(l.New)
	case l.Old.Placeholder && l.New.Committed():
		change = "replaces " + formatOffset(l.Old)
	case !l.New.Committed():
		change = "commit " + passive("removed", executed)
	case l.Group.Create:
		change = "new group"
	case !l.Old.Committed():
		change = "new commit"
	}
	if l.Notes == 0 && l.TranslationNote == "" {
		return format.TextOrNull(change)
	}
	var notes []string
	if l.Notes&offsets.NoteClampedToStart != 0 {
		notes = append(notes, fmt.Sprintf("%d clamped to log start", l.Requested))
	} else if l.Notes&offsets.NoteClampedToEnd != 0 {
		notes = append(notes, fmt.Sprintf("%d clamped to log end", l.Requested))
	}
	if l.TranslationNote != "" {
		notes = append(notes, l.TranslationNote)
	}
	for _, n := range noteTexts {
		if l.Notes&n.note != 0 {
			notes = append(notes, n.text)
		}
	}
	if change != "" {
		notes = append(notes, change)
	}
	return format.Text(strings.Join(notes, "; ")).Styled(format.Yellow)
}

var noteTexts = [...]struct {
	note offsets.Notes
	text string
}{
	{offsets.NoteNoRecordSince, "no record since then: log end"},
	{offsets.NoteNoCommitToKeep, "no commit to keep: log end"},
	{offsets.NotePastEnd, "past log end"},
	{offsets.NoteBelowStart, "below log start"},
	{offsets.NoteMoved, "moved since the plan"},
	{offsets.NoteDone, "already as planned"},
	{offsets.NoteEpochDropped, "saved epoch dropped"},
	{offsets.NoteMetadataDropped, "metadata dropped"},
	{offsets.NoteUnconfirmed, "write not confirmed"},
}

// DescribeWrite says what a saved plan was, so that nobody undoes the wrong one.
func DescribeWrite(plan *offsets.Plan) string {
	text := format.Escape(nameWrite(plan))
	if plan.Executed {
		text = "the write to undo is " + text
		if plan.Status == offsets.Unfinished {
			text += ", which is unfinished"
		}
	} else { // It may have been applied since, which the file does not show.
		text = "the plan to undo is " + text + ", made as a preview"
	}
	if who := plan.Who(); who != "" {
		text += ", by " + format.Escape(who)
	}
	if !plan.CreatedAt.IsZero() {
		text += ", " + format.Duration(max(time.Since(plan.CreatedAt), 0).Truncate(time.Second)) + " ago"
	}
	if plan.Reason != "" {
		text += "; reason: " + format.Escape(plan.Reason)
	}
	return text
}

func nameWrite(plan *offsets.Plan) string {
	if plan.Strategy != "" {
		return plan.Description + " (" + plan.Strategy + ")"
	}
	return cmp.Or(plan.Description, string(plan.Action))
}

// PrintBackups lists writes by their backups.
func PrintBackups(out format.Output, plans []offsets.Plan) error {
	type column = format.Column[offsets.Plan]
	names := func(p *offsets.Plan) []string {
		list := make([]string, len(p.Groups))
		for i := range p.Groups {
			list[i] = p.Groups[i].Name
		}
		return list
	}
	// A narrow terminal first leaves out the columns that are the same for every write.
	dropCluster, dropStore, dropUser := 5, 4, 0
	for i := range plans {
		if plans[i].ClusterID != plans[0].ClusterID {
			dropCluster, dropUser = 0, 2
		}
		if plans[i].Store != plans[0].Store {
			dropStore = 1
		}
	}
	return format.Write(out, "backups", []column{
		{Header: "ID", Key: "id", Value: func(p *offsets.Plan) format.Value { return format.Text(p.Backup) }},
		{Header: "TIME", Key: "created_at", Drop: 3, Value: func(p *offsets.Plan) format.Value { return format.Time(p.CreatedAt) }},
		{Header: "USER", Key: "user", Shrink: true, Drop: dropUser, Value: func(p *offsets.Plan) format.Value { return format.TextOrNull(p.User) }},
		{Header: "CLUSTER", Key: "cluster_id", Shrink: true, Drop: dropCluster, Value: func(p *offsets.Plan) format.Value { return format.TextOrNull(p.ClusterID) }},
		{Header: "STORE", Key: "store", Shrink: true, Drop: dropStore, Value: func(p *offsets.Plan) format.Value { return format.Text(p.Store) }},
		{Key: "action", Value: func(p *offsets.Plan) format.Value { return format.Text(string(p.Action)) }},
		{
			Header: "GROUPS", Key: "groups", Shrink: true, Primary: true,
			Value: func(p *offsets.Plan) format.Value { return format.Strings(names(p)) },
			Cell: func(p *offsets.Plan) format.Value {
				if len(p.Groups) > 3 {
					return format.Text(fmt.Sprintf("%s,+%d", p.Groups[0].Name, len(p.Groups)-1))
				}
				return format.Strings(names(p))
			},
		},
		{Header: "WRITE", Key: "description", Shrink: true, Value: func(p *offsets.Plan) format.Value {
			return format.Text(cmp.Or(p.Description, string(p.Action)))
		}, Cell: func(p *offsets.Plan) format.Value { return format.Text(nameWrite(p)) }},
		{
			Header: "STATUS", Key: "status", Optional: true,
			Value: func(p *offsets.Plan) format.Value { return format.TextOrNull(string(p.Status)) },
			Cell: func(p *offsets.Plan) format.Value {
				return format.NullUnless(p.Status == offsets.Unfinished, format.Text(string(p.Status)).Styled(format.Yellow))
			},
		},
		{Key: "strategy", Value: func(p *offsets.Plan) format.Value { return format.TextOrNull(p.Strategy) }},
		{Header: "HOST", Key: "host", Wide: true, Value: func(p *offsets.Plan) format.Value { return format.TextOrNull(p.Host) }},
		{Header: "LOGIN", Key: "login", Optional: true, Drop: 2, Value: func(p *offsets.Plan) format.Value { return format.TextOrNull(p.Login) }},
		{Header: "REASON", Key: "reason", Optional: true, Shrink: true, Value: func(p *offsets.Plan) format.Value { return format.TextOrNull(p.Reason) }},
	}, plans)
}

// Totals sums up a plan.
type Totals struct {
	Groups, Deleted       int
	Moved, Added, Removed int // commits
	Kept, Done            int // commits that are written unchanged, and that need no write
	Failed                int // rows, and groups without rows
	Replayed, Skipped     int64
	undo                  bool
}

// Total counts what a plan does.
func Total(plan *offsets.Plan) Totals {
	totals := Totals{Groups: len(plan.Groups), undo: plan.Action == offsets.ActionUndo}
	for i := range plan.Groups {
		group := &plan.Groups[i]
		if len(group.Rows) == 0 && group.Err == nil && plan.RewindOnly {
			totals.Groups-- // None of its partitions would move back.
		}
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

// NoChange reports whether the plan writes nothing.
func (t Totals) NoChange() bool { return t.Deleted+t.Moved+t.Added+t.Removed+t.Kept == 0 }

// Summary says in one line what a write did, or what it would do.
func (t Totals) Summary(executed bool) string {
	parts := []string{format.Count(t.Groups, "group")}
	if t.Deleted > 0 {
		parts[0] = format.Count(t.Deleted, "group") + " " + passive("deleted", executed)
	}
	counts := []int{t.Moved, t.Added, t.Removed, t.Kept}
	for i, what := range []string{"changed", "added", "removed", "written unchanged"} {
		if counts[i] > 0 {
			parts = append(parts, format.Count(counts[i], "offset")+" "+passive(what, executed))
		}
	}
	if t.Done > 0 && t.undo {
		parts = append(parts, format.Count(t.Done, "offset")+format.Plural(t.Done, " already has its old value", " already have their old values"))
	} else if t.Done > 0 {
		parts = append(parts, format.Count(t.Done, "offset")+" already as planned")
	}
	if t.Failed > 0 {
		parts = append(parts, format.Count(t.Failed, "row")+" failed")
	}
	text := strings.Join(parts, ", ")
	if t.Moved > 0 {
		verb := "would"
		if executed {
			verb = "will"
		}
		text += fmt.Sprintf("; the %s %s read %s again and skip %s", format.Plural(t.Groups, "group", "groups"), verb, format.Count(t.Replayed, "record"), format.Number(t.Skipped))
	}
	return text
}

// passive gives "deleted" after a write, and "would be deleted" in a preview.
func passive(participle string, executed bool) string {
	if executed {
		return participle
	}
	return "would be " + participle
}

func (t Totals) err() error {
	if t.Failed > 0 {
		return ErrPartial
	}
	return nil
}

// Failures names the first few rows of a plan that failed.
func Failures(plan *offsets.Plan) string {
	var failures examples
	for _, l := range collectLines(plan) {
		if l.Err != nil && l.Topic == "" {
			failures.add(func() string { return l.Group.Name + ": " + l.Err.Error() })
		} else if l.Err != nil {
			failures.add(func() string { return rowName(l.Group, l.PlanRow) + ": " + l.Err.Error() })
		}
	}
	return failures.join("\n  ")
}
