package acceptance

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/testing/kafkatest"
	"github.com/kgroups/kgroups/internal/testing/proxy"
)

// faultyWrite is a group on a cluster whose connections a test can break.
type faultyWrite struct {
	*kafkatest.Cluster
	*user
	topic, group string
	before       []string
}

func newFaultyWrite(t *testing.T, c *kafkatest.Cluster) faultyWrite {
	t.Helper()
	w := faultyWrite{Cluster: c, user: newUser(t), topic: unique("orders"), group: unique("billing")}
	c.CreateTopics(t, 2, w.topic)
	c.Produce(t, w.topic, 10, 10)
	w.before = commitRichly(t, c, w.group, w.topic, 6, 7)
	t.Cleanup(func() { c.Proxy.Arm(proxy.Fault{}) })
	return w
}

// startUpTo starts a write, and returns once the fault holds it up. It returns
// nil if the write ends first.
func (w faultyWrite) startUpTo(fault proxy.Fault, args ...string) *kafkatest.Process {
	w.Proxy.Arm(fault)
	process := w.start(append(args, "--execute", "-b", w.ListenerAddr(kafkatest.Proxied))...)
	kafkatest.Eventually(w.t, "the fault or the end", func() error {
		if process.Running() && !w.Proxy.Fired() {
			return errors.New("neither yet")
		}
		return nil
	})
	if !w.Proxy.Fired() {
		return nil
	}
	return process
}

func (w faultyWrite) shift() []string {
	return []string{"reset", w.group, "--all-topics", "--shift-by", "-2"}
}

func (w faultyWrite) backupIDs() []string {
	var listed struct{ Backups []struct{ ID string } }
	if err := json.Unmarshal([]byte(w.ok("undo", "--list", "-o", "json")), &listed); err != nil {
		w.t.Fatal(err)
	}
	var ids []string
	for _, backup := range listed.Backups {
		ids = append(ids, backup.ID)
	}
	return ids
}

// wantRestored undoes whatever has left a backup, and wants the first state.
func (w faultyWrite) wantRestored() {
	w.t.Helper()
	for _, id := range slices.Backward(w.backupIDs()) {
		w.executeOn(w.Cluster, 0, "undo", id)
	}
	wantHeld(w.t, w.Cluster, w.group, w.before)
}

// shiftAround keeps a shift's commit from the broker, once every check has
// passed, until meanwhile has run.
func (w faultyWrite) shiftAround(meanwhile func(*kafkatest.Process)) kafkatest.Result {
	process := w.startUpTo(proxy.Fault{N: 1, Keys: []int16{kmsg.OffsetCommit.Int16()}, Repeat: true}, append(w.shift(), "--timeout", "10m")...)
	meanwhile(process)
	w.Proxy.Arm(proxy.Fault{})
	return process.Wait(w.t)
}

// The cases share one cluster for each release, and the last stops a broker.
func TestWriteUnderFaults(t *testing.T) {
	t.Parallel()
	for _, version := range kafkatest.Versions() {
		t.Run(string(version), func(t *testing.T) {
			c := kafkatest.Start(t, kafkatest.Options{Version: version, Brokers: 2, Replicas: 2, Proxied: true})
			for _, test := range []struct {
				name string
				run  func(*testing.T, faultyWrite)
			}{
				{"unwritable backup folder", unwritableBackupFolder},
				{"one partition refused", onePartitionRefused},
				{"answer lost", answerLost},
				{"one of several connections breaks", oneOfSeveralConnectionsBreaks},
				{"member joins", memberJoinsBeforeTheWrite},
				{"interrupt", interruptedWrite},
				{"kill at each step", killedAtEachStep},
				{"coordinator and leader move", coordinatorAndLeaderMove},
			} {
				t.Run(test.name, func(t *testing.T) { test.run(t, newFaultyWrite(t, c)) })
			}
		})
	}
}

