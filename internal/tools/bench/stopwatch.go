package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"slices"
	"time"
)

// stopwatchFlag makes this program run one command and report its cost on file descriptor 3. A child's peak memory
// starts at its parent's, so the parent must be a small process and not the benchmark itself.
const stopwatchFlag = "--stopwatch"

// cost is what one run of a process took.
type cost struct {
	Wall, CPU time.Duration
	PeakMB    float64
	Code      int
}

func runStopwatch(command []string) error {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	if i := slices.Index(command, "--listen"); i >= 0 {
		go scrapeAndStop(command[i+1], cmd.Process)
	}
	err := cmd.Wait()
	wall := time.Since(start)
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return err
	}
	state := cmd.ProcessState
	spent := cost{Wall: wall, CPU: state.UserTime() + state.SystemTime(), PeakMB: peakMB(state), Code: state.ExitCode()}
	return json.NewEncoder(os.NewFile(3, "report")).Encode(spent)
}
