package reset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/pause"
)

// A watchedGroup is an edited group in which a job without membership may be running.
type watchedGroup struct {
	edit
	group    *offsets.Group
	topics   map[string]bool // those in which a commit would conflict with the edit; nil for all
	recent   *commitLog      // nil outside Kafka
	newest   time.Time       // of any commit in recent, including ours
	shared   sharedWrites
	activity activity
	overdue  time.Time
}

func (s *watchedGroup) matters(topic string) bool { return s.topics == nil || s.topics[topic] }

// commitTimes are the times at which a run saw a new commit in each group.
type commitTimes map[string][]time.Time

// groupsToWatch returns the groups that are not known to have stopped.
func (x *executor) groupsToWatch(ctx context.Context, seen commitTimes) []*watchedGroup {
	if x.job.Settle <= 0 || x.job.History == nil && !x.traits.NoMembership {
		return nil
	}
	edits := slices.DeleteFunc(slices.Clone(x.edits), func(e edit) bool {
		group := x.current.Group(e.Name)
		return len(group.Members) > 0 || len(group.Commits) == 0 || traitsOf(group.Type).tracksRecords
	})
	watched := make([]*watchedGroup, len(edits))
	for i, e := range edits {
		watched[i] = &watchedGroup{edit: e, group: x.current.Group(e.Name)}
		if x.traits.InCluster && !e.Delete {
			watched[i].topics = map[string]bool{}
			for topic := range byTopic(e.Rows) {
				watched[i].topics[topic] = true
			}
		}
	}
	if x.job.History != nil && len(edits) > 0 {
		x.addRecent(ctx, watched, x.recentOf(ctx, edits))
	}
	stopped := func(s *watchedGroup) bool {
		if s.recent != nil {
			s.activity = loggedActivity(s.recent)
		} else {
			s.activity = storedActivity(s.group.Modified, x.job.Settle)
		}
		s.activity = s.activity.withCommitTimes(seen[s.Name])
		s.overdue = s.activity.overdue(x.readAt, x.job.Settle)
		return !s.overdue.After(x.readAt)
	}
	watched = x.withoutOwnWrites(ctx, slices.DeleteFunc(watched, stopped), seen, stopped)
	for _, s := range watched { // Make room for the reads that follow.
		s.shared = nil
		if s.recent != nil {
			s.recent.commits = nil
		}
	}
	return watched
}

// deepRecordsAtOnce limits the memory of the deep read, because a large plan is in memory at the same time.
const deepRecordsAtOnce = 100_000

// addRecent reads further back for the groups whose tail is too short to show a job that commits rarely.
func (x *executor) addRecent(ctx context.Context, watched []*watchedGroup, recent map[string]*offsetlog.Recent) {
	deep := offsetlog.RecentQuery{Since: x.readAt.Add(-lookBack), Deep: true, RecordsAtOnce: deepRecordsAtOnce}
	byName := map[string]*watchedGroup{}
	for _, s := range watched {
		s.setRecent(recent[s.Name])
		recent[s.Name] = s.recent.Recent // This copy has no commits, so the original can be freed.
		if a := loggedActivity(s.recent); a.interval == 0 && a.seenSince.After(deep.Since) {
			deep.Groups, byName[s.Name] = append(deep.Groups, s.Name), s
		}
	}
	for name, further := range x.job.History.Recent(ctx, deep) {
		if further.Err == nil {
			byName[name].setRecent(further)
		}
	}
}

func (s *watchedGroup) setRecent(recent *offsetlog.Recent) {
	s.recent = newCommitLog(recent, s.matters)
	s.newest = s.recent.newest()
}

// withoutOwnWrites reads only as many backups as it needs to explain the groups' commits.
func (x *executor) withoutOwnWrites(ctx context.Context, watched []*watchedGroup, seen commitTimes, stopped func(*watchedGroup) bool) []*watchedGroup {
	open, cleared := map[string]*watchedGroup{}, map[string]bool{}
	for _, s := range watched {
		if !s.activity.last.IsZero() {
			open[s.Name] = s
		}
	}
	if len(open) == 0 {
		return watched
	}
	explains := func(s *watchedGroup, write groupWrite, onlyInTopic bool) bool {
		switch {
		case s.recent == nil:
			return isLastWrite(s.group, write)
		case !onlyInTopic:
			s.recent.markOwn(write)
		case len(s.shared) < maxSharedBackups:
			s.shared = append(s.shared, write)
		}
		return stopped(s) || len(seen[s.Name]) == 0 && s.shared.explain(s.recent, x.readAt, x.job.Settle)
	}
	x.eachOwnWrite(ctx, func(group string) bool { return open[group] != nil }, func(write ownWrite) bool {
		onlyInTopic := x.job.Backups.Topic != nil && !x.job.Backups.Has(write.backup)
		for name, rows := range write.groups {
			if s := open[name]; s != nil && explains(s, groupWrite{rows, write.from, write.until}, onlyInTopic) {
				cleared[name] = true
				delete(open, name)
			}
		}
		return len(open) > 0
	})
	return slices.DeleteFunc(watched, func(s *watchedGroup) bool { return cleared[s.Name] })
}

