// Package diagnose says what is wrong with each group of a report, and which command to run next.
package diagnose

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
)

// rules find the problems of a group. They make no requests. Findings of the same severity keep this order.
var rules = []func(group) []Finding{
	unreadable, dataLost, pastEnd, retentionRisk, stuck, deadMembers, rebalanceStorm, missingTopics, unowned, offsetsExpiring,
	openTransactions, rebalance, uncommitted, hotPartitions, slowMember, backlog, unevenAssignment, markersOnly, compacted,
}

// Severity says how urgent a finding is. Its zero value means that there is no finding.
type Severity int

// The severities, from the lowest to the highest.
const (
	Info Severity = iota + 1
	Warning
	Critical
)

func (s Severity) String() string {
	return [...]string{Info: "info", Warning: "warning", Critical: "critical"}[s]
}

// ProblemCodes returns the codes of the findings that can be a warning or critical, except those of a failed read.
func ProblemCodes() []string {
	return []string{
		"behind", "data-lost", "dead-member", "hot-partition", "no-commit", "not-ready", "offsets-expiring", "open-transaction", "past-end",
		"rebalance-storm", "rebalancing", "retention-risk", "skew", "slow", "stuck", "topic-missing", "unowned",
	}
}

// Finding is one problem of a group.
type Finding struct {
	Code     string
	Severity Severity
	Message  string
	next     []string // the arguments of the kgroups command to run next
}

// ReadFailed reports whether the finding is an error of the read, and not a fact about the group.
func (f Finding) ReadFailed() bool {
	return slices.Contains([]string{"unreadable", "denied", "no-leader", "not-found"}, f.Code)
}

// Diagnosis is what the rules found in one group.
type Diagnosis struct {
	Findings  []Finding // worst first; a healthy group has none
	Unchecked []Unchecked

	stopped  bool
	starting bool          // its first commit is not due yet
	lastLeft time.Time     // when the last member of a stopped group left, if the history shows it
	catchUp  time.Duration // 0 unless the group is working off a backlog
}

// Result is a report with the diagnosis of each group.
type Result struct {
	*describe.Report
	Diagnoses map[string]*Diagnosis // by group name
}

// Run reads a report, and diagnoses its groups.
func Run(ctx context.Context, source describe.Source, request describe.Request) (*Result, error) {
	in, err := readInputs(ctx, source, request)
	if err != nil {
		return nil, err
	}
	return applyRules(in), nil
}

// group is the argument of a rule.
type group struct {
	*describe.Group
	*inputs

	history    *offsetlog.Recent // valid only if historyErr is nil
	historyErr error
	owners     []*owner // empty without a history, and for a stopped group or a share group
	storm      *storm
	progress   *progress // set after all inputs have been read
}

// withHistory joins a group of the report with its history.
func (in *inputs) withHistory(reported *describe.Group) group {
	g := group{Group: reported, inputs: in, history: in.recent[reported.Name], historyErr: errNoHistory}
	if g.history != nil {
		g.historyErr = g.history.Err
	}
	return g
}

// withOwners also works out what the history shows about the group's members.
func (in *inputs) withOwners(reported *describe.Group) group {
	g := in.withHistory(reported)
	if g.storm = g.findStorm(); g.historyErr == nil && g.KnowsMembers() && g.Type != offsets.Share && (len(g.Members) > 0 || len(g.history.Commits) > 0) {
		g.owners = g.findOwners()
	}
	if len(g.Members) == 0 && !slices.ContainsFunc(g.owners, (*owner).keepsCommitting) {
		g.owners = nil
	}
	return g
}

func (g group) hasRow(matches func(*describe.Row) bool) bool {
	for i := range g.Rows {
		if matches(&g.Rows[i]) {
			return true
		}
	}
	return false
}

// stopped is true if the group has no members, and no job is seen to commit for it.
func (g group) stopped() bool { return g.KnowsMembers() && len(g.Members) == 0 && len(g.owners) == 0 }

func applyRules(in *inputs) *Result {
	result := &Result{Report: in.report, Diagnoses: make(map[string]*Diagnosis, len(in.report.Groups))}
	for _, reported := range in.report.Groups {
		g := in.withOwners(reported)
		g.progress = g.judgeProgress()
		d := &Diagnosis{Unchecked: g.unchecked(), stopped: g.stopped() && g.storm == nil, starting: g.awaitsFirstCommit()}
		for _, rule := range rules {
			d.Findings = append(d.Findings, rule(g)...)
		}
		slices.SortStableFunc(d.Findings, func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
		if d.catchUp, _ = g.progress.catchUp(); g.historyErr == nil {
			d.lastLeft = g.history.EmptySince
		}
		result.Diagnoses[g.Name] = d
	}
	return result
}

// fromNotice makes a finding from one of the report's notices and some advice. An empty notice gives no finding.
func fromNotice(notice, code string, severity Severity, advice string, next []string) []Finding {
	if notice == "" {
		return nil
	}
	return []Finding{{code, severity, "The group " + notice + ". " + advice, next}}
}

// command returns the arguments of a command for this group, limited to the partitions of the rows.
func (g group) command(name string, rows describe.Rows, flags ...string) []string {
	words := []string{name, g.Name}
	if strings.HasPrefix(g.Name, "-") {
		words[1] = "--group=" + g.Name
	}
	for topic, rows := range rows.ByTopic() {
		numbers := make([]string, len(rows))
		for i, row := range rows {
			numbers[i] = strconv.Itoa(int(row.Partition))
		}
		words = append(words, "--topic", topic+":"+strings.Join(numbers, ","))
	}
	return append(words, flags...)
}

// writeCommand previews a change to the rows. For a read-only store it only shows them.
func (g group) writeCommand(name string, rows describe.Rows, flags ...string) []string {
	if !g.writable {
		return g.command("describe", rows, "-o", "wide")
	}
	return g.command(name, rows, flags...)
}

func (g group) membersCommand() []string { return g.command("describe", nil, "--members", "--verbose") }

func lagOf(rows describe.Rows) int64 { return rows.Total().KnownLag }
