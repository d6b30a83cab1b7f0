package reset

import (
	"slices"
	"time"
)

// maxSharedBackups is how many backups that only the topic has can explain the commits of one group.
const maxSharedBackups = 10

// sharedWrites are the writes to a group that only the backup topic knows. Anyone who can write to the topic could
// add a false backup for a job's commit. So these writes count only if they are few, and if all other commits
// had stopped before the first of them.
type sharedWrites []groupWrite

// explain reports whether the group has no running job, given that these writes were made. It does not change log.
func (writes sharedWrites) explain(log *commitLog, now time.Time, settle time.Duration) bool {
	if len(writes) == 0 {
		return false
	}
	rest := &commitLog{Recent: log.Recent, commits: slices.Clone(log.commits)}
	for _, write := range writes {
		rest.markOwn(write)
	}
	first := now
	for i, commit := range rest.commits {
		if commit.own && !log.commits[i].own && commit.time().Before(first) {
			first = commit.time()
		}
	}
	return !loggedActivity(rest).overdue(now, settle).After(first)
}
