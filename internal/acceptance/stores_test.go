package acceptance

import (
	"fmt"
	"maps"
	"net"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kgroups/kgroups/export"
	"github.com/kgroups/kgroups/internal/kafkatest"
	"github.com/kgroups/kgroups/internal/offsets"
)

var (
	sharedZooKeeper = shared(func(t kafkatest.T) *kafkatest.ZooKeeperClient {
		return kafkatest.ConnectZooKeeper(t, kafkatest.StartZooKeeper(t, kafkatest.ZooKeeperClassPath(t)))
	}, "java", "mvn")
	sharedMariaDB = shared(kafkatest.StartMariaDB, "mariadb-install-db")
)

// jobStore is a store outside Kafka, as the job that owns it sees it.
type jobStore struct {
	server  string                     // host:port
	address func(server string) string // for kgroups, through that host:port
	commit  func(group, topic string, offsets ...int64)
	held    func() map[string]string // by "group topic:partition"
}

func (s jobStore) String() string { return s.address(s.server) }

func zooKeeperJobStore(t *testing.T) jobStore {
	z, chroot := sharedZooKeeper(t), "/"+unique("root")
	z.Put(t, map[string]string{chroot: ""})
	return jobStore{
		server:  z.Addr,
		address: func(server string) string { return "zk://" + server + chroot },
		commit:  func(group, topic string, offsets ...int64) { z.Commit(t, chroot, group, topic, offsets...) },
		held: func() map[string]string {
			held := map[string]string{}
			for path, value := range z.Tree(t, chroot+"/consumers") {
				held[strings.NewReplacer("/offsets/", " ", "/", ":").Replace(path[1:])] = value
			}
			return held
		},
	}
}

func mariaDBJobStore(t *testing.T) jobStore {
	m, table := sharedMariaDB(t), unique("offsets")
	m.CreateOffsetsTable(t, table)
	return jobStore{
		server:  m.Addr,
		address: func(server string) string { return m.Store(server, table) },
		commit:  func(group, topic string, offsets ...int64) { m.Commit(t, table, group, topic, offsets...) },
		held: func() map[string]string {
			held := map[string]string{}
			for _, row := range m.Rows(t, "SELECT CONCAT(groupid, ' ', topic, ':', `partition`), `offset` FROM `"+table+"`") {
				key, value, _ := strings.Cut(row, "|")
				held[key] = value
			}
			return held
		},
	}
}

// onEachJobStore runs test on an empty store in ZooKeeper and on one in MariaDB.
func onEachJobStore(t *testing.T, test func(*testing.T, jobStore)) {
	t.Parallel()
	for name, create := range map[string]func(*testing.T) jobStore{"zookeeper": zooKeeperJobStore, "mariadb": mariaDBJobStore} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, create(t))
		})
	}
}

// holding spells out a group's offsets in one topic, as jobStore.held does.
func holding(group, topic string, offsets ...int64) map[string]string {
	held := map[string]string{}
	for partition, offset := range offsets {
		held[fmt.Sprintf("%s %s:%d", group, topic, partition)] = fmt.Sprint(offset)
	}
	return held
}

func (s jobStore) wantHeld(t *testing.T, parts ...map[string]string) {
	t.Helper()
	want := map[string]string{}
	for _, part := range parts {
		maps.Copy(want, part)
	}
	wantStored(t, s.held(), want)
}

func wantStored[V any](t *testing.T, got, want V) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("the store holds\n%.2000s\nwant\n%.2000s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func wantMention(t *testing.T, got any, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(fmt.Sprint(got), text) {
			t.Fatalf("want a mention of %q, got %v", text, got)
		}
	}
}

// openWriter opens a store in this process, for what the command cannot stage:
// a change between its last read and its write.
func openWriter(t *testing.T, address string) offsets.Writer {
	t.Helper()
	store, err := export.Opener{Timeout: time.Minute}.Open(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	return store.(offsets.Writer)
}

func readStore(t *testing.T, store offsets.Store, choice offsets.Choice) *offsets.Snapshot {
	t.Helper()
	snapshot, err := store.Read(t.Context(), offsets.Query{Choice: choice})
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

// editOf takes the old and the new offset of each partition.
func editOf(group, topic string, moves ...[2]int64) offsets.Edit {
	edit := offsets.Edit{Group: group}
	for partition, move := range moves {
		tp := offsets.TopicPartition{Topic: topic, Partition: int32(partition)}
		edit.Changes = append(edit.Changes, offsets.Change{TopicPartition: tp, Old: offsets.At(move[0]), New: offsets.At(move[1])})
	}
	return edit
}

// writeEdits returns the first error.
func writeEdits(t *testing.T, store offsets.Writer, edits ...offsets.Edit) error {
	store.Write(t.Context(), edits)
	for _, edit := range edits {
		for _, change := range edit.Changes {
			if change.Err != nil {
				return change.Err
			}
		}
		if edit.Err != nil {
			return edit.Err
		}
	}
	return nil
}

// countRoundTrips relays to a server, and counts how often a client speaks
// again after hearing an answer. Answers are held back until the client falls
// silent, so requests that wait for no answer count once.
func countRoundTrips(t *testing.T, server string) (addr string, trips *atomic.Int32) {
	const silence = 50 * time.Millisecond
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	trips = new(atomic.Int32)
	relay := func(client, upstream net.Conn) {
		var lastSpoke atomic.Int64
		var answered atomic.Bool
		go pump(client, upstream, func() {
			if lastSpoke.Store(time.Now().UnixNano()); answered.Swap(false) {
				trips.Add(1)
			}
		}, func() {})
		pump(upstream, client, func() {}, func() {
			for time.Since(time.Unix(0, lastSpoke.Load())) < silence {
				time.Sleep(silence / 10)
			}
			answered.Store(true)
		})
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			trips.Add(2) // the TCP handshake, and the first exchange
			if upstream, err := net.Dial("tcp", server); err == nil {
				go relay(client, upstream)
			}
		}
	}()
	return listener.Addr().String(), trips
}

// pump copies a stream without ever holding up its sender.
func pump(from, to net.Conn, received, beforeSending func()) {
	chunks := make(chan []byte, 1<<16)
	go func() {
		defer close(chunks)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			received()
			chunks <- append([]byte(nil), buffer[:n]...)
		}
	}()
	defer to.Close()
	for chunk := range chunks {
		beforeSending()
		_, _ = to.Write(chunk) // The reader notices a closed connection.
	}
}