func unwritableBackupFolder(t *testing.T, w faultyWrite) {
	folder := w.write("a-file", "") + "/backups" // Not even root can make this.
	wantSaid(t, w.exits(4, append(w.shift(), "--execute", "--backup-dir", folder, "-b", w.Addr())...), "the backup cannot be saved", "--no-backup")

	// With no room for a byte, the folder and the file can still be made, as on a full disk.
	command := w.command(append(w.shift(), "--execute", "-b", w.Addr())...)
	command.Path, command.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f 0 && exec "$@"`, "sh"}, command.Args...)
	if printed, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != 4 || len(w.backupIDs()) > 0 {
		t.Errorf("on a full disk: %v\n%s", command.ProcessState, printed)
	}
	wantHeld(t, w.Cluster, w.group, w.before)
}

func onePartitionRefused(t *testing.T, w faultyWrite) {
	row := `{"group":%q,"topic":%q,"partition":%d,"offset":1,"metadata":%q}`
	w.stdin = `{"version":1,"offsets":[` + fmt.Sprintf(row, w.group, w.topic, 0, "") + "," +
		fmt.Sprintf(row, w.group, w.topic, 1, strings.Repeat("x", 5000)) + "]}"
	wantSaid(t, w.exits(3, "reset", w.group, "--from", "-", "--execute", "-b", w.Addr()), "offset.metadata.max.bytes", "kgroups undo ")
	wantOffsetsAt(t, w.Cluster, w.group, w.topic, 1, 7)
	w.wantRestored()
}

func answerLost(t *testing.T, w faultyWrite) {
	proxied := []string{"--execute", "-b", w.ListenerAddr(kafkatest.Proxied)}
	w.Proxy.Arm(proxy.Fault{On: proxy.Response, N: 1, Keys: []int16{kmsg.OffsetCommit.Int16()}})
	w.ok(append(w.shift(), proxied...)...)
	wantOffsetsAt(t, w.Cluster, w.group, w.topic, 4, 5)

	// The second attempt is told that there is no such group.
	w.Proxy.Arm(proxy.Fault{On: proxy.Response, N: 1, Keys: []int16{kmsg.DeleteGroups.Int16()}})
	w.ok(append([]string{"delete", w.group}, proxied...)...)
	if !w.Proxy.Fired() {
		t.Fatal("no answer was lost")
	}
	w.wantRestored()
}

func memberJoinsBeforeTheWrite(t *testing.T, w faultyWrite) {
	result := w.shiftAround(func(*kafkatest.Process) { w.Join(t, kafkatest.Members{Group: w.group, Topics: []string{w.topic}}) })
	// The first attempt got no response, so the refusal of a later one does not prove that nothing was written.
	if result.Code != 3 || len(w.backupIDs()) != 1 {
		t.Fatalf("want a failure that keeps its backup, but %v", result)
	}
	wantSaid(t, result, "may yet take effect", "live members")
	wantHeld(t, w.Cluster, w.group, w.before)
}

func interruptedWrite(t *testing.T, w faultyWrite) {
	rereading := proxy.Fault{N: 2, Keys: []int16{kmsg.OffsetFetch.Int16()}, Stall: true}
	process := w.startUpTo(rereading, w.shift()...)
	process.Signal(os.Interrupt)
	if result := process.Wait(t); result.Code != 130 || len(w.backupIDs()) > 0 {
		t.Fatalf("want an end that leaves no backup, but %v", result)
	}
	wantHeld(t, w.Cluster, w.group, w.before)

	if result := w.shiftAround(func(process *kafkatest.Process) { process.Signal(os.Interrupt) }); result.Code != 0 {
		t.Fatalf("want a write that has begun to finish, but %v", result)
	}
	wantOffsetsAt(t, w.Cluster, w.group, w.topic, 4, 5)
	w.wantRestored()
}

func killedAtEachStep(t *testing.T, w faultyWrite) {
	steps := []int16{kmsg.ListOffsets.Int16(), kmsg.OffsetFetch.Int16(), kmsg.OffsetCommit.Int16(), kmsg.DeleteGroups.Int16()}
	for _, write := range [][]string{w.shift(), {"delete", w.group}} {
		changed := 0
		for _, direction := range []proxy.Direction{proxy.Request, proxy.Response} {
			for n := 1; ; n++ {
				w.user = newUser(t)
				process := w.startUpTo(proxy.Fault{On: direction, N: n, Keys: steps, Stall: true}, write...)
				if process != nil {
					process.Kill()
					if !slices.Equal(heldCommits(t, w.Cluster, w.group), w.before) {
						changed++
					}
				}
				w.wantRestored()
				if process == nil {
					break
				}
			}
		}
		if changed == 0 {
			t.Errorf("%v was never killed after it had written", write)
		}
	}
}

func coordinatorAndLeaderMove(t *testing.T, w faultyWrite) {
	// Each broker leads one partition, so one of the two gets a new epoch.
	javaResumesAt := func(first, second int) {
		t.Helper()
		const records = 15
		result := w.Tool(t, "console-consumer", "--bootstrap-server", w.survivor(), "--group", w.group, "--topic", w.topic,
			"--max-messages", fmt.Sprint(2*records-first-second), "--timeout-ms", "60000")
		var want []string
		for partition, from := range []int{first, second} {
			for offset := from; offset < records; offset++ {
				want = append(want, fmt.Sprintf("%s-%d-%d", w.topic, partition, offset%10))
			}
		}
		if slices.Sort(want); !slices.Equal(sortedWords(result.Stdout), want) {
			t.Fatalf("want the records from %d and %d on, but %v", first, second, result)
		}
	}
	coordinator := w.Broker(w.Coordinator(t, w.group))
	if result := w.shiftAround(func(*kafkatest.Process) { coordinator.Stop(t) }); result.Code != 0 {
		t.Fatalf("want the write to follow the coordinator, but %v", result)
	}
	w.Produce(t, w.topic, 5, 5)
	javaResumesAt(4, 5)

	// The commits that come back have the epoch of the first leaders.
	undo := []string{"undo", w.backupIDs()[0], "--execute", "--wait", "1m", "-b", w.survivor()}
	wantSaid(t, w.exits(4, undo...), "moved since that plan")
	w.ok(append(undo, "--force")...)
	if w.Version != kafkatest.V2 { // Without topic ids, a forced undo cannot vouch for the epochs.
		wantHeld(t, w.Cluster, w.group, w.before)
	}
	javaResumesAt(6, 7)
}

func (w faultyWrite) survivor() string {
	running := slices.IndexFunc(w.Brokers, func(b *kafkatest.Broker) bool { return b.Running() })
	return w.Brokers[running].Addr(kafkatest.Plain)
}

// Each broker has so many of these groups that a write uses several connections to it.
func oneOfSeveralConnectionsBreaks(t *testing.T, w faultyWrite) {
	kafkatest.Long(t)
	const groups = 1200
	prefix := unique("many")
	wantAll := func(offset int64) {
		t.Helper()
		got := w.ok("export", "--match", "^"+prefix, "-o", "jsonl", "-b", w.Addr())
		if count := strings.Count(got, fmt.Sprintf(`"offset":%d,`, offset)); count != 2*groups {
			t.Fatalf("%d commits are at %d, want %d", count, offset, 2*groups)
		}
	}
	create := []string{"reset", "--create", "--topic", w.topic, "--to-latest"}
	for i := range groups {
		create = append(create, fmt.Sprint(prefix, "-", i))
	}
	w.executeOn(w.Cluster, 0, create...)
	for i, direction := range []proxy.Direction{proxy.Request, proxy.Response} {
		w.Proxy.Arm(proxy.Fault{On: direction, N: groups * 2 / 3, Keys: []int16{kmsg.OffsetCommit.Int16()}})
		w.ok("reset", "--match", "^"+prefix, "--all-topics", "--shift-by", "-2", "--execute", "-b", w.ListenerAddr(kafkatest.Proxied))
		if !w.Proxy.Fired() {
			t.Fatal("no connection was broken")
		}
		wantAll(int64(8 - 2*i))
	}
	ids := w.backupIDs()
	w.executeOn(w.Cluster, 0, "undo", ids[2])
	w.executeOn(w.Cluster, 0, "undo", ids[1])
	wantAll(10)
	w.executeOn(w.Cluster, 0, "undo", ids[0])
}
