package reset

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/store/storeurl"
)

// planRows takes each row of the saved plan from its old position to its new one.
func (s Saved) planRows(p *planner) error {
	if !storeurl.SameStore(p.saved.Store, p.address) {
		p.addOnce(otherStore, fmt.Sprintf("%s, and this is %s", p.saved.Store, p.address))
	}
	p.plan.Groups = make([]offsets.GroupPlan, 0, len(p.saved.Groups))
	for i := range p.saved.Groups {
		saved := &p.saved.Groups[i]
		plan := p.newGroupPlan(p.current.Group(saved.Name), saved.Type)
		if saved.Err != nil && !p.saved.Executed {
			plan.Err = fmt.Errorf("when the plan was made: %w", saved.Err)
		}
		p.addGroup(plan, len(saved.Rows), func(j int) offsets.TopicPartition { return saved.Rows[j].TopicPartition })
		if group := &p.plan.Groups[i]; group.Err == nil {
			if err := s.planGroup(p, group, saved); err != nil {
				return err
			}
		}
		if p.plannedOnce {
			saved.Rows = nil
		}
	}
	return nil
}

func (s Saved) planGroup(p *planner, group, saved *offsets.GroupPlan) error {
	p.addTopicIDsTo(group)
	if saved.Type != "" && p.traits.ManagesGroups && traitsOf(saved.Type) != traitsOf(group.Type) {
		p.addOnce(otherGroupType, fmt.Sprintf("%s was a %s group and is now a %s group", group.Name, saved.Type, group.Type))
	}
	for i := range group.Rows {
		row := saved.Rows[i]
		if p.undoes {
			row = reversedRow(&row)
		}
		if err := s.planRow(p, group, &group.Rows[i], &row); err != nil {
			return err
		}
	}
	switch {
	case group.Create:
		planCreation(p, group, saved)
	case saved.Delete:
		planDeletion(p, group)
	}
	if p.saved.Action == offsets.ActionUndo && p.traits.CannotRemove != "" && !group.Delete {
		for i := range group.Rows {
			if row := &group.Rows[i]; row.Err == nil && row.Old.Committed() && !row.New.Committed() {
				row.Err = leftOutError{errors.New("this commit did not exist before, but " + p.traits.CannotRemove)}
			}
		}
	}
	return nil
}

func planCreation(p *planner, group, saved *offsets.GroupPlan) {
	group.Create = slices.ContainsFunc(group.Rows, func(row offsets.PlanRow) bool { return row.Err == nil && row.New.Stored() })
	switch {
	case !group.Create: // An unconfirmed write may have created the group, and overwriting its rows does.
		group.Delete = saved.Delete && slices.ContainsFunc(group.Rows, func(row offsets.PlanRow) bool { return row.Notes&offsets.NoteUnconfirmed != 0 })
		if saved.Create && len(saved.Rows) == 0 {
			p.addOnce(&nothingToRestore, group.Name)
		}
	case !mayCreate(p.saved, saved):
		checkNewGroup(p, group.Name)
	case saved.Type == offsets.Consumer || saved.Type == offsets.Streams:
		p.addOnce(&restoredClassic, group.Name)
	}
}

// planDeletion handles commits that are not in the saved plan. An undo keeps them, and so
// keeps the group. A delete adds rows for them, so that they are in the backup.
func planDeletion(p *planner, group *offsets.GroupPlan) {
	known := group.Rows
	for _, commit := range p.current.Group(group.Name).Commits {
		_, planned := slices.BinarySearchFunc(known, commit.TopicPartition, offsets.PlanRow.Compare)
		if planned || !commit.Stored() && commit.Err == nil {
			continue
		}
		if p.saved.Action == offsets.ActionUndo {
			return
		}
		row := p.newRow(group, commit)
		markMoved(p, group, &row, offsets.NoCommit())
		group.Rows = append(group.Rows, row)
	}
	sortRows(group.Rows)
	markDeleted(p, group)
}

func (s Saved) planRow(p *planner, group *offsets.GroupPlan, row, saved *offsets.PlanRow) error {
	if saved.Err != nil && !p.saved.Executed {
		row.Err = fmt.Errorf("when the plan was made: %w", saved.Err)
	}
	// A commit that the broker hides would look like one that is already removed.
	if topic := p.topics[row.Topic]; p.traits.InCluster && topic != nil && errors.Is(topic.Err, offsets.ErrDenied) {
		row.Err = topic.Err
	}
	if row.Err != nil {
		return nil //nolint:nilerr // The error stays on its row.
	}
	expected := p.storable(group, saved.Old)
	untouched := row.Old.SameOffset(expected) && row.Old.Metadata == expected.Metadata
	row.New, row.Translation = p.storable(group, saved.New), saved.Translation
	// Without topic ids, a changed commit is the only sign that the topic may have been created again.
	sameLog := p.fromSameCluster() && saved.TopicID == row.TopicID && (row.TopicID.Known() || untouched)
	if !sameLog && row.New.LeaderEpoch() != offsets.None && row.New != row.Old {
		row.New.SetLeaderEpoch(offsets.None)
		row.Notes = offsets.NoteEpochDropped
	}
	if err := s.checkAgainstLog(p, group, row, saved); err != nil || row.Err != nil {
		return err
	}
	// Writing the offset that such a group already has still makes it read records again.
	restarts := traitsOf(group.Type).tracksRecords && saved.Old == saved.New && saved.New.Committed() && saved.Notes&offsets.NoteDone == 0
	arrived := !untouched && row.Old.SameOffset(row.New) && !p.options.Force
	switch {
	case row.Old == row.New && mustOverwrite(p.inputs, group, saved):
		row.Notes, row.Requested = row.Notes|offsets.NoteUnconfirmed, saved.Old.Offset()
	case row.Old == row.New && !restarts, arrived:
		markDone(row)
	case p.omitsRow(group, row):
		return nil
	case !untouched:
		markMoved(p, group, row, expected)
	}
	if row.Notes&offsets.NoteDone == 0 {
		checkTopicID(p, saved.TopicID, row)
	}
	measure(row, p.ranges.Of(row.TopicPartition))
	return nil
}

// checkAgainstLog checks the new offset against the log as it is now.
func (s Saved) checkAgainstLog(p *planner, group *offsets.GroupPlan, row, saved *offsets.PlanRow) error {
	if !row.New.Committed() || row.New == row.Old {
		return nil
	}
	gone, log, exact := p.requirePartition(row.TopicPartition), p.ranges.Of(row.TopicPartition), isExact(p.saved)
	switch {
	case gone != nil && exact:
		row.Err = leftOutError{gone}
		p.addOnce(topicDeleted, row.Topic)
	case gone != nil:
		return fmt.Errorf("%s: %w; plan again, or select the other partitions with --topic", s.Locate(group.Name, row.TopicPartition), gone)
	case exact || saved.Old.Offset() == saved.New.Offset():
	case log.Err != nil:
		row.New, row.Err = offsets.NoCommit(), log.Err
	default:
		checkSavedOffset(p, group, row, log)
	}
	return nil
}

func markMoved(p *planner, group *offsets.GroupPlan, row *offsets.PlanRow, expected offsets.Position) {
	row.Notes |= offsets.NoteMoved
	p.add(movedSinceSaved, func() string { return rowName(group, row) + " " + formatDifference(row.Old, expected) })
}
