package diagnose

import (
	"io"
	"slices"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/format"
)

// Print writes the report with its findings. JSONL and CSV have no place for findings, so they go to stderr.
// Command turns the arguments of a suggested command into a line that runs on the same cluster. It is called concurrently.
func (r *Result) Print(out format.Output, stderr io.Writer, options describe.PrintOptions, command func([]string) string) error {
	findings := []format.Column[Finding]{
		{Key: "code", Value: func(f *Finding) format.Value { return format.Text(f.Code) }},
		{Key: "severity", Value: func(f *Finding) format.Value { return format.Text(f.Severity.String()) }},
		{Key: "message", Value: func(f *Finding) format.Value { return format.Text(f.Message) }},
		{Key: "next", Value: func(f *Finding) format.Value { return format.Text(command(f.next)) }},
	}
	unchecked := []format.Column[Unchecked]{
		{Key: "codes", Value: func(u *Unchecked) format.Value { return format.Strings(u.Codes) }},
		{Key: "reason", Value: func(u *Unchecked) format.Value { return format.Error(u.Err) }},
	}
	options.TimeLag, options.Status, options.MoreMetrics = true, true, r.writeMetrics
	options.Findings = func(g *describe.Group) format.Value { return format.Objects(findings, r.Diagnoses[g.Name].Findings) }
	options.NotChecked = func(g *describe.Group) format.Value { return format.Objects(unchecked, r.Diagnoses[g.Name].Unchecked) }
	shown, folded := r.rank(out.Kind != format.Wide)
	table := *r.Report
	if out.Kind.ForPeople() {
		table.Groups = shown
	}
	if err := table.Print(out, options); err != nil || out.Kind == format.JSON || out.Kind == describe.Prometheus {
		return err
	}
	if !out.Kind.ForPeople() {
		out = format.NewOutput(stderr, format.Table)
	}
	_, err := io.WriteString(out.W, r.prose(out, shown, folded, options.MinLag, command))
	return err
}

func (r *Result) writeMetrics(m *describe.Metrics) {
	m.Gauge("kgroups_finding", "1 for each kind of finding of --explain.")
	for _, g := range r.Groups {
		for _, f := range r.Diagnoses[g.Name].distinctFindings() {
			m.Sample(1, "consumergroup", g.Name, "code", f.Code, "severity", f.Severity.String())
		}
	}
	m.Gauge("kgroups_finding_not_checked", "1 for each kind of finding that --explain could not check.")
	for _, g := range r.Groups {
		for _, unchecked := range r.Diagnoses[g.Name].Unchecked {
			for _, code := range unchecked.Codes {
				m.Sample(1, "consumergroup", g.Name, "code", code)
			}
		}
	}
}

// distinctFindings returns the worst finding of each code.
func (d *Diagnosis) distinctFindings() (distinct []Finding) {
	for _, f := range d.Findings {
		if !slices.ContainsFunc(distinct, func(earlier Finding) bool { return earlier.Code == f.Code }) {
			distinct = append(distinct, f)
		}
	}
	return distinct
}
