package describe

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsets"
)

// about words one of the notices as a finding, with advice. Without the notice there is none.
func about(notice, code string, severity Severity, advice string, next []string) []Finding {
	if notice == "" {
		return nil
	}
	return []Finding{{Code: code, Severity: severity, Message: "The group " + notice + ". " + advice, Next: next}}
}

// unreadable has a finding for each cause of a missing number.
func unreadable(g *Group) []Finding {
	var findings []Finding
	add := func(subject string, err error) {
		finding := Finding{Code: "unreadable", Severity: Critical, Next: g.command("describe", nil, "--explain", "--debug")}
		finding.Message = fmt.Sprintf("%s could not be read: %v.", subject, err)
		switch {
		case errors.Is(err, offsets.ErrDenied):
			finding.Code, finding.Severity, finding.Next = "denied", Warning, g.command("describe", nil, "--explain")
			finding.Message += " That is this user's limit, and need not be the group's. Grant the ACL, and ask again."
		case errors.Is(err, offsets.ErrNoLeader):
			finding.Code, finding.Next = "no-leader", g.command("watch", nil)
			finding.Message += " Nobody can read or write there until a broker that holds a replica is back."
		case errors.Is(err, offsets.ErrGroupNotFound):
			finding.Code, finding.Next = "not-found", []string{"list"}
		}
		findings = append(findings, finding)
	}
	if g.Err != nil {
		add("The group", g.Err)
	}
	var failures causes
	byMessage := map[string]error{}
	for i := range g.Rows {
		row := &g.Rows[i]
		if err := cmp.Or(row.ownFailure(), row.headFailure()); err != nil {
			failures.add(err, row.String())
			byMessage[err.Error()] = err
		}
	}
	for _, message := range failures.order {
		names := failures.names[message]
		add(format.Plural(len(names), "Partition ", "Partitions ")+someOf(names), byMessage[message])
	}
	return findings
}

func dataLoss(g *Group) []Finding {
	return about(lostData(g), "data-lost", Critical,
		"A consumer that starts there follows its auto.offset.reset, and with \"latest\" skips the rest too. Resetting to the log start keeps what is left.",
		g.write("reset", g.rowsWith(DataLost), "--to-earliest"))
}

func commitsPastEnd(g *Group) []Finding {
	return about(pastEnd(g), "past-end", Critical,
		"The topic was recreated or truncated, or the offsets are another cluster's. Records up to the commit may be skipped as they arrive. Resetting to the log start skips nothing, but after a truncation it replays what was read.",
		g.write("reset", g.rowsWith(PastEnd), "--to-earliest"))
}

func deletedTopics(g *Group) []Finding {
	return about(missingTopics(g), "topic-missing", Warning,
		"If a topic of that name is created, the group will start at the old offsets.",
		g.write("delete-offsets", g.rowsWith(TopicMissing)))
}

// uncommitted passes over empty partitions, where there has been nothing to commit.
func (r *Report) uncommitted(g *Group) []Finding {
	rows := g.rowsWhere(func(row *Row) bool { return row.Status.Has(NoCommit) && row.Log.Err == nil && !row.drained() })
	var retained int64
	for _, row := range rows {
		retained += row.Log.End - row.Log.Start
	}
	notice := r.nothingCommitted(g)
	if len(rows) == 0 {
		return about(notice, "no-commit", Info, "Its consumers may be new, or keep their offsets elsewhere; --store reads those.", g.command("describe", nil, "--members"))
	}
	return about(cmp.Or(notice, "has no commit in "+someOf(namesOf(rows))), "no-commit", Warning,
		fmt.Sprintf("Up to %s may be unread. A consumer that restarts there follows its auto.offset.reset.", format.Count(retained, "record")),
		g.command("peek", rows))
}

func (r *Report) openTransactions(g *Group) []Finding {
	rows := g.rowsWith(OpenTransaction)
	if len(rows) == 0 {
		return nil
	}
	// A transaction further on is how a busy topic looks. One that the group has reached stops it.
	waiting := slices.DeleteFunc(slices.Clone(rows), func(row *Row) bool { return row.Head.Offset != offsets.None && row.Head.Offset < row.Head.Stable })
	severity, effect := Info, "will stop"
	if len(waiting) > 0 {
		rows, severity, effect = waiting, Warning, "wait"
	}
	oldest := r.transactions[slices.MinFunc(rows, func(a, b *Row) int {
		return cmp.Compare(r.transactions[a.TopicPartition].Timestamp, r.transactions[b.TopicPartition].Timestamp)
	}).TopicPartition]
	if oldest.Timestamp >= 0 && g.ageOf(oldest.Timestamp) < commitGrace {
		severity = Info // A group that keeps up is always waiting for the latest transaction.
	}
	var held int64
	for _, row := range rows {
		held += row.Log.End - row.Head.Stable
	}
	message := fmt.Sprintf("An open transaction holds back %s in %s; read_committed consumers %s at offset %d of %s.",
		format.Count(held, "offset"), someOf(namesOf(rows)), effect, oldest.Offset, oldest.TopicPartition)
	switch {
	case oldest.TransactionalID != "":
		message += fmt.Sprintf(" Transactional id %q (producer %d) holds it", oldest.TransactionalID, oldest.ProducerID)
	case oldest.ProducerID >= 0:
		message += fmt.Sprintf(" Producer %d holds it", oldest.ProducerID)
	}
	if oldest.ProducerID >= 0 {
		message += when(oldest.Timestamp >= 0, ", and wrote to it first "+format.Duration(g.ageOf(oldest.Timestamp))+" ago") + "."
	}
	message += " If it outlasts the producer's transaction.timeout.ms it is hanging, which kafka-transactions.sh can abort."
	return []Finding{{Code: "open-transaction", Severity: severity, Message: message, Next: g.command("watch", rows)}}
}

func markers(g *Group) []Finding {
	rows := g.rowsWith(MarkersOnly)
	if len(rows) == 0 {
		return nil
	}
	return []Finding{{
		Code: "markers-only", Severity: Info, Next: g.command("check", rows, "--max-time-lag", "0s"),
		Message: fmt.Sprintf("The lag of %s in %s is only transaction markers and aborted records. Nothing is left to read, so alert on time lag there.",
			format.Number(lagOf(rows)), someOf(namesOf(rows))),
	}}
}

func compaction(g *Group) []Finding {
	rows := g.rowsWith(Compacted)
	if len(rows) == 0 {
		return nil
	}
	return []Finding{{
		Code: "compacted", Severity: Info, Next: g.command("peek", rows),
		Message: fmt.Sprintf("Compaction has removed records in %s, so fewer are left to read than the lag of %s says.", someOf(namesOf(rows)), format.Number(lagOf(rows))),
	}}
}
