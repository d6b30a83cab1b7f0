package cmd

import (
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/cluster"
)

const farLatency = 20 * time.Millisecond

// wantRoundTrips runs a command far from the cluster. In simulated time, only the network takes any time.
func (s *simulatedCluster) wantRoundTrips(want int, settings cluster.Config, args ...string) result {
	s.t.Helper()
	return s.wantRoundTripsBetween(want, want, settings, args...)
}

func (s *simulatedCluster) wantRoundTripsBetween(least, most int, settings cluster.Config, args ...string) result {
	s.t.Helper()
	var requests lockedBuffer
	settings.Dial, settings.Debug = s.network.DialFar(farLatency), &requests
	started := time.Now()
	r := s.kgroupsWith(settings, args...).wantExit(0)
	if took := time.Since(started); took < time.Duration(least)*farLatency || took > time.Duration(most)*farLatency {
		s.t.Errorf("%q took %v, want %d to %d round trips of %v:\n%s", args, took, least, most, farLatency, requests.String())
	}
	time.Sleep(time.Second) // Responses that are still on their way must arrive before the test ends.
	return r
}

func TestRoundTripsToDescribeOneGroup(t *testing.T) {
	t.Parallel()
	simulate(t, 3, func(t *testing.T, s *simulatedCluster) {
		describe := func(trips int, settings cluster.Config) {
			t.Helper()
			s.wantRoundTrips(trips, settings, "describe", s.lost).wantLines(offsetsHeader, s.lost+" t 0 3 10 7 - - -", s.lost+" t 1 4 10 6 - - -")
		}
		oneSeed := cluster.Config{Seeds: []string{s.Address()}, HintFile: filepath.Join(t.TempDir(), "new", "brokers.json")}
		describe(5, oneSeed)
		describe(4, oneSeed) // The first run has left the hint.
		describe(4, cluster.Config{Seeds: []string{s.last}})
		describe(4, cluster.Config{Seeds: s.ListenAddrs()})
	})
}

func TestAPlainDescribeMakesOnlyTheRequestsThatItNeeds(t *testing.T) {
	t.Parallel()
	simulate(t, 3, func(t *testing.T, s *simulatedCluster) {
		counts := make(chan kmsg.Key, 100)
		s.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
			counts <- kmsg.Key(request.Key())
			return nil, nil, false
		})
		s.Client.Close()
		s.kgroups("describe", s.lost).wantExit(0)
		time.Sleep(time.Second)
		got := map[string]int{}
		for len(counts) > 0 {
			got[(<-counts).Name()]++
		}
		want := map[string]int{
			"ApiVersions": 3, "Metadata": 2, "FindCoordinator": 1, "DescribeGroups": 1, "ConsumerGroupDescribe": 1, "OffsetFetch": 1, "ListOffsets": 4,
		}
		if !maps.Equal(got, want) {
			t.Errorf("got the requests %v, want %v", got, want)
		}
	})
}

func TestRoundTripsToResetOneGroupWithEveryGuard(t *testing.T) {
	// A write catches signals, and the runtime must start that outside simulated time.
	_, stop := signal.NotifyContext(t.Context(), os.Interrupt)
	stop()
	for _, test := range []struct {
		name        string
		hint        bool
		least, most int
	}{
		{"first run", false, 8, 8},
		// An early read is answered at the same instant as the read of the offsets log. It counts only if it is the later one.
		{"repeated run", true, 7, 8},
	} {
		t.Run(test.name, func(t *testing.T) {
			simulate(t, 3, func(t *testing.T, s *simulatedCluster) {
				// The offsets log shows that the last commit was made two hours ago.
				s.must(s.Fill(t.Context(), cluster.OffsetsTopic, []int{1}, func(r *kgo.Record, _ int) {
					r.Timestamp = time.Now().Add(-2 * time.Hour)
					r.Key = (&kmsg.OffsetCommitKey{Version: 1, Group: s.lost, Topic: "t"}).AppendTo(nil)
					r.Value = (&kmsg.OffsetCommitValue{Version: 3, Offset: 3, CommitTimestamp: r.Timestamp.UnixMilli()}).AppendTo(nil)
				}))
				s.must(s.MoveTopicPartition(cluster.OffsetsTopic, 0, s.lastID))
				settings := cluster.Config{Seeds: []string{s.Address()}, HintFile: filepath.Join(t.TempDir(), "brokers.json")}
				if test.hint {
					s.kgroupsWith(settings, "list").wantExit(0)
					time.Sleep(time.Second)
				}
				s.wantRoundTripsBetween(test.least, test.most, settings, "reset", s.lost, "--all-topics", "--to-earliest", "--execute", "--settle", "5s", "--backup-dir", t.TempDir())
				s.kgroups("describe", s.lost).wantLines(offsetsHeader, s.lost+" t 0 0 10 10 - - -", s.lost+" t 1 0 10 10 - - -")
			})
		})
	}
}

func TestTheHintIsWrittenForAClusterButNotForTheDemo(t *testing.T) {
	cache := t.TempDir()
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(name, cache)
	}
	kgroups(t, "demo", "list").wantExit(0)
	if files, _ := os.ReadDir(cache); len(files) > 0 {
		t.Errorf("the demo wrote %v", files)
	}
	f := startFake(t)
	folder, _ := os.UserCacheDir()
	var hint []byte
	// The file is written in the background, so it may be complete only after a later run.
	for tries := 0; tries < 100 && !strings.Contains(string(hint), f.ListenAddrs()[2]); tries++ {
		f.kgroups("list").wantExit(0)
		hint, _ = os.ReadFile(filepath.Join(folder, "kgroups", "brokers.json"))
	}
	if !strings.Contains(string(hint), f.ListenAddrs()[2]) {
		t.Errorf("the hint is %q", hint)
	}
}