// noteRunningJobs tells a preview about the groups that had a commit lately.
func (x *executor) noteRunningJobs(ctx context.Context) {
	for _, s := range x.groupsToWatch(ctx, nil) {
		if !s.activity.last.IsZero() {
			x.add(&mayBeRunning, func() string { return s.activity.describe(s.Name, x.readAt) })
		}
	}
}

// watchForJobs waits until the next commit of every watched group is overdue, and adds the guard if one comes. It returns the
// groups in which a commit that repeats an offset could not have been seen.
func (x *executor) watchForJobs(ctx context.Context, seen commitTimes) (unseen []*watchedGroup, err error) {
	watched := x.groupsToWatch(ctx, seen)
	x.undone = nil // It is large, and only groupsToWatch needs it.
	if len(watched) == 0 {
		return nil, nil
	}
	x.stopEarlyReads()
	var described examples
	var until time.Time
	for _, s := range watched {
		described.add(func() string { return s.describe(x.readAt) })
		if s.overdue.After(until) {
			until = s.overdue
		}
		if s.recent != nil && s.recent.Err != nil && x.mayBeIdle(s) {
			unseen = append(unseen, s)
		}
	}
	if len(seen) == 0 {
		x.job.Progress(fmt.Sprintf("watching for %s, to check that no running job commits to %s; --settle 0 skips this",
			format.Duration(max(until.Sub(x.readAt).Round(time.Second), time.Second)), described.join(", ")))
	}
	err = poll(ctx, until, func() (bool, error) {
		joined, err := x.lookForCommits(ctx, watched, seen)
		return joined || len(x.findings) > 0, err
	})
	return unseen, err
}

func (s *watchedGroup) describe(now time.Time) string {
	if s.recent != nil && errors.Is(s.recent.Err, offsets.ErrDenied) {
		return s.Name + " (you may not read the offsets log, which shows when it last committed)"
	}
	return s.activity.describe(s.Name, now)
}

// poll calls look until it is done, and for the last time at the deadline. A slow look is repeated less often.
func poll(ctx context.Context, deadline time.Time, look func() (done bool, err error)) error {
	for interval := pollInterval; ; {
		if err := pause.For(ctx, min(interval, time.Until(deadline))); err != nil {
			return err
		}
		started := time.Now()
		if done, err := look(); done || err != nil || !started.Before(deadline) {
			return err
		}
		interval = max(pollInterval, 3*time.Since(started))
	}
}

func watchedNames(watched []*watchedGroup) offsets.GroupSelector {
	names := make([]string, len(watched))
	for i, s := range watched {
		names[i] = s.Name
	}
	return offsets.Named(names...)
}

// lookForCommits adds the guard for each watched group that has a new commit. Members that have joined are left to their own guard.
func (x *executor) lookForCommits(ctx context.Context, watched []*watchedGroup, seen commitTimes) (joined bool, err error) {
	query := offsetlog.RecentQuery{Since: x.readAt.Add(-ownWriteMargin)}
	for _, s := range watched {
		if s.recent != nil && s.recent.Err == nil {
			query.Groups = append(query.Groups, s.Name)
		}
	}
	var recent map[string]*offsetlog.Recent
	if len(query.Groups) > 0 {
		recent = maps.Collect(x.job.History.Recent(ctx, query))
	}
	now, err := x.job.Store.Read(ctx, offsets.Query{GroupSelector: watchedNames(watched)})
	if err != nil {
		return false, err
	}
	for _, s := range watched {
		group, logged := now.Group(s.Name), recent[s.Name]
		switch {
		case s.blockedByMembers(group):
			x.checkMembersOf(s.edit, group)
			joined = true
		case logged != nil && logged.Err != nil:
			return false, fmt.Errorf("cannot check whether a job is running, so nothing was written: %w", logged.Err)
		case s.changedIn(group) || logged != nil && newCommitLog(logged, s.matters).newest().After(s.newest):
			seen[s.Name] = append(seen[s.Name], time.Now())
			x.add(runningJob, func() string {
				if s.activity.interval > 0 && s.recent != nil {
					return s.Name + " commits about every " + format.Duration(max(s.activity.interval.Round(time.Second), time.Second))
				}
				return s.Name + " has just got a new commit"
			})
		}
	}
	return joined, nil
}

