package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/testing/memnet"
)

const (
	manyGroups        = 4 * maxConcurrent // Some of them are still waiting when the lanes are connected.
	firstFaultyCommit = 3
)

// A laneFault says what goes wrong with the lanes of a broker. The zero value is no fault.
type laneFault struct {
	refuse, otherCluster bool

	// onCommit replaces the sending of each request, from a lane's firstFaultyCommit on.
	onCommit func(lane net.Conn, request []byte) error
}

// laneFixture is one far broker in simulated time. The connections that a write opens to it are the lanes.
type laneFixture struct {
	*Client
	fake, other *kfake.Cluster

	writing            atomic.Bool
	lanes, laneCommits atomic.Int32
}

func newLaneFixture(t *testing.T, config Config, fault laneFault) *laneFixture {
	var network memnet.Network
	f := &laneFixture{
		fake:  network.Start(t, 1, kfake.SeedTopics(2, "t"), kfake.ClusterID("ours")),
		other: network.Start(t, 1, kfake.SeedTopics(2, "t"), kfake.ClusterID("other")),
	}
	broker, dial := f.fake.ListenAddrs()[0], network.DialFar(20*time.Millisecond)
	config.Seeds = []string{"tunnel:1"} // The cluster does not advertise it, so each connection is checked.
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if !f.writing.Load() {
			return dial(ctx, network, broker)
		}
		f.lanes.Add(1)
		switch {
		case fault.refuse:
			return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
		case fault.otherCluster:
			address = f.other.ListenAddrs()[0]
		}
		conn, err := dial(ctx, network, address)
		return &faultyLane{Conn: conn, fault: fault, allCommits: &f.laneCommits}, err
	}
	f.Client = New(t.Context(), config)
	t.Cleanup(func() {
		_ = f.Close()
		time.Sleep(time.Second) // The responses that are on their way must arrive before simulated time ends.
	})
	if _, err := f.Read(t.Context(), offsets.Query{GroupSelector: offsets.Named("any")}); err != nil {
		t.Fatal(err)
	}
	return f
}

type faultyLane struct {
	net.Conn
	fault      laneFault
	commits    int
	allCommits *atomic.Int32
}

// Write gets one whole request, which has its key after its length.
func (l *faultyLane) Write(request []byte) (int, error) {
	if kmsg.Key(binary.BigEndian.Uint16(request[4:])) == kmsg.OffsetCommit {
		l.allCommits.Add(1)
		l.commits++
	}
	if l.commits >= firstFaultyCommit && l.fault.onCommit != nil {
		return len(request), asSocketError(l.fault.onCommit(l.Conn, request))
	}
	n, err := l.Conn.Write(request)
	return n, asSocketError(err)
}

func (l *faultyLane) Read(response []byte) (int, error) {
	n, err := l.Conn.Read(response)
	return n, asSocketError(err)
}

// asSocketError makes a closed pipe fail as a TCP connection does.
func asSocketError(err error) error {
	if errors.Is(err, io.ErrClosedPipe) {
		return &net.OpError{Op: "read", Err: syscall.ECONNRESET}
	}
	return err
}

// write gives each group its own number as the offset of partition 0.
func (f *laneFixture) write(t *testing.T, groups int) []offsets.Edit {
	edits := newGroups(groups)
	f.writing.Store(true)
	defer f.writing.Store(false)
	f.Write(t.Context(), edits)
	return edits
}

func newGroups(count int) []offsets.Edit {
	edits := make([]offsets.Edit, count)
	for i := range edits {
		change := offsets.Change{TopicPartition: offsets.TopicPartition{Topic: "t"}, Old: offsets.NoCommit(), New: offsets.At(int64(i))}
		edits[i] = offsets.Edit{Group: fmt.Sprintf("g%04d", i), Type: offsets.Classic, Changes: []offsets.Change{change}}
	}
	return edits
}

