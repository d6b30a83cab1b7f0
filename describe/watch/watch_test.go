package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/testing/reporttest"
)

// simulation is a watch with a simulated clock.
type simulation struct {
	*history
	now    readTime
	latest *sample
}

func simulate(interval time.Duration) *simulation {
	return &simulation{now: readTime{at: time.Hour}, history: newHistory(Options{Interval: interval, StallAfter: 15 * time.Second, sparklines: true})}
}

// step takes the next sample, and returns the rates of the whole group.
func (s *simulation) step(hasMembers bool, partitions ...reporttest.Offsets) rates {
	return s.take(reporttest.New("g", hasMembers, partitions...))
}

func (s *simulation) take(report *describe.Report) rates {
	s.add(report, s.now)
	s.now.at += s.options.Interval
	s.latest = &sample{report: report, history: s.history}
	return total(report.Groups[0], s.rates(report.Groups[0]))
}

func near(got, want, share float64) bool { return math.Abs(got-want) <= share*want }

func TestAHealthyConsumerNeverSeemsToFallBehindBetweenItsCommits(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		perSecond, phase := 10+random.Float64()*5000, random.Float64()*5
		interval := time.Duration(2000+random.IntN(8000)) * time.Millisecond
		s := simulate(interval)
		for s.now.at < time.Hour+3*time.Minute {
			now := (s.now.at - time.Hour).Seconds() + 100
			committedAt := math.Floor((now-phase)/5)*5 + phase
			got := s.step(true, reporttest.Offsets{int64(committedAt * perSecond), int64(now * perSecond)})
			if got.neverCatchesUp() || now > 160 && (!near(got.consume, perSecond, 0.15) || !near(got.produce, perSecond, 0.02) || got.trend > keepingUp) {
				t.Fatalf("%.0f a second, sampled every %v, at %.0f s: %+v", perSecond, interval, now-100, got)
			}
		}
	}
}

// twoMembers gives the second partition to another member.
func twoMembers(first, second reporttest.Offsets) *describe.Report {
	report := reporttest.New("g", true, first, second)
	report.Groups[0].Rows[1].Member = &offsets.Member{ID: "second"}
	return report
}

func TestTheSlowestMemberSetsTheTimeToCatchUp(t *testing.T) {
	s := simulate(time.Second)
	var got rates
	for second := range int64(11) {
		got = s.take(twoMembers(reporttest.Offsets{1000 * second, 20_000 + 100*second}, reporttest.Offsets{20 * second, 5100 + 10*second}))
	}
	if got.trend != catchingUp || got.catchUp != 500*time.Second || got.produce != 110 || got.consume != 1020 {
		t.Errorf("the second member gains 10 a second on 5,000, but got %+v", got)
	}
	s = simulate(time.Second)
	for second := range int64(11) {
		got = s.take(twoMembers(reporttest.Offsets{1000 * second, 20_000}, reporttest.Offsets{10 * second, 5000 + 20*second}))
	}
	if _, known := got.timeToCatchUp(); got.trend != fallingBehind || known || !got.neverCatchesUp() {
		t.Errorf("the total shrinks, yet one member falls behind, but got %+v", got)
	}
}

func TestABusyConsumerStallsOnlyThePartitionThatItPassesOver(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 100 {
		count, turn, poisoned := 3+random.IntN(10), 1+random.IntN(12), random.IntN(2) == 0
		s, partitions := simulate(5*time.Second), slices.Repeat([]reporttest.Offsets{{0, 10_000_000}}, count)
		var got rates
		for commit := range 6*count*turn + 10 { // It stays with each partition for some commits.
			if poisoned {
				partitions[1+commit/turn%(count-1)][0] += 500
			} else {
				partitions[commit/turn%count][0] += 500
			}
			if got = s.step(true, partitions...); got.stalled > 1 || got.stalled > 0 && !poisoned {
				t.Fatalf("%d partitions, turns of %d, at commit %d: %+v", count, turn, commit, got)
			}
		}
		if poisoned && got.stalled != 1 {
			t.Fatalf("%d partitions, turns of %d: the poisoned one does not stand out in %+v", count, turn, got)
		}
	}
}

