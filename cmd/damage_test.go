package cmd

import (
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const always = -1

func onKeys(keys ...kmsg.Key) []kmsg.Key { return keys }

// silentAddress accepts connections and never answers.
func silentAddress(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

// refusingAddress is the client's end of a connection: a port that is ours, with no listener.
func refusingAddress(t *testing.T) string {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", silentAddress(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn.LocalAddr().String()
}

func TestAnUnknownGroupFailsWithNearNames(t *testing.T) {
	t.Parallel()
	f := startFake(t)
	f.topic("t", 5)
	f.commit("billing", "t", 1)
	for _, view := range []string{"--verbose", "--members", "--state"} {
		f.kgroups("describe", "Biling", view).wantExit(1).wantLines().wantStderr(`group "Biling"`, `did you mean "billing"?`)
	}
	f.kgroups("describe", "billing", "nothing").wantExit(3).wantLines(offsetsHeader, "billing t 0 1 5 4 - - -").wantStderr(`group "nothing"`)
}

func TestAGroupWithCommitsExistsWhateverTheBrokerCallsIt(t *testing.T) {
	t.Parallel()
	f := twoGroups(t)
	f.Fault(kfake.Fault{Keys: onKeys(kmsg.DescribeGroups), Err: kerr.GroupIDNotFound, Count: always})
	f.kgroups("describe", "b").wantExit(0).wantLines(offsetsHeader, "b t 1 0 20 20 - - -")
	if r := f.kgroups("describe", "b", "--state").wantExit(0); !strings.Contains(r.stdout, "Dead") {
		t.Error(r)
	}
}

func TestADeniedGroupOrTopicCostsOnlyItsRows(t *testing.T) {
	t.Parallel()
	f := twoGroups(t)
	f.Fault(
		kfake.Fault{Keys: onKeys(kmsg.OffsetFetch), Group: "b", Err: kerr.GroupAuthorizationFailed, Count: always},
		kfake.Fault{Keys: onKeys(kmsg.Metadata), Topic: "u", Err: kerr.TopicAuthorizationFailed, Count: always},
	)
	groups := f.kgroups("describe", "a", "b", "-o", "json").wantExit(3).wantStderr(`Describe on group "b"`, `Describe on topic "u"`).described()
	groups[0].wantRows(t, "null", "t:0 1 9 [unowned]", "t:1 20 0 [unowned]", "u:0 3 null [unowned denied]")
	groups[1].wantRows(t, "null")
	f.kgroups("describe", "b").wantExit(1)
	// What could not be read may be the worst, so no filter hides it.
	f.kgroups("describe", "a", "--min-lag", "100").wantExit(3).wantLines(offsetsHeader, "a u 0 3 - - - - -")
}

func TestUnreadCommitsAreNotShownAsMissing(t *testing.T) {
	t.Parallel()
	f := twoGroups(t)
	f.join("b", owning("worker", "t", 1))
	f.Fault(kfake.Fault{Keys: onKeys(kmsg.OffsetFetch), Group: "b", Count: always})
	f.kgroups("describe", "b", "-o", "json").wantExit(3).described()[0].wantRows(t, "null", "t:1 null null []")
}

func TestPassingErrorsAreRetried(t *testing.T) {
	t.Parallel()
	for _, fault := range []kfake.Fault{
		{Keys: onKeys(kmsg.FindCoordinator), Err: kerr.CoordinatorNotAvailable},
		{Keys: onKeys(kmsg.OffsetFetch), Err: kerr.NotCoordinator},
		{Keys: onKeys(kmsg.DescribeGroups), Err: kerr.CoordinatorLoadInProgress},
		{Keys: onKeys(kmsg.ListGroups), Err: kerr.CoordinatorLoadInProgress, TopLevel: true},
		{Keys: onKeys(kmsg.ListOffsets), Err: kerr.NotLeaderForPartition},
		{Keys: onKeys(kmsg.Metadata), Topic: "t", Err: kerr.LeaderNotAvailable},
	} {
		f := twoGroups(t)
		for _, choice := range []string{"b", "--match=b"} {
			fault.Count = 3
			f.Fault(fault)
			f.kgroups("describe", choice).wantExit(0).wantLines(offsetsHeader, "b t 1 0 20 20 - - -")
		}
	}
}

func TestALeaderlessPartitionCostsOnlyItsRow(t *testing.T) {
	t.Parallel()
	f := twoGroups(t)
	f.Fault(kfake.Fault{Keys: onKeys(kmsg.ListOffsets), Topic: "t", Partitions: []int32{0}, Err: kerr.LeaderNotAvailable, Count: always})
	f.kgroups("describe", "a", "-o", "json", "--timeout", "2s").wantExit(3).wantStderr(`"t:0": partition has no leader`).
		described()[0].wantRows(t, "null", "t:0 1 null [unowned no-leader]", "t:1 20 0 [unowned]", "u:0 3 2 [unowned]")
}

func TestListSaysWhenACoordinatorFails(t *testing.T) {
	t.Parallel()
	f := twoGroups(t)
	bystander := 3 - f.CoordinatorFor("a") - f.CoordinatorFor("b")
	if f.CoordinatorFor("a") == f.CoordinatorFor("b") {
		bystander = (f.CoordinatorFor("a") + 1) % 3
	}
	f.Fault(kfake.Fault{Keys: onKeys(kmsg.ListGroups), Nodes: []int32{bystander}, TopLevel: true, Err: kerr.CoordinatorNotAvailable, Count: always})
	f.kgroups("list", "--timeout", "2s").wantExit(3).wantLines("a", "b").wantStderr("groups may be missing")
}

func TestAHiddenOffsetsTopicIsNoFault(t *testing.T) {
	t.Parallel()
	f := twoGroups(t)
	f.topic("__consumer_offsets", 0)
	f.Fault(kfake.Fault{Keys: onKeys(kmsg.Metadata), Topic: "__consumer_offsets", Err: kerr.TopicAuthorizationFailed, Count: always})
	if r := f.kgroups("list").wantExit(0).wantLines("a", "b"); r.stderr != "" {
		t.Error(r)
	}
}

func TestBadSeedsBesideAGoodOneDoNoHarm(t *testing.T) {
	t.Parallel()
	f := twoGroups(t)
	silent, refusing := silentAddress(t), refusingAddress(t)
	// Waiting for the silent seed would outlast the test's own time limit.
	kgroups(t, "list", "--timeout", "10h", "-b", silent+","+refusing+","+f.Address()).wantExit(0).wantLines("a", "b")
	for _, command := range [][]string{{"list"}, {"describe", "a", "b"}} {
		kgroups(t, append(command, "--timeout", "1000", "-b", silent+","+refusing)...).wantExit(1).wantLines().
			wantStderr(silent+": no answer", refusing+": ", "refused")
	}
}

// The log grows, and the group keeps up, while describe is between two requests.
func TestCommitsAreReadBeforeLogEnds(t *testing.T) {
	t.Parallel()
	f := startFake(t, kfake.SleepOutOfOrder())
	f.topic("t", 10)
	f.commit("g", "t", 10)
	var moved atomic.Bool
	f.ControlKey(kmsg.OffsetFetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if !moved.Swap(true) {
			f.SleepControl(func() {
				if err := f.Client.ProduceSync(t.Context(), &kgo.Record{Topic: "t"}).FirstErr(); err != nil {
					t.Error(err)
				}
				if err := f.Commit(t.Context(), "g", "t", 11); err != nil {
					t.Error(err)
				}
			})
		}
		return nil, nil, false
	})
	f.kgroups("describe", "g").wantExit(0).wantLines(offsetsHeader, "g t 0 11 11 0 - - -")
}
