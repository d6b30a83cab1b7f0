package cmd

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/pflag"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/store/storeurl"
)

// say prints each message under a label, such as "warning", and wraps it on a terminal.
// A message may contain names and values from anywhere, so it is escaped.
// A command in a message needs backticks around it, so that it stays on one line.
func (a *app) say(label string, style format.Style, lines ...string) {
	for _, line := range lines {
		a.print(format.NewOutput(a.Err, format.Table), label, style, line)
	}
}

// suggest prints a command for the user to copy. It is never wrapped.
func (a *app) suggest(purpose, command string) {
	out := format.NewOutput(a.Err, format.Table)
	out.Width = 0
	a.print(out, purpose, format.Cyan, command)
}

func (a *app) print(out format.Output, label string, style format.Style, text string) {
	label += ":"
	text = format.Wrap(label+" "+format.EscapeLines(storeurl.HidePasswords(text, a.args)), out.Width, "  ")
	if rest, found := strings.CutPrefix(text, label); found {
		text = out.Paint(style, label) + rest
	}
	_, _ = fmt.Fprintln(out.W, text) // There is nowhere left to report a failure.
}

func (a *app) note(lines ...string) { a.say("note", format.Cyan, lines...) }
func (a *app) warn(lines ...string) { a.say("warning", format.Yellow, lines...) }
func (a *app) fail(lines ...string) { a.say("error", format.Red, lines...) }

// progressTerminal is stderr if that is a terminal, and otherwise nil.
func (a *app) progressTerminal() io.Writer {
	if !format.NewOutput(a.Err, format.Table).Terminal {
		return nil
	}
	return a.Err
}

// How many errors are printed. More would hide the other messages.
const (
	maxLogErrorsShown     = 100 // places in a log, each of which may need repair
	maxSimilarErrorsShown = 10  // groups or files, which usually fail for the same reason
)

// errorReport prints the first errors that make a result partial, and counts the rest.
type errorReport struct {
	app          *app
	limit, count int
}

func (a *app) errorReport() *errorReport {
	return &errorReport{app: a, limit: maxLogErrorsShown}
}

func (r *errorReport) add(err error) {
	if r.count++; r.count <= r.limit {
		r.app.fail(err.Error())
	}
}

// exit adds the last errors, and picks the exit code.
func (r *errorReport) exit(last ...error) error {
	for _, err := range last {
		r.add(err)
	}
	if r.count > r.limit {
		r.app.fail(fmt.Sprintf("and %s more", format.Number(r.count-r.limit)))
	}
	if r.count > 0 {
		return exitWith(exitPartial, nil)
	}
	return nil
}

// reportGaps says what is missing from a printed result, and picks the exit code.
func (a *app) reportGaps(gaps []error) error { return a.errorReport().exit(gaps...) }

// failFirstFew is reportGaps for what may be thousands of similar errors.
func (a *app) failFirstFew(errs []error) error {
	return (&errorReport{app: a, limit: maxSimilarErrorsShown}).exit(errs...)
}

// warnOfApostrophe explains why a name in a CSV file starts with an apostrophe.
func (a *app) warnOfApostrophe(name string) {
	a.warn(fmt.Sprintf("names such as %q were written with a leading ', so that a spreadsheet does not run them as formulas; "+
		"kgroups removes the ' when it reads the file, but kafka-consumer-groups.sh does not", name))
}

// suggestedCommand formats a command so that it runs as printed, on the same cluster as this run.
func (a *app) suggestedCommand(flags *pflag.FlagSet, args []string, repeat ...string) string {
	return format.ShellQuote(slices.Concat(a.env.program, args, a.sameClusterFlags(flags, repeat...))...)
}

// sameClusterFlags repeats the connection flags that were given, none of which holds a secret, and also the flags named in repeat.
func (a *app) sameClusterFlags(flags *pflag.FlagSet, repeat ...string) (args []string) {
	flags.Visit(func(flag *pflag.Flag) {
		if slices.Contains(repeat, flag.Name) || a.flags.Lookup(flag.Name) != nil && flag.Name != "debug" && !flag.Hidden {
			args = append(args, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	// The current context and the variables may have changed by the time that the command is run.
	switch name := a.contextName(); {
	case flags.Changed("context") || flags.Changed("bootstrap-server") || a.env.temporary:
	case name != "":
		args = append(args, "--context="+name)
	case a.client != nil && !flags.Changed("command-config"):
		args = append(args, "--bootstrap-server="+strings.Join(a.client.Seeds(), ","))
	}
	return args
}

// nextCommand formats suggested commands for the same cluster and store. The function is safe for concurrent use.
func (a *app) nextCommand(flags *pflag.FlagSet, store offsets.Store) func([]string) string {
	var sameStore []string
	if store.Address() != cluster.Address {
		sameStore = []string{"--store=" + store.Address()}
	}
	// The flags are read at the first call, because the run may not have connected yet.
	sameCluster := sync.OnceValue(func() []string { return a.sameClusterFlags(flags, "as-of") })
	return func(args []string) string {
		return format.ShellQuote(slices.Concat(a.env.program, args, sameStore, sameCluster())...)
	}
}

// suggestWrite suggests a write, with the flags that lead to the same cluster and backups.
func (a *app) suggestWrite(f *writeFlags, purpose string, args ...string) {
	if topic := os.Getenv(backupTopicVariable); topic != "" && f.backupTopic == "" && !a.env.temporary {
		args = append(args, "--backup-topic="+topic) // The command may be run on another machine.
	}
	a.suggest(purpose, a.suggestedCommand(f.flags, append(args, "--execute"), "backup-dir", "backup-topic"))
}