func TestABacklogAfterIdleTimeGetsTheConsumersRealSpeed(t *testing.T) {
	s := simulate(time.Second)
	for second := range int64(200) {
		s.step(true, reporttest.Offsets{min(second, 100), min(second, 100)})
	}
	for second := range int64(100) {
		got := s.step(true, reporttest.Offsets{100 + second/5*500, 20_100})
		if got.stalled > 0 || got.trend <= keepingUp || second >= 15 && !near(got.consume, 100, 0.01) || second >= 40 && !near(got.catchUp.Seconds(), float64(200-second), 0.05) {
			t.Fatalf("after %d s: %+v", second, got)
		}
	}
}

func TestARareRecordIsNoTrouble(t *testing.T) {
	s := simulate(2 * time.Second)
	for second := int64(0); second < 1000; second += 2 {
		if got := s.step(true, reporttest.Offsets{(second + 66) / 70, (second + 70) / 70}); got.neverCatchesUp() {
			t.Fatalf("after %d s: %+v", second, got)
		}
	}
}

func TestTheSparklineShowsASmallChangeOfALargeLag(t *testing.T) {
	for want, lags := range map[string][]float32{"█▄▁": {27000, 26900, 26800}, "▁▁": {0, 0}, "▄▄": {7, 7}, "": nil} {
		if got := strings.TrimLeft(sparkline(lags), "·"); got != want {
			t.Errorf("%v: want %q, got %q", lags, want, got)
		}
	}
}

func TestAPartitionStallsOnlyAfterItHasLaggedForLong(t *testing.T) {
	s := simulate(time.Second)
	for range 100 {
		s.step(true, reporttest.Offsets{10, 10})
	}
	for second := 1; second <= 20; second++ {
		if got := s.step(true, reporttest.Offsets{10, 15}); (got.stalled == 1) != (second >= 15) {
			t.Fatalf("after %d s: %+v", second, got)
		}
	}
	if got := s.step(true, reporttest.Offsets{12, 15}); got.stalled != 0 {
		t.Errorf("it moves again, but got %+v", got)
	}
}

func TestAJumpIsNotCountedAsARate(t *testing.T) {
	for name, after := range map[string]func(*simulation) rates{
		"a rewind":          func(s *simulation) rates { return s.step(true, reporttest.Offsets{0, 1000}) },
		"a recreated topic": func(s *simulation) rates { return s.step(true, reporttest.Offsets{520, 600}) },
		"a reset forward between two samples": func(s *simulation) rates {
			return s.step(false, reporttest.Offsets{1000, 1000})
		},
		"a reset forward after the members left": func(s *simulation) rates {
			s.step(false, reporttest.Offsets{520, 1000})
			return s.step(false, reporttest.Offsets{1000, 1000})
		},
		"a reset during an outage": func(s *simulation) rates {
			s.add(nil, s.now)
			return s.step(true, reporttest.Offsets{1000, 1000})
		},
		"a stop, a reset and a start between two samples": func(s *simulation) rates {
			report := reporttest.New("g", true, reporttest.Offsets{1000, 1000})
			report.Groups[0].Members[0].ID = "another"
			return s.take(report)
		},
		"a clock that was set back": func(s *simulation) rates {
			s.now.at -= 1500 * time.Millisecond
			return s.step(true, reporttest.Offsets{530, 1000})
		},
		"a read that took long": func(s *simulation) rates {
			s.now.uncertainty = 2 * time.Second
			return s.step(true, reporttest.Offsets{530, 1000})
		},
	} {
		s := simulate(time.Second)
		for second := range int64(3) {
			s.step(true, reporttest.Offsets{500 + 10*second, 1000})
		}
		if got := after(s); !math.IsNaN(got.consume) {
			t.Errorf("%s gave %+v", name, got)
		}
	}
}

func TestAConsumerThatIsNoMemberHasARateFromItsSecondCommit(t *testing.T) {
	s := simulate(2 * time.Second)
	var got rates
	for second := int64(0); second <= 170; second += 2 {
		got = s.step(false, reporttest.Offsets{second / 60 * 6000, 100*second + 50})
	}
	if got.consume != 100 || got.trend != keepingUp {
		t.Errorf("it commits 6,000 each minute, but got %+v", got)
	}
}

