package cmd

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/spf13/pflag"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/store"
	"github.com/kgroups/kgroups/reset"
)

// selectFlags select the offsets that a command works on, and its output format.
type selectFlags struct {
	groups groupFlags
	store  storeFlags
	topics topicFlags
	output outputFlag
}

const readTopicsUsage = "read only these topics or partitions"

func (f *selectFlags) add(flags *pflag.FlagSet, topicUsage string, defaultFormat format.Kind, extraFormats ...format.Kind) {
	f.groups.add(flags)
	f.topics.add(flags, topicUsage)
	f.store.add(flags)
	f.output.add(flags, defaultFormat, extraFormats...)
}

func (f *selectFlags) request(args []string) (request describe.Request, err error) {
	if request.Groups, err = f.groups.selector(args); err == nil {
		request.Partitions, err = f.topics.filter()
	}
	return request, err
}

// viewFlags filter, sort and add up the rows of describe and watch.
type viewFlags struct {
	flags   *pflag.FlagSet
	timeLag bool
	minLag  int64
	sort    *enumFlag[string]
	by      *enumFlag[describe.View]
}

func (f *viewFlags) add(flags *pflag.FlagSet) {
	f.flags, f.sort, f.by = flags, oneOf("name", "lag"), oneOf(describe.ByGroup, describe.ByTopic, describe.ByMember)
	flags.BoolVar(&f.timeLag, "time-lag", false, "also show the time lag, which is the age of the first unread record")
	flags.Var((*decimalFlag)(&f.minLag), "min-lag", "hide the rows whose lag is less than `N`")
	flags.Var(f.sort, "sort", "sort the rows by name, or by lag with the highest first")
	flags.Var(f.by, "by", "show the total lag of each group, topic or member instead of each partition")
}

func (f *viewFlags) printOptions() describe.PrintOptions {
	return describe.PrintOptions{
		View: cmp.Or(f.by.value(), describe.OffsetsView), WorstFirst: f.sort.value() == "lag",
		TimeLag: f.timeLag, MinLag: ifGiven(f.flags, "min-lag", &f.minLag),
	}
}

// openSource opens --store. The caller closes the source's store.
func (a *app) openSource(ctx context.Context, where *storeFlags) (describe.Source, error) {
	store, err := a.openStore(ctx, where)
	if err != nil {
		return describe.Source{}, err
	}
	return a.sourceOf(ctx, store), nil
}

func (a *app) sourceOf(ctx context.Context, store *store.Store) describe.Source {
	timeout, _ := a.timeout() // openStore has checked it.
	return describe.Source{Store: store.Store, Timeout: timeout, Cluster: func() (*cluster.Client, error) { return a.clusterOf(ctx, store) }}
}

// readOnce opens the source, and calls read with --timeout as its time limit.
func readOnce[T any](ctx context.Context, a *app, where *storeFlags, read func(context.Context, describe.Source) (T, error)) (result T, err error) {
	source, err := a.openSource(ctx, where) // This may ask for a password, so the time limit starts afterwards.
	if err != nil {
		return result, err
	}
	defer source.Store.Close()
	ctx, cancel := cluster.WithTimeout(ctx, source.Timeout)
	defer cancel()
	return read(ctx, source)
}

// printMessages writes the notes, warnings and errors that go with a printed report, and picks the exit code.
func (a *app) printMessages(report *describe.Report, notes, failures []string) error {
	a.note(report.Snapshot.Notes...)
	a.note(notes...)
	a.warn(report.Warnings()...)
	return a.reportFailures(report, failures)
}

// reportFailures says what is missing from a printed report, and picks the exit code.
func (a *app) reportFailures(report *describe.Report, failures []string) error {
	a.fail(failures...)
	switch {
	case report.AllFailed():
		return exitWith(exitFailed, nil)
	case len(failures) > 0:
		return exitWith(exitPartial, nil)
	}
	return nil
}

// storeFlags say where the offsets are stored.
type storeFlags struct {
	address addressFlag
	asOf    pastTimeFlag
}

func (s *storeFlags) add(flags *pflag.FlagSet) {
	flags.Var(&s.address, "store", "where to read the offsets (the default is the cluster): "+store.List())
	s.addAsOf(flags, "--store")
}

func (s *storeFlags) addAsOf(flags *pflag.FlagSet, with string) {
	flags.Var(&s.asOf, "as-of", "read the offsets as they were at this time, or this long ago; needs "+with+" "+store.ListWithHistory())
}

// openStore opens --store. The caller closes it.
func (a *app) openStore(ctx context.Context, flags *storeFlags) (*store.Store, error) {
	opener, err := a.opener(flags.asOf, string(flags.address))
	if err != nil {
		return nil, err
	}
	opened, err := opener.Open(ctx, string(flags.address))
	return opened, usageIf(err, store.ErrAddress)
}

// opener checks that --as-of fits at least one of the addresses.
func (a *app) opener(asOf pastTimeFlag, addresses ...string) (store.Opener, error) {
	if !asOf.IsZero() && !slices.ContainsFunc(addresses, store.HasHistory) {
		return store.Opener{}, usageErrorf("--as-of works only with the store %s", store.ListWithHistory())
	}
	timeout, err := a.timeout()
	return store.Opener{Cluster: a.cluster, Connect: a.connectRemote, AsOf: asOf.Time, Timeout: timeout, Stdin: a.In, Terminal: a.progressTerminal()}, err
}

// A printer prints the results that look different when the command line came through package compat.
type printer interface {
	Output(w io.Writer, kind format.Kind) format.Output
	// ListsState reports whether PrintList needs the state of each group, even without details.
	ListsState() bool
	PrintList(out format.Output, report *describe.Report, detailed bool) error
	// PrintReport returns the notes that go with the report.
	PrintReport(out format.Output, report *describe.Report, options describe.PrintOptions) (notes []string, err error)
	PrintPlan(w io.Writer, kind format.Kind, plan *offsets.Plan, execute bool) error
}

// standardPrinter is the printer of kgroups' own command lines.
type standardPrinter struct{}

func (standardPrinter) Output(w io.Writer, kind format.Kind) format.Output {
	return format.NewOutput(w, kind)
}

func (standardPrinter) ListsState() bool { return false }

func (standardPrinter) PrintList(out format.Output, report *describe.Report, detailed bool) error {
	return describe.PrintList(out, report, detailed)
}

func (standardPrinter) PrintReport(out format.Output, report *describe.Report, options describe.PrintOptions) ([]string, error) {
	return report.Notes(out.Kind), report.Print(out, options)
}

func (standardPrinter) PrintPlan(w io.Writer, kind format.Kind, plan *offsets.Plan, _ bool) error {
	return reset.Print(format.NewOutput(w, kind), plan)
}

func (a *app) output(flag outputFlag) format.Output { return a.printer.Output(a.Out, flag.kind) }
