package reset

import (
	"slices"
	"time"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
)

// A job that assigns its own partitions is not a member of its group, so its commits are the only sign of it. This file
// decides, without I/O, how long a group must stay without a commit before such a job counts as stopped.

const (
	// Two commits alone are more often made by hand than by a job, unless they are this close.
	longestSingleInterval = time.Minute

	// lookBack holds three commits at the longest interval, and the time until the next one is overdue.
	lookBack = 4 * offsetlog.LongestCommitInterval

	// The multiples of --settle to wait after a commit when the interval is not known.
	afterOnlyCommit, afterLastCommit = 2, 5

	intervalsUsed  = 9
	writesForAMean = 10
)

// activity is what is known about the recent commits of a group that has no members.
type activity struct {
	known bool

	last     time.Time     // of the last commit; zero if none was seen
	interval time.Duration // between commits; 0 if unknown
	isolated bool          // the last commit is known not to follow others regularly

	// seenSince is set if there may be commits before this time that were not seen.
	seenSince time.Time
}

// overdue returns the time at which the group counts as stopped, if no commit comes until then.
func (a activity) overdue(now time.Time, settle time.Duration) time.Time {
	last := a.last
	if last.After(now) { // The store's clock is ahead of ours.
		last = now
	}
	switch {
	case !a.known:
		return now.Add(settle)
	case a.interval > 0:
		return last.Add(max(a.interval+a.interval/2+time.Second, settle))
	case a.isolated:
		return last.Add(afterOnlyCommit * settle)
	case !last.IsZero():
		return last.Add(afterLastCommit * settle)
	case now.Sub(a.seenSince) < afterLastCommit*settle:
		return now.Add(settle)
	}
	return time.Time{}
}

func (a activity) describe(group string, now time.Time) string {
	if a.last.IsZero() {
		return group + " (the time of its last commit is unknown)"
	}
	text := group + " (last commit " + format.Duration(max(now.Sub(a.last), 0).Round(time.Second)) + " ago"
	if a.interval > 0 {
		text += ", one about every " + format.Duration(max(a.interval.Round(time.Second), time.Second))
	}
	return text + ")"
}

// loggedActivity reads the offsets log's commits that are not ours.
func loggedActivity(recent *commitLog) activity {
	if recent.Err != nil {
		return activity{}
	}
	a, most := activity{known: true}, 0
	var times []time.Time
	for commits := range recent.partitions() {
		times = times[:0]
		for _, commit := range commits {
			at := commit.time()
			// Earlier commits are those of the members, which have left.
			if commit.own || commit.offset == offsets.None || !at.After(recent.EmptySince) {
				continue
			}
			if at.After(a.last) {
				a.last = at
			}
			if !at.Before(recent.CompleteSince) {
				times = append(times, at)
			}
		}
		// Some jobs commit only the partitions that moved, so the busiest partition shows the interval best.
		if interval := usualInterval(times); len(times) > most || len(times) == most && interval > a.interval {
			most, a.interval = len(times), interval
		}
	}
	sinceEmpty := !recent.EmptySince.IsZero() && !recent.EmptySince.Before(recent.CompleteSince)
	a.isolated = !a.last.IsZero() && (sinceEmpty || a.last.Sub(recent.CompleteSince) > longestSingleInterval)
	if !sinceEmpty && !recent.ReachesStart {
		a.seenSince = recent.CompleteSince
	}
	return a
}

// usualInterval returns a high estimate of the time between the latest commits, or 0 if they show none.
func usualInterval(times []time.Time) time.Duration {
	var gaps []time.Duration
	for i := len(times) - 1; i > 0 && len(gaps) < intervalsUsed; i-- {
		gap := times[i].Sub(times[i-1])
		if gap > offsetlog.LongestCommitInterval {
			break
		}
		gaps = append(gaps, max(gap, time.Millisecond))
	}
	slices.Sort(gaps)
	switch {
	case len(gaps) == 0, len(gaps) == 1 && gaps[0] > longestSingleInterval:
		return 0
	case len(gaps) > 3: // The longest one may be a restart.
		return gaps[len(gaps)-2]
	}
	return gaps[len(gaps)-1]
}

// storedActivity reads the modification times of a store outside Kafka.
func storedActivity(modified *offsets.Modified, settle time.Duration) activity {
	if modified == nil {
		return activity{}
	}
	a := activity{known: true, last: modified.At, isolated: modified.Writes == 1}
	if modified.Writes >= writesForAMean {
		// The mean is over the job's whole life, so it never shortens the wait much.
		if mean := modified.At.Sub(modified.Since) / time.Duration(modified.Writes-1); mean <= offsetlog.LongestCommitInterval {
			a.interval = max(mean, afterOnlyCommit*settle)
		}
	}
	return a
}

// withCommitTimes adds the times at which this run saw a new commit, where the store does not show the interval.
func (a activity) withCommitTimes(times []time.Time) activity {
	if len(times) == 0 || a.interval > 0 {
		return a
	}
	return activity{known: true, last: times[len(times)-1], interval: usualInterval(times)}
}
