package reset

import (
	"slices"

	"github.com/kgroups/kgroups/internal/offsets"
)

// An edit is what is sent for one group, with the plan that its answers go to.
type edit struct {
	*offsets.GroupPlan
	rows []*offsets.PlanRow
}

func (d *draft) gatherEdits() {
	for i := range d.plan.Groups {
		e := edit{GroupPlan: &d.plan.Groups[i]}
		e.rows = make([]*offsets.PlanRow, 0, len(e.Rows))
		for j := range e.Rows {
			if row := &e.Rows[j]; row.Err == nil && row.Notes&offsets.NoteDone == 0 {
				e.rows = append(e.rows, row)
			}
		}
		if e.Err == nil && (len(e.rows) > 0 || e.Delete) {
			d.edits = append(d.edits, e)
		}
	}
}

// storeEdits makes a fresh copy for the store, which writes its errors into it.
func (d *draft) storeEdits() []offsets.Edit {
	edits := make([]offsets.Edit, len(d.edits))
	for i, e := range d.edits {
		edits[i] = offsets.Edit{Group: e.Name, Type: e.Type, Delete: e.Delete, Changes: make([]offsets.Change, len(e.rows))}
		for j, row := range e.rows {
			edits[i].Changes[j] = row.Change
		}
		if e.Type == offsets.Share {
			edits[i].Emptied = e.emptied(d.current.Group(e.Name))
		}
	}
	return edits
}

// emptied lists the topics from which the edit removes a group's last commits.
func (e edit) emptied(group *offsets.Group) []string {
	left := map[string]int{}
	for _, commit := range group.Commits {
		if commit.Committed() {
			left[commit.Topic]++
		}
	}
	for _, row := range e.rows {
		if !row.New.Committed() {
			left[row.Topic]--
		} else if !row.Old.Committed() {
			left[row.Topic]++
		}
	}
	var topics []string
	for topic, count := range left {
		if count == 0 {
			topics = append(topics, topic)
		}
	}
	return topics
}

// changes reports whether the edit has a row for the partition.
func (e edit) changes(tp offsets.TopicPartition) bool {
	_, found := slices.BinarySearchFunc(e.rows, tp, (*offsets.PlanRow).Compare)
	return found
}
