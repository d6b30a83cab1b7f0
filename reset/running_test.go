package reset

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/store/file"
)

const testSettle = 7 * time.Second

// loggedAgo is a log with one commit for each number of seconds before now.
func loggedAgo(now time.Time, seconds ...int) *offsetlog.Recent {
	var commits []offsetlog.TimedCommit
	for _, ago := range seconds {
		commits = append(commits, offsetlog.TimedCommit{Time: now.Add(-time.Duration(ago) * time.Second), Offset: 6})
	}
	return &offsetlog.Recent{Found: true, ReachesStart: true, Commits: map[offsets.TopicPartition][]offsetlog.TimedCommit{orders(1): commits}}
}

func TestHowLongAGroupIsWatched(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	ago := func(seconds int) time.Time { return now.Add(-time.Duration(seconds) * time.Second) }
	logged := func(change func(*offsetlog.Recent), seconds ...int) activity {
		recent := loggedAgo(now, seconds...)
		if change != nil {
			change(recent)
		}
		return loggedActivity(newCommitLog(recent, func(topic string) bool { return topic == "orders" }))
	}
	tailFrom := func(seconds int) func(*offsetlog.Recent) {
		return func(r *offsetlog.Recent) { r.ReachesStart, r.CompleteSince = false, ago(seconds) }
	}
	stored := func(modified offsets.Modified) activity { return storedActivity(&modified, testSettle) }
	for name, test := range map[string]struct {
		activity activity
		seconds  float64
	}{
		"every 5 s":                  {logged(nil, 17, 12, 7, 2), 6.5},
		"every 5 s, and overdue":     {logged(nil, 24, 19, 14, 9), 0},
		"every 5 s after a restart":  {logged(nil, 617, 612, 607, 7, 2), 6.5},
		"every 10 minutes":           {logged(nil, 1500, 900, 300), 601},
		"every second":               {logged(nil, 4, 3, 2), 5},
		"every hour":                 {logged(nil, 7260, 3660, 60), 0},
		"one commit":                 {logged(nil, 4), 10},
		"two commits close together": {logged(nil, 40, 10), 36},
		"two resets by hand":         {logged(nil, 320, 20), 0},
		"the broker's clock is fast": {logged(nil, -90, -95, -100), 8.5},
		"members that have left":     {logged(func(r *offsetlog.Recent) { r.EmptySince = ago(1) }, 12, 7, 2), 0},
		"a job after members":        {logged(func(r *offsetlog.Recent) { r.EmptySince = ago(13) }, 14, 12, 7, 2), 6.5},
		"a job on another topic": {logged(func(r *offsetlog.Recent) {
			r.Commits[offsets.TopicPartition{Topic: "other"}], r.Commits[orders(1)] = r.Commits[orders(1)], nil
		}, 7, 2), 0},
		"one partition rarely moves": {logged(func(r *offsetlog.Recent) {
			r.Commits[orders(0)] = loggedAgo(now, 900, 500, 30).Commits[orders(1)]
		}, 45, 40, 35, 30), 0},
		"an unreadable log":           {logged(func(r *offsetlog.Recent) { r.Err = offsets.ErrDenied }), 7},
		"no commit in a long tail":    {logged(tailFrom(600)), 0},
		"no commit in a short tail":   {logged(tailFrom(3)), 7},
		"one commit in a short tail":  {logged(tailFrom(20), 10), 25},
		"a store without times":       {storedActivity(nil, testSettle), 7},
		"a row written lately":        {stored(offsets.Modified{At: ago(9)}), 26},
		"a row written long ago":      {stored(offsets.Modified{At: ago(36)}), 0},
		"a new node":                  {stored(offsets.Modified{At: ago(4), Since: ago(4), Writes: 1}), 10},
		"a node written every minute": {stored(offsets.Modified{At: ago(50), Since: ago(6050), Writes: 101}), 41},
		"a node written every day":    {stored(offsets.Modified{At: ago(50), Since: ago(1_000_000), Writes: 12}), 0},
		"one commit seen by us":       {activity{}.withCommitTimes([]time.Time{now}), 35},
		"two commits seen by us":      {activity{}.withCommitTimes([]time.Time{ago(10), now}), 16},
	} {
		if got := max(test.activity.overdue(now, testSettle).Sub(now), 0).Seconds(); got != test.seconds {
			t.Errorf("%s: watched for %v s; want %v s", name, got, test.seconds)
		}
	}
}

