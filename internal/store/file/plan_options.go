package file

import (
	"cmp"
	"strings"
	"time"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/timespec"
)

// A plan records --rewind-only and --idle-for, because they also limit what applying it does.

// planVersion makes an older kgroups refuse a plan whose options it would ignore. It can read all other plans.
func planVersion(plan *offsets.Plan) int {
	if plan.RewindOnly || plan.IdleFor > 0 {
		return optionsVersion
	}
	return firstVersion
}

func idleForValue(plan *offsets.Plan) format.Value {
	return format.NullUnless(plan.IdleFor > 0, format.Text(plan.IdleFor.String()))
}

// readOptions makes sure that a mistake in an editor cannot turn an option off. It refuses a value that it does not
// understand. If a key is missing, as in the plans from before these keys, the option comes from the description.
// The texts that it looks for there are part of format version 1, and must not change with today's descriptions.
func (d *document) readOptions(plan *offsets.Plan) error {
	return cmp.Or(d.readRewindOnly(plan), d.readIdleFor(plan))
}

func (d *document) readRewindOnly(plan *offsets.Plan) error {
	switch value, found := d.keys["rewind_only"]; {
	case !found:
		plan.RewindOnly = plan.Action == offsets.ActionReset && strings.HasSuffix(plan.Description, " --rewind-only")
	case value.Bool():
		plan.RewindOnly = true
	case string(value.Raw) != "false":
		return d.errorAt(value.line, `"rewind_only" must be true or false`)
	}
	return nil
}

func (d *document) readIdleFor(plan *offsets.Plan) error {
	value, found := d.keys["idle_for"]
	text, described := strings.CutPrefix(cmp.Or(plan.Strategy, plan.Description), "delete --idle-for ")
	switch {
	case found && string(value.Raw) != "null":
		if plan.IdleFor = positiveDuration(value.Str); plan.IdleFor == 0 {
			return d.errorAt(value.line, `"idle_for" must be null or a duration such as "720h" or "30d"`)
		}
	case !found && described:
		if plan.IdleFor = positiveDuration(text); plan.IdleFor == 0 {
			return d.errorAt(d.get("description").line, "the --idle-for in the description of this plan is not a duration; make the plan again")
		}
	}
	return nil
}

// positiveDuration returns zero for any other text.
func positiveDuration(text string) time.Duration {
	if d, err := timespec.ParseDuration(text); err == nil && d > 0 {
		return d
	}
	return 0
}
