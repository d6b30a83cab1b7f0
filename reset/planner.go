package reset

import (
	"fmt"
	"iter"
	"slices"

	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
)

// A proposal is a plan together with what the executor needs to write it.
type proposal struct {
	findings
	plan  *offsets.Plan
	edits []edit
	busy  []string // the groups whose live members stop the write
}

// A planner turns inputs into a proposal. It has no store, cluster or clock.
type planner struct {
	*inputs
	proposal
	options Options
}

// makePlan is a pure function: the same arguments give the same plan.
func makePlan(intent Intent, options Options, in *inputs) (proposal, error) {
	plan := &offsets.Plan{Store: in.address, ClusterID: in.clusterID, CreatedAt: in.now, Notices: slices.Clone(in.current.Notes)}
	p := &planner{inputs: in, options: options, proposal: proposal{plan: plan}}
	if err := intent.plan(p); err != nil {
		return proposal{}, err
	}
	keepRewinds(p)
	if len(plan.Groups) > 0 && !slices.ContainsFunc(plan.Groups, func(g offsets.GroupPlan) bool { return g.Err == nil }) {
		return proposal{}, fmt.Errorf("group %q: %w", plan.Groups[0].Name, plan.Groups[0].Err)
	}
	p.edits = editsOf(plan)
	for i := range guards {
		if check := guards[i].check; check != nil {
			check(p)
		}
	}
	addNotices(p)
	p.report(plan, &options)
	return p.proposal, nil
}

// newGroupPlan starts a group's plan. A group that does not exist yet gets its
// type from the group that its offsets come from.
func (in *inputs) newGroupPlan(group *offsets.Group, sourceType offsets.GroupType) offsets.GroupPlan {
	plan := offsets.GroupPlan{Name: group.Name, Type: group.Type, Create: missing(group)}
	if len(group.Members) > 0 {
		plan.LiveState = group.State
	}
	if !plan.Create {
		plan.Err = group.Err
	} else if in.traits.ManagesGroups {
		plan.Type = traitsOf(sourceType).createdAs
	}
	return plan
}

// newRow starts a row from what its partition holds now.
func (in *inputs) newRow(group *offsets.GroupPlan, commit offsets.Commit) offsets.PlanRow {
	return offsets.PlanRow{Change: offsets.Change{TopicPartition: commit.TopicPartition, Old: in.storable(group, commit.Position), Err: commit.Err}}
}

// storable returns the part of a position that this store keeps for this group.
func (in *inputs) storable(group *offsets.GroupPlan, position offsets.Position) offsets.Position {
	switch {
	case position.Placeholder && !in.traits.NoPlaceholders:
		return position
	case !position.Committed():
		return offsets.NoCommit()
	case in.traits.OffsetsOnly || traitsOf(group.Type).offsetsOnly:
		return offsets.At(position.Offset())
	}
	return position
}

// addGroup adds a group to the plan. Unless the group has failed, it gets one row for each of count partitions.
func (p *planner) addGroup(plan offsets.GroupPlan, count int, partition func(i int) offsets.TopicPartition) {
	if plan.Err == nil {
		group := p.current.Group(plan.Name)
		plan.Rows = make([]offsets.PlanRow, count)
		for i := range plan.Rows {
			commit, _ := group.Commit(partition(i))
			plan.Rows[i] = p.newRow(&plan, commit)
		}
	}
	p.plan.Groups = append(p.plan.Groups, plan)
}

// addCommittedGroups adds a row for each commit in the scope, and in a delete also for
// each placeholder. Groups without any are left out, unless keepEmpty is set.
func (p *planner) addCommittedGroups(scope offsets.PartitionFilter, keepEmpty bool) {
	deletes := p.plan.Action != offsets.ActionReset
	for i := range p.current.Groups {
		group := &p.current.Groups[i]
		plan := p.newGroupPlan(group, "")
		if plan.Err == nil {
			plan.Rows = make([]offsets.PlanRow, 0, len(group.Commits))
			for _, commit := range group.Commits {
				if (commit.Committed() || commit.Placeholder && deletes || commit.Err != nil) && scope.Includes(commit.TopicPartition) {
					plan.Rows = append(plan.Rows, p.newRow(&plan, commit))
				}
			}
		}
		if len(plan.Rows) > 0 || plan.Err != nil || keepEmpty {
			p.plan.Groups = append(p.plan.Groups, plan)
		} else if p.selector.IsNamed(group.Name) {
			p.addOnce(&noCommits, group.Name)
		}
	}
}

