package cmd

import (
	"cmp"
	"strings"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/format"
)

// printList adds the columns that the reference's --state and --type ask for.
func (a *app) printList(out format.Output, report *describe.Report, detailed bool) error {
	line := a.reference
	if detailed || line == nil || !line.has("state") && !line.has("type") {
		return describe.PrintList(out, report, detailed)
	}
	nameWidth := 15
	for _, group := range report.Groups {
		nameWidth = max(nameWidth, format.Width(format.Escape(group.Name)))
	}
	column := func(header string, width int, text func(*describe.Group) string) format.Column[*describe.Group] {
		return format.Column[*describe.Group]{Header: header, MinWidth: width, Value: func(g **describe.Group) format.Value {
			return format.Text(cmp.Or(text(*g), "Unknown"))
		}}
	}
	columns := []format.Column[*describe.Group]{column("GROUP", nameWidth+10, func(g *describe.Group) string { return cmp.Or(g.Name, "-") })}
	if line.has("type") {
		columns = append(columns, column("TYPE", 20, func(g *describe.Group) string { return capitalized(string(g.Type)) }))
	}
	if line.has("state") {
		columns = append(columns, column("STATE", 20, func(g *describe.Group) string { return g.State }))
	}
	return format.Write(out, "groups", columns, report.Groups)
}

func capitalized(word string) string {
	first := min(len(word), 1)
	return strings.ToUpper(word[:first]) + word[first:]
}
