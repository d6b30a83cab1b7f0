package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/timespec"
)

// maxFaultsShown keeps a ruined file from burying the rest of stderr.
const maxFaultsShown = 100

// periodFlags are --since and --until.
type periodFlags struct{ since, until agoFlag }

func (p *periodFlags) add(flags *pflag.FlagSet) {
	flags.Var(&p.since, "since", "from this time on, or from this long ago, such as 2h")
	flags.Var(&p.until, "until", "up to this time, or up to this long ago")
}

func (p *periodFlags) period() (offsetlog.Period, error) {
	if !p.until.IsZero() && p.until.Before(p.since.Time) {
		return offsetlog.Period{}, usageErrorf("--until lies before --since")
	}
	return offsetlog.Period{Since: p.since.Time, Until: p.until.Time}, nil
}

// agoFlag is a time, or a duration that counts back from now.
type agoFlag struct{ instantFlag }

func (f *agoFlag) Set(text string) error {
	err := f.instantFlag.Set(text)
	if ago, durationErr := timespec.ParseDuration(text); err != nil && durationErr == nil {
		f.Time, err = time.Now().Add(-ago), nil
	}
	return err
}

// partitionsFlag is the partition count of the offsets log; it is 0 until it is set.
type partitionsFlag int32

func (f *partitionsFlag) String() string { return strconv.Itoa(int(*f)) }
func (f *partitionsFlag) Type() string   { return "N" }

func (f *partitionsFlag) Set(text string) error {
	count, err := strconv.ParseInt(text, 10, 32)
	if err != nil || count < 1 {
		return errors.New("give the partition count of __consumer_offsets, which is 50 by default")
	}
	*f = partitionsFlag(count)
	return nil
}

const partitionsUsage = "with files: the partition count of __consumer_offsets, so that only a group's own partition is read"

// logSource is the files if there are paths, and else the cluster.
func (a *app) logSource(ctx context.Context, paths []string, partitions partitionsFlag) (source offsetlog.Source, err error) {
	source = offsetlog.Source{Paths: paths, Partitions: int32(partitions), Terminal: a.progressTerminal()}
	switch {
	case slices.Contains(paths, ""):
		return source, usageErrorf("a path is empty")
	case len(paths) > 0:
		return source, nil
	case partitions > 0:
		return source, usageErrorf("--partitions is for files; a cluster tells its own count")
	}
	source.Client, err = a.cluster(ctx)
	return source, err
}

// progressTerminal is stderr if somebody is watching it, and else nil.
func (a *app) progressTerminal() io.Writer {
	if !format.NewOutput(a.Err, format.Table).Terminal {
		return nil
	}
	return a.Err
}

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