// shareAt is a share group whose start offset does not move. A negative lag means that it is unknown.
func shareAt(lag, end int64) *describe.Report {
	report := reporttest.New("g", true, reporttest.Offsets{500, end})
	row := &report.Groups[0].Rows[0]
	row.Group.Type, row.Lag, row.HasLag = offsets.Share, max(lag, 0), lag >= 0
	return report
}

func TestAShareGroupMovesOnlyWhenItAcknowledges(t *testing.T) {
	s := simulate(time.Second)
	var got rates
	for second := range int64(20) { // Some records arrive between the two reads.
		got = s.take(shareAt(500+100*second, 1000+100*second+second%3))
	}
	if got.trend != stalled {
		t.Errorf("nothing was acknowledged, but got %+v", got)
	}
	s = simulate(time.Second)
	for _, lag := range []int64{-1, -1, 400, 400} {
		if got := s.take(shareAt(lag, 1000)); got.consume > 0 {
			t.Errorf("the lag only became known, but got %+v", got)
		}
	}
}

func TestTheScreenFitsEveryWindow(t *testing.T) {
	s := simulate(time.Second)
	partitions := make([]reporttest.Offsets, 60)
	for second := range int64(3) {
		for i := range partitions {
			partitions[i] = reporttest.Offsets{second * int64(i), 100_000 + 50*second}
		}
		s.step(true, partitions...)
	}
	screen := &screen{sample: newOverview(s.latest, s.options.Print), options: s.options}
	for _, size := range [][2]int{{200, 80}, {80, 24}, {60, 10}, {50, 5}, {50, 1}} {
		lines := screen.layOut(format.Output{Kind: format.Table, Terminal: true, Width: size[0], Height: size[1]})
		if len(lines) > size[1] || size[1] >= 10 && len(lines) < min(size[1], len(partitions)) {
			t.Errorf("%d lines in a window of %v", len(lines), size)
		}
		for _, line := range lines {
			if format.Width(line) >= size[0] {
				t.Errorf("in a window of %v: %q", size, line)
			}
		}
	}
}

func TestALongAlertIsWrappedAndNotCut(t *testing.T) {
	const alert = `group "g" has lost data: Kafka deleted 400 offsets in orders:0, orders:1, orders:2 and 57 more before the group read them`
	lines := (&screen{sample: &overview{}, alerts: []string{alert}}).heading(format.Output{Width: 60})[1:]
	if strings.Join(strings.Fields(strings.Join(lines, " ")), " ") != alert || slices.ContainsFunc(lines, func(line string) bool { return len(line) > 60 }) {
		t.Errorf("got %q", lines)
	}
}

// groupsOf joins reports of one group each.
func groupsOf(reports ...*describe.Report) *describe.Report {
	all := &describe.Report{Snapshot: &offsets.Snapshot{}}
	for _, report := range reports {
		all.Groups = append(all.Groups, report.Groups...)
	}
	return all
}

func TestTheScreenPutsLiveTroubleFirstAndFoldsAbandonedGroups(t *testing.T) {
	s := simulate(time.Second)
	for second := range int64(30) {
		var reports []*describe.Report
		for i := range 380 {
			reports = append(reports, reporttest.New(fmt.Sprint("abandoned-", i), false, reporttest.Offsets{0, 100_000}))
		}
		s.take(groupsOf(append(reports,
			reporttest.New("fine", true, reporttest.Offsets{100_000, 100_000}),
			reporttest.New("draining", true, reporttest.Offsets{100 * second, 100_000}),
			reporttest.New("no-member", false, reporttest.Offsets{200 * second, 100_000}),
			reporttest.New("poisoned", true, reporttest.Offsets{99_990, 100_000}),
			reporttest.New("stopped", second < 5, reporttest.Offsets{50, 100_000}))...))
	}
	screen := &screen{sample: newOverview(s.latest, s.options.Print), options: s.options}
	text := strings.Join(screen.layOut(format.Output{Kind: format.Table, Terminal: true, Width: 80, Height: 24}), "\n")
	want := `(?s)poisoned.*stopped.*draining.*no-member.*fine.*\nnot shown: 380 groups without members or new commits \(lag 38,000,000\)\n.*poisoned`
	if !regexp.MustCompile(want).MatchString(text) || strings.Contains(text, "abandoned") {
		t.Errorf("got\n%s", text)
	}
}

