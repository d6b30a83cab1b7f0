package reset

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
)

// sign adds the author to a plan. An applied plan passes on its strategy, and its reason unless a new one is given.
func (j *Job) sign(plan *offsets.Plan) {
	plan.Author = j.Author
	if apply, is := j.Intent.(Apply); is {
		plan.Strategy, plan.Reason = cmp.Or(apply.Plan.Strategy, apply.Plan.Description), cmp.Or(plan.Reason, apply.Plan.Reason)
	}
}

// AuditTrail is the writes to some groups of a cluster, oldest first.
type AuditTrail []datedBackup

type datedBackup struct {
	Backup
	at      time.Time
	changes func() (map[string][]offsets.Change, error) // by group
}

// AuditTrail also returns the errors of the backups that cannot be read.
func (b Backups) AuditTrail(ctx context.Context, clusterID string, groups offsets.GroupSelector) (trail AuditTrail, errs []error) {
	for backup, err := range b.Newest(ctx) {
		if err != nil {
			errs = append(errs, err)
		} else if backup.Store == cluster.Address && backup.ClusterID == clusterID && hasGroup(backup.Plan, groups) {
			at, _ := time.Parse(offsets.BackupIDLayout, backup.Backup) // Newest yields only valid ids.
			trail = append(trail, datedBackup{backup, at, sync.OnceValues(func() (map[string][]offsets.Change, error) {
				return readRows(backup, orAll(groups).Includes, func(row offsets.PlanRow) offsets.Change { return row.Change },
					func(c offsets.Change) offsets.TopicPartition { return c.TopicPartition })
			})})
		}
	}
	slices.SortFunc(trail, func(a, b datedBackup) int { return a.at.Compare(b.at) })
	return trail, errs
}

// Find returns the write that made the same change as an event, at about the same time, or nil.
// If several did, it returns the nearest in time.
func (t AuditTrail) Find(event offsetlog.Event) (write *offsets.Plan) {
	at, nearest := time.UnixMilli(event.Time), ownWriteMargin
	first, _ := slices.BinarySearchFunc(t, at.Add(-ownWriteMargin), func(b datedBackup, from time.Time) int { return b.at.Compare(from) })
	for _, backup := range t[first:] {
		if backup.at.Sub(at) > nearest {
			break
		}
		if distance, group := backup.at.Sub(at).Abs(), groupIn(backup.Plan, event.Group); distance <= nearest && group != nil {
			if changes, err := backup.changes(); err == nil && madeChange(group, changes[group.Name], &event) {
				write, nearest = backup.Plan, distance
			}
		}
	}
	return write
}

func madeChange(group *offsets.GroupPlan, changes []offsets.Change, event *offsetlog.Event) bool {
	if event.Topic == "" {
		return group.Delete
	}
	i, found := slices.BinarySearchFunc(changes, event.TopicPartition, offsets.Change.Compare)
	if !found {
		return false
	}
	row := &changes[i]
	// The log may no longer have the commit before the event.
	return !row.Old.SameOffset(row.New) && row.New.Offset() == event.To && (event.From < 0 || row.Old.Offset() == event.From)
}
