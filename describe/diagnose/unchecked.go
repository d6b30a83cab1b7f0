package diagnose

import (
	"cmp"
	"errors"
	"slices"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/internal/offsets"
)

var (
	errShortHistory     = errors.New("the end of __consumer_offsets that was read covers too short a time")
	errNoCommitYet      = errors.New("a member has just got a partition with older records, and has not committed there yet")
	errNoSessionTimeout = errors.New("the session timeout of a static member is older than the end of __consumer_offsets that was read")
)

// historyIsShort needs a history.
func (g group) historyIsShort() bool { return g.ReadAt.Sub(g.history.CompleteSince) < 2*maxCommitDelay }

// mayHaveDeadOwner is true if a static member has left a record unread for long enough.
func mayHaveDeadOwner(row *describe.Row) bool {
	age, known := row.TimeLag()
	return row.Member != nil && row.Member.InstanceID != "" && hasBacklog(row) && (!known || age >= minSilence)
}

// Unchecked is a check that could not be made, although it could have found something in this group.
type Unchecked struct {
	Codes []string // of the findings that may be missing
	Err   error
}

// CodesFrom returns those of the codes whose findings can have this severity or a higher one.
func (u Unchecked) CodesFrom(severity Severity) []string {
	return slices.DeleteFunc(slices.Clone(u.Codes), func(code string) bool {
		return severity == Critical && code != "stuck" && code != "retention-risk"
	})
}

func (g group) unchecked() (list []Unchecked) {
	if !g.Found() {
		return nil
	}
	add := func(err error, code string) {
		if err == nil || slices.ContainsFunc(list, func(u Unchecked) bool { return slices.Contains(u.Codes, code) }) {
			return
		}
		if i := slices.IndexFunc(list, func(u Unchecked) bool { return u.Err.Error() == err.Error() }); i >= 0 {
			list[i].Codes = append(list[i].Codes, code)
		} else {
			list = append(list, Unchecked{[]string{code}, err})
		}
	}
	historyErr := g.historyErr
	if historyErr == nil && g.historyIsShort() {
		historyErr = errShortHistory
	}
	if len(g.progress.behind) > 0 && g.Type != offsets.Share {
		add(historyErr, "stuck")
		if !g.progress.ratesKnown {
			add(historyErr, "slow")
		}
	}
	if len(g.progress.behind) == 0 && g.hasRow(func(row *describe.Row) bool { return g.progress.noCommit[row] == newOwner }) {
		add(errNoCommitYet, "behind")
	}
	add(g.progress.blockedErr, "stuck")
	if len(g.owners) == 0 && g.hasRow(mayHaveDeadOwner) {
		add(historyErr, "dead-member")
	}
	if g.inCluster && len(g.Members) > 0 && g.storm == nil {
		add(historyErr, "rebalance-storm")
	}
	if g.mayExpire() {
		_, err := g.offsetsExpiry()
		add(err, "offsets-expiring")
	}
	// A record that has just arrived is not at risk.
	var retentionErr error
	for _, row := range g.RowsWhere(func(row *describe.Row) bool { return hasBacklog(row) || g.progress.noCommit[row] == notReached }) {
		row = fromOldest(row, g.recordTimes)
		if age, known := row.TimeLag(); known && age >= maxCommitDelay {
			retentionErr = cmp.Or(retentionErr, row.RetentionErr())
		} else if !known && !row.Status.Has(describe.DataLost) && row.Lag >= farBehindLag {
			retentionErr = cmp.Or(retentionErr, row.TimeLagErr())
		}
	}
	add(retentionErr, "retention-risk")
	return list
}
