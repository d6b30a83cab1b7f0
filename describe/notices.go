package describe

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsets"
)

// A concern is something about a group that its table does not make plain.
type concern struct {
	// of returns a sentence that follows the group's name, or nothing.
	of func(*Group) string
	// many follows the number of groups, when they are too many for a line each.
	many string
}

// TimeLagNotices say why a time lag is unknown, where nothing failed.
func (r *Report) TimeLagNotices() []string {
	if !r.Request.TimeLag && !r.Request.Explain {
		return nil
	}
	return r.voice([]concern{{unknownTimeLag, "have partitions without a time lag; -o json says why"}})
}

// Notices are the remarks that go with a report's table.
func (r *Report) Notices() []string {
	if len(r.Groups) == 0 && len(r.Snapshot.Gaps) == 0 {
		return []string{"no group was found; `kgroups list` shows the groups"}
	}
	concerns := []concern{
		{noMembers, "have no active members"},
		{rebalancing, "are rebalancing"},
		{idleMembers, "have members that own no partition"},
		{unevenSpread, "spread their partitions unevenly"},
	}
	if !r.Request.MembersOnly {
		concerns = append(concerns,
			concern{r.nothingCommitted, "have committed nothing"},
			concern{otherProtocol, "do not read partitions; --members shows their members"})
	}
	return r.voice(concerns)
}

// Warnings are about data at risk, and go with every format.
func (r *Report) Warnings() []string {
	return r.voice([]concern{
		{undecodedMembers, "have members whose assignment cannot be decoded"},
		{missingTopics, "read topics or partitions that do not exist"},
		{pastEnd, "have commits past the log end"},
		{lostData, "have lost data: the log dropped offsets that they had not read"},
	})
}

func (r *Report) voice(concerns []concern) []string {
	var lines []string
	for _, c := range concerns {
		var names, sentences []string
		for _, group := range r.Groups {
			if sentence := c.of(group); sentence != "" {
				names, sentences = append(names, group.Name), append(sentences, sentence)
			}
		}
		if len(names) > maxNamed {
			lines = append(lines, fmt.Sprintf("%s %s: %s", format.Count(len(names), "group"), c.many, someOf(names)))
			continue
		}
		for i, name := range names {
			lines = append(lines, fmt.Sprintf("group %q %s", name, sentences[i]))
		}
	}
	return lines
}

const maxNamed = 3

// someOf names the first few, and counts the rest.
func someOf(names []string) string {
	text := strings.Join(names[:min(len(names), maxNamed)], ", ")
	if len(names) > maxNamed {
		text += " and " + format.Number(len(names)-maxNamed) + " more"
	}
	return format.Escape(text)
}

func when(condition bool, sentence string) string {
	if condition {
		return sentence
	}
	return ""
}

func noMembers(g *Group) string {
	return when(g.KnowsMembers() && len(g.Members) == 0, "has no active members")
}

func rebalancing(g *Group) string { return when(g.Rebalancing(), "is rebalancing") }

func (r *Report) nothingCommitted(g *Group) string {
	if g.Err != nil || !g.AssignsPartitions() || slices.ContainsFunc(g.Rows, func(row Row) bool { return !row.Status.Has(NoCommit) }) {
		return ""
	}
	if len(r.Request.Scope) > 0 {
		return "has committed nothing in the chosen partitions"
	}
	return "has committed nothing yet, so it has no lag to show"
}

func otherProtocol(g *Group) string {
	if g.AssignsPartitions() || len(g.Rows) > 0 {
		return ""
	}
	return fmt.Sprintf("uses the %q protocol, and has no offsets; --members shows its members", g.ProtocolType)
}

// spread is how a settled group's partitions are shared among its members.
type spread struct {
	idle        int
	least, most int // among the members that own any
}

func (g *Group) spread() spread {
	var s spread
	if !g.knowsOwners() || g.Rebalancing() {
		return s
	}
	for i := range g.Members {
		switch owned := len(g.Members[i].Assignment); {
		case owned == 0:
			s.idle++
		case s.most == 0:
			s.least, s.most = owned, owned
		default:
			s.least, s.most = min(s.least, owned), max(s.most, owned)
		}
	}
	return s
}

func idleMembers(g *Group) string {
	idle := g.spread().idle
	if idle == 0 {
		return ""
	}
	return fmt.Sprintf("has %s, of which %d %s no partition", format.Count(len(g.Members), "member"), idle, format.Plural(idle, "owns", "own"))
}

func unevenSpread(g *Group) string {
	s := g.spread()
	if s.most-s.least <= 1 || g.Type == offsets.Streams { // Streams evens out tasks, which differ in size.
		return ""
	}
	return fmt.Sprintf("spreads its partitions unevenly: members own from %d to %d", s.least, s.most)
}

func undecodedMembers(g *Group) string {
	i := slices.IndexFunc(g.Members, func(member offsets.Member) bool { return member.Err != nil })
	if i < 0 {
		return ""
	}
	return fmt.Sprintf("shows no partitions for member %q: %v", g.Members[i].ID, g.Members[i].Err)
}

// partitionsWith names the group's partitions that have a status.
func (g *Group) partitionsWith(status Status) []string { return namesOf(g.rowsWith(status)) }

func unknownTimeLag(g *Group) string {
	rows := g.rowsWhere(func(row *Row) bool { return row.timeLagErr() != nil && row.headFailure() == nil })
	if rows == nil {
		return ""
	}
	return fmt.Sprintf("has no time lag in %s: %v", someOf(namesOf(rows)), rows[0].timeLagErr())
}

func missingTopics(g *Group) string {
	names := g.partitionsWith(TopicMissing)
	if names == nil {
		return ""
	}
	return fmt.Sprintf("reads %s that %s exist: %s", format.Count(len(names), "partition"), format.Plural(len(names), "does not", "do not"), someOf(names))
}

func pastEnd(g *Group) string {
	names := g.partitionsWith(PastEnd)
	if names == nil {
		return ""
	}
	return fmt.Sprintf("has %s past the log end: %s", format.Count(len(names), "commit"), someOf(names))
}

func lostData(g *Group) string {
	names := g.partitionsWith(DataLost)
	if names == nil {
		return ""
	}
	var total int64
	for i := range g.Rows {
		lost, _ := g.Rows[i].Lost()
		total += lost
	}
	return fmt.Sprintf("has lost data: the log dropped %s before the group read them, in %s", format.Count(total, "offset"), someOf(names))
}
