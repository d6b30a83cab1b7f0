package watch

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
)

// recordedSample is a line of a file in testdata. Those are samples of real consumers with default settings on Kafka 4.4,
// as TestRatesOfRealConsumers in the acceptance tests runs them. A line has the time in milliseconds and, for each
// partition, the committed offset, the log end offset and the number of the owner, which is 0 for none.
type recordedSample struct {
	at     time.Duration
	report *describe.Report
}

func (s recordedSample) group() *describe.Group { return s.report.Groups[0] }

func (s recordedSample) readTime() readTime { return readTime{at: recordingStart + s.at} }

const recordingStart = 24 * time.Hour

func readRecording(t *testing.T, name string) []recordedSample {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	var samples []recordedSample
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		group := offsets.Group{Name: name, Type: offsets.Classic, State: "Stable"}
		if strings.HasPrefix(name, "streams") {
			group.Assignor = "stream"
		}
		logs := make([]cluster.OffsetRange, len(fields)-1)
		for i, field := range fields[1:] {
			var offset int64
			var owner string
			if _, err := fmt.Sscanf(field, "%d/%d/%s", &offset, &logs[i].End, &owner); err != nil {
				t.Fatal(err)
			}
			tp := offsets.TopicPartition{Topic: "t", Partition: int32(i)}
			if offset >= 0 {
				group.Commits = append(group.Commits, offsets.Commit{TopicPartition: tp, Position: offsets.At(offset)})
			}
			if owner == "0" {
				continue
			}
			m := slices.IndexFunc(group.Members, func(member offsets.Member) bool { return member.ID == owner })
			if m < 0 {
				m, group.Members = len(group.Members), append(group.Members, offsets.Member{ID: owner})
			}
			group.Members[m].Assignment = append(group.Members[m].Assignment, tp)
		}
		report, _ := describe.NewReport(&offsets.Snapshot{Groups: []offsets.Group{group}}, describe.Request{}, func(offsets.PartitionFilter) (cluster.OffsetRanges, error) {
			return cluster.OffsetRanges{"t": cluster.NewTopicRanges(&cluster.Topic{Name: "t"}, logs)}, nil
		})
		millis, _ := strconv.Atoi(fields[0])
		samples = append(samples, recordedSample{time.Duration(millis) * time.Millisecond, report})
	}
	return samples
}

// pastOf is what the offsets log and the timestamps would show at the last of the samples.
func pastOf(samples []recordedSample) *past {
	recent := &offsetlog.Recent{Found: true, Commits: map[offsets.TopicPartition][]offsetlog.TimedCommit{}, CompleteSince: time.Unix(0, int64(recordingStart))}
	ends := map[offsets.TopicPartition]cluster.ListedOffset{}
	for i, s := range samples {
		if members := len(s.group().Members); i == 0 || members != len(samples[i-1].group().Members) {
			recent.Rebalances = append(recent.Rebalances, offsetlog.Event{Time: s.readTime().at.Milliseconds(), Members: members})
		}
		for row := range s.report.Rows() {
			if row.Committed() && row.Member != nil || i > 0 && row.Offset() != samples[i-1].group().Rows[row.Partition].Offset() {
				commit := offsetlog.TimedCommit{Time: time.Unix(0, int64(s.readTime().at-time.Second)), Offset: row.Offset()}
				recent.Commits[row.TopicPartition] = append(recent.Commits[row.TopicPartition], commit)
			}
			if (samples[len(samples)-1].at - s.at).Round(time.Second) >= pastRecords {
				ends[row.TopicPartition] = cluster.ListedOffset{Offset: row.Log.End}
			}
		}
	}
	return &past{
		groups: maps.All(map[string]*offsetlog.Recent{samples[0].group().Name: recent}),
		ends:   func() map[offsets.TopicPartition]cluster.ListedOffset { return ends },
	}
}

