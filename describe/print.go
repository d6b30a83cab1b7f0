package describe

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsets"
)

// View says what each row of a table is.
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
	View       View
	Verbose    bool
	MinLag     *int64 // if set, hides the rows that are known to have less lag
	WorstFirst bool   // sorts by lag; rows with an unknown lag come first, because they may be the worst
	TimeLag    bool   // shows the time lag in tables
	Status     bool   // shows the status in tables, even without -o wide

	// A feature sets these to add its own data to the output. Findings and NotChecked are called concurrently.
	Findings    func(*Group) format.Value
	NotChecked  func(*Group) format.Value
	MoreMetrics func(*Metrics)
}

// Print writes a report in the output's format.
func (r *Report) Print(out format.Output, options PrintOptions) error {
	if out.Kind == Prometheus {
		return printMetrics(out, r, options.MoreMetrics)
	}
	if options.View.Sums() {
		return printSums(out, r, options)
	}
	groups := options.filterAndSortGroups(r.Groups)
	if out.Kind == format.JSON {
		columns := format.Via(func(g **Group) *Group { return *g }, documentColumns(options)...)
		return format.WriteParts(out, "groups", columns, len(groups), inParts(groups, func(g *Group) format.Section[*Group] {
			return format.Section[*Group]{Rows: []*Group{g}}
		}))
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

// filterAndSortGroups works on copies, so that the report does not change.
func (o PrintOptions) filterAndSortGroups(groups []*Group) []*Group {
	if o.MinLag == nil && !o.WorstFirst {
		return slices.Clone(groups)
	}
	var copies []*Group
	for _, original := range groups {
		group := *original
		group.Rows = FilterAndSort(slices.Clone(group.Rows), o, (*Row).SortKey)
		if o.MinLag == nil || len(group.Rows) > 0 || group.Err != nil {
			copies = append(copies, &group)
		}
	}
	return FilterAndSort(copies, PrintOptions{WorstFirst: o.WorstFirst}, func(g **Group) int64 { return (*g).Total.SortKey() })
}

// FilterAndSort applies MinLag and WorstFirst to the rows, in place.
func FilterAndSort[R any](rows []R, options PrintOptions, sortKey func(*R) int64) []R {
	if options.MinLag != nil {
		rows = slices.DeleteFunc(rows, func(row R) bool { return sortKey(&row) < *options.MinLag })
	}
	if options.WorstFirst {
		slices.SortStableFunc(rows, func(a, b R) int { return cmp.Compare(sortKey(&b), sortKey(&a)) })
	}
	return rows
}

// SortKey is the lag, or the highest number if the lag is unknown.
func (r *Row) SortKey() int64 {
	if r.Failure() != nil {
		return math.MaxInt64
	}
	return r.Lag
}

// SortKey is the number of records that may be unread, or the highest number if a row failed.
func (t Total) SortKey() int64 {
	if t.incomplete {
		return math.MaxInt64
	}
	return t.KnownLag + t.Uncommitted
}

func printOffsets(out format.Output, groups []*Group, options PrintOptions) error {
	count := rowCount(groups)
	drawn := out.Draws(count)
	groups = slices.DeleteFunc(groups, func(g *Group) bool { return !drawn && len(g.Rows) == 0 })
	return format.WriteParts(out, "partitions", OffsetColumns(options), count, inParts(groups, func(g *Group) format.Section[Row] {
		return format.Section[Row]{Title: g.Title(out, drawn), Rows: g.Rows}
	}))
}

// rowsPerPart rows have about as much text as fits in the buffer of a pipe.
const rowsPerPart = 500

// inParts makes a section of each group, and splits the sections into parts of similar size.
func inParts[R any](groups []*Group, section func(*Group) format.Section[R]) (parts [][]format.Section[R]) {
	room := 0
	for _, group := range groups {
		if room <= 0 {
			parts, room = append(parts, nil), rowsPerPart
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], section(group))
		room -= 1 + len(group.Rows)
	}
	return parts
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
			if !yield(format.Section[memberRow]{Title: group.Title(out, out.Draws(count)), Rows: rows}) {
				return
			}
		}
	})
}

// printStates repeats the header for each group only in plain columns, where
// scripts that were written for kafka-consumer-groups.sh expect it.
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

// Title is the line above a group's table. Only a table that is drawn on a terminal has one.
func (g *Group) Title(out format.Output, drawn bool) string {
	if !drawn {
		return ""
	}
	var facts []string
	if g.State != "" {
		facts = append(facts, out.Paint(g.stateStyle(), format.Escape(g.State)))
	}
	switch {
	case g.Type == offsets.Classic && !g.AssignsPartitions():
		facts = append(facts, format.Escape(g.ProtocolType))
	case g.Type != "":
		facts = append(facts, format.Escape(string(g.Type)))
	}
	if g.Assignor != "" {
		facts = append(facts, format.Escape(g.Assignor))
	}
	if g.KnowsMembers() {
		facts = append(facts, format.Count(len(g.Members), "member"))
	}
	if age, known := g.Total.TimeLag(); known && age > 0 {
		facts = append(facts, format.Duration(age)+" behind")
	}
	return strings.TrimSpace(out.Paint(format.Bold, format.Escape(g.Name)) + "  " + strings.Join(facts, out.Paint(format.Dim, " · ")))
}
