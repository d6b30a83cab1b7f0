package logview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
)

const (
	minRun = 4 // A restart of one member makes up to three rebalances.

	// maxRunPause is twice the default of max.poll.interval.ms, so that a member that is always too slow makes one run.
	maxRunPause = 10 * time.Minute
)

// foldRebalances replaces each run of rebalances with one row. The commits
// during the run follow that row, merged into one row for each partition.
func foldRebalances(events []*offsetlog.Event) (rows []event) {
	for len(events) > 0 {
		run, length := findRun(events)
		if len(run) < minRun {
			rows = append(rows, rowsOf(events[:length])...)
		} else {
			summary := *run[len(run)-1]
			summary.Time, summary.LogOffset = run[0].Time, run[0].LogOffset
			rows = append(append(rows, event{&summary, run}), mergeCommits(events[:length])...)
		}
		events = events[length:]
	}
	return rows
}

// findRun returns the rebalances of the run at the start of the events, and how many events it covers, at least one.
func findRun(events []*offsetlog.Event) (run []*offsetlog.Event, length int) {
	for i, e := range events {
		plainCommit := e.Kind == offsetlog.CommitEvent && e.Err == nil && e.Write == nil
		if e.Kind == offsetlog.RebalanceEvent && (i == 0 || e.Time-run[len(run)-1].Time <= maxRunPause.Milliseconds()) {
			run, length = append(run, e), i+1
		} else if i == 0 || !plainCommit {
			break
		}
	}
	return run, max(length, 1)
}

func mergeCommits(events []*offsetlog.Event) (rows []event) {
	merged := map[offsets.TopicPartition]*offsetlog.Event{}
	for _, e := range events {
		switch first := merged[e.TopicPartition]; {
		case e.Kind != offsetlog.CommitEvent:
		case first == nil:
			first = new(*e)
			merged[e.TopicPartition], rows = first, append(rows, event{Event: first})
		default:
			first.Until, first.To, first.Metadata, first.Transactional = e.Until, e.To, e.Metadata, e.Transactional
			first.Commits += e.Commits
		}
	}
	return rows
}

// describeRun counts the rebalances in which each member joined or left, the highest count first.
func describeRun(run []*offsetlog.Event) string {
	counts := map[string]int{}
	for _, e := range run {
		involved := map[string]bool{}
		for _, member := range slices.Concat(e.Joined, e.Left) {
			involved[cmp.Or(member.InstanceID, memberName(member))] = true // A static member may return on another host.
		}
		for name := range involved {
			counts[name]++
		}
	}
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	for i, name := range names {
		names[i] = fmt.Sprintf("%s (%d)", name, counts[name])
	}
	text := format.Count(len(run), "rebalance") + " in " + format.Duration(time.Duration(run[len(run)-1].Time-run[0].Time)*time.Millisecond)
	if len(names) > 0 {
		text += ": " + strings.Join(names, ", ")
	}
	return text
}
