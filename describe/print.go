package describe

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsets"
)

// View is what the rows of a table stand for.
type View string

// The views. The last three are the values of --by.
const (
	OffsetsView View = "offsets"
	MembersView View = "members"
	StateView   View = "state"
	ByGroup     View = "group"
	ByTopic     View = "topic"
	ByMember    View = "member"
)

// Sums reports whether the view adds partitions up.
func (v View) Sums() bool { return v == ByGroup || v == ByTopic || v == ByMember }

// PrintOptions say how to show a report.
type PrintOptions struct {
	View    View
	Verbose bool

	// MinLag, if set, hides the rows of the view that are known to lag less.
	MinLag *int64

	// WorstFirst sorts by lag. What is unknown may be worst, so it comes first.
	WorstFirst bool

	// TimeLag and Explain show what the request's fields of the same names read.
	TimeLag, Explain bool

	// Command spells the command that a finding suggests, for the same cluster.
	Command func(args []string) string
}

// Print writes a report in the output's format.
func Print(out format.Output, report *Report, options PrintOptions) error {
	if out.Kind == Prometheus {
		return printPrometheus(out, report)
	}
	if options.View.Sums() {
		return printSums(out, report, options)
	}
	groups := options.arrange(report.Groups)
	if out.Kind == format.JSON {
		columns := format.Via(func(g **Group) *Group { return *g }, documentColumns(options)...)
		return format.Write(out, "groups", columns, groups)
	}
	groups = slices.DeleteFunc(groups, func(g *Group) bool { return !g.Found() })
	switch options.View {
	case MembersView:
		return printMembers(out, groups, options)
	case StateView:
		return printStates(out, groups, options)
	default:
		return printOffsets(out, groups, options)
	}
}

// arrange filters and sorts copies of the groups, so that notices still see all rows.
func (o PrintOptions) arrange(groups []*Group) []*Group {
	if o.MinLag == nil && !o.WorstFirst {
		return slices.Clone(groups)
	}
	var arranged []*Group
	for _, original := range groups {
		group := *original
		group.Rows = arrange(slices.Clone(group.Rows), o, (*Row).rank)
		if o.MinLag == nil || len(group.Rows) > 0 || group.Err != nil {
			arranged = append(arranged, &group)
		}
	}
	return arrange(arranged, PrintOptions{WorstFirst: o.WorstFirst}, func(g **Group) int64 { return (*g).Total.rank() })
}

func arrange[R any](rows []R, options PrintOptions, rank func(*R) int64) []R {
	if options.MinLag != nil {
		rows = slices.DeleteFunc(rows, func(row R) bool { return rank(&row) < *options.MinLag })
	}
	if options.WorstFirst {
		slices.SortStableFunc(rows, func(a, b R) int { return cmp.Compare(rank(&b), rank(&a)) })
	}
	return rows
}

const unknownRank = 1<<63 - 1

func (r *Row) rank() int64 {
	if r.Failure() != nil {
		return unknownRank
	}
	return r.Lag
}

func (t Total) rank() int64 {
	if t.unread {
		return unknownRank
	}
	return t.lag
}

func printOffsets(out format.Output, groups []*Group, options PrintOptions) error {
	count := 0
	for _, group := range groups {
		count += len(group.Rows)
	}
	columns := append(groupOfRow(), rowColumns(options)...)
	drawn := out.Draws(count)
	return format.WriteSections(out, "partitions", columns, count, func(yield func(format.Section[Row]) bool) {
		for _, group := range groups {
			if (drawn || len(group.Rows) > 0) && !yield(format.Section[Row]{Title: title(out, group, drawn), Rows: group.Rows}) {
				return
			}
		}
	})
}

func printMembers(out format.Output, groups []*Group, options PrintOptions) error {
	count := 0
	for _, group := range groups {
		count += len(group.Members)
	}
	count = max(count, len(groups))
	return format.WriteSections(out, "members", memberColumns(options), count, func(yield func(format.Section[memberRow]) bool) {
		var rows []memberRow
		for _, group := range groups {
			rows = membersOf(group, rows)
			if !yield(format.Section[memberRow]{Title: title(out, group, out.Draws(count)), Rows: rows}) {
				return
			}
		}
	})
}

// printStates repeats the header for each group only in plain columns, where
// scripts that were written for the reference expect it.
func printStates(out format.Output, groups []*Group, options PrintOptions) error {
	columns := format.Via(func(g **Group) *Group { return *g }, stateColumns(options)...)
	if out.Draws(len(groups)) {
		return format.Write(out, "groups", columns, groups)
	}
	return format.WriteSections(out, "groups", columns, len(groups), func(yield func(format.Section[*Group]) bool) {
		for i := range groups {
			if !yield(format.Section[*Group]{Rows: groups[i : i+1]}) {
				return
			}
		}
	})
}

// title heads a group's table on a terminal.
func title(out format.Output, group *Group, drawn bool) string {
	if !drawn {
		return ""
	}
	var facts []string
	if group.State != "" {
		facts = append(facts, out.Paint(group.stateStyle(), format.Escape(group.State)))
	}
	switch {
	case group.Type == offsets.Classic && !group.AssignsPartitions():
		facts = append(facts, format.Escape(group.ProtocolType))
	case group.Type != "":
		facts = append(facts, format.Escape(string(group.Type)))
	}
	if group.Assignor != "" {
		facts = append(facts, format.Escape(group.Assignor))
	}
	if group.KnowsMembers() {
		facts = append(facts, format.Count(len(group.Members), "member"))
	}
	if age, known := group.Total.TimeLag(); known && age > 0 {
		facts = append(facts, format.Duration(age)+" behind")
	}
	return strings.TrimSpace(out.Paint(format.Bold, format.Escape(group.Name)) + "  " + strings.Join(facts, out.Paint(format.Dim, " · ")))
}
