package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/describe/watch"
	"github.com/kgroups/kgroups/format"
)

const (
	minInterval    = time.Millisecond
	listenInterval = 15 * time.Second // the default with --listen, which is about as often as Prometheus scrapes
)

type watchFlags struct {
	selectFlags
	viewFlags
	interval, stallAfter durationFlag
	count                decimalFlag
	listen               string
}

func (a *app) watchCommand() *cobra.Command {
	f := watchFlags{interval: durationFlag{2 * time.Second}, stallAfter: durationFlag{15 * time.Second}}
	command := &cobra.Command{
		Use:   "watch [GROUP...]",
		Short: "Watch the lag, with rates and the time to catch up",
		Long: `Read the groups' lag repeatedly. Show how fast records are produced and
consumed, whether the lag is growing, and when it will reach zero. A group has
caught up only when all of its members have caught up.

On a terminal, the screen is redrawn until you press Ctrl-C, with the live
groups that are in trouble first. In a pipe, or with another output format, each
sample is appended. Rates are averages over about a minute. They start from the
recent commits in __consumer_offsets, if you may read that topic.

With --listen, nothing is printed, and Prometheus can scrape the latest sample.
That turns --time-lag on, and changes the default of --interval to 15s.`,
		Example: `  kgroups watch --all-groups --by group
  kgroups watch billing --count 2 --interval 500ms
  kgroups watch --all-groups --by group --count 2 --interval 500ms -o jsonl
  kgroups watch --all-groups --listen 127.0.0.1:9308`,
		RunE: func(command *cobra.Command, args []string) error { return a.watch(command.Context(), args, &f) },
	}
	flags := command.Flags()
	f.selectFlags.add(flags, readTopicsUsage, format.Table)
	f.viewFlags.add(flags)
	flags.Var(&f.interval, "interval", "read the lag this often")
	flags.VarP(&f.count, "count", "n", "stop after reading the lag `N` times")
	flags.Var(&f.stallAfter, "stall-after", "show a partition as stalled only after it has had lag and no new commit for this long")
	flags.StringVar(&f.listen, "listen", "", "serve Prometheus metrics at /metrics on this `ADDRESS`, such as :9308, instead of printing")
	return a.takesGroups(command)
}

func checkInterval(interval time.Duration) error {
	if interval < minInterval {
		return usageErrorf("--interval must be at least %v", minInterval)
	}
	return nil
}

func (f *watchFlags) openListener(ctx context.Context) (net.Listener, error) {
	for _, name := range []string{"output", "by", "sort", "min-lag", "count"} {
		if f.flags.Changed(name) {
			return nil, usageErrorf("--%s does not work with --listen, which serves all metrics until it is stopped", name)
		}
	}
	_, port, err := net.SplitHostPort(f.listen)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return nil, usageErrorf("--listen needs HOST:PORT, or :PORT for all interfaces, such as :9308, but got %q", f.listen)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", f.listen)
	if err != nil {
		return nil, fmt.Errorf("cannot serve metrics: %w; choose another address for --listen", err)
	}
	return listener, nil
}

func (a *app) watch(ctx context.Context, args []string, f *watchFlags) error {
	if f.count < 0 || f.count == 0 && f.flags.Changed("count") {
		return usageErrorf("--count must be at least 1; leave it out to watch until Ctrl-C")
	}
	request, err := f.request(args)
	if err := cmp.Or(err, checkInterval(f.interval.Duration)); err != nil {
		return err
	}
	request.TimeLag, request.DropAssignments = f.timeLag, true
	options := watch.Options{Interval: f.interval.Duration, Count: int(f.count), StallAfter: f.stallAfter.Duration, Print: f.printOptions(), Warn: a.warn}
	var listener net.Listener
	if f.flags.Changed("listen") {
		if listener, err = f.openListener(ctx); err != nil {
			return err
		}
		defer listener.Close()
		request.TimeLag = f.timeLag || !f.flags.Changed("time-lag")
		request.Retention = request.TimeLag
		if !f.flags.Changed("interval") {
			options.Interval = listenInterval
		}
	}
	source, err := a.openSource(ctx, &f.store)
	if err != nil {
		return err
	}
	defer source.Store.Close()
	a.env.startTraffic(ctx)

	ctx, stop := untilInterrupted(ctx)
	defer stop()
	var report *describe.Report
	if listener != nil {
		a.note(fmt.Sprintf("serving metrics at http://%s/metrics", listener.Addr()))
		err = watch.Serve(ctx, listener, source, source.Reader(request), options)
	} else {
		report, err = watch.Run(ctx, source, source.Reader(request), a.output(f.output), options)
	}
	switch {
	case errors.Is(err, context.Canceled): // Ctrl-C is the normal way to stop.
		return nil
	case err != nil:
		return err
	}
	return a.reportFailures(report, report.Failures())
}
