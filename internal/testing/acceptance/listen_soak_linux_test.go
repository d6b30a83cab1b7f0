package acceptance

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/cmd"
	"github.com/kgroups/kgroups/internal/heap"
	"github.com/kgroups/kgroups/internal/testing/kafkatest"
)

// probeVariable makes the test binary run as kgroups, and print its footprint at each SIGUSR1.
// The live heap and the goroutines of a process cannot be seen from outside.
const probeVariable = "ACCEPTANCE_RUN_AS_KGROUPS"

func init() { //nolint:gochecknoinits // It must run before the test flags are parsed, and only on Linux.
	if os.Getenv(probeVariable) == "" {
		return
	}
	requests := make(chan os.Signal, 1)
	signal.Notify(requests, syscall.SIGUSR1)
	go func() {
		for range requests {
			_ = json.NewEncoder(os.Stdout).Encode(ownFootprint()) // The test fails if no answer comes.
		}
	}()
	heap.DelayFirstCollection()
	cmd.Main(context.Background())
	os.Exit(0)
}

// footprint is what a process holds.
type footprint struct{ HeapKB, ResidentKB, Goroutines, Files int }

func ownFootprint() footprint {
	var size, residentPages int
	statm, _ := os.ReadFile("/proc/self/statm") // A failure gives 0, which wantFlat rejects.
	_, _ = fmt.Sscan(string(statm), &size, &residentPages)
	files, _ := os.ReadDir("/proc/self/fd")
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The second run empties the pools.
	runtime.ReadMemStats(&stats)
	return footprint{int(stats.HeapAlloc >> 10), residentPages * os.Getpagesize() >> 10, runtime.NumGoroutine(), len(files)}
}

// probedWatch is a running watch --listen that can report its footprint.
type probedWatch struct {
	*kafkatest.Process
	t       *testing.T
	address string
	scrapes int
}

func startProbedWatch(t *testing.T, args ...string) *probedWatch {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	command := newUser(t, "KGROUPS_PASSWORD="+secret, probeVariable+"=1").command(append([]string{"watch", "--listen", "127.0.0.1:0", "--tls=false"}, args...)...)
	command.Path = self
	process := kafkatest.Spawn(t, command)
	return &probedWatch{Process: process, t: t, address: listeningAt(t, process)}
}

func (w *probedWatch) scrape(patterns ...string) {
	w.t.Helper()
	awaitPage(w.t, w.Process, w.address, append(patterns, `^kgroups_up 1$`)...)
	w.scrapes++
}

// footprint returns the lowest values of several readings, because each may include a sample that is being taken.
func (w *probedWatch) footprint(readings int) (lowest footprint) {
	w.t.Helper()
	for i := range readings {
		var now footprint
		printed := len(w.Stdout())
		w.Signal(syscall.SIGUSR1)
		w.Await(w.t, "the footprint", func() error { return json.Unmarshal([]byte(w.Stdout()[printed:]), &now) })
		if i == 0 {
			lowest = now
		}
		lowest = footprint{min(lowest.HeapKB, now.HeapKB), min(lowest.ResidentKB, now.ResidentKB), min(lowest.Goroutines, now.Goroutines), min(lowest.Files, now.Files)}
	}
	return lowest
}

func wantFlat(t *testing.T, early, late, allowed footprint) {
	t.Helper()
	if min(early.HeapKB, early.ResidentKB, early.Goroutines, early.Files) == 0 {
		t.Fatalf("could not measure the process: %+v", early)
	}
	if late.HeapKB-early.HeapKB > allowed.HeapKB || late.ResidentKB-early.ResidentKB > allowed.ResidentKB ||
		late.Goroutines-early.Goroutines > allowed.Goroutines || late.Files-early.Files > allowed.Files {
		t.Errorf("the watch grew from %+v to %+v; at most %+v more is allowed", early, late, allowed)
	}
}

// This is the quick form of the next test. It finds only a large leak.
func TestListenDoesNotGrowBetweenTwoTokens(t *testing.T) {
	t.Parallel()
	c, client := secured(t), unique("client")
	watch := startProbedWatch(t, "ledger", "--interval", "100ms", "-b", c.ListenerAddr("SASL_PLAINTEXT"),
		"--token-url", c.tokens.TokenURL, "--token-scope", "4s", "--user", client)
	watch.scrape(`^kgroups_time_lag_seconds`)
	early, tokens := watch.footprint(3), c.tokens.Granted(client)
	watch.Await(t, "a new token", func() error {
		if watch.scrape(); c.tokens.Granted(client) == tokens || watch.scrapes < 12 {
			return fmt.Errorf("none after %d scrapes", watch.scrapes)
		}
		return nil
	})
	wantFlat(t, early, watch.footprint(3), footprint{HeapKB: 1 << 10, ResidentKB: 200 << 10, Goroutines: 15, Files: 5})
}

