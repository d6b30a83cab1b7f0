package cmd

import (
	"fmt"
	"io"

	"github.com/kgroups/kgroups/export/storeurl"
	"github.com/kgroups/kgroups/format"
)

// say writes lines to stderr under a label, such as "warning". They may hold
// anybody's text.
func (a *app) say(label string, style format.Style, lines ...string) {
	if len(lines) == 0 {
		return
	}
	label = format.NewOutput(a.Err, format.Table).Paint(style, label+":")
	for _, line := range lines {
		line = storeurl.HidePasswords(line, a.args)
		_, _ = fmt.Fprintln(a.Err, label, format.EscapeLines(line)) // There is nowhere left to report a failure.
	}
}

func (a *app) note(lines ...string) { a.say("note", format.Cyan, lines...) }
func (a *app) warn(lines ...string) { a.say("warning", format.Yellow, lines...) }
func (a *app) fail(lines ...string) { a.say("error", format.Red, lines...) }

// failSome reports the first of what may be thousands of like errors.
func (a *app) failSome(errs []error) {
	const most = 10
	for _, err := range errs[:min(len(errs), most)] {
		a.fail(err.Error())
	}
	if len(errs) > most {
		a.fail(fmt.Sprintf("and %s more", format.Number(len(errs)-most)))
	}
}

// progressTerminal is stderr if somebody is watching it, and else nil.
func (a *app) progressTerminal() io.Writer {
	if !format.NewOutput(a.Err, format.Table).Terminal {
		return nil
	}
	return a.Err
}

// maxFaultsShown keeps a ruined file from burying the rest of stderr.
const maxFaultsShown = 100

// faultReport tells of each part of a log that could not be read.
type faultReport struct {
	app   *app
	count int
}

func (r *faultReport) add(err error) {
	if r.count++; r.count <= maxFaultsShown {
		r.app.fail(err.Error())
	}
}

func (r *faultReport) exit() error {
	switch {
	case r.count > maxFaultsShown:
		return exitWith(exitPartial, fmt.Errorf("and %s more", format.Number(r.count-maxFaultsShown)))
	case r.count > 0:
		return exitWith(exitPartial, nil)
	}
	return nil
}

// reportGaps tells what a printed result lacks, and picks the exit code.
func (a *app) reportGaps(gaps []error) error {
	report := faultReport{app: a}
	for _, gap := range gaps {
		report.add(gap)
	}
	return report.exit()
}
