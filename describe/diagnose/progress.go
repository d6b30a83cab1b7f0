package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsets"
)

const (
	// minSilence is the shortest time without a commit after which a static member may be dead. Its session lasts 45 s by default.
	minSilence = 20 * time.Second
	// leftStaticEpoch is the epoch of a static member that has left a KIP-848 group and may come back.
	leftStaticEpoch = -2

	// A group that catches up is far behind only if its backlog is this old.
	farBehind = 5 * time.Minute
	// farBehindLag is used instead where the age of the backlog is unknown.
	farBehindLag = 10_000
	// Rates that differ by less than this share count as equal.
	rateTolerance = 0.05
)

// progress is what the owners' commits show about a group's backlog.
type progress struct {
	dead      []*owner
	stuck     []stuckRows
	explained map[*describe.Row]bool // the partitions that are stuck or have a dead owner
	noCommit  map[*describe.Row]noCommitCause
	// blockedErr says why a member that seems dead could not be told from one that is alive and stuck.
	blockedErr error

	// The rest is about the other owners that are behind.
	behind            []*offsets.Member
	lag               int64
	age               time.Duration // 0 if unknown
	consumed, arrived float64       // offsets per second
	ratesKnown        bool
	roughRate         bool // it comes from one commit, and is too low if the consumer was slow to start
	readsOldRecords   bool
	neverCommits      bool // the lag and the age are only upper limits
}

type stuckRows struct {
	*owner
	stuck describe.Rows
}

func (g group) judgeProgress() *progress {
	p := &progress{explained: map[*describe.Row]bool{}, noCommit: map[*describe.Row]noCommitCause{}, ratesKnown: true}
	if g.stopped() {
		return p
	}
	owners := g.owners
	if len(owners) == 0 { // Without a history, only the age of the backlog is known.
		owners = []*owner{{now: g.ReadAt, rows: g.RowsWhere(func(row *describe.Row) bool { return row.Member != nil || len(g.Members) == 0 })}}
	}
	for _, o := range owners {
		if len(g.owners) > 0 {
			p.findStandstills(g, o)
		}
		p.findNoCommitCauses(g, o)
		p.addBacklog(g, o)
	}
	return p
}

func (p *progress) findStandstills(g group, o *owner) {
	// A partition without a commit has its own finding, because the consumer may keep that offset elsewhere.
	explained := slices.DeleteFunc(o.passedOver(), func(row *describe.Row) bool { return !row.Committed() })
	switch {
	case g.seemsDead(o, len(explained) > 0):
		if _, err := g.sessionTimeout(o.member); len(explained) > 0 && o.member.Epoch != leftStaticEpoch {
			p.blockedErr = cmp.Or(p.blockedErr, err)
		}
		p.dead, explained = append(p.dead, o), o.rows
	case len(explained) > 0 && !g.Rebalancing():
		if len(o.latestSteps()) == 0 { // All its partitions wait for the same cause.
			explained = slices.DeleteFunc(slices.Clone(o.rows), func(row *describe.Row) bool { return !hasBacklog(row) })
		}
		p.stuck = append(p.stuck, stuckRows{o, explained})
	default:
		return
	}
	for _, row := range explained {
		p.explained[row] = true
	}
}

// seemsDead is true for a static member that has stopped committing although it has records to read.
func (g group) seemsDead(o *owner, waitedTooLong bool) bool {
	switch {
	case !o.isStatic():
		return false
	case o.member.Epoch == leftStaticEpoch:
		return true
	}
	// A member that outlasts its session timeout still sends heartbeats.
	if timeout, err := g.sessionTimeout(o.member); err == nil && waitedTooLong && o.silence() > timeout+o.longest {
		return false
	}
	limit := max(minSilence, o.longest*5/2)
	if len(o.commits) < 3 { // Its rhythm is unknown.
		return waitedTooLong && o.silence() >= o.usualDelay()
	}
	return o.silence() >= limit && slices.ContainsFunc(o.rows, func(row *describe.Row) bool { return hasBacklog(row) && o.stillFor(row) >= limit })
}

// sessionTimeout is how long Kafka keeps a member that sends no heartbeats.
func (g group) sessionTimeout(member *offsets.Member) (time.Duration, error) {
	if timeout, known := g.history.SessionTimeouts[member.ID]; known {
		return timeout, nil
	}
	if timeout, read := g.sessionTimeouts[g.Name]; read {
		return timeout.Duration, timeout.err
	}
	return 0, errNoSessionTimeout
}

