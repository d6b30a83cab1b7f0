package reset

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/kgroups/kgroups/internal/offsets"
)

// advise finds what the operator should know, and that stops nothing.
func (d *draft) advise() {
	for _, e := range d.edits {
		group := d.current.Group(e.Name)
		name := func() string { return e.Name }
		if d.inKafka() && !e.Create && group.Type == offsets.Classic && group.ProtocolType == "" {
			d.find(&neverJoined, name)
		}
		if len(group.Members) > 0 && !e.disturbs(group) {
			d.find(&undoNeedsStop, name)
		}
		if group.Type == offsets.Share {
			d.find(&shareProgress, name)
		}
		if d.traits.CannotRemove != "" && !e.Create && e.addsCommits() {
			d.findOnce(&undoCannotRemove, d.traits.CannotRemove)
		}
		if d.plan.Action == offsets.ActionReset {
			d.adviseOnTopics(e, group)
			d.adviseOnRows(e)
		}
	}
}

func (d *draft) adviseOnTopics(e edit, group *offsets.Group) {
	// A classic Streams application shows only in the names of its topics.
	repartition := func(topic string) bool {
		return slices.Contains(group.InternalTopics, topic) ||
			strings.HasSuffix(topic, "-repartition") && strings.HasPrefix(topic, group.Name+"-")
	}
	streams := group.Type == offsets.Streams || group.Assignor == "stream" ||
		slices.ContainsFunc(group.Commits, func(c offsets.Commit) bool { return repartition(c.Topic) })
	for topic := range byTopic(e.Rows) {
		if repartition(topic) {
			streams = true
			d.findOnce(&repartitions, topic)
		}
		_, reads := slices.BinarySearchFunc(group.Commits, topic, func(c offsets.Commit, topic string) int { return strings.Compare(c.Topic, topic) })
		if !reads && !e.Create {
			d.find(&newToTopic, func() string { return e.Name + " in " + topic })
		}
	}
	if streams {
		d.find(&streamsState, func() string { return e.Name })
	}
}

// adviseOnRows repeats the rows' notes on stderr, for output that has no column for them.
func (d *draft) adviseOnRows(e edit) {
	for _, row := range e.rows {
		switch {
		case row.Notes.Clamped():
			d.find(&clamped, func() string {
				return fmt.Sprintf("%s gets %d instead of %d", rowName(e.GroupPlan, row), row.New.Offset, row.Requested)
			})
		case row.Notes&offsets.NoteNoRecordSince != 0:
			d.find(&fellToEnd, func() string { return rowName(e.GroupPlan, row) + " has no record since that time" })
		case row.Notes&offsets.NoteNoCommitToKeep != 0:
			d.find(&fellToEnd, func() string { return rowName(e.GroupPlan, row) + " has no commit to keep" })
		}
	}
}

// byTopic yields the rows of each topic.
func byTopic(rows []offsets.PlanRow) iter.Seq2[string, []offsets.PlanRow] {
	return offsets.Runs(rows, func(row *offsets.PlanRow) string { return row.Topic })
}

// noteUncovered lists the partitions in the scope that a group's plan leaves
// out: the rest of its topics, and its commits in other topics.
func (d *draft) noteUncovered(c *concern, plan *offsets.GroupPlan, scope offsets.Scope) {
	if plan.Err != nil {
		return
	}
	var specs topicSpecs
	var planned []string
	for topic, rows := range byTopic(plan.Rows) {
		planned = append(planned, topic)
		next := int32(0)
		for i := range rows {
			specs.addWithin(scope, topic, next, rows[i].Partition-1)
			next = rows[i].Partition + 1
		}
		specs.addWithin(scope, topic, next, int32(len(d.topics[topic].Leaders))-1)
	}
	for _, commit := range d.current.Group(plan.Name).Commits {
		if _, touched := slices.BinarySearch(planned, commit.Topic); !touched && commit.Committed() && scope.Keeps(commit.TopicPartition) {
			specs.add(commit.Topic, commit.Partition, commit.Partition)
		}
	}
	plan.Uncovered = specs.spell()
	for _, spec := range plan.Uncovered {
		d.find(c, func() string { return plan.Name + " " + spec })
	}
}

// topicSpecs gathers ranges of partitions, which come in order within a topic.
type topicSpecs []partitionRange

type partitionRange struct {
	topic       string
	first, last int32
}

func (s *topicSpecs) add(topic string, first, last int32) {
	switch n := len(*s) - 1; {
	case last < first:
	case n >= 0 && (*s)[n].topic == topic && (*s)[n].last+1 == first:
		(*s)[n].last = last
	default:
		*s = append(*s, partitionRange{topic, first, last})
	}
}

func (s *topicSpecs) addWithin(scope offsets.Scope, topic string, first, last int32) {
	chosen := scope[topic]
	if chosen == nil {
		s.add(topic, first, last)
	}
	for i, _ := slices.BinarySearch(chosen, first); i < len(chosen) && chosen[i] <= last; i++ {
		s.add(topic, chosen[i], chosen[i])
	}
}

// spell writes one T:0,4-7 for each topic.
func (s topicSpecs) spell() []string {
	var specs []string
	for i, r := range s {
		numbers := strconv.Itoa(int(r.first))
		if r.last > r.first {
			numbers += "-" + strconv.Itoa(int(r.last))
		}
		if i > 0 && s[i-1].topic == r.topic {
			specs[len(specs)-1] += "," + numbers
		} else {
			specs = append(specs, r.topic+":"+numbers)
		}
	}
	slices.Sort(specs)
	return specs
}