// addTopicIDs lets a later undo tell these topics from new topics with the same names.
func (p *planner) addTopicIDs() {
	for i := range p.plan.Groups {
		p.addTopicIDsTo(&p.plan.Groups[i])
	}
}

func (p *planner) addTopicIDsTo(group *offsets.GroupPlan) {
	for i := range group.Rows {
		if topic := p.topics[group.Rows[i].Topic]; topic != nil {
			group.Rows[i].TopicID = topic.ID
		}
	}
}

// moveTo sets the new offset. The leader epoch and the metadata belong to the old
// offset, so they are kept only if the offset stays the same.
func moveTo(row *offsets.PlanRow, offset int64) {
	if row.New = row.Old; offset != row.Old.Offset() {
		row.New = offsets.At(offset)
	}
}

// clampTo moves to the nearest offset that the log holds.
func clampTo(row *offsets.PlanRow, offset int64, log *cluster.OffsetRange) {
	moveTo(row, min(max(offset, log.Start), log.End))
	if offset < log.Start {
		row.Notes, row.Requested = row.Notes|offsets.NoteClampedToStart, offset
	} else if offset > log.End {
		row.Notes, row.Requested = row.Notes|offsets.NoteClampedToEnd, offset
	}
}

// checkSavedOffset compares a saved offset with the log. An offset below the log start is
// clamped, because a consumer would otherwise use auto.offset.reset, which by default
// skips to the end. An offset beyond the log end suggests that this is the wrong file.
func checkSavedOffset(p *planner, group *offsets.GroupPlan, row *offsets.PlanRow, log *cluster.OffsetRange) {
	switch saved := row.New.Offset(); {
	case saved < log.Start, saved > log.End && p.options.Clamp:
		clampTo(row, saved, log)
	case saved > log.End:
		p.add(pastEnd, func() string {
			return fmt.Sprintf("%s would get %d, but its log ends at %d", rowName(group, row), saved, log.End)
		})
	}
}

// measure sets the distance and the notes of a row that has its new position.
func measure(row *offsets.PlanRow, log *cluster.OffsetRange) {
	if row.Err != nil || !row.New.Committed() {
		return
	}
	if row.Old.Metadata != "" && row.New.Metadata == "" {
		row.Notes |= offsets.NoteMetadataDropped
	}
	from, to := row.Old.Offset(), row.New.Offset()
	if log != nil && log.Err == nil {
		if to < log.Start {
			row.Notes |= offsets.NoteBelowStart
		} else if to > log.End {
			row.Notes |= offsets.NotePastEnd
		}
		from, to = min(max(from, log.Start), log.End), min(max(to, log.Start), log.End)
	}
	if row.Old.Committed() {
		row.Distance, row.Measured = to-from, true
	}
}

// markDone marks a row that needs no write.
func markDone(row *offsets.PlanRow) {
	row.New, row.Notes = row.Old, offsets.NoteDone
}

func sortRows(rows []offsets.PlanRow) {
	slices.SortFunc(rows, func(a, b offsets.PlanRow) int { return a.Compare(b.TopicPartition) })
}

func byTopic(rows []offsets.PlanRow) iter.Seq2[string, []offsets.PlanRow] {
	return offsets.Runs(rows, func(row *offsets.PlanRow) string { return row.Topic })
}

func rowName(group *offsets.GroupPlan, row *offsets.PlanRow) string {
	return fmt.Sprintf("%s %s", group.Name, row.TopicPartition)
}

func formatOffset(position offsets.Position) string {
	if !position.Stored() {
		return "no commit"
	}
	return fmt.Sprint(position.Offset())
}

// formatDifference says how the position in the store differs from the expected one.
func formatDifference(held, expected offsets.Position) string {
	if held.SameOffset(expected) {
		return fmt.Sprintf("holds %d with other metadata or another leader epoch", held.Offset())
	}
	return fmt.Sprintf("holds %s instead of %s", formatOffset(held), formatOffset(expected))
}
