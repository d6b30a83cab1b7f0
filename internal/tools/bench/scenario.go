package main

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/kgroups/kgroups/internal/testing/kafkatest"
)

// scenario is one task, the commands that are compared on it, and the targets for kgroups.
type scenario struct {
	name, title string
	note        string // printed under the results; it may have variables of a fixture
	want        summary
	count       func(kafkatest.T, *fixtures) summary // replaces want, where earlier runs change it
	candidates  []candidate
	targets     []target
	single      bool // time each candidate once

	// during starts other work on a fixture before each run. Its result stops that work, and says whether it was enough.
	during func(kafkatest.T, *fixtures) (stop func() error)

	// After each run of a task that writes, verify checks the result and restore undoes the write.
	restore func(kafkatest.T, *fixtures)
	verify  func(kafkatest.T, *fixtures) error
}

// candidate is one command to measure. In the command, ${fixture.name} is a variable of a fixture, and ${rows} is the
// expected number of rows.
type candidate struct {
	name     string
	command  string  // [KEY=value...] PROGRAM ARGS...; "kafka TOOL" is one of Kafka's own
	row      string  // a regexp that matches once for each row; if it captures a number, those are summed
	want     summary // replaces the scenario's
	exitCode int
	slow     bool // runs once, and not under --quick
	terminal bool
	format   string // its column in the report of --scale
	typed    string // a command line to complete; it may have variables
	repeated bool   // keeps the broker addresses that kgroups saved in its previous run
}

func (c candidate) isKgroups() bool { return strings.HasPrefix(c.name, "kgroups") }

// summary is the number of rows in an output, and the sum of their values. The sum detects wrong rows when the count
// is right.
type summary struct {
	rows    int
	sum     int64
	atLeast bool // a format may name a row more than once
}

// check reads a candidate's output, and says how it differs from the summary.
func (want summary) check(output io.Reader, row string) error {
	pattern, err := regexp.Compile(row)
	if err != nil {
		return err
	}
	var got summary
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, 1<<30) // A JSON document may be one line.
	for lines.Scan() {
		for _, match := range pattern.FindAllSubmatch(lines.Bytes(), -1) {
			got.rows++
			if len(match) > 1 {
				number, _ := strconv.ParseInt(string(match[1]), 10, 64) // A value that is not a number makes the sum wrong.
				got.sum += number
			}
		}
	}
	switch {
	case got.rows < want.rows, got.rows > want.rows && !want.atLeast:
		return fmt.Errorf("%d rows instead of %d", got.rows, want.rows)
	case pattern.NumSubexp() > 0 && got.sum != want.sum:
		return fmt.Errorf("wrong rows: they sum to %d instead of %d", got.sum, want.sum)
	}
	return lines.Err()
}
