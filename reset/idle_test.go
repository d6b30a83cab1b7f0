package reset

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
)

type idleNames map[string]bool

func (i idleNames) Has(group *offsets.Group) bool { return i[group.Name] }
func (idleNames) Gaps() []error                   { return nil }

// deleteIdle deletes the group "a". Each read of the whole log gets the next answer, and the last one repeats.
func (s *scenario) deleteIdle(answers ...idleNames) {
	s.Intent = Delete{Groups: offsets.Named("a"), IdleFor: time.Hour}
	s.FindIdle = func(context.Context, offsets.GroupSelector, time.Time) (IdleGroups, error) {
		answer := answers[0]
		answers = answers[min(1, len(answers)-1):]
		return answer, nil
	}
}

func TestAGroupThatIsUsedJustBeforeTheWriteIsNotDeleted(t *testing.T) {
	now := time.Now()
	for name, recent := range map[string]*offsetlog.Recent{
		"a repeated commit":         loggedAgo(now, 0),
		"a member that has left":    {Rebalances: []offsetlog.Event{{Time: now.UnixMilli()}}},
		"an open transaction":       {Pending: 1},
		"a commit before the tail":  {CompleteSince: now.Add(time.Hour)},
		"a tail that is unreadable": {Err: errors.New("no leader")},
	} {
		s := newScenario(t)
		s.deleteIdle(idleNames{"a": true}, idleNames{})
		s.Execute, s.Progress, s.History = true, func(string) {}, fixedHistory{recent: func() *offsetlog.Recent { return recent }}
		if got := s.blockers(t); len(got) != 1 || got[0].Guard != guards[notIdle].code {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAnAppliedPlanChecksAndKeepsItsIdleFor(t *testing.T) {
	s := newScenario(t)
	s.deleteIdle(idleNames{"a": true}, idleNames{})
	plan, err := s.Run(t.Context())
	if err != nil || len(plan.Blockers) > 0 {
		t.Fatalf("got %+v, %v", plan, err)
	}
	plan.Description = "other words"
	s.Intent = Apply{Saved{Plan: plan, Groups: offsets.Named("a")}}
	applied, err := s.Run(t.Context())
	if err != nil || !blockedBy(applied, notIdle) || applied.IdleFor != time.Hour {
		t.Errorf("got %+v, %v", applied, err)
	}
}