func (f *laneFixture) wantWritten(t *testing.T, edits []offsets.Edit) {
	t.Helper()
	after, err := f.Read(t.Context(), offsets.Query{GroupSelector: offsets.Named(mapSlice(edits, func(e offsets.Edit) string { return e.Group })...)})
	if err != nil {
		t.Fatal(err)
	}
	for _, edit := range edits {
		change := edit.Changes[0]
		if held, _ := after.Group(edit.Group).Commit(change.TopicPartition); change.Err != nil || held.Position != change.New {
			t.Fatalf("%s holds %v, want %v; %v", edit.Group, held.Position, change.New, change.Err)
		}
	}
}

func TestEveryCommitArrivesWhateverHappensToTheLanes(t *testing.T) {
	for name, fault := range map[string]laneFault{
		"no fault":             {},
		"refused":              {refuse: true},
		"cut before a request": {onCommit: func(lane net.Conn, _ []byte) error { return lane.Close() }},
		"cut after a request": {onCommit: func(lane net.Conn, request []byte) error {
			_, _ = lane.Write(request) // The next request finds it closed.
			return lane.Close()
		}},
		"stalled": {onCommit: func(net.Conn, []byte) error { return nil }},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newLaneFixture(t, Config{}, fault)
				f.wantWritten(t, f.write(t, manyGroups))
				const lanes = writeLanes - 1
				if dials, commits := f.lanes.Load(), f.laneCommits.Load(); dials < lanes || !fault.refuse && commits < firstFaultyCommit*lanes {
					t.Errorf("the write did not reach the fault: %d dials, and %d commits on the lanes", dials, commits)
				}
			})
		})
	}
}

func TestNoLaneIsOpenedForFewGroupsOrWhenLoginsAreRateLimited(t *testing.T) {
	for groups, config := range map[int]Config{maxConcurrent: {}, manyGroups: {LoginsRateLimited: true}} {
		synctest.Test(t, func(t *testing.T) {
			f := newLaneFixture(t, config, laneFault{})
			f.wantWritten(t, f.write(t, groups))
			if f.lanes.Load() != 0 {
				t.Errorf("%d groups opened %d lanes", groups, f.lanes.Load())
			}
		})
	}
}

func TestALaneToAnotherClusterGetsNoCommitAndStopsTheWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newLaneFixture(t, Config{}, laneFault{otherCluster: true})
		last := f.write(t, manyGroups)[manyGroups-1].Changes[0]
		if f.laneCommits.Load() != 0 || !strings.Contains(fmt.Sprint(last.Err), "two different clusters") {
			t.Errorf("the other cluster got %d commits, and the last group got the error %v", f.laneCommits.Load(), last.Err)
		}
	})
}

func TestACommitThatALaneLostStaysUnconfirmedIfItsRetryIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lostGroup atomic.Value
		f := newLaneFixture(t, Config{}, laneFault{onCommit: func(lane net.Conn, request []byte) error {
			_, name, _ := strings.Cut(string(request), "\x06g") // A name of five letters follows its length plus one.
			lostGroup.CompareAndSwap(nil, "g"+name[:4])
			return lane.Close()
		}})
		f.fake.ControlKey(kmsg.OffsetCommit.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			f.fake.KeepControl()
			commit, _ := request.(*kmsg.OffsetCommitRequest)
			refusal := kmsg.OffsetCommitResponseTopic{Topic: "t", Partitions: []kmsg.OffsetCommitResponseTopicPartition{{ErrorCode: kerr.UnknownMemberID.Code}}}
			return &kmsg.OffsetCommitResponse{Version: commit.Version, Topics: []kmsg.OffsetCommitResponseTopic{refusal}}, nil, commit.Group == lostGroup.Load()
		})
		edits := f.write(t, manyGroups)
		lost := slices.IndexFunc(edits, func(e offsets.Edit) bool { return e.Group == lostGroup.Load() })
		if err := edits[lost].Changes[0].Err; !errors.Is(err, offsets.ErrUnconfirmed) || !errors.Is(err, offsets.ErrGroupActive) {
			t.Errorf("got %v", err)
		}
		f.wantWritten(t, slices.Delete(edits, lost, lost+1))
	})
}