func TestListenIsFlatForADayOfSamplesWhileLoginsAreRenewed(t *testing.T) {
	kafkatest.Long(t)
	t.Parallel()
	const samplesInADay, minRenewals, minTokens, minVisitors = 24 * 60 * 60 / 15, 300, 30, 400
	tokens := kafkatest.StartTokenServer(t, secret)
	c := kafkatest.Start(t, kafkatest.Options{
		Listeners: []kafkatest.Listener{{Name: "SASL_PLAINTEXT", Proxied: true}},
		Properties: []string{
			"connections.max.reauth.ms=2200", // The client renews a second early, and Kafka allows only one renewal a second.
			"sasl.enabled.mechanisms=SCRAM-SHA-512,OAUTHBEARER",
			kafkatest.SASLModule("sasl_plaintext", "SCRAM-SHA-512", kafkatest.SCRAMModule),
			kafkatest.SASLModule("sasl_plaintext", "OAUTHBEARER", oauthModule),
			"listener.name.sasl_plaintext.oauthbearer.sasl.server.callback.handler.class=" + kafkaSecurity + "oauthbearer.OAuthBearerValidatorCallbackHandler",
			"sasl.oauthbearer.jwks.endpoint.url=" + tokens.KeysURL, "sasl.oauthbearer.expected.audience=kafka", "sasl.oauthbearer.expected.issuer=test",
		},
		FormatArgs: kafkatest.SCRAMUser("SCRAM-SHA-512", "alice", secret),
		JVMOptions: []string{"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=" + tokens.KeysURL},
	})
	c.CreateTopics(t, 4, "orders")
	c.ProduceAtRate(t, "orders", 4, 50)
	often := map[string]string{"auto.commit.interval.ms": "200"}
	kafkatest.StartConsumers(t, c.Addr(),
		kafkatest.Consumer{Group: "healthy", Topic: "orders", Settings: often},
		kafkatest.Consumer{Group: "flapping", Topic: "orders", Settings: often, FlapEvery: 2 * time.Second},
		kafkatest.Consumer{Group: "flapping-848", Topic: "orders", Settings: often, FlapEvery: 2 * time.Second, KIP848: true},
		kafkatest.Consumer{Group: "poisoned", Topic: "orders", Poison: &kafkatest.Poison{Offset: 10}})

	for _, login := range [][]string{{"--sasl-mechanism", "SCRAM-SHA-512"}, {"--sasl-mechanism", "OAUTHBEARER", "--token-url", tokens.TokenURL, "--token-scope", "4s"}} {
		t.Run(login[1], func(t *testing.T) {
			received := func(key kmsg.Key) int {
				return len(slices.DeleteFunc(c.Proxy.Requests(), func(k int16) bool { return k != key.Int16() }))
			}
			before := map[kmsg.Key]int{}
			for _, key := range []kmsg.Key{kmsg.ListGroups, kmsg.SASLHandshake, kmsg.ApiVersions} {
				before[key] = received(key)
			}
			count := func(key kmsg.Key) int { return received(key) - before[key] }
			// A new connection sends both requests. A renewal sends only the handshake.
			renewals := func() int { return count(kmsg.SASLHandshake) - count(kmsg.ApiVersions) }

			watch := startProbedWatch(t, append(login, "--all-groups", "--interval", "1ms", "--user", "alice", "-b", c.ListenerAddr("SASL_PLAINTEXT"))...)
			watch.scrape(`^kgroups_consume_rate\S+"healthy"`, `"flapping"`, `"flapping-848"`, `^kgroups_stalled_partitions\S+"poisoned"\S+ 1$`)
			visitors := 0
			runUntil := func(done func() bool) footprint {
				for ; !done(); visitors++ {
					visit(t, c, watch)
				}
				now := watch.footprint(20)
				t.Logf("%d samples, %d scrapes, %d groups deleted, %d connections, %d renewals, %d tokens: %+v",
					count(kmsg.ListGroups), watch.scrapes, visitors, count(kmsg.ApiVersions), renewals(), tokens.Granted("alice"), now)
				return now
			}
			early := runUntil(func() bool { return count(kmsg.ListGroups) >= samplesInADay/8 && visitors >= 30 })
			samples, renewed := count(kmsg.ListGroups), renewals()
			runUntil(func() bool { return count(kmsg.ListGroups)-samples >= samplesInADay/2 })
			late := runUntil(func() bool {
				if count(kmsg.ApiVersions) > minRenewals+renewals() {
					t.Fatalf("the watch opens new connections instead of renewing its logins: %s", watch.Stderr())
				}
				return count(kmsg.ListGroups)-samples >= samplesInADay && renewals()-renewed >= minRenewals && visitors >= minVisitors &&
					(login[1] != "OAUTHBEARER" || tokens.Granted("alice") >= minTokens)
			})
			// On a busy machine, each of the two connections may have got a second one for its liveness probes.
			wantFlat(t, early, late, footprint{HeapKB: 200, ResidentKB: early.ResidentKB / 5, Goroutines: 10, Files: 4})
			if result := watch.Stop(t); result.Code != 0 || strings.Contains(result.Stderr, "no new sample") {
				t.Error(result)
			}
		})
	}
}

// visit creates a group with a topic of its own, waits until the watch serves it, and deletes both.
func visit(t *testing.T, c *kafkatest.Cluster, watch *probedWatch) {
	t.Helper()
	name := unique("visitor" + strings.Repeat("-", 200)) // A long name shows clearly if it is kept.
	c.CreateTopics(t, 1, name)
	c.Produce(t, name, 5)
	for _, offset := range []int64{1, 3} {
		c.Commit(t, name, name, offset)
		watch.scrape(fmt.Sprintf(`^kafka_consumergroup_lag\S+%q\S+ %d$`, name, 5-offset))
	}
	if _, err := c.Admin.DeleteGroup(t.Context(), name); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Admin.DeleteTopic(t.Context(), name); err != nil {
		t.Fatal(err)
	}
	c.Kafka.PurgeTopicsFromClient(name)
}