// recordings says what each consumer really did. Times are seconds from the first sample.
var recordings = []struct {
	name          string
	from, until   float64 // when it had made a few commits, and when its speed changed
	consume       float64
	trend         trend
	stalled       int32
	healthyBefore float64 // it must not be stalled before this
	timeTolerance float64 // 0.25 by default
}{
	{name: "auto-commit", from: 30, until: 200, consume: 125, trend: catchingUp},
	{name: "commit-each-poll", from: 20, until: 140, consume: 100, trend: catchingUp},
	{name: "kip-848", from: 78, until: 170, consume: 120, trend: catchingUp},
	{name: "uneven-members", from: 30, until: 56, consume: 200, trend: catchingUp},
	{name: "uneven-members", from: 150, until: 170, consume: 50, trend: catchingUp},
	{name: "streams", from: 60, until: 180, consume: 100, trend: catchingUp},
	{name: "streams-protocol", from: 62, until: 150, consume: 100, trend: catchingUp},
	{name: "librdkafka", from: 20, until: 170, consume: 100, trend: catchingUp},
	// One member reads 50 a second, and the other pauses for a third of the time. Once
	// the first has finished, those pauses get shorter, which no earlier sample shows.
	{name: "flapping", from: 40, until: 160, consume: 83, trend: catchingUp, timeTolerance: 0.3},
	{name: "keeping-up", from: 20, until: 250, consume: 50, trend: keepingUp},
	{name: "streams-keeping-up", from: 60, until: 250, consume: 50, trend: keepingUp},
	{name: "too-slow", from: 115, until: 250, consume: 9, trend: fallingBehind},
	{name: "poisoned", from: 62, until: 250, consume: 25, trend: stalled, stalled: 1, healthyBefore: 50},
	{name: "poisoned-blocked", from: 56, until: 250, trend: stalled, stalled: 6, healthyBefore: 50},
	{name: "poisoned-draining", from: 125, until: 250, consume: math.NaN(), trend: stalled, stalled: 1, healthyBefore: 55},
	{name: "killed", from: 76, until: 250, trend: stalled, stalled: 5, healthyBefore: 65},
}

// caughtUpAt is when the group first had committed about everything that the sample before it showed.
func caughtUpAt(samples []recordedSample) time.Duration {
	for i, s := range samples {
		before := samples[max(i-1, 0)].group().Rows
		if !slices.ContainsFunc(s.group().Rows, func(row describe.Row) bool { return row.Offset() < before[row.Partition].Log.End-50 }) {
			return s.at
		}
	}
	return 0
}

func TestRecordedConsumers(t *testing.T) {
	for _, want := range recordings {
		samples := readRecording(t, want.name)
		finish := caughtUpAt(samples)
		var worstRate, worstTime float64
		check := func(how string, s recordedSample, got rates) {
			now := s.at.Seconds()
			if got.stalled > 0 && (want.stalled == 0 || now < want.healthyBefore) {
				t.Errorf("%s, %s: stalled at %.0f s", want.name, how, now)
			}
			if now < want.from || now > want.until {
				return
			}
			if max(got.trend, keepingUp) != want.trend || got.stalled != want.stalled || !math.IsNaN(want.consume) && !near(got.consume, want.consume, 0.15) {
				t.Errorf("%s, %s: at %.0f s got %+v", want.name, how, now, got)
			}
			if want.consume > 0 {
				worstRate = max(worstRate, math.Abs(got.consume/want.consume-1))
			}
			// In the last half minute, a commit more or less is a large part of the time.
			if left := (finish - s.at).Seconds(); want.trend == catchingUp && left >= 30 {
				if worstTime = max(worstTime, math.Abs(got.catchUp.Seconds()/left-1)); !near(got.catchUp.Seconds(), left, cmp.Or(want.timeTolerance, 0.25)) {
					t.Errorf("%s, %s: at %.0f s it needed %.0f s more, but got %+v", want.name, how, now, left, got)
				}
			}
		}
		options := Options{Interval: 2 * time.Second, StallAfter: 15 * time.Second}
		watched := newHistory(options)
		for i, s := range samples {
			watched.add(s.report, s.readTime())
			check("watched from the start", s, total(s.group(), watched.rates(s.group())))

			fresh := newHistory(options)
			fresh.addWithPast(s.report, s.readTime(), pastOf(samples[:i+1]))
			check("on the first screen", s, total(s.group(), fresh.rates(s.group())))
		}
		t.Logf("%s: the rate was off by at most %.0f%%, and the time to catch up by %.0f%%", want.name, 100*worstRate, 100*worstTime)
	}
}

func TestTheFirstRatesAreRightIfTheBrokersClockIsAhead(t *testing.T) {
	samples := readRecording(t, "auto-commit")
	for _, ahead := range []time.Duration{3 * time.Second, 20 * time.Second, 10 * time.Minute} {
		for first := 20; first < 70; first++ {
			h, before := newHistory(Options{Interval: 2 * time.Second, StallAfter: 15 * time.Second}), pastOf(samples[:first+1])
			for _, s := range samples[first : first+10] {
				h.addWithPast(s.report, readTime{at: s.readTime().at - ahead}, before)
				if got := total(s.group(), h.rates(s.group())); !near(got.consume, 125, 0.15) || got.trend != catchingUp {
					t.Fatalf("%v ahead, from %v: at %v got %+v", ahead, samples[first].at, s.at, got)
				}
				before = nil
			}
		}
	}
}