// addBacklog adds an owner whose oldest unread record is older than its commit interval explains.
func (p *progress) addBacklog(g group, o *owner) {
	var lag, lagOfUnknownAge, produced int64
	var age time.Duration
	producedKnown := true
	for _, row := range o.rows {
		if p.explained[row] {
			continue
		}
		count, found := g.produced[row.TopicPartition]
		produced, producedKnown, lag = produced+count, producedKnown && found, lag+row.Uncommitted()
		if !hasBacklog(row) && !p.mayBeUnread(row) {
			continue
		}
		rowAge, known := fromOldest(row, g.recordTimes).TimeLag()
		if lag, age = lag+row.Lag, max(age, rowAge); !known {
			lagOfUnknownAge += row.Lag + row.Uncommitted()
		}
		p.neverCommits = p.neverCommits || p.noCommit[row] == neverCommits
	}
	if age < o.usualDelay() && lagOfUnknownAge < farBehindLag {
		return
	}
	rate, rateKnown := o.consumeRate(cmp.Or(age, consumeWindow))
	// Records can be old when they arrive, for example from a mirror. Then a few seconds of work are no backlog.
	if rateKnown && float64(lag) <= 2*rate*o.median.Seconds() && float64(produced) <= rate*produceWindow.Seconds() {
		return
	}
	p.roughRate = p.roughRate || len(o.commits) == 1
	p.behind, p.lag, p.age = append(p.behind, o.member), p.lag+lag, max(p.age, age)
	p.consumed, p.arrived = p.consumed+rate, p.arrived+float64(produced)/produceWindow.Seconds()
	p.ratesKnown, p.readsOldRecords = p.ratesKnown && rateKnown && producedKnown, p.readsOldRecords || o.readsOldRecords()
}

// catchUp is the time until the owners that are behind have no lag.
func (p *progress) catchUp() (left time.Duration, catchesUp bool) {
	if len(p.behind) == 0 || !p.ratesKnown || p.consumed <= p.arrived*(1+rateTolerance) {
		return 0, false
	}
	return time.Duration(min(float64(p.lag)/(p.consumed-p.arrived), math.MaxInt32)) * time.Second, true
}

func stuck(g group) []Finding {
	if len(g.progress.stuck) == 0 {
		return nil
	}
	var first *describe.Row
	var its *owner
	for _, s := range g.progress.stuck {
		for _, row := range s.stuck {
			if first == nil || s.stillFor(row) > its.stillFor(first) {
				first, its = row, s.owner
			}
		}
	}
	rows := g.RowsWhere(func(row *describe.Row) bool {
		return g.progress.explained[row] && !slices.ContainsFunc(g.progress.dead, func(o *owner) bool { return o.member == row.Member })
	})
	still := its.standstill(first)
	if age, known := first.TimeLag(); known && age < g.ReadAt.Sub(still.since) {
		still = standstill{g.ReadAt.Add(-age), true}
	}
	message := fmt.Sprintf("Partition %s has been at offset %d for %s%s, since %s%s, and its lag is %s. ", first.TopicPartition, first.Offset(),
		describe.TextIf(!still.exact, "at least "), format.Duration(g.ReadAt.Sub(still.since).Truncate(time.Second)),
		still.since.UTC().Format(time.RFC3339), describe.TextIf(!still.exact, " or earlier"), format.Number(first.Lag))
	who := "The job"
	if its.member != nil {
		who = "Member " + memberName(its.member)
	}
	switch {
	case len(its.latestSteps()) > 0:
		message += who + " reads its other partitions."
	case its.silence() < its.usualDelay():
		message += who + " keeps committing, but reads nothing."
	default:
		message += who + " is still in the group, but has stopped committing."
	}
	if others := slices.DeleteFunc(slices.Clone(rows), func(row *describe.Row) bool { return row == first }); len(others) > 0 {
		message += fmt.Sprintf(" %s %s not move either.", others, format.Plural(len(others), "does", "do"))
	}
	message += " The consumer may fail on a record at or after that offset, or wait for another service. Check its log."
	return []Finding{{"stuck", Critical, message, g.command("peek", rows)}}
}