func TestRemovalsWaitForTheCommitsOnAllLanes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newLaneFixture(t, Config{}, laneFault{onCommit: func(net.Conn, []byte) error { return nil }})
		var commits, removals atomic.Int32
		f.fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
			f.fake.KeepControl()
			switch request.(type) {
			case *kmsg.OffsetCommitRequest:
				if commits.Add(1); removals.Load() > 0 {
					t.Error("a commit arrived after a removal")
				}
			case *kmsg.OffsetDeleteRequest:
				removals.Add(1)
			}
			return nil, nil, false
		})
		edits := newGroups(manyGroups)
		for i := range edits {
			removal := offsets.Change{TopicPartition: offsets.TopicPartition{Topic: "t", Partition: 1}, Old: offsets.At(1), New: offsets.NoCommit()}
			edits[i].Changes = append(edits[i].Changes, removal)
		}
		f.writing.Store(true)
		f.Write(t.Context(), edits)
		f.wantWritten(t, edits)
		if commits.Load() < manyGroups || removals.Load() != manyGroups {
			t.Errorf("got %d commits and %d removals", commits.Load(), removals.Load())
		}
	})
}

func TestCheckFindsAnOpenTransactionInAnyGroupOfARequest(t *testing.T) {
	for _, version := range []int16{batchedFetchVersion - 1, batchedFetchVersion} {
		for _, pending := range []string{"none", "g0000", "g0002"} {
			synctest.Test(t, func(t *testing.T) {
				var network memnet.Network
				versions := kversion.Stable()
				versions.SetMaxKeyVersion(kmsg.OffsetFetch.Int16(), version)
				fake := network.Start(t, 1, kfake.SeedTopics(1, "t"), kfake.MaxVersions(versions))
				fake.ControlKey(kmsg.OffsetFetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
					fake.KeepControl()
					fetch, _ := request.(*kmsg.OffsetFetchRequest)
					return answerWithPending(fetch, pending), nil, true
				})
				c := New(t.Context(), Config{Seeds: fake.ListenAddrs(), Dial: network.Dial})
				defer c.Close()
				err := c.Check(t.Context(), newGroups(3))
				if pending == "none" && err != nil || pending != "none" && (!errors.Is(err, offsets.ErrPending) || !strings.Contains(err.Error(), pending)) {
					t.Errorf("version %d, with a transaction in %s: got %v", version, pending, err)
				}
			})
		}
	}
}

// answerWithPending reports an open transaction as a broker does: only to a request that names the partition.
func answerWithPending(request *kmsg.OffsetFetchRequest, pending string) *kmsg.OffsetFetchResponse {
	response := &kmsg.OffsetFetchResponse{Version: request.Version}
	partition := kmsg.OffsetFetchResponseTopicPartition{Offset: offsets.None, ErrorCode: kerr.UnstableOffsetCommit.Code}
	if request.RequireStable && request.Group == pending && len(request.Topics) > 0 {
		response.Topics = []kmsg.OffsetFetchResponseTopic{{Topic: "t", Partitions: []kmsg.OffsetFetchResponseTopicPartition{partition}}}
	}
	for _, group := range request.Groups {
		answer := kmsg.OffsetFetchResponseGroup{Group: group.Group}
		if request.RequireStable && group.Group == pending && len(group.Topics) > 0 {
			partitions := []kmsg.OffsetFetchResponseGroupTopicPartition{kmsg.OffsetFetchResponseGroupTopicPartition(partition)}
			answer.Topics = []kmsg.OffsetFetchResponseGroupTopic{{Topic: "t", Partitions: partitions}}
		}
		response.Groups = append(response.Groups, answer)
	}
	return response
}
