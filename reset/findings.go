package reset

import (
	"context"
	"fmt"
	"strings"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsets"
)

// maxExamples keeps a message about thousands of groups to a few lines.
const maxExamples = 5

// examples counts cases, and spells the first few.
type examples struct {
	first []string
	count int
}

func (e *examples) add(spell func() string) {
	if e.count++; len(e.first) < maxExamples {
		e.first = append(e.first, format.Escape(spell()))
	}
}

func (e *examples) join(separator string) string {
	text := strings.Join(e.first, separator)
	if rest := e.count - len(e.first); rest > 0 {
		text += fmt.Sprintf("%sand %s more", separator, format.Number(rest))
	}
	return text
}

// A finding is a concern with the cases to which it applies.
type finding struct {
	*concern
	examples
	seen map[string]bool
}

func (d *draft) findingOf(c *concern) *finding {
	for _, f := range d.findings {
		if f.concern == c {
			return f
		}
	}
	d.findings = append(d.findings, &finding{concern: c, seen: map[string]bool{}})
	return d.findings[len(d.findings)-1]
}

func (d *draft) find(c *concern, spell func() string) { d.findingOf(c).add(spell) }

func (d *draft) findOnce(c *concern, name string) {
	if f := d.findingOf(c); !f.seen[name] {
		f.seen[name] = true
		f.add(func() string { return name })
	}
}

// findNewGroup offers the names that may have been meant.
func (d *draft) findNewGroup(ctx context.Context, plan *offsets.GroupPlan) {
	d.find(&newGroup, func() string {
		if d.job.Create || len(d.plan.Groups) > maxExamples {
			return plan.Name
		}
		unknown := &offsets.Snapshot{Groups: []offsets.Group{{Name: plan.Name, Err: offsets.ErrGroupNotFound}}}
		offsets.SuggestNames(ctx, d.job.Store, unknown)
		_, hint, _ := strings.Cut(unknown.Groups[0].Err.Error(), "; ")
		return strings.TrimSuffix(fmt.Sprintf("%s (%s)", plan.Name, hint), " ()")
	})
}

// report turns the findings into the plan's blockers and notices.
func (d *draft) report() {
	for _, f := range d.findings {
		switch {
		case f.guard == "":
			d.plan.Notices = append(d.plan.Notices, f.message(f.advice))
		case !d.job.lifts(f.flag):
			d.plan.Blockers = append(d.plan.Blockers, offsets.Blocker{Guard: f.guard, Flag: f.flag, Message: f.message(f.advice)})
		case f.lifted != "":
			d.plan.Notices = append(d.plan.Notices, f.message(f.lifted))
		}
	}
	d.findings = nil
}

func (f *finding) message(advice string) string {
	const indent = "\n  "
	text, before := f.problem+": "+f.join(", "), "; "
	if f.count > 1 && len(f.join(", ")) > 60 {
		text, before = f.problem+":"+indent+f.join(indent), indent
	}
	if advice == "" {
		return text
	}
	return text + before + advice
}
