package reset

import (
	"context"
	"slices"
	"time"

	"github.com/kgroups/kgroups/internal/offsets"
)

// The commits of an earlier reset must not look like a running job. This file finds such writes in the backups.

// ownWriteMargin is how far a commit's time may be from that of the backup which explains it.
const ownWriteMargin = time.Minute

// A writtenRow is the part of a plan's row that tells which commit it made.
type writtenRow struct {
	topic             string
	partition         int32
	done, placeholder bool
	offset            int64
}

func writtenRowOf(row offsets.PlanRow) writtenRow {
	return writtenRow{
		topic: row.Topic, partition: row.Partition, done: row.Notes&offsets.NoteDone != 0, placeholder: row.New.Placeholder, offset: row.New.Offset(),
	}
}

func (r writtenRow) topicPartition() offsets.TopicPartition {
	return offsets.TopicPartition{Topic: r.topic, Partition: r.partition}
}

// A groupWrite is what one write did to one group, at some moment between two times.
type groupWrite struct {
	rows        []writtenRow
	from, until time.Time
}

// An ownWrite is an earlier write of kgroups.
type ownWrite struct {
	backup      string
	groups      map[string][]writtenRow
	from, until time.Time
}

// undoneWrite is the write that an undo reverses. It may have been made at any time since its plan was.
func undoneWrite(plan *offsets.Plan, groups offsets.GroupSelector) *ownWrite {
	write := &ownWrite{backup: plan.Backup, groups: map[string][]writtenRow{}, from: plan.CreatedAt.Add(-ownWriteMargin)}
	for _, group := range plan.Groups {
		if groups.Includes(group.Name) {
			rows := make([]writtenRow, len(group.Rows))
			for i, row := range group.Rows {
				rows[i] = writtenRowOf(row)
			}
			write.groups[group.Name] = rows
		}
	}
	return write
}

// eachOwnWrite passes the recent writes to this store to visit, the latest first, until it returns false.
// It reads only the rows of the groups that are still wanted.
func (x *executor) eachOwnWrite(ctx context.Context, wanted func(group string) bool, visit func(ownWrite) bool) {
	// A plan that is undone may not be in our folder.
	if x.undone != nil && !x.job.Backups.Has(x.undone.backup) {
		if x.undone.until = x.readAt.Add(ownWriteMargin); !visit(*x.undone) {
			return
		}
	}
	for head, err := range x.job.Backups.Newest(ctx) {
		if err != nil {
			return // Its write counts as a job's, which costs only a wait.
		}
		at, err := time.Parse(offsets.BackupIDLayout, head.Backup)
		if err != nil || x.readAt.Sub(at) > lookBack {
			return
		}
		if head.Store != x.address || x.traits.InCluster && head.ClusterID != x.clusterID ||
			!slices.ContainsFunc(head.Groups, func(g offsets.GroupPlan) bool { return wanted(g.Name) }) {
			continue
		}
		write := ownWrite{backup: head.Backup, from: at.Add(-ownWriteMargin), until: at.Add(ownWriteMargin)}
		if x.undone != nil && x.undoneName == head.Backup { // It has been read already.
			write.groups = x.undone.groups
		} else {
			write.groups, err = readRows(head, wanted, writtenRowOf, writtenRow.topicPartition)
		}
		if err != nil || !visit(write) {
			return
		}
	}
}

// isLastWrite reports whether a write of ours explains the modification time of a group outside Kafka.
func isLastWrite(group *offsets.Group, write groupWrite) bool {
	// The margin is small, because there is only one time to compare. MySQL has it in whole seconds.
	const before, after = 2 * time.Second, 3 * time.Second
	backupTime := write.from.Add(ownWriteMargin)
	if group.Modified == nil || group.Modified.At.Before(backupTime.Add(-before)) || group.Modified.At.After(backupTime.Add(after)) {
		return false
	}
	return !slices.ContainsFunc(write.rows, func(row writtenRow) bool {
		commit, _ := group.Commit(row.topicPartition())
		return commit.Offset() != row.offset || commit.Placeholder != row.placeholder
	})
}