func TestAShortlistKeepsTheMostUrgentRows(t *testing.T) {
	var list shortlist[int]
	for _, lag := range rand.New(rand.NewPCG(7, 8)).Perm(10 * maxScreenRows) {
		list.offer(withRates[int]{row: &lag}, liveAndFine, int64(lag), describe.PrintOptions{})
	}
	list.trim()
	for i, r := range list.first(maxScreenRows, describe.PrintOptions{}) {
		if want := 10*maxScreenRows - 1 - i; *r.row != want {
			t.Fatalf("want %d in row %d, got %d", want, i, *r.row)
		}
	}
}

func TestWatchDoesNotChangeTheReport(t *testing.T) {
	source, report := reporttest.Demo(t, describe.Request{})
	h := newHistory(Options{Interval: time.Minute, StallAfter: time.Second, sparklines: true})
	for minute := range 3 {
		now := time.Now().Add(time.Duration(minute) * time.Minute)
		var before *past
		if minute == 0 {
			before = readPast(t.Context(), source, report, now)
		}
		h.addWithPast(report, readTime{at: sinceEpoch(now)}, before)
		h.checkForMarkers(t.Context(), source, report)
	}
	h.workspace.unpack(h.groups["ledger"])
	if !slices.ContainsFunc(h.groups["ledger"].partitions, func(p partitionHistory) bool { return p.onlyMarkers }) {
		t.Error("no partition was found to have only markers left")
	}
	latest := &sample{report: report, history: h}
	for _, view := range []describe.View{describe.OffsetsView, describe.ByTopic, describe.ByMember} {
		options := Options{Print: describe.PrintOptions{View: view, WorstFirst: true, MinLag: new(int64(10))}, Warn: func(...string) {}}
		(&screen{sample: newOverview(latest, options.Print), options: options}).layOut(format.Output{Kind: format.Table, Terminal: true, Height: 10})
		if err := newStream(format.Output{W: io.Discard, Kind: format.JSONL}, options).print(latest); err != nil {
			t.Fatal(err)
		}
	}
}

func TestWatchContinuesAfterAFailedReadAndWarnsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reads, began := 0, time.Now()
		read := func(context.Context) (*describe.Report, error) {
			if reads++; reads == 2 || reads == 3 {
				return nil, errors.New("broker down")
			}
			return reporttest.New("g", true, reporttest.Offsets{5, 10}), nil
		}
		var warnings []string
		options := Options{Interval: time.Hour, Count: 4, Warn: func(lines ...string) { warnings = append(warnings, lines...) }}
		report, err := Run(t.Context(), describe.Source{}, read, format.Output{W: io.Discard, Kind: format.CSV}, options)
		if report == nil || err != nil || time.Since(began) != 3*time.Hour || !slices.Equal(warnings, []string{"no new sample: broker down"}) {
			t.Errorf("after %v: error %v, warnings %q", time.Since(began), err, warnings)
		}
	})
}

func TestPlainColumns(t *testing.T) {
	const rates = " TIME-LAG PRODUCE/S CONSUME/S TREND "
	for view, want := range map[describe.View]string{
		describe.OffsetsView: "TIME GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG" + rates + "CATCH-UP",
		describe.ByGroup:     "TIME GROUP STATE #MEMBERS LAG" + rates + "STALLED CATCH-UP",
		describe.ByTopic:     "TIME GROUP TOPIC LAG" + rates + "STALLED CATCH-UP",
		describe.ByMember:    "TIME GROUP CONSUMER-ID LAG" + rates + "STALLED CATCH-UP",
	} {
		s := simulate(time.Second)
		s.step(true, reporttest.Offsets{5, 10})
		var text strings.Builder
		options := Options{Print: describe.PrintOptions{View: view, TimeLag: true}, Warn: func(...string) {}}
		err := newStream(format.Output{W: &text, Kind: format.Plain}, options).print(s.latest)
		if header, _, _ := strings.Cut(text.String(), "\n"); err != nil || strings.Join(strings.Fields(header), " ") != want {
			t.Errorf("by %s: want %q, got %q and %v", view, want, header, err)
		}
	}
}
