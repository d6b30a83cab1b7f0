package watch

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/heap"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
)

const (
	pastCommits = 5 * time.Minute  // how far back the commits are read
	pastRecords = 10 * time.Second // over how long the first produce rate is measured
	pastTimeout = 3 * time.Second  // how long the first sample waits for them
	// With more groups than this, only those with members get their past.
	maxPastGroups = 1000
	// Each record of the offsets log takes about 300 bytes until its group has been replayed. Next to a large report,
	// only this many are read at once.
	pastRecordsAtOnce = 16_000

	replayResolution = 500 * time.Millisecond // commits that are closer together are replayed as one sample
	replayInterval   = 10 * time.Second       // the longest time between two replayed samples
)

// past is what happened shortly before the first sample. With it, the first screen has rates. It may be nil or incomplete.
type past struct {
	groups iter.Seq2[string, *offsetlog.Recent] // reads the offsets log as it goes
	// ends waits for the first offset of the last pastRecords in each partition.
	ends func() map[offsets.TopicPartition]cluster.ListedOffset
}

// readPast prepares to read the latest commits from the offsets log, and starts to look up recent records by their timestamps.
// What cannot be read is not an error, because the next samples will show the rates.
func readPast(ctx context.Context, source describe.Source, report *describe.Report, now time.Time) *past {
	if source.Store == nil || source.Store.Address() != cluster.Address {
		return nil
	}
	client, err := source.Cluster()
	if err != nil {
		return nil
	}
	query, ends := offsetlog.RecentQuery{Since: now.Add(-pastCommits)}, map[offsets.TopicPartition]cluster.ListedOffset{}
	timeout := pastTimeout
	if report.RowCount() >= heap.ManyRows { // The log is then read in many steps, with the replays between them.
		query.RecordsAtOnce, timeout = pastRecordsAtOnce, 3*pastTimeout
	}
	for _, group := range report.Groups {
		if len(group.Rows) == 0 || len(group.Members) == 0 && len(report.Groups) > maxPastGroups {
			continue
		}
		if group.Type != offsets.Share { // Its offsets are in another log.
			query.Groups = append(query.Groups, group.Name)
		}
		for i := range group.Rows {
			if row := &group.Rows[i]; row.OffsetsKnown() {
				ends[row.TopicPartition] = cluster.ListedOffset{}
			}
		}
	}
	result := &past{
		groups: func(yield func(string, *offsetlog.Recent) bool) {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			offsetlog.EachRecent(ctx, client, query)(yield)
		},
		ends: sync.OnceValue(func() map[offsets.TopicPartition]cluster.ListedOffset {
			ctx, cancel := context.WithTimeout(ctx, pastTimeout)
			defer cancel()
			partitions := slices.SortedFunc(maps.Keys(ends), offsets.TopicPartition.Compare)
			for i, listed := range client.ListOffsets(ctx, partitions, cluster.AtTime(now.Add(-pastRecords))) {
				ends[partitions[i]] = listed
			}
			return ends
		}),
	}
	go result.ends()
	return result
}

// produceRate is NaN if it is unknown.
func (p *past) produceRate(row *describe.Row) float64 {
	if p == nil {
		return math.NaN()
	}
	switch listed, found := p.ends()[row.TopicPartition]; {
	case !found || listed.Err != nil:
		return math.NaN()
	case listed.Offset == offsets.None:
		return 0
	default:
		return float64(max(row.Log.End-listed.Offset, 0)) / pastRecords.Seconds()
	}
}

// pastCommit is a commit for the row with that index.
type pastCommit struct {
	at     time.Duration
	row    int
	offset int64
}

func sinceEpoch(t time.Time) time.Duration { return time.Duration(t.UnixMilli()) * time.Millisecond }

// replay adds the samples that a watch would have taken, had it started earlier.
// Their log end offsets are unknown, so it assumes that records arrived as they do now.
func (g *groupHistory) replay(group *describe.Group, recent *offsetlog.Recent, now readTime, memory *groupCopy) {
	recent = onOurClock(recent, group, now)
	g.wasActive = !recent.EmptySince.IsZero()
	start, stopped := replayStart(group, recent, now.at)
	earlier, commits := memory.rewind(group, recent, start, now.at)
	for at, rebalances := start, recent.Rebalances; at < now.at; {
		for ; len(commits) > 0 && commits[0].at <= at; commits = commits[1:] {
			earlier.Rows[commits[0].row].SetOffset(commits[0].offset)
		}
		for ; len(rebalances) > 0 && time.Duration(rebalances[0].Time)*time.Millisecond <= at; rebalances = rebalances[1:] {
			g.replayedRebalances++
		}
		for i := range earlier.Rows {
			row, latest := &earlier.Rows[i], &group.Rows[i]
			if !latest.OffsetsKnown() {
				continue
			}
			if rate := g.partitions[i].log().produceRate(); rate > 0 {
				row.Log.End = max(latest.Log.End-int64(rate*(now.at-at).Seconds()), min(row.Offset(), latest.Log.End), row.Log.Start)
			}
			if row.Lag, row.HasLag = 0, row.Committed(); row.HasLag {
				row.Lag = row.Log.End - row.Offset()
			}
		}
		g.add(earlier, readTime{at: at})

		if at += replayInterval; len(commits) > 0 && commits[0].at < at {
			for i := 0; i < len(commits) && commits[i].at < commits[0].at+replayResolution; i++ {
				at = commits[i].at
			}
		}
	}
	if !slices.ContainsFunc(g.partitions, func(p partitionHistory) bool {
		return p.progress != nil && p.progress.positions.from.offset != p.progress.positions.to.offset
	}) {
		for i := range g.partitions { // It has read nothing lately, so its next commits alone give its rate.
			if state := g.partitions[i].progress; state != nil && !g.partitions[i].hasUnread() {
				g.partitions[i].progress = nil
			}
		}
	}
	if stopped { // Its members made those commits, so the next step may be a reset.
		g.steppedAt = 0
	}
}

