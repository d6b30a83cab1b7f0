package diagnose

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
)

// The shares of a retention limit that unread records may use before there is a finding.
const (
	retentionWarning  = 0.75
	retentionCritical = 0.9
)

var errOldActivity = errors.New("the group's last activity is older than the end of __consumer_offsets that was read")

func retentionRisk(g group) []Finding {
	var first *describe.Row
	var worst describe.Expiry
	level := Warning
	rows := g.RowsWhere(func(row *describe.Row) bool {
		unread := fromOldest(row, g.recordTimes)
		expiry, found := unread.Expiry()
		if !found || expiry.Used < retentionWarning || !hasBacklog(row) && !g.progress.mayBeUnread(row) || row.Status.Has(describe.DataLost) {
			return false
		}
		if first == nil || expiry.Left < worst.Left {
			first, worst = unread, expiry
		}
		// The oldest record of a topic is usually about to be deleted, and a group that never commits may have read it.
		if expiry.Used >= retentionCritical && g.progress.noCommit[row] != neverCommits {
			level = Critical
		}
		return true
	})
	if first == nil {
		return nil
	}
	age, _ := first.TimeLag()
	when := "at any moment"
	if left := worst.Left.Truncate(time.Second); left > 0 {
		when = "in " + describe.TextIf(worst.BySize, "about ") + format.Duration(left)
	}
	setting, cause := "retention.ms", fmt.Sprintf("The oldest unread record in %s is %s old, and retention.ms is %s.", first.TopicPartition, format.Duration(age.Truncate(time.Second)), format.Duration(worst.Time))
	if worst.BySize {
		setting, cause = "retention.bytes", fmt.Sprintf("The unread records in %s take about %.0f%% of retention.bytes, which is %s.", first.TopicPartition, 100*worst.Used, format.Number(worst.Bytes))
	}
	message := fmt.Sprintf("Kafka may delete unread records %s. %s", when, cause)
	if len(rows) > 1 {
		message += fmt.Sprintf(" %s are at risk.", format.Count(len(rows), "partition"))
	}
	if !first.Committed() {
		message += " The group has no commit in " + first.TopicPartition.String() + ", so all records there count as unread."
	}
	return []Finding{{"retention-risk", level, message + " Raise the topic's " + setting + " until the group has read them.", g.command("watch", rows, "--time-lag")}}
}

// mayExpire is true for a stopped group with committed offsets in Kafka. The offsets of a share group do not expire.
func (g group) mayExpire() bool {
	return g.inCluster && g.Coordinator != nil && g.stopped() && g.Type != offsets.Share && g.hasRow((*describe.Row).Committed)
}

// offsetsExpiry is when Kafka removes the first of the group's committed offsets.
func (g group) offsetsExpiry() (time.Time, error) {
	retention := g.offsetsRetention[g.Coordinator.ID]
	if err := cmp.Or(g.historyErr, retention.err); err != nil {
		return time.Time{}, err
	}
	last, err := g.lastActivity(g.history)
	older := g.older[g.Name]
	if err == nil || older == nil || older.Err != nil {
		return last.Add(retention.Duration), err
	}
	moved := g.RowsWhere(func(row *describe.Row) bool {
		commits := older.Commits[row.TopicPartition]
		return len(commits) > 0 && commits[len(commits)-1].Offset != row.Offset()
	})
	last, err = g.lastActivity(older)
	wholePart := older.ReachesBackTo(offsetlog.ExpiringPart(g.ReadAt, retention.Duration).Since)
	switch {
	case err == nil && len(moved) == 0:
		return last.Add(retention.Duration), nil
	case wholePart && (!older.Found || len(moved) > 0): // The group was active after that part.
		return g.ReadAt.Add(retention.Duration), nil
	}
	return time.Time{}, errOldActivity
}

// lastActivity is the time from which Kafka counts the retention, as far as a part of the log shows it.
func (g group) lastActivity(history *offsetlog.Recent) (time.Time, error) {
	if history.ExpiresFromEmpty {
		return history.EmptySince, nil
	}
	if g.Type == offsets.Classic && g.ProtocolType != "" && history.EmptySince.IsZero() {
		return time.Time{}, errOldActivity
	}
	oldest, allSeen := g.ReadAt, true
	for _, row := range g.RowsWhere((*describe.Row).Committed) {
		if commits := history.Commits[row.TopicPartition]; len(commits) == 0 {
			allSeen = false
		} else if last := commits[len(commits)-1].Time; last.Before(oldest) {
			oldest = last
		}
	}
	if !allSeen {
		return time.Time{}, errOldActivity
	}
	return oldest, nil
}

func offsetsExpiring(g group) []Finding {
	if !g.mayExpire() {
		return nil
	}
	at, err := g.offsetsExpiry()
	if err != nil || at.Sub(g.ReadAt) > offsetlog.ExpiryMargin {
		return nil
	}
	when := "at any moment"
	if left := at.Sub(g.ReadAt).Truncate(time.Second); left > 0 {
		when = fmt.Sprintf("in %s, at %s", format.Duration(left), at.UTC().Format(time.RFC3339))
	}
	return []Finding{{"offsets-expiring", Warning, fmt.Sprintf(
		"Kafka may remove the group's committed offsets %s, because it keeps those of a stopped group for %s (offsets.retention.minutes). "+
			"A consumer that starts after that uses its auto.offset.reset. Start a consumer before then, or save the offsets.",
		when, format.Duration(g.offsetsRetention[g.Coordinator.ID].Duration)), g.command("export", nil)}}
}
