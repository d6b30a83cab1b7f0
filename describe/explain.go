package describe

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsets"
)

// Severity says how soon a finding needs attention.
type Severity int

// The severities, mildest first.
const (
	Info Severity = iota + 1
	Warning
	Critical
)

func (s Severity) String() string {
	return [...]string{Info: "info", Warning: "warning", Critical: "critical"}[s]
}

func (s Severity) style() format.Style {
	return [...]format.Style{Info: format.Cyan, Warning: format.Yellow, Critical: format.Red}[s]
}

// Finding is one thing that --explain says of a group.
type Finding struct {
	Code     string
	Severity Severity
	Message  string
	Next     []string // the arguments of the kgroups command to run next
}

// diagnose returns a group's findings, worst first. A healthy group has none.
func (r *Report) diagnose(g *Group) []Finding {
	findings := slices.Concat(
		unreadable(g), dataLoss(g), commitsPastEnd(g), deletedTopics(g), unowned(g), r.openTransactions(g), rebalance(g),
		r.uncommitted(g), hotPartitions(g), slowMember(g), membership(g), markers(g), compaction(g),
	)
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	return findings
}

func (g *Group) severity() Severity {
	if len(g.Findings) == 0 {
		return 0
	}
	return g.Findings[0].Severity
}

// command starts a command on this group, narrowed to the partitions of some rows.
func (g *Group) command(name string, rows []*Row, flags ...string) []string {
	words := []string{name, g.Name}
	if strings.HasPrefix(g.Name, "-") {
		words[1] = "--group=" + g.Name
	}
	for _, topic := range rowsByTopic(rows) {
		numbers := make([]string, len(topic))
		for i, row := range topic {
			numbers[i] = strconv.Itoa(int(row.Partition))
		}
		words = append(words, "--topic", topic[0].Topic+":"+strings.Join(numbers, ","))
	}
	return append(words, flags...)
}

// write previews a change to some rows. Where the store takes none, it shows them.
func (g *Group) write(name string, rows []*Row, flags ...string) []string {
	if !g.writable {
		return g.command("describe", rows, "-o", "wide")
	}
	return g.command(name, rows, flags...)
}

// rowsByTopic cuts sorted rows where the topic changes.
func rowsByTopic(rows []*Row) iter.Seq2[string, []*Row] {
	return offsets.Runs(rows, func(row **Row) string { return (*row).Topic })
}

func (g *Group) rowsWhere(keep func(*Row) bool) []*Row {
	var rows []*Row
	for i := range g.Rows {
		if keep(&g.Rows[i]) {
			rows = append(rows, &g.Rows[i])
		}
	}
	return rows
}

func (g *Group) rowsWith(status Status) []*Row {
	return g.rowsWhere(func(row *Row) bool { return row.Status.Has(status) })
}

func namesOf(rows []*Row) []string {
	var names []string
	for _, row := range rows {
		names = append(names, row.String())
	}
	return names
}

func lagOf(rows []*Row) int64 {
	var lag int64
	for _, row := range rows {
		lag += max(row.Lag, 0)
	}
	return lag
}
