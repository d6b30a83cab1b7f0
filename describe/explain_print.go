package describe

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kgroups/kgroups/format"
)

const maxProseWidth = 110

// findingsColumns hold null without --explain, since an empty list would say that all is well.
func findingsColumns(options PrintOptions) []format.Column[Group] {
	columns := []format.Column[Finding]{
		{Key: "code", Value: func(f *Finding) format.Value { return format.Text(f.Code) }},
		{Key: "severity", Value: func(f *Finding) format.Value { return format.Text(f.Severity.String()) }},
		{Key: "message", Value: func(f *Finding) format.Value { return format.Text(f.Message) }},
		{Key: "next", Value: func(f *Finding) format.Value { return format.Text(options.Command(f.Next)) }},
	}
	return []format.Column[Group]{{Key: "findings", Value: func(g *Group) format.Value {
		if !options.Explain {
			return format.Null()
		}
		return format.Objects(columns, g.Findings)
	}}}
}

// PrintFindings writes each group's diagnosis in prose, the worst group first.
func PrintFindings(out format.Output, report *Report, options PrintOptions) error {
	groups := slices.Clone(report.Groups) // --min-lag must not hide a commit past the end, which has no lag.
	slices.SortStableFunc(groups, func(a, b *Group) int {
		return cmp.Or(cmp.Compare(b.severity(), a.severity()), cmp.Compare(b.Total.rank(), a.Total.rank()))
	})
	var text strings.Builder
	for _, group := range groups {
		if len(group.Findings) == 0 && options.MinLag != nil && group.Total.MaxLag < *options.MinLag {
			continue
		}
		fmt.Fprintf(&text, "\n%s: %s\n", out.Paint(format.Bold, format.Escape(group.Name)), group.summary(out))
		for _, finding := range group.Findings {
			label := fmt.Sprintf("%s (%s):", finding.Severity, finding.Code)
			lines := wrap(label+" "+format.Escape(finding.Message), min(out.Width, maxProseWidth)-4)
			lines[0] = strings.Replace(lines[0], label, out.Paint(finding.Severity.style(), label), 1)
			fmt.Fprintf(&text, "  %s\n    %s %s\n", strings.Join(lines, "\n    "), out.Paint(format.Dim, "next:"), options.Command(finding.Next))
		}
	}
	prose := text.String()
	if out.Kind == format.Markdown { // An indented block keeps names from being read as markup.
		prose = strings.ReplaceAll("\n"+prose, "\n", "\n    ")
		prose = strings.TrimRight(strings.ReplaceAll(prose, "    \n", "\n"), " ")[1:]
	}
	_, err := io.WriteString(out.W, prose)
	return err
}

// summary says how far behind the group is.
func (g *Group) summary(out format.Output) string {
	lag, known := g.Total.Lag()
	text := "lag " + format.Number(lag)
	if !known || !slices.ContainsFunc(g.Rows, func(row Row) bool { return row.HasLag }) {
		text = "lag unknown"
	}
	if age, timed := g.Total.TimeLag(); timed && age > 0 {
		text += ", the oldest unread record is " + format.Duration(age) + " old"
	}
	if len(g.Findings) == 0 {
		text += "; " + out.Paint(format.Green, "no problem found")
	}
	return text
}

// wrap breaks text at blanks into lines of a width, if that is positive.
func wrap(text string, width int) []string {
	if width <= 0 {
		return []string{text}
	}
	var lines []string
	for word := range strings.SplitSeq(text, " ") {
		if last := len(lines) - 1; last >= 0 && format.Width(lines[last])+1+format.Width(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
