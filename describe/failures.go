package describe

import (
	"fmt"
	"slices"

	"github.com/kgroups/kgroups/format"
)

// maxFailureLines keeps a thousand denied groups from burying the result.
const maxFailureLines = 20

// Failures says what the report lacks and why, with one line for each cause.
func (r *Report) Failures() []string {
	var groups, partitions, records causes
	for _, group := range r.Groups {
		if group.Err != nil {
			groups.add(group.Err, group.Name)
		}
		for i := range group.Rows {
			row := &group.Rows[i]
			if err := row.ownFailure(); err != nil {
				partitions.add(err, row.String())
			}
			if err := row.headFailure(); err != nil {
				records.add(err, row.String())
			}
		}
	}
	var lines []string
	for _, gap := range r.Snapshot.Gaps {
		lines = append(lines, gap.Error())
	}
	lines = slices.Concat(lines, groups.lines("group"), partitions.lines("partition"))
	for _, line := range records.lines("partition") {
		lines = append(lines, "cannot read the records of "+line)
	}
	if len(lines) > maxFailureLines {
		more := fmt.Sprintf("and %s; -o json shows each", format.Count(len(lines)-maxFailureLines, "more error"))
		lines = append(lines[:maxFailureLines], more)
	}
	return lines
}

// AllFailed reports whether groups were chosen and none could be read.
func (r *Report) AllFailed() bool {
	return len(r.Groups) > 0 && !slices.ContainsFunc(r.Groups, (*Group).Found)
}

// causes gathers the names that each error message applies to.
type causes struct {
	order []string
	names map[string][]string
}

func (c *causes) add(err error, name string) {
	message := err.Error()
	if c.names == nil {
		c.names = map[string][]string{}
	}
	if c.names[message] == nil {
		c.order = append(c.order, message)
	}
	c.names[message] = append(c.names[message], name)
}

func (c *causes) lines(noun string) []string {
	var lines []string
	for _, message := range c.order {
		names := slices.Compact(slices.Sorted(slices.Values(c.names[message])))
		subject := fmt.Sprintf("%s %q", noun, names[0])
		if len(names) > 1 {
			subject = fmt.Sprintf("%s (%s)", format.Count(len(names), noun), someOf(names))
		}
		lines = append(lines, subject+": "+message)
	}
	return lines
}
