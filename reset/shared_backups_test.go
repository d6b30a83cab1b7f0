package reset

import (
	"slices"
	"testing"
	"time"
)

func TestFalseBackupsCannotHideARunningJob(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	for name, test := range map[string]struct {
		commits, backups []int // seconds ago
		stopped          bool
	}{
		"three writes by colleagues":     {[]int{600, 300, 2}, []int{2, 300, 600}, true},
		"a write after a job stopped":    {[]int{70, 65, 60, 2}, []int{2}, true},
		"a job's last commits":           {[]int{27, 22, 17, 12, 7, 2}, []int{2, 7, 12}, false},
		"a job's commits but the latest": {[]int{380, 260, 140, 20}, []int{140, 260, 380}, false},
		"no backup":                      {[]int{2}, nil, false},
	} {
		var writes sharedWrites
		for _, ago := range test.backups {
			writes = append(writes, writeOfSix(now.Add(-time.Duration(ago)*time.Second)))
		}
		log := newCommitLog(loggedAgo(now, test.commits...), everyTopic)
		if got := writes.explain(log, now, testSettle); got != test.stopped {
			t.Errorf("%s: stopped is %v", name, got)
		}
		if slices.ContainsFunc(log.commits, func(c loggedCommit) bool { return c.own }) {
			t.Errorf("%s: the log was changed", name)
		}
	}
}