// onOurClock moves the times back if the broker's clock is ahead. That shows when an offset in the report was committed after it was read.
func onOurClock(recent *offsetlog.Recent, group *describe.Group, now readTime) *offsetlog.Recent {
	var ahead, interval time.Duration
	for i := range group.Rows {
		row := &group.Rows[i]
		commits := recent.Commits[row.TopicPartition]
		if first := slices.IndexFunc(commits, func(c offsetlog.TimedCommit) bool { return c.Offset == row.Offset() }); first > 0 && sinceEpoch(commits[first].Time)-now.at > ahead {
			ahead, interval = sinceEpoch(commits[first].Time)-now.at, commits[first].Time.Sub(commits[first-1].Time)
		}
	}
	if ahead <= now.uncertainty {
		return recent
	}
	ahead += min(interval/2, ahead) // On average, the last commit was half an interval ago.
	moved := *recent
	moved.Commits, moved.Rebalances = make(map[offsets.TopicPartition][]offsetlog.TimedCommit, len(recent.Commits)), slices.Clone(recent.Rebalances)
	for tp, commits := range recent.Commits {
		moved.Commits[tp] = slices.Clone(commits)
		for i, commit := range commits {
			moved.Commits[tp][i].Time = commit.Time.Add(-ahead)
		}
	}
	for i := range moved.Rebalances {
		moved.Rebalances[i].Time -= ahead.Milliseconds()
	}
	if !moved.CompleteSince.IsZero() {
		moved.CompleteSince = moved.CompleteSince.Add(-ahead)
	}
	return &moved
}

// replayStart is the time from which the log is complete. It is after the last moment at which the group may have been
// empty, because its offsets may have been reset then. The exception is a group that has stopped and not committed since.
func replayStart(group *describe.Group, recent *offsetlog.Recent, now time.Duration) (start time.Duration, stopped bool) {
	start = now - pastCommits
	if !recent.CompleteSince.IsZero() {
		start = max(start, sinceEpoch(recent.CompleteSince))
	}
	var lastCommit int64
	for _, commits := range recent.Commits {
		if len(commits) > 0 {
			lastCommit = max(lastCommit, commits[len(commits)-1].Time.UnixMilli())
		}
	}
	for i, event := range recent.Rebalances {
		if len(group.Members) == 0 && event.Time >= lastCommit {
			return start, true
		}
		if i == 0 || event.Members <= len(event.Joined) {
			start = max(start, time.Duration(event.Time)*time.Millisecond)
		}
	}
	return start, false
}

// groupCopy is the memory for one copy of a group after another.
type groupCopy struct {
	rows    []describe.Row
	commits []offsets.Commit
	logs    []cluster.OffsetRange
	past    []pastCommit
}

// rewind returns a copy of the group with its offsets at the start, as far as they are known, and the commits that lead to now.
func (c *groupCopy) rewind(group *describe.Group, recent *offsetlog.Recent, start, now time.Duration) (*describe.Group, []pastCommit) {
	c.rows, c.past = append(c.rows[:0], group.Rows...), c.past[:0]
	commits, logs := resize(&c.commits, len(c.rows)), resize(&c.logs, len(c.rows))
	for i := range c.rows {
		row := &c.rows[i]
		commits[i], logs[i] = *row.Commit, *row.Log
		row.Commit, row.Log = &commits[i], &logs[i]
		// The log was read after the report, and may have newer commits.
		known := recent.Commits[row.TopicPartition]
		for len(known) > 0 && known[len(known)-1].Offset != row.Offset() {
			known = known[:len(known)-1]
		}
		if len(known) > 0 {
			row.SetOffset(offsets.None)
		}
		for _, commit := range known {
			if at := sinceEpoch(commit.Time); at < now {
				c.past = append(c.past, pastCommit{max(at, start), i, commit.Offset})
			}
		}
	}
	slices.SortStableFunc(c.past, func(a, b pastCommit) int { return cmp.Compare(a.at, b.at) })
	return &describe.Group{Group: group.Group, Rows: c.rows}, c.past
}