func deadMembers(g group) []Finding {
	dead := slices.Clone(g.progress.dead)
	if len(g.owners) == 0 { // The epoch needs no history.
		for i := range g.Members {
			if member := &g.Members[i]; member.Epoch == leftStaticEpoch && len(member.Assignment) > 0 {
				dead = append(dead, &owner{member: member, rows: g.RowsWhere(func(row *describe.Row) bool { return row.Member == member })})
			}
		}
	}
	var findings []Finding
	for _, o := range dead {
		level := Warning
		message := fmt.Sprintf("Static member %s still holds %s, where the lag is %s. ", memberName(o.member), o.rows, format.Number(lagOf(o.rows)))
		if o.member.Epoch == leftStaticEpoch {
			message += "It has stopped."
			if o.rows.Total().MaxTimeLag < minSilence {
				level = Info // This is also how a normal restart looks.
			}
		} else {
			message += fmt.Sprintf("It has not committed for %s, so it was probably killed, or it is blocked.", format.Duration(o.silence().Truncate(time.Second)))
		}
		message += " Kafka keeps a static member's partitions for it until its session timeout ends. Restart it, or remove it from the group."
		findings = append(findings, Finding{"dead-member", level, message, g.membersCommand()})
	}
	return findings
}

// backlog reports the owners that are behind and not stuck.
func backlog(g group) []Finding {
	p := g.progress
	if len(p.behind) == 0 {
		return nil
	}
	subject, next := "The group", g.command("watch", nil)
	if len(p.behind) < len(g.owners) {
		names := make([]string, len(p.behind))
		for i, member := range p.behind {
			names[i] = memberName(member)
		}
		subject, next = format.Plural(len(names), "Member ", "The members ")+describe.ShortList(names), g.command("watch", nil, "--by", "member")
	}
	verb := func(one, many string) string {
		return cmp.Or(describe.TextIf(len(p.behind) > 1 && len(p.behind) < len(g.owners), many), one)
	}
	howFar := cmp.Or(describe.TextIf(p.age > 0, format.Duration(p.age.Truncate(time.Second))), "far")
	if p.neverCommits {
		return []Finding{{"behind", Warning, fmt.Sprintf(
			"%s may be %s behind, with a lag of up to %s. Without a commit, Kafka does not show how far it has read. If it keeps its offsets outside Kafka, use --store.",
			subject, howFar, format.Number(p.lag)), next}}
	}
	message := fmt.Sprintf("%s %s %s behind, with a lag of %s.", subject, verb("is", "are"), howFar, format.Number(p.lag))
	left, catchesUp := p.catchUp()
	switch {
	case catchesUp && p.age > 0 && p.age < farBehind && left < farBehind:
		return nil // Consumers work off a burst of records like this every day.
	case !p.ratesKnown || p.roughRate:
		return []Finding{{"behind", Warning, message + " The rates are unknown, so watch whether the lag grows.", next}}
	}
	consumed, arrived := formatRate(p.consumed), formatRate(p.arrived)
	message += fmt.Sprintf(" %s %s %s a second while %s %s", verb("It reads", "They read"), consumed, cmp.Or(describe.TextIf(consumed == "1", "record"), "records"),
		arrived, cmp.Or(describe.TextIf(arrived == "1", "arrives"), "arrive"))
	switch {
	case catchesUp && left < farBehind:
		return []Finding{{"behind", Info, message + ", so the lag will be gone in about " + format.Duration(left) + ".", next}}
	case catchesUp:
		return []Finding{{"behind", Warning, message + ", so the lag will be gone in about " + format.Duration(left) + ".", next}}
	case p.readsOldRecords && p.consumed > 0 && p.consumed < p.arrived*(1-rateTolerance):
		return []Finding{{"slow", Warning, message + ", so the lag grows. Make the consumers faster, or add members up to the number of partitions.", next}}
	}
	return []Finding{{"behind", Warning, message + ", so the lag does not shrink.", next}}
}

func formatRate(rate float64) string {
	if rate >= 9.95 {
		return format.Number(int64(math.Round(rate)))
	}
	return strconv.FormatFloat(rate, 'g', 2, 64)
}

func memberName(m *offsets.Member) string {
	return strconv.Quote(m.Name()) + describe.TextIf(m.Host != "", " at "+strings.TrimPrefix(m.Host, "/"))
}
