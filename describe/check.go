package describe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/pause"
)

// Limits are what each group must keep to. A nil one is not checked.
type Limits struct {
	MaxLag     *int64
	MaxTimeLag *time.Duration
	MinMembers *int64
}

// Needs adds to a request what the limits need, and leaves out what they do not.
func (l Limits) Needs(request Request) Request {
	request.TimeLag, request.UncommittedFromStart = l.MaxTimeLag != nil, true
	request.MembersOnly = l.MaxLag == nil && l.MaxTimeLag == nil
	return request
}

// Breach is a limit that a group does not keep, or is not known to keep.
type Breach struct {
	Group  string
	Check  string // the flag's name
	Known  bool   // whether the value could be measured
	Detail string

	limit, value int64
}

// The checks, as their flags spell them.
const (
	maxLagCheck     = "max-lag"
	maxTimeLagCheck = "max-time-lag"
	minMembersCheck = "min-members"
)

// Verdict is the outcome of a check.
type Verdict struct {
	Report   *Report
	Breaches []Breach
}

// Holds is true only if all that was chosen was found, and each group keeps the limits.
func (v Verdict) Holds() bool {
	return len(v.Breaches) == 0 && v.Report.unmatched() == "" && len(v.Report.Snapshot.Gaps) == 0
}

// Breached reports whether a limit is known to be broken.
func (v Verdict) Breached() bool {
	return slices.ContainsFunc(v.Breaches, func(b Breach) bool { return b.Known })
}

// String says in a line why the check does not hold.
func (v Verdict) String() string {
	switch {
	case len(v.Breaches) > 1:
		return fmt.Sprintf("%s, and %s", v.Breaches[0].String(), format.Count(len(v.Breaches)-1, "more breach"))
	case len(v.Breaches) == 1:
		return v.Breaches[0].String()
	case len(v.Report.Snapshot.Gaps) > 0:
		return v.Report.Snapshot.Gaps[0].Error()
	}
	return v.Report.unmatched()
}

// Judge applies the limits to each group of a report.
func (l Limits) Judge(report *Report) Verdict {
	verdict := Verdict{Report: report}
	for _, group := range report.Groups {
		add := func(check string, limit int64, breach *Breach) {
			if breach != nil {
				breach.Group, breach.Check, breach.limit = group.Name, check, limit
				verdict.Breaches = append(verdict.Breaches, *breach)
			}
		}
		var unmeasured *Breach
		if reason := report.whyUnmeasured(group); reason != "" {
			unmeasured = &Breach{Detail: reason}
		}
		if l.MaxLag != nil {
			add(maxLagCheck, *l.MaxLag, cmp.Or(unmeasured, group.checkLag(*l.MaxLag)))
		}
		if l.MaxTimeLag != nil {
			add(maxTimeLagCheck, int64(*l.MaxTimeLag), cmp.Or(unmeasured, group.checkTimeLag(*l.MaxTimeLag)))
		}
		if l.MinMembers != nil {
			add(minMembersCheck, *l.MinMembers, group.checkMembers(*l.MinMembers))
		}
	}
	return verdict
}

// waiting is the row's lag, or all that the log retains if the partition is assigned without a commit.
func (r *Row) waiting() int64 {
	if r.Status.Has(NoCommit) && r.Member != nil && r.Log.Err == nil {
		return r.Log.End - r.Log.Start
	}
	return max(r.Lag, 0)
}

func (g *Group) checkLag(limit int64) *Breach {
	var total int64
	var worst *Row
	for i := range g.Rows {
		row := &g.Rows[i]
		if total += row.waiting(); worst == nil || row.waiting() > worst.waiting() {
			worst = row
		}
	}
	if total <= limit {
		return nil
	}
	return &Breach{Known: true, value: total, Detail: worst.worstAt(format.Number(worst.waiting()))}
}

func (g *Group) checkTimeLag(limit time.Duration) *Breach {
	var worst *Row
	for i := range g.Rows {
		row := &g.Rows[i]
		err := row.timeLagErr()
		if errors.Is(err, errShareOrder) && limit > 0 && g.ageOf(row.Head.Timestamp) <= limit {
			continue // Even the oldest record that it can still need is young enough.
		}
		if err != nil {
			return &Breach{Detail: fmt.Sprintf("%s: %v", row.TopicPartition, err)}
		}
		// A record whose time lies just ahead has the age 0, and is unread all the same.
		if age, known := row.TimeLag(); known && age == g.Total.oldest && row.Head.Offset >= 0 {
			worst = cmp.Or(worst, row)
		}
	}
	if worst == nil || g.Total.oldest <= limit && limit > 0 {
		return nil
	}
	return &Breach{Known: true, value: int64(g.Total.oldest), Detail: worst.worstAt(fmt.Sprint("offset ", worst.Head.Offset))}
}

func (r *Row) worstAt(measure string) string {
	return fmt.Sprintf("worst in %s (%s%s)", r.TopicPartition, measure, when(r.Status.Has(NoCommit), ", no commit"))
}

func (g *Group) checkMembers(limit int64) *Breach {
	switch members := int64(len(g.Members)); {
	case g.Err != nil:
		return &Breach{Detail: g.Err.Error()}
	case !g.KnowsMembers():
		return &Breach{Detail: "this store does not know the members"}
	case members < limit:
		return &Breach{Known: true, value: members, Detail: when(g.State != "", "the state is "+g.State)}
	}
	return nil
}

// Wait says how long a check may take to hold.
type Wait struct {
	For, Interval time.Duration

	// Progress hears of each reading that does not hold, unless it is the last.
	Progress func(Verdict, error)
}

// Check judges reports until one holds or the wait is over. It rides out
// failures, but for a refused login.
func Check(ctx context.Context, read Reader, limits Limits, wait Wait) (Verdict, error) {
	for deadline := time.Now().Add(wait.For); ; {
		var verdict Verdict
		report, err := read(ctx)
		if err == nil {
			verdict = limits.Judge(report)
		}
		left := time.Until(deadline)
		if err == nil && verdict.Holds() || left <= 0 || refusal(report, err) != nil {
			return verdict, err
		}
		wait.Progress(verdict, err)
		if err := pause.For(ctx, min(wait.Interval, left)); err != nil {
			return verdict, err
		}
	}
}
