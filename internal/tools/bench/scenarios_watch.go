package main

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/kgroups/kgroups/internal/testing/kafkatest"
)

const (
	// With this many samples, a watch has seen each group commit.
	watchSamples = 4
	// The screen also keeps the lags of its last 12 samples.
	screenSamples = 13
)

// watchScenario measures the memory of watch while every group has members and commits. That changes the fixture, so
// it must come after the scenarios that undo a write there.
func (w workload) watchScenario(name, fixture string, interval time.Duration, limit float64) scenario {
	watch := func(samples int, interval time.Duration, more string) string {
		return fmt.Sprintf("kgroups watch --all-groups --count %d --interval %v -b ADDR %s", samples, interval, more)
	}
	s := scenario{
		name: name, title: fmt.Sprintf("Watch %d groups that have members and commit", w.groups), single: true,
		want: summary{rows: watchSamples * w.groups * w.partitions},
		candidates: withAddress(fixture+".near",
			candidate{name: kgroups, command: watch(watchSamples, interval, ""), row: anyRow},
			candidate{name: "kgroups, terminal", command: watch(screenSamples, interval/3, ""), terminal: true},
			candidate{name: "kgroups, JSON", command: watch(watchSamples, interval, "-o json")},
			candidate{name: "kgroups, --listen", command: fmt.Sprintf("kgroups watch --all-groups --interval %v -b ADDR --listen ${%s.listen}", interval, fixture)}),
	}
	for _, c := range s.candidates {
		s.targets = append(s.targets, megabytes(c.name, limit))
	}
	var members []committer
	s.during = func(t kafkatest.T, fixtures *fixtures) func() error {
		if members == nil {
			members = w.committers(t, fixtures.client(fixture))
		}
		stop := w.keepCommitting(t, fixtures.client(fixture), members, interval)
		return func() error {
			if rounds := stop(); rounds == 0 {
				return errors.New("some groups made no commit during the run")
			}
			return nil
		}
	}
	return s
}

// scrapeAndStop scrapes a watch as Prometheus does, and interrupts it when it has served enough different samples.
func scrapeAndStop(address string, watch *os.Process) {
	for pages := map[uint32]bool{}; len(pages) < watchSamples; time.Sleep(400 * time.Millisecond) {
		request, _ := http.NewRequest(http.MethodGet, "http://"+address+"/metrics", nil)
		request.Header.Set("Accept-Encoding", "gzip")
		response, err := http.DefaultClient.Do(request)
		if err != nil { // It is still starting. If it never listens, the run times out.
			continue
		}
		sum := crc32.NewIEEE()
		if _, err := io.Copy(sum, response.Body); err == nil && response.Header.Get("Content-Encoding") == "gzip" {
			pages[sum.Sum32()] = true // Only a page with a sample is compressed.
		}
		_ = response.Body.Close()
	}
	_ = watch.Signal(os.Interrupt)
}
