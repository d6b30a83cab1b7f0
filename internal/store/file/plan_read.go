package file

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/store/jsonstream"
)

// finishPlan keeps only what is needed to apply or undo the plan. The counts
// and most notes are computed again each time.
func (d *document) finishPlan() (err error) {
	plan := &offsets.Plan{
		ClusterID:   d.clusterID,
		Store:       cmp.Or(d.get("store").Str, "kafka:"),
		Executed:    d.get("executed").Bool(),
		Status:      offsets.WriteStatus(d.get("status").Str),
		Backup:      d.get("backup").Str,
		Action:      cmp.Or(offsets.Action(d.get("action").Str), offsets.ActionReset),
		Description: d.get("description").Str,
		Strategy:    d.get("strategy").Str,
		Author:      offsets.Author{User: d.get("user").Str, Host: d.get("host").Str, Login: d.get("login").Str, Reason: d.get("reason").Str},
		Blockers:    d.blockers,
	}
	// The action decides which guards apply, so a mistyped one must be refused.
	if !slices.Contains([]offsets.Action{offsets.ActionReset, offsets.ActionDelete, offsets.ActionDeleteOffsets, offsets.ActionUndo}, plan.Action) {
		return d.errorAt(d.get("action").line, "the action %s is unknown; it must be reset, delete, delete-offsets or undo", excerpt(string(plan.Action)))
	}
	if plan.CreatedAt, err = d.time("created_at"); err != nil || d.planErr != nil {
		return cmp.Or(err, d.planErr)
	}
	if err := d.readOptions(plan); err != nil {
		return err
	}
	d.gaps, d.shareGroups = nil, nil // Those keys belong to snapshots.
	// When the plan is read as a store, whatever could not be planned is a gap.
	for _, blocker := range plan.Blockers {
		if blocker.Guard == offsets.GuardIncomplete {
			d.gaps = append(d.gaps, gap{message: blocker.Message})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.groupPlans)) {
		group := d.groupPlans[name]
		group.Rows = d.blocks.rowsOf(group)
		if group.Err != nil && !plan.Executed {
			d.gaps = append(d.gaps, gap{group: name, message: group.Err.Error()})
		}
		if group.Type == offsets.Share {
			d.shareGroups = append(d.shareGroups, name)
		}
		// sortRows refuses repeated rows that disagree, and names their lines.
		slices.SortStableFunc(group.Rows, func(a, b offsets.PlanRow) int { return a.Compare(b.TopicPartition) })
		group.Rows = slices.CompactFunc(group.Rows, func(a, b offsets.PlanRow) bool { return a.TopicPartition == b.TopicPartition })
		plan.Groups = append(plan.Groups, *group)
	}
	d.plan, d.takenAt = plan, plan.CreatedAt
	d.notes = append(d.notes, d.name()+" is a plan, so these are its new offsets; `kgroups undo` goes back to its old ones")
	return nil
}

func (d *document) groupPlan(name string) *offsets.GroupPlan {
	group := d.groupPlans[name]
	if group == nil {
		group = &offsets.GroupPlan{Name: name}
		d.groupPlans[name] = group
	}
	return group
}

func (d *document) blockerReader() func() error {
	var row jsonstream.Object
	guard, message, flag := row.Field("guard"), row.Field("message"), row.Field("flag")
	return d.eachObject(&row, func() error {
		d.blockers = append(d.blockers, offsets.Blocker{Guard: offsets.Guard(guard.Str), Message: message.Str, Flag: flag.Str})
		return nil
	})
}

func (d *document) groupReader() func() error {
	var row jsonstream.Object
	name, groupType, failure := row.Field("group"), row.Field("type"), row.Field("error")
	create, remove := row.Field("create"), row.Field("delete")
	return d.eachObject(&row, func() error {
		if !name.IsString() && d.planErr == nil {
			d.planErr = d.errorAt(row.Line, "%w", errNoGroup)
		}
		group := d.groupPlan(name.Str)
		group.Type, group.Create, group.Delete, group.Err = offsets.GroupType(groupType.Str), create.Bool(), remove.Bool(), savedError(failure)
		return nil
	})
}