func TestWhenCommitsExpireSoon(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Unix(1_800_000_000, 0)
	since := offsetlog.ExpiringPart(now, 7*day).Since
	emptyFor := func(d time.Duration) *offsetlog.Recent {
		return &offsetlog.Recent{EmptySince: now.Add(-d), ExpiresFromEmpty: true}
	}
	for name, test := range map[string]struct {
		tail, older *offsetlog.Recent
		soon        bool
	}{
		"just stopped":                {tail: emptyFor(time.Minute)},
		"25 hours left":               {tail: emptyFor(6*day - time.Hour)},
		"23 hours left":               {tail: emptyFor(6*day + time.Hour), soon: true},
		"past its time":               {tail: emptyFor(8 * day), soon: true},
		"counted from each commit":    {tail: &offsetlog.Recent{EmptySince: now.Add(-7 * day)}},
		"an unreadable log":           {tail: &offsetlog.Recent{Err: offsets.ErrDenied}},
		"in the older part":           {&offsetlog.Recent{}, emptyFor(6*day + time.Hour), true},
		"not in the older part":       {&offsetlog.Recent{}, &offsetlog.Recent{ReadSince: since}, false},
		"the older part is too large": {&offsetlog.Recent{}, &offsetlog.Recent{ReadSince: since.Add(time.Hour)}, true},
	} {
		if _, _, soon := expiryOf(test.tail, test.older, since, 7*day, now); soon != test.soon {
			t.Errorf("%s: got %v", name, soon)
		}
	}
}

// fixedHistory has a log that a function writes anew for each read.
type fixedHistory struct {
	recent  func() *offsetlog.Recent
	joinErr error
}

func (h fixedHistory) Recent(_ context.Context, query offsetlog.RecentQuery) iter.Seq2[string, *offsetlog.Recent] {
	all := map[string]*offsetlog.Recent{}
	for _, group := range query.Groups {
		all[group] = h.recent()
	}
	return maps.All(all)
}

func (fixedHistory) OffsetsRetention(context.Context, offsets.Broker) (time.Duration, error) {
	return time.Minute, nil
}

func (h fixedHistory) RestartRetention(context.Context, string, []string) error { return h.joinErr }

func (s *scenario) withRunningJob() {
	s.Execute, s.Settle, s.Progress = true, time.Millisecond, func(string) {}
	s.store.traits.NoMembership = true
	s.Store = &busyStore{s.store}
}

// busyStore has a new commit at each read.
type busyStore struct{ *fixedStore }

func (s *busyStore) Read(ctx context.Context, query offsets.Query) (*offsets.Snapshot, error) {
	s.snapshot.Groups[0].Commits[1].Metadata += "+"
	return s.fixedStore.Read(ctx, query)
}

func (s *scenario) withExpiryThatCannotBeDelayed() {
	s.Execute, s.Progress, s.group.Coordinator = true, func(string) {}, &offsets.Broker{}
	s.History = fixedHistory{joinErr: offsets.ErrDenied, recent: func() *offsetlog.Recent {
		return &offsetlog.Recent{Found: true, EmptySince: time.Now(), ExpiresFromEmpty: true}
	}}
}

func TestAJobThatRepeatsItsOffsets(t *testing.T) {
	for name, test := range map[string]struct {
		wait, took time.Duration
		err        error
	}{
		"refused at its next commit": {0, 5 * time.Second, ErrRefused},
		"refused after --wait":       {12 * time.Second, 15 * time.Second, ErrRefused},
		"outlasted by --wait":        {time.Minute, 28500 * time.Millisecond, nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			job, store, start := newJob(t), newStore(), time.Now()
			job.Store, job.Settle, job.Wait = store, testSettle, test.wait
			job.History = fixedHistory{recent: func() *offsetlog.Recent { // The job commits every 5 s, and stops after 20 s.
				return loggedAgo(start.Add(min(time.Since(start).Truncate(5*time.Second), 20*time.Second)), 10, 5, 0)
			}}
			_, err := job.Run(t.Context())
			if written := store.groups["a"][orders(1)] == offsets.At(10); !errors.Is(err, test.err) || time.Since(start) != test.took || written != (err == nil) {
				t.Errorf("%s: got %v after %v, with %v", name, err, time.Since(start), store)
			}
		})
	}
}

