package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/creack/pty"

	"github.com/kgroups/kgroups/completions"
	"github.com/kgroups/kgroups/internal/testing/kafkatest"
)

const (
	roundLength = 200 * time.Millisecond // a quick command repeats for this long in each round
	runTimeout  = 3 * time.Minute
	mainPackage = "github.com/kgroups/kgroups/cmd/kgroups"
)

// runner runs scenarios.
type runner struct {
	t        kafkatest.T
	fixtures *fixtures
	settings settings
	self     string
	kgroups  string
	tools    kafkatest.Tools
}

// scenarioResult is a scenario with its measurements.
type scenarioResult struct {
	scenario
	results []*result
}

// result is one candidate's runs, or the reason why it has none.
type result struct {
	candidate
	env, args []string
	home      string
	runs      []cost
	skipped   string
	failure   error
}

func (r scenarioResult) kgroupsFailed() bool {
	return slices.ContainsFunc(r.results, func(r *result) bool { return r.isKgroups() && r.failure != nil })
}

func (r *result) measured() bool { return r.failure == nil && len(r.runs) > 0 }

// median returns the median of each value on its own.
func (r *result) median() cost {
	return cost{
		Wall:   medianOf(r.runs, func(c cost) time.Duration { return c.Wall }),
		CPU:    medianOf(r.runs, func(c cost) time.Duration { return c.CPU }),
		PeakMB: medianOf(r.runs, func(c cost) float64 { return c.PeakMB }),
	}
}

