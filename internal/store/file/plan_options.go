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

// readOptions refuses a value that it does not understand, so that a mistake in an editor cannot turn an option off.
func (d *document) readOptions(plan *offsets.Plan) error {
	rewindOnly, hasRewindOnly := d.keys["rewind_only"]
	idleFor, hasIdleFor := d.keys["idle_for"]
	if !hasRewindOnly && !hasIdleFor {
		return d.readDescribedOptions(plan)
	}
	if hasRewindOnly {
		if plan.RewindOnly = rewindOnly.Bool(); !plan.RewindOnly && string(rewindOnly.Raw) != "false" {
			return d.errorAt(rewindOnly.line, `"rewind_only" must be true or false`)
		}
	}
	if hasIdleFor && string(idleFor.Raw) != "null" {
		if plan.IdleFor = positiveDuration(idleFor.Str); plan.IdleFor == 0 {
			return d.errorAt(idleFor.line, `"idle_for" must be null or a duration such as "720h" or "30d"`)
		}
	}
	return nil
}

// readDescribedOptions is for the plans from before the two keys, which have the options only in their
// description. These texts are part of format version 1, and do not follow today's descriptions.
func (d *document) readDescribedOptions(plan *offsets.Plan) error {
	plan.RewindOnly = plan.Action == offsets.ActionReset && strings.HasSuffix(plan.Description, " --rewind-only")
	if text, found := strings.CutPrefix(cmp.Or(plan.Strategy, plan.Description), "delete --idle-for "); found {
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
