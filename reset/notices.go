package reset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kgroups/kgroups/internal/offsets"
)

// A notice is something that the user should know about a plan. It never stops the write.
type notice struct{ problem, plural, advice string }

var (
	noCommits      = notice{"a group has no commits to change", "these groups have no commits to change", "check --topic"}
	neverCommitted = notice{"--all-topics leaves out the partitions that have no commit", "", "use --topic to include every partition of a topic"}
	notInSource    = notice{"the source does not cover some partitions, so they stay as they are", "", ""}
	sourceLive     = notice{"the source has live members", "", "the plan uses the offsets that it has now"}
	newToTopic     = notice{"a group has no commits in this topic before the write", "these topics have no commits of the group before the write", ""}
	clamped        = notice{"an offset is outside the log, so the nearest offset in the log is used", "some offsets are outside the log, so the nearest offsets in the log are used", ""}
	usesLogEnd     = notice{"the log end offset is used for this partition", "the log end offset is used for these partitions", ""}
	mayBeRunning   = notice{
		"a job without members may still be running", "",
		"--execute would watch until its next commit is overdue, and refuse if that commit comes",
	}
	wouldRestartRetention = notice{
		"the commits could expire soon, even after this change", "",
		"--execute would first join the group and leave it, which restarts the retention time",
	}
	streamsState = notice{
		"the state stores of a Streams application are not reset", "the state stores of these Streams applications are not reset",
		"replayed records are counted again unless you clear the state with kafka-streams-application-reset",
	}
	repartitions = notice{
		"the reset includes a repartition topic", "the reset includes repartition topics",
		"a Streams application writes such topics itself, so replaying both them and the input topics processes records twice",
	}
	shareProgress = notice{
		"a share group forgets which records after its start offset were acknowledged", "share groups forget which records after their start offsets were acknowledged",
		"more records may be replayed than the counts show, and undo restores only the start offsets",
	}
	repeatsWrite     = notice{"the file describes a write that was already made, and --from makes that write again", "", "to undo it, use `kgroups undo FILE`"}
	undoCannotRemove = notice{"undo will not be able to remove the commits that this write adds", "", ""}
	undoNeedsStop    = notice{"a group has live members", "these groups have live members", "undo will work only after the members are stopped"}
	rowsLeftOut      = notice{"a row is left out", "some rows are left out", ""}
	restoredClassic  = notice{"a group is restored as a classic group", "these groups are restored as classic groups", "a group is converted when its first member joins"}
	nothingToRestore = notice{"a deleted group had no commits, so there is nothing to restore", "these deleted groups had no commits, so there is nothing to restore", ""}
)

func (n *notice) addTo(plan *offsets.Plan, found *examples, _ *Options) {
	plan.Notices = append(plan.Notices, found.message(n.problem, n.plural, n.advice))
}

// addNotices adds the notices that apply to every intent.
func addNotices(p *planner) {
	for _, e := range p.edits {
		group := p.current.Group(e.Name)
		name := func() string { return e.Name }
		if len(group.Members) > 0 && !e.blockedByMembers(group) {
			p.add(&undoNeedsStop, name)
		}
		if traitsOf(group.Type).tracksRecords {
			p.add(&shareProgress, name)
		}
		if p.traits.CannotRemove != "" && !e.Create && e.addsCommits() {
			p.addOnce(&undoCannotRemove, p.traits.CannotRemove)
		}
		if p.plan.Action == offsets.ActionReset {
			addTopicNotices(&p.findings, e, group)
			addRowNotices(&p.findings, e)
		}
	}
}

func addTopicNotices(f *findings, e edit, group *offsets.Group) {
	// A Streams application on the classic protocol can be recognized only by the names of its topics.
	repartition := func(topic string) bool {
		return slices.Contains(group.InternalTopics, topic) ||
			strings.HasSuffix(topic, "-repartition") && strings.HasPrefix(topic, group.Name+"-")
	}
	streams := group.Type == offsets.Streams || group.Assignor == "stream" ||
		slices.ContainsFunc(group.Commits, func(c offsets.Commit) bool { return repartition(c.Topic) })
	for topic := range byTopic(e.Rows) {
		if repartition(topic) {
			streams = true
			f.addOnce(&repartitions, topic)
		}
		if !group.HasCommitsIn(topic) && !e.Create {
			f.add(&newToTopic, func() string { return e.Name + " in " + topic })
		}
	}
	if streams {
		f.add(&streamsState, func() string { return e.Name })
	}
}

// addRowNotices repeats the rows' notes, because not every output format has a column for them.
func addRowNotices(f *findings, e edit) {
	for _, row := range e.rows {
		switch {
		case row.Notes.Clamped():
			f.add(&clamped, func() string {
				return fmt.Sprintf("%s gets %d instead of %d", rowName(e.GroupPlan, row), row.New.Offset(), row.Requested)
			})
		case row.Notes&offsets.NoteNoRecordSince != 0:
			f.add(&usesLogEnd, func() string { return rowName(e.GroupPlan, row) + " has no record since that time" })
		case row.Notes&offsets.NoteNoCommitToKeep != 0:
			f.add(&usesLogEnd, func() string { return rowName(e.GroupPlan, row) + " has no commit to keep" })
		}
	}
}

// addUncovered lists the partitions in the scope that a group's plan leaves
// out: the rest of its topics, and its commits in other topics.
func addUncovered(p *planner, kind *notice, plan *offsets.GroupPlan, scope offsets.PartitionFilter) {
	if plan.Err != nil {
		return
	}
	uncovered := map[string]*offsets.Ranges{}
	for topic, rows := range byTopic(plan.Rows) {
		ranges, next := new(offsets.Ranges), int32(0)
		for i := range rows {
			addSelected(ranges, scope[topic], next, rows[i].Partition-1)
			next = rows[i].Partition + 1
		}
		addSelected(ranges, scope[topic], next, int32(len(p.topics[topic].Leaders))-1)
		uncovered[topic] = ranges
	}
	for topic, commits := range offsets.CommitsByTopic(p.current.Group(plan.Name).Commits) {
		if uncovered[topic] != nil {
			continue
		}
		uncovered[topic] = new(offsets.Ranges)
		for _, commit := range commits {
			if commit.Committed() && scope.Includes(commit.TopicPartition) {
				uncovered[topic].Add(commit.Partition, commit.Partition)
			}
		}
	}
	for topic, ranges := range uncovered {
		if len(*ranges) > 0 {
			plan.Uncovered = append(plan.Uncovered, topic+":"+ranges.String())
		}
	}
	slices.Sort(plan.Uncovered)
	for _, partitions := range plan.Uncovered {
		p.add(kind, func() string { return plan.Name + " " + partitions })
	}
}

// addSelected adds those partitions from first to last that are selected. A nil list selects all.
func addSelected(ranges *offsets.Ranges, selected []int32, first, last int32) {
	if selected == nil {
		ranges.Add(first, last)
	}
	for i, _ := slices.BinarySearch(selected, first); i < len(selected) && selected[i] <= last; i++ {
		ranges.Add(selected[i], selected[i])
	}
}