// planBlockRows is the most rows that are read into one block. Growing a slice for each group would take several times
// the memory of the rows.
const planBlockRows = 4096

// planBlocks collects the rows of a plan in blocks that have no spare room.
type planBlocks struct {
	byGroup map[*offsets.GroupPlan][][]offsets.PlanRow
	group   *offsets.GroupPlan
	rows    []offsets.PlanRow // the next block of that group
}

func (b *planBlocks) add(group *offsets.GroupPlan, row offsets.PlanRow) {
	if group != b.group || len(b.rows) == planBlockRows {
		b.flush()
	}
	b.group, b.rows = group, append(b.rows, row)
}

func (b *planBlocks) flush() {
	if len(b.rows) > 0 {
		b.byGroup[b.group], b.rows = append(b.byGroup[b.group], slices.Clone(b.rows)), b.rows[:0]
	}
}

func (b *planBlocks) rowsOf(group *offsets.GroupPlan) []offsets.PlanRow {
	b.flush()
	if blocks := b.byGroup[group]; len(blocks) != 1 {
		return slices.Concat(blocks...)
	}
	return b.byGroup[group][0]
}

func (d *document) changeReader() func() error {
	d.blocks.byGroup = map[*offsets.GroupPlan][][]offsets.PlanRow{}
	var row jsonstream.Object
	key, before, after := newKeyFields(&row), newPositionFields(&row, "old_"), newPositionFields(&row, "new_")
	notes, failure, translation := row.Field("notes"), row.Field("error"), row.Field("translation")
	return d.eachObject(&row, func() error {
		var commit offsets.Commit
		keyErr := key.parse(&commit)
		old, oldErr := before.parseNullable()
		target, newErr := after.parseNullable()
		if err := cmp.Or(keyErr, oldErr, newErr); err != nil {
			return d.errorAt(row.Line, "%w", err)
		}
		if old.SameOffset(target) && !after.epoch.Exists() && !after.metadata.Exists() {
			target = old
		}
		change := offsets.Change{TopicPartition: commit.TopicPartition, Old: old, New: target, Err: savedError(failure)}
		planned := offsets.PlanRow{Change: change, TopicID: commit.TopicID, Notes: savedNotes(notes), Translation: offsets.ParseTranslation(translation.Str)}
		if d.visitRow != nil {
			d.visitRow(key.group.Str, planned)
			return nil
		}
		group := d.groupPlan(key.group.Str)
		d.blocks.add(group, planned)
		if target.Committed() {
			commit.Position = target
		} else {
			commit.Err = change.Err
		}
		return d.add(group.Name, &commit, row.Line)
	})
}

// parseNullable reads null as no commit. A missing key is an error, so that a
// mistake in an editor cannot remove a commit.
func (f *positionFields) parseNullable() (offsets.Position, error) {
	switch {
	case !f.offset.Exists():
		return offsets.NoCommit(), fmt.Errorf("the %s is missing; write null for no commit", f.offsetKey)
	case !f.offset.IsNull():
		return f.parse()
	case f.placeholder.IsNull():
		return offsets.NoCommit(), nil
	}
	text := string(f.placeholder.Raw)
	stored, err := strconv.ParseInt(text, 10, 64)
	if err != nil || stored >= 0 {
		return offsets.NoCommit(), fmt.Errorf("the placeholder %s is not a negative number; write null for none", excerpt(text))
	}
	return offsets.FromStored(stored), nil
}

func savedNotes(value *jsonstream.Value) offsets.Notes {
	switch {
	case bytes.Contains(value.Raw, []byte(`"done"`)):
		return offsets.NoteDone
	case bytes.Contains(value.Raw, []byte(`"in-doubt"`)):
		return offsets.NoteUnconfirmed
	}
	return 0
}

func savedError(value *jsonstream.Value) error {
	if value.Str == "" {
		return nil
	}
	return errors.New(value.Str)
}
