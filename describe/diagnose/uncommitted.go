package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/records"
)

// A partition without a commit does not show how much is unread. Its consumer may be new, may not have reached it yet,
// may have joined at its end, or may keep its offsets elsewhere. This file tells these cases apart, as far as it can.

// noCommitCause is why an assigned partition with records has no commit.
type noCommitCause int

const (
	unknownCause noCommitCause = iota
	newRecords                 // no record is old enough for a commit to be due
	newOwner                   // the records are older, but the member has just got the partition
	notReached                 // the member is working through old records in other partitions
	neverCommits               // the group has no commit at all, and one is overdue
)

func hasUncommitted(row *describe.Row) bool { return row.Uncommitted() > 0 }

// fromOldest returns a row without a commit as it would be if none of its records had been read. Other rows stay as they are.
func fromOldest(row *describe.Row, recordTimes map[position]time.Time) *describe.Row {
	if !hasUncommitted(row) {
		return row
	}
	written, known := recordTimes[position{row.TopicPartition, row.Log.Start}]
	if !known {
		return row
	}
	unread := *row
	unread.FirstUnread = &records.FirstUnreadRecord{Offset: row.Log.Start, Timestamp: written.UnixMilli()}
	return &unread
}

// findNoCommitCauses also works for the one owner that stands for a group without a history.
func (p *progress) findNoCommitCauses(g group, o *owner) {
	if !slices.ContainsFunc(o.rows, hasUncommitted) {
		return
	}
	// A short history shows neither that the member is new nor that it has waited for long.
	timed := len(g.owners) > 0 && (o.rebalanced || !g.historyIsShort())
	causes := map[*describe.Row]noCommitCause{}
	if timed {
		for _, row := range o.waiting() {
			causes[row] = notReached
		}
		for _, row := range o.passedOver() {
			causes[row] = unknownCause
		}
	}
	committed := g.hasRow((*describe.Row).Committed) || len(o.commits) > 0
	for _, row := range o.rows {
		if !hasUncommitted(row) {
			continue
		}
		cause, waiting := causes[row]
		switch age, known := fromOldest(row, g.recordTimes).TimeLag(); {
		case known && age < maxCommitDelay:
			cause = newRecords
		case !committed && (!timed || o.stillFor(row) >= maxCommitDelay):
			cause = neverCommits
		case timed && !waiting:
			cause = newOwner
		}
		p.noCommit[row] = cause
	}
}

func (c noCommitCause) notDueYet() bool { return c == newRecords || c == newOwner }

// mayBeUnread is true for a partition without a commit whose records count as a backlog.
func (p *progress) mayBeUnread(row *describe.Row) bool {
	return p.noCommit[row] == notReached || p.noCommit[row] == neverCommits
}

// uncommitted ignores empty partitions, because they have nothing to commit.
func uncommitted(g group) []Finding {
	rows := g.RowsWhere(func(row *describe.Row) bool {
		cause := g.progress.noCommit[row]
		return row.Status.Has(describe.NoCommit) && row.Log.Err == nil && !row.AtEnd() && !cause.notDueYet() && cause != notReached
	})
	var retained int64
	for _, row := range rows {
		retained += row.Log.End - row.Log.Start
	}
	switch {
	case len(rows) > 0:
		return fromNotice("has no committed offset in "+rows.String(), "no-commit", Warning,
			fmt.Sprintf("Up to %s may be unread. A consumer that restarts there uses its auto.offset.reset.", format.Count(retained, "record")),
			g.command("peek", rows))
	case g.awaitsFirstCommit():
		return nil
	}
	return fromNotice(g.report.NoCommitsNotice(g.Group), "no-commit", Info,
		"Its consumers may be new, or may keep their offsets outside Kafka. Use --store to read such offsets.", g.command("describe", nil, "--members"))
}

// awaitsFirstCommit is true if the group has members and no commit, and none is due yet.
func (g group) awaitsFirstCommit() bool {
	due := func(row *describe.Row) bool {
		return row.Committed() || hasUncommitted(row) && !g.progress.noCommit[row].notDueYet()
	}
	return len(g.Members) > 0 && (len(g.Rows) > 0 || g.Rebalancing()) && !g.hasRow(due)
}
