package reset

import (
	"slices"

	"github.com/kgroups/kgroups/internal/offsets"
)

var notRewound = notice{
	"--rewind-only leaves out partitions that would not move back", "", "their committed offsets stay as they are",
}

// omitsRow reports whether --rewind-only drops a row that has its new position.
func (p *planner) omitsRow(group *offsets.GroupPlan, row *offsets.PlanRow) bool {
	switch {
	case !p.options.RewindOnly, group.Create, row.Err != nil, row.Notes&(offsets.NoteDone|offsets.NoteUnconfirmed) != 0:
		return false
	case !row.Old.Committed() || !row.New.Committed():
		return true // Without a commit, the position depends on auto.offset.reset, so the move might skip records.
	}
	// A commit below the log start may go to the log start. That skips nothing, and
	// otherwise the consumer would use auto.offset.reset, which by default skips to the end.
	log := p.ranges.Of(row.TopicPartition)
	toStart := log.Err == nil && row.Old.Offset() < log.Start && row.New.Offset() == log.Start
	return row.New.Offset() >= row.Old.Offset() && !toStart
}

// keepRewinds removes the other rows from the plan, so that neither a later apply nor an undo touches their partitions.
func keepRewinds(p *planner) {
	if !p.options.RewindOnly {
		return
	}
	p.plan.RewindOnly = true
	p.plan.Description += " --rewind-only"
	for i := range p.plan.Groups {
		group := &p.plan.Groups[i]
		for topic, rows := range byTopic(group.Rows) {
			var left offsets.Ranges
			for j := range rows {
				if p.omitsRow(group, &rows[j]) {
					left.Add(rows[j].Partition, rows[j].Partition)
				}
			}
			if len(left) > 0 {
				partitions := topic + ":" + left.String()
				group.Uncovered = append(group.Uncovered, partitions)
				p.add(&notRewound, func() string { return group.Name + " " + partitions })
			}
		}
		slices.Sort(group.Uncovered)
		group.Rows = slices.DeleteFunc(group.Rows, func(row offsets.PlanRow) bool { return p.omitsRow(group, &row) })
	}
}
