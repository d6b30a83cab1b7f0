package describe

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsets"
)

// A partition or a member stands out when it lags by at least minStandout
// offsets, and by standoutFactor times as many as any other.
const (
	minStandout    = 100
	standoutFactor = 5
)

// commitGrace is twice the commit interval of Streams, the longest default.
const commitGrace = time.Minute

func standsOut(lag, runnerUp int64) bool { return lag >= minStandout && lag/standoutFactor >= runnerUp }

// backlog reports whether the row's lag is records that its consumer could read now.
func (r *Row) backlog() bool {
	waiting := r.Status.Has(OpenTransaction) && r.Head.Offset >= r.Head.Stable
	return r.Lag > 0 && !r.Status.Has(MarkersOnly) && !waiting
}

// behind tells a real backlog from what arrives between two commits. Members
// commit at different moments, so the latter differs widely in a healthy group.
func (r *Row) behind() bool {
	age, known := r.TimeLag()
	return r.backlog() && (known && age >= commitGrace || r.Lag >= r.Log.End/2)
}

func unowned(g *Group) []Finding {
	rows := g.rowsWhere(func(row *Row) bool { return row.Status.Has(Unowned) && !row.Status.Has(TopicMissing) })
	if len(rows) == 0 || g.Rebalancing() || g.State == stateNotReady {
		return nil
	}
	severity := Info
	if slices.ContainsFunc(rows, (*Row).backlog) {
		severity = Warning
	}
	if len(g.Members) == 0 {
		exception := when(g.Type == offsets.Classic, ", unless its consumers assign partitions themselves, as Flink does; then the commits still move")
		return about(noMembers(g), "unowned", severity, "Nobody is reading"+exception+".", g.command("watch", nil))
	}
	var names []string
	next, read := g.write("delete-offsets", rows), g.topicsRead()
	for _, topic := range rowsByTopic(rows) {
		if read[topic[0].Topic] { // Its commits are still needed, and Kafka would not delete them.
			names, next = append(names, namesOf(topic)...), g.command("describe", nil, "--members", "--verbose")
		} else {
			names = append(names, topic[0].Topic)
		}
	}
	return []Finding{{
		Code: "unowned", Severity: severity, Next: next,
		Message: fmt.Sprintf("No member reads %s, where the lag is %s. Check the subscription; if the group has moved on, these commits are left over.",
			someOf(names), format.Number(lagOf(rows))),
	}}
}

// topicsRead are those that some member subscribes to, or owns a part of.
func (g *Group) topicsRead() map[string]bool {
	read := map[string]bool{}
	for i := range g.Members {
		for _, topic := range g.Members[i].Topics {
			read[topic] = true
		}
		for _, tp := range g.Members[i].Assignment {
			read[tp.Topic] = true
		}
	}
	return read
}

const stateNotReady = "NotReady"

func rebalance(g *Group) []Finding {
	return slices.Concat(
		about(rebalancing(g), "rebalancing", Warning,
			"Partitions go unread while they move. If it lasts, a member is slow to rejoin: look for one that passes max.poll.interval.ms.", g.command("watch", nil)),
		about(when(g.State == stateNotReady, "is not ready"), "not-ready", Warning,
			"A topic of its topology is missing or has the wrong number of partitions; the application's log says which.", g.command("describe", nil, "--members", "--verbose")),
	)
}

// hotPartitions compares partitions within each topic.
func hotPartitions(g *Group) []Finding {
	var findings []Finding
	for _, rows := range rowsByTopic(g.rowsWhere(func(row *Row) bool { return row.HasLag })) {
		if len(rows) < 2 {
			continue
		}
		total := lagOf(rows)
		slices.SortStableFunc(rows, func(a, b *Row) int { return cmp.Compare(b.Lag, a.Lag) })
		if hot := rows[0]; hot.behind() && standsOut(hot.Lag, rows[1].Lag) && 2*hot.Lag > total {
			findings = append(findings, Finding{
				Code: "hot-partition", Severity: Warning, Next: g.command("peek", rows[:1]),
				Message: fmt.Sprintf("Partition %s holds %d%% of its topic's lag (%s of %s). One key may get most of the traffic, or one record may block the consumer; more members would not help.",
					hot.TopicPartition, percent(hot.Lag, total), format.Number(hot.Lag), format.Number(total)),
			})
		}
	}
	return findings
}

func percent(part, whole int64) int { return int(100 * float64(part) / float64(whole)) }

// slowMember finds lag that follows a member over several of its partitions.
func slowMember(g *Group) []Finding {
	if len(g.Members) < 2 || g.Type == offsets.Share {
		return nil
	}
	sums := slices.DeleteFunc(sumsByMember(g), func(s sum) bool { return s.member == nil || s.Partitions == 0 })
	slices.SortStableFunc(sums, func(a, b sum) int { return cmp.Compare(b.lag, a.lag) })
	if len(sums) < 2 || !standsOut(sums[0].lag, sums[1].lag) {
		return nil
	}
	slow := sums[0]
	behind := g.rowsWhere(func(row *Row) bool {
		return row.Member == slow.member && row.behind() && row.Lag > slow.MaxLag/standoutFactor
	})
	if len(behind) < 2 {
		return nil
	}
	return []Finding{{
		Code: "skew", Severity: Warning, Next: g.command("watch", nil, "--by", "member"),
		Message: fmt.Sprintf("Member %q at %s holds %d%% of the lag, over %s. It is slower than the others, or has more to do.",
			slow.member.ClientID, slow.member.Host, percent(slow.lag, g.Total.lag), format.Count(len(behind), "partition")),
	}}
}

func membership(g *Group) []Finding {
	members := g.command("describe", nil, "--members", "--verbose")
	return slices.Concat(
		about(unevenSpread(g), "skew", Info, "The range assignor does that with several topics; a sticky or uniform one evens it out.", members),
		about(idleMembers(g), "idle-members", Info, "A partition has one reader, so members beyond the number of partitions only stand by.", members),
	)
}