func medianOf[V cmp.Ordered](runs []cost, value func(cost) V) V {
	values := make([]V, len(runs))
	for i, run := range runs {
		values[i] = value(run)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func newRunner(t kafkatest.T, fixtures *fixtures, s settings) *runner {
	self, err := os.Executable()
	must(t, err)
	kgroups, err := filepath.Abs(cmp.Or(s.binary, filepath.Join(t.TempDir(), "kgroups")))
	must(t, err)
	if s.binary == "" {
		progress("building kgroups")
		build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", kgroups, mainPackage)
		build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
		must(t, build.Run())
	}
	tools := kafkatest.V4.Tools(t)
	tools.JVM.FullSpeed = true
	return &runner{t: t, fixtures: fixtures, settings: s, self: self, kgroups: kgroups, tools: tools}
}

// runScenario checks each candidate's output once, and then times the candidates in alternating rounds.
func (rn *runner) runScenario(s scenario) scenarioResult {
	if s.count != nil {
		s.want = s.count(rn.t, rn.fixtures)
	}
	s.note = os.Expand(s.note, rn.fixtures.lookUp)
	r := scenarioResult{scenario: s}
	for _, c := range s.candidates {
		r.results = append(r.results, rn.prepare(s, c))
	}
	var repeating []*result
	for _, entry := range r.results {
		if entry.skipped != "" {
			continue
		}
		if entry.row != "" {
			rn.checkOutput(s, entry)
		}
		switch {
		case entry.failure != nil:
		case entry.slow || s.single:
			entry.runs = []cost{rn.run(s, entry, nil)}
		default:
			repeating = append(repeating, entry)
		}
	}
	for round := range rn.settings.rounds {
		for i := range repeating {
			entry := repeating[(round+i)%len(repeating)] // The brokers get faster, so no tool may always be first.
			for start := time.Now(); entry.failure == nil && time.Since(start) < roundLength; {
				entry.runs = append(entry.runs, rn.run(s, entry, nil))
			}
		}
	}
	return r
}

// prepare builds a candidate's command line and environment.
func (rn *runner) prepare(s scenario, c candidate) *result {
	entry := &result{candidate: c, home: rn.t.TempDir()}
	entry.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + entry.home, "TERM=xterm-256color", "LANG=C.UTF-8"}
	if c.typed != "" {
		entry.env = append(entry.env, completions.LineVariable+"="+os.Expand(c.typed, rn.fixtures.lookUp))
	}
	for word := range strings.FieldsSeq(c.command) {
		word = os.Expand(word, func(name string) string {
			if name == "rows" {
				return strconv.Itoa(s.want.rows)
			}
			return rn.fixtures.lookUp(name)
		})
		if len(entry.args) == 0 && strings.Contains(word, "=") {
			entry.env = append(entry.env, word)
		} else {
			entry.args = append(entry.args, word)
		}
	}
	switch entry.args[0] {
	case "kgroups":
		entry.args[0] = rn.kgroups
	case "kafka":
		entry.args = rn.tools.Command(rn.t, entry.args[1], entry.args[2:]...).Args
	}
	if _, err := exec.LookPath(entry.args[0]); err != nil {
		entry.skipped = "not on PATH"
	} else if c.slow && rn.settings.quick {
		entry.skipped = "skipped"
	}
	return entry
}

// checkOutput checks the output of one run. That run is not timed, because it writes to a file.
func (rn *runner) checkOutput(s scenario, entry *result) {
	output, err := os.Create(filepath.Join(entry.home, "output"))
	must(rn.t, err)
	defer os.Remove(output.Name())
	defer output.Close()
	if rn.run(s, entry, output); entry.failure == nil {
		_, err = output.Seek(0, io.SeekStart)
		must(rn.t, err)
		entry.failure = cmp.Or(entry.want, s.want).check(output, entry.row)
	}
}

// run runs a candidate once. Without a file, its output is discarded.
func (rn *runner) run(s scenario, entry *result, output *os.File) cost {
	if !entry.repeated {
		for _, cache := range []string{".cache", "Library/Caches"} {
			must(rn.t, os.RemoveAll(filepath.Join(entry.home, cache, "kgroups", "brokers.json")))
		}
	}
	stop := func() error { return nil }
	if s.during != nil {
		stop = s.during(rn.t, rn.fixtures)
	}
	spent, err := rn.stopwatch(entry, output)
	err = cmp.Or(err, stop())
	must(rn.t, rn.t.Context().Err())
	if err == nil && s.verify != nil {
		err = s.verify(rn.t, rn.fixtures)
	}
	if s.restore != nil {
		s.restore(rn.t, rn.fixtures)
	}
	entry.failure = err
	return spent
}

func (rn *runner) stopwatch(entry *result, output *os.File) (cost, error) {
	ctx, cancel := context.WithTimeout(rn.t.Context(), runTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, rn.self, append([]string{stopwatchFlag}, entry.args...)...)
	cancelWithChildren(cmd)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = entry.home, entry.env, &stderr
	if entry.terminal {
		defer rn.attachTerminal(cmd, output)()
	} else if output != nil {
		cmd.Stdout = output
	}
	report, reportEnd, err := os.Pipe()
	must(rn.t, err)
	defer report.Close()
	cmd.ExtraFiles = []*os.File{reportEnd}

	var spent cost
	if err := errors.Join(cmd.Run(), ctx.Err(), reportEnd.Close()); err != nil {
		return spent, err
	}
	must(rn.t, json.NewDecoder(report).Decode(&spent))
	if spent.Code != entry.exitCode {
		return spent, fmt.Errorf("exit code %d: %.200s", spent.Code, strings.TrimSpace(stderr.String()))
	}
	return spent, nil
}

// attachTerminal gives cmd a pseudo-terminal as stdout, and returns the function that closes it.
func (rn *runner) attachTerminal(cmd *exec.Cmd, output *os.File) func() {
	screen, terminal, err := pty.Open()
	must(rn.t, err)
	must(rn.t, pty.Setsize(screen, &pty.Winsize{Rows: 50, Cols: 200}))
	cmd.Stdout = terminal
	sink := io.Discard
	if output != nil {
		sink = output
	}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(sink, screen) // A closed terminal ends with an error, not with EOF.
	}()
	return func() {
		_ = terminal.Close()
		<-drained
		_ = screen.Close()
	}
}