func TestAnIdleJobIsFoundAfterTheWriteIfTheLogIsUnreadable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job, store, start := newJob(t), newStore(), time.Now()
		job.Intent = Move{Groups: offsets.Named("a"), Scope: offsets.PartitionFilter{"orders": {1}}, Strategy: Strategy{Rule: ToEarliest}}
		job.Store, job.Settle = store, testSettle
		job.History = fixedHistory{recent: func() *offsetlog.Recent { return &offsetlog.Recent{Err: offsets.ErrDenied} }}
		store.onRead = func(int) {
			if time.Since(start)%(5*time.Second) == 0 {
				store.groups["a"][orders(1)] = offsets.At(10)
			}
		}
		plan, err := job.Run(t.Context())
		if !errors.Is(err, ErrPartial) || !strings.Contains(Failures(plan), "holds 10 again") {
			t.Errorf("got %v, %+v", err, plan)
		}
	})
}

func TestOurCommitIsTheNearestOneWithItsOffset(t *testing.T) {
	now := time.Now()
	log := newCommitLog(loggedAgo(now, 30, 0), everyTopic)
	log.markOwn(writeOfSix(now))
	if len(log.commits) != 2 || log.commits[0].own || !log.commits[1].own {
		t.Errorf("got %v", log.commits)
	}
}

func everyTopic(string) bool { return true }

// writeOfSix made one of the commits of loggedAgo.
func writeOfSix(at time.Time) groupWrite {
	row := offsets.PlanRow{Change: offsets.Change{TopicPartition: orders(1), New: offsets.At(6)}}
	return groupWrite{[]writtenRow{writtenRowOf(row)}, at.Add(-ownWriteMargin), at.Add(ownWriteMargin)}
}

func TestARepeatedRowOfABackupCountsOnce(t *testing.T) {
	backup := Backup{Plan: &offsets.Plan{Groups: []offsets.GroupPlan{{Name: "a"}, {Name: "b"}}}, eachRow: func(visit file.RowVisitor) error {
		for _, partition := range []int32{1, 0, 1} {
			visit("a", offsets.PlanRow{Change: offsets.Change{TopicPartition: orders(partition)}})
			visit("b", offsets.PlanRow{Change: offsets.Change{TopicPartition: orders(partition)}})
		}
		return nil
	}}
	groups, err := readRows(backup, offsets.Named("a").Includes, writtenRowOf, writtenRow.topicPartition)
	if rows := groups["a"]; err != nil || len(groups) != 1 || len(rows) != 2 || rows[0].partition != 0 || rows[1].partition != 1 {
		t.Errorf("got %v, %v", groups, err)
	}
}

func TestRetentionIsRestartedIfTheLogIsDenied(t *testing.T) {
	s := newScenario(t)
	s.Execute, s.Progress, s.group.Coordinator = true, func(string) {}, &offsets.Broker{}
	s.History = fixedHistory{joinErr: errors.New("no join"), recent: func() *offsetlog.Recent { return &offsetlog.Recent{Err: offsets.ErrDenied} }}
	in, _ := s.readInputs(t.Context())
	x := &executor{job: &s.Job, inputs: in}
	x.proposal, _ = makePlan(s.Intent, s.Options, in)
	err := x.restartRetention(t.Context())
	x.report(x.plan, &s.Options)
	if err != nil || len(x.plan.Blockers) > 0 || !strings.Contains(strings.Join(x.plan.Notices, " "), "no join") {
		t.Errorf("want an attempt to join, and a notice that it failed; got %v, %+v", err, x.plan)
	}
}

func TestOnlyTheWriteChecksManyGroupsForAJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job, store, reads := newJob(t), newStore(), 0
		for i := range maxPreviewedHistories {
			store.groups[fmt.Sprint("more-", i)] = maps.Clone(store.groups["a"])
		}
		job.Intent = Move{Groups: offsets.GroupSelector{All: true}, Scope: offsets.PartitionFilter{"orders": {1}}, Strategy: Strategy{Rule: ToEarliest}}
		job.Store, job.Settle, job.Execute = store, testSettle, false
		job.History = fixedHistory{recent: func() *offsetlog.Recent {
			reads++
			return loggedAgo(time.Now(), 10, 5, 0)
		}}
		plan, err := job.Run(t.Context())
		if err != nil || reads > 0 || !strings.Contains(strings.Join(plan.Notices, "\n"), "only --execute checks for running jobs") {
			t.Errorf("the preview read the log for %d groups, and gave %v, %q", reads, err, plan.Notices)
		}
		job.Execute = true
		if plan, err = job.Run(t.Context()); !errors.Is(err, ErrRefused) || !blockedBy(plan, runningJob) {
			t.Errorf("the write gave %v, %v", err, plan.Blockers)
		}
	})
}
