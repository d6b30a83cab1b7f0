package reset

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kgroups/kgroups/internal/offsets"
)

func TestRewindOnlyMakesExactlyTheRewindsOfTheFullPlan(t *testing.T) {
	s := newScenario(t)
	rapid.Check(t, func(r *rapid.T) {
		offset := rapid.Int64Range(0, 12)
		s.group.Commits = []offsets.Commit{commit(0, offsets.At(offset.Draw(r, "first"))), commit(1, offsets.At(offset.Draw(r, "second")))}
		switch to := offset.Draw(r, "to"); rapid.IntRange(0, 3).Draw(r, "intent") {
		case 0:
			s.move(Strategy{Rule: ToOffset, Number: to})
		case 1:
			s.move(Strategy{Rule: ToTime, Instant: time.Unix(1, 0)})
		case 2:
			s.restore("a", commit(0, offsets.At(to)), commit(1, offsets.At(4)), commit(2, offsets.At(4)))
		default:
			s.Intent = Apply{saved(1, offsets.At(6), offsets.At(to))}
		}
		rows := func(options Options) (rows []offsets.PlanRow) {
			s.Options = options
			plan, err := s.Run(t.Context())
			if err != nil || len(plan.Blockers) > 0 {
				r.Fatalf("%+v: %v, %+v", options, err, plan)
			}
			return slices.DeleteFunc(plan.Groups[0].Rows, func(row offsets.PlanRow) bool { return row.Notes&offsets.NoteDone != 0 })
		}
		ranges, _ := s.cluster.OffsetRanges(t.Context(), offsets.PartitionFilter{"orders": nil})
		want := slices.DeleteFunc(rows(Options{AllowSkip: true, Force: true, Clamp: true}), func(row offsets.PlanRow) bool {
			old, start := row.Old.Offset(), ranges.Of(row.TopicPartition).Start
			return !row.Old.Committed() || row.New.Offset() >= old && (old >= start || row.New.Offset() > start)
		})
		got := rows(Options{RewindOnly: true, Force: true, Clamp: true})
		if !slices.Equal(got, want) || slices.ContainsFunc(got, func(row offsets.PlanRow) bool { return row.Distance > 0 }) {
			r.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestAPlanKeepsItsRewindOnly(t *testing.T) {
	s, plan := newScenario(t), saved(1, offsets.At(9), offsets.At(7)) // The commit is now at 6.
	plan.Plan.RewindOnly = true
	s.Intent = Apply{plan}
	got, err := s.Run(t.Context())
	if err != nil || len(got.Blockers)+len(got.Groups[0].Rows) > 0 || !slices.Equal(got.Groups[0].Uncovered, []string{"orders:1"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestRewindOnlyDoesNotWaitForACopyThatItLeavesAlone(t *testing.T) {
	s := newScenario(t)
	s.restoreFromCopy(0)
	s.RewindOnly = true
	if got := s.blockers(t); len(got) > 0 {
		t.Errorf("got %v", got)
	}
}

func TestRewindOnlySummaryOmitsUnchangedGroups(t *testing.T) {
	row := offsets.PlanRow{Change: offsets.Change{TopicPartition: orders(1), Old: offsets.At(6), New: offsets.At(4)}, Distance: -2}
	plan := &offsets.Plan{
		Action: offsets.ActionReset, RewindOnly: true,
		Groups: []offsets.GroupPlan{{Name: "ahead", Rows: []offsets.PlanRow{row}}, {Name: "behind", Uncovered: []string{"orders:1"}}},
	}
	const want = "1 group, 1 offset would be changed; the group would read 2 records again and skip 0"
	if got := Total(plan).Summary(false); got != want {
		t.Errorf("got %q", got)
	}
}
