package file

import (
	"io"
	"iter"
	"slices"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsets"
)

// PlanLine is a row of a plan with its group.
type PlanLine struct {
	Group *offsets.GroupPlan
	*offsets.PlanRow
}

// PlanColumns are the keys of a plan's changes.
func PlanColumns() []format.Column[PlanLine] {
	type column = format.Column[PlanLine]
	topicID := topicIDs()
	metadata := func(p offsets.Position) format.Value {
		return format.NullUnless(p.Committed(), format.Text(p.Metadata))
	}
	placeholder := func(p offsets.Position) format.Value { return format.NullUnless(p.Placeholder, format.Int(p.Offset())) }
	return []column{
		{Key: "group", Value: func(l *PlanLine) format.Value { return format.Text(l.Group.Name) }},
		{Key: "topic", Value: func(l *PlanLine) format.Value { return format.TextOrNull(l.Topic) }},
		{Key: "topic_id", Value: func(l *PlanLine) format.Value { return topicID(l.TopicID) }},
		{Key: "partition", Value: func(l *PlanLine) format.Value { return format.IntOrNull(l.Partition) }},
		{Key: "old_offset", Value: func(l *PlanLine) format.Value { return format.IntOrNull(l.Old.Offset()) }},
		{Key: "old_leader_epoch", Value: func(l *PlanLine) format.Value { return format.IntOrNull(l.Old.LeaderEpoch()) }},
		{Key: "old_metadata", Value: func(l *PlanLine) format.Value { return metadata(l.Old) }},
		{Key: "old_placeholder", Value: func(l *PlanLine) format.Value { return placeholder(l.Old) }},
		{Key: "new_offset", Value: func(l *PlanLine) format.Value { return format.IntOrNull(l.New.Offset()) }},
		{Key: "new_leader_epoch", Value: func(l *PlanLine) format.Value { return format.IntOrNull(l.New.LeaderEpoch()) }},
		{Key: "new_metadata", Value: func(l *PlanLine) format.Value { return metadata(l.New) }},
		{Key: "new_placeholder", Value: func(l *PlanLine) format.Value { return placeholder(l.New) }},
		{Key: "requested_offset", Value: func(l *PlanLine) format.Value { return format.NullUnless(l.Notes.Clamped(), format.Int(l.Requested)) }},
		{Key: "replayed", Value: (*PlanLine).Replayed},
		{Key: "skipped", Value: (*PlanLine).Skipped},
		{Key: "notes", Value: (*PlanLine).notes},
		{Key: "error", Value: func(l *PlanLine) format.Value { return format.Error(l.Err) }},
		{Key: "translation", Value: func(l *PlanLine) format.Value { return format.TextOrNull(l.Translation.String()) }},
		{Key: "translation_note", Value: func(l *PlanLine) format.Value { return format.TextOrNull(l.TranslationNote) }},
	}
}

func (l *PlanLine) notes() format.Value {
	if l.Notes == 0 {
		return format.Strings[string](nil)
	}
	return format.Strings(slices.Collect(l.Notes.Names()))
}

// Replayed is how many offsets the group will read again.
func (l *PlanLine) Replayed() format.Value { return l.count(-l.Distance) }

// Skipped is how many offsets the group will never read.
func (l *PlanLine) Skipped() format.Value { return l.count(l.Distance) }

func (l *PlanLine) count(distance int64) format.Value {
	if l.Err != nil {
		return format.Unknown()
	}
	return format.NullUnless(l.Measured, format.Int(max(distance, 0)))
}

// WritePlan prints a plan file. The changes come last, so that ReadPlanHead
// can stop before them.
func WritePlan(w io.Writer, plan *offsets.Plan) error {
	return format.WriteDocument(w,
		format.Field{Key: "version", Value: format.Int(planVersion(plan))},
		format.Field{Key: "status", Value: format.TextOrNull(string(plan.Status))}, // MarkFinished needs it here.
		format.Field{Key: "cluster_id", Value: format.TextOrNull(plan.ClusterID)},
		format.Field{Key: "store", Value: format.Text(plan.Store)},
		format.Field{Key: "executed", Value: format.Bool(plan.Executed)},
		format.Field{Key: "backup", Value: format.TextOrNull(plan.Backup)},
		format.Field{Key: "action", Value: format.Text(string(plan.Action))},
		format.Field{Key: "description", Value: format.Text(plan.Description)},
		format.Field{Key: "created_at", Value: format.Time(plan.CreatedAt)},
		format.Field{Key: "user", Value: format.TextOrNull(plan.User)},
		format.Field{Key: "host", Value: format.TextOrNull(plan.Host)},
		format.Field{Key: "login", Value: format.TextOrNull(plan.Login)},
		format.Field{Key: "reason", Value: format.TextOrNull(plan.Reason)},
		format.Field{Key: "strategy", Value: format.TextOrNull(plan.Strategy)},
		format.Field{Key: "rewind_only", Value: format.Bool(plan.RewindOnly)},
		format.Field{Key: "idle_for", Value: idleForValue(plan)},
		format.Field{Key: "notices", Value: format.Strings(plan.Notices)},
		format.Field{Key: "blockers", Value: format.Objects(blockerColumns(), plan.Blockers)},
		format.Field{Key: "groups", Value: format.Objects(groupColumns(), plan.Groups)},
		format.Field{Key: "changes", Value: format.ObjectsFrom(PlanColumns(), planLines(plan))},
	)
}

func planLines(plan *offsets.Plan) iter.Seq[*PlanLine] {
	return func(yield func(*PlanLine) bool) {
		var line PlanLine
		for line.Group, line.PlanRow = range plan.Rows() {
			if !yield(&line) {
				return
			}
		}
	}
}

func blockerColumns() []format.Column[offsets.Blocker] {
	return []format.Column[offsets.Blocker]{
		{Key: "guard", Value: func(b *offsets.Blocker) format.Value { return format.Text(string(b.Guard)) }},
		{Key: "flag", Value: func(b *offsets.Blocker) format.Value { return format.TextOrNull(b.Flag) }},
		{Key: "message", Value: func(b *offsets.Blocker) format.Value { return format.Text(b.Message) }},
	}
}

func groupColumns() []format.Column[offsets.GroupPlan] {
	return []format.Column[offsets.GroupPlan]{
		{Key: "group", Value: func(g *offsets.GroupPlan) format.Value { return format.Text(g.Name) }},
		{Key: "type", Value: func(g *offsets.GroupPlan) format.Value { return format.TextOrNull(string(g.Type)) }},
		{Key: "create", Value: func(g *offsets.GroupPlan) format.Value { return format.Bool(g.Create) }},
		{Key: "delete", Value: func(g *offsets.GroupPlan) format.Value { return format.Bool(g.Delete) }},
		{Key: "uncovered", Value: func(g *offsets.GroupPlan) format.Value { return format.Strings(g.Uncovered) }},
		{Key: "error", Value: func(g *offsets.GroupPlan) format.Value { return format.Error(g.Err) }},
	}
}