func (s *watchedGroup) changedIn(group *offsets.Group) bool {
	// Only ZooKeeper counts writes, and its times are exact.
	if before, now := s.group.Modified, group.Modified; before != nil && now != nil && now.Writes > 0 && now.At.After(before.At) {
		return true
	}
	return slices.ContainsFunc(group.Commits, func(commit offsets.Commit) bool {
		before, _ := s.group.Commit(commit.TopicPartition)
		return s.matters(commit.Topic) && commit.Err == nil && before.Err == nil && commit.Position != before.Position
	})
}

// mayBeIdle reports whether a running job could have had nothing to read, so that its offsets did not move.
func (x *executor) mayBeIdle(s *watchedGroup) bool {
	return !slices.ContainsFunc(s.rows, func(row *offsets.PlanRow) bool {
		const marker = 1 // A consumer may stop before the marker of the last transaction.
		log := x.ranges.Of(row.TopicPartition)
		return log.Err == nil && row.Old.Committed() && row.Old.Offset() < log.End-marker
	})
}

// watchAfterWrite finds an idle job where the offsets log cannot be read. Such a job repeats its offsets, which shows
// only after they were changed.
func (x *executor) watchAfterWrite(ctx context.Context, watched []*watchedGroup) error {
	watched = slices.DeleteFunc(watched, func(s *watchedGroup) bool {
		return !slices.ContainsFunc(s.rows, func(row *offsets.PlanRow) bool { return row.Old.Committed() && !row.Old.SameOffset(row.New) })
	})
	if len(watched) == 0 {
		return nil
	}
	x.job.Progress(fmt.Sprintf("written; watching for %s more, because a job with nothing to read shows only when it overwrites the change", format.Duration(x.job.Settle)))
	// The write is done, so neither an interrupt nor a failed read makes it a failure.
	err := poll(ctx, time.Now().Add(x.job.Settle), func() (overwritten bool, err error) {
		now, err := x.job.Store.Read(ctx, offsets.Query{GroupSelector: watchedNames(watched)})
		if err != nil {
			return false, err
		}
		for _, s := range watched {
			group := now.Group(s.Name)
			for i := 0; group.Err == nil && len(group.Members) == 0 && i < len(s.rows); i++ {
				row := s.rows[i]
				if commit, _ := group.Commit(row.TopicPartition); commit.Committed() && commit.SameOffset(row.Old) && !commit.SameOffset(row.New) {
					row.Err, overwritten = fmt.Errorf("written, but it holds %d again; stop the job that commits to this group", commit.Offset()), true
				}
			}
		}
		return overwritten, nil
	})
	if err != nil {
		x.plan.Notices = append(x.plan.Notices, "could not check that no running job overwrites the change: "+err.Error())
	}
	return Total(x.plan).err()
}

// maxPreviewedHistories limits the groups for which a preview reads the offsets log. For more, that read takes
// several times as long as the plan, and the write has to repeat it anyway.
const maxPreviewedHistories = 100

// preview adds what a write would do besides writing.
func (x *executor) preview(ctx context.Context) {
	if x.job.History != nil && len(x.edits) > maxPreviewedHistories {
		x.plan.Notices = append(x.plan.Notices, "for this many groups, only --execute checks for running jobs and for commits that would expire soon")
		return
	}
	x.noteRunningJobs(ctx)
	for _, found := range x.findExpiring(ctx) {
		x.add(&wouldRestartRetention, found.describe)
	}
	x.report(x.plan, &x.job.Options)
}

// executeWhenStopped is execute, once no job is running and the new commits will not expire at once.
func (x *executor) executeWhenStopped(ctx context.Context, seen commitTimes) error {
	x.startEarlyReads(ctx)
	defer x.stopEarlyReads()
	unseen, err := x.watchForJobs(ctx, seen)
	if err == nil && len(x.findings) == 0 {
		err = x.restartRetention(ctx)
	}
	if x.report(x.plan, &x.job.Options); err != nil || len(x.plan.Blockers) > 0 {
		return err
	}
	if err := x.execute(ctx); err != nil || !x.plan.Executed {
		return err
	}
	return x.watchAfterWrite(ctx, unseen)
}
