package cmd

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/cluster"
)

type describeFlags struct {
	groups                  groupFlags
	store                   storeFlags
	topics                  topicFlags
	output                  outputFlag
	members, state, verbose bool
	minLag                  int64
	sort                    *enumFlag[string]
	by                      *enumFlag[describe.View]
}

func (a *app) describeCommand() *cobra.Command {
	f := describeFlags{sort: oneOf("name", "lag"), by: oneOf(describe.ByGroup, describe.ByTopic, describe.ByMember)}
	command := &cobra.Command{
		Use:   "describe [GROUP...]",
		Short: "Show offsets, lag and members",
		Long: `Show each partition that a group has committed or been assigned, with its lag:
the log end minus the commit. Groups of every type are found without a flag.

In a pipe the table has the columns of kafka-consumer-groups.sh. -o wide adds
what the lag hides, such as lost data or a partition that nobody owns.

If some groups or partitions cannot be read, the rest are printed and the exit
code is 3.`,
		Example: `  kgroups describe billing
  kgroups describe billing --members --verbose
  kgroups describe --all-groups --by group --sort lag
  kgroups describe --match '^(billing|shipping)$' --min-lag 100 -o json`,
		RunE: func(command *cobra.Command, args []string) error {
			for _, aboutLag := range []string{"by", "min-lag", "sort"} {
				if err := atMostOne(command.Flags(), "members", "state", aboutLag); err != nil {
					return err
				}
			}
			options := f.printOptions()
			if command.Flags().Changed("min-lag") {
				options.MinLag = &f.minLag
			}
			return a.describe(command.Context(), args, &f, options)
		},
	}
	flags := command.Flags()
	f.groups.add(flags)
	f.topics.add(flags, "only these partitions")
	f.store.add(flags)
	f.output.add(flags, format.Table)
	flags.BoolVar(&f.members, "members", false, "show the members instead of the offsets")
	flags.BoolVar(&f.state, "state", false, "show the state and coordinator instead of the offsets")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "add epochs, and each member's assignment")
	flags.Int64Var(&f.minLag, "min-lag", 0, "hide the rows that lag by fewer than `N` offsets")
	flags.Var(f.sort, "sort", "the order of the rows; lag puts the worst first")
	flags.Var(f.by, "by", "add the lag up, with one row for each")
	return command
}

func (f *describeFlags) printOptions() describe.PrintOptions {
	view := cmp.Or(f.by.value(), describe.OffsetsView)
	switch {
	case f.members:
		view = describe.MembersView
	case f.state:
		view = describe.StateView
	}
	return describe.PrintOptions{View: view, Verbose: f.verbose, WorstFirst: f.sort.value() == "lag"}
}

func (a *app) describe(ctx context.Context, args []string, f *describeFlags, options describe.PrintOptions) error {
	// JSON is the same whole document for the offsets, members and state views.
	request := describe.Request{MembersOnly: (f.members || f.state) && f.output.kind != format.JSON}
	var err error
	if request.Groups, err = f.groups.choice(args); err != nil {
		return err
	}
	if request.Scope, err = f.topics.scope(); err != nil {
		return err
	}
	report, err := a.readReport(ctx, &f.store, func(ctx context.Context, source describe.Source) (*describe.Report, error) {
		return describe.Read(ctx, source, request)
	})
	if err != nil {
		return err
	}
	if err := describe.Print(a.output(f.output), report, options); err != nil {
		return err
	}
	a.note(report.Snapshot.Notes...)
	if f.output.kind.ForPeople() {
		a.note(report.Notices()...)
	}
	a.warn(report.Warnings()...)
	return a.reportFailures(report)
}

// readReport opens the source, and gives one read all of --timeout.
func (a *app) readReport(ctx context.Context, where *storeFlags, read func(context.Context, describe.Source) (*describe.Report, error)) (*describe.Report, error) {
	ctx, cancel, err := a.withTimeout(ctx)
	if err != nil {
		return nil, err
	}
	defer cancel()
	store, err := a.openStore(ctx, where)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	return read(ctx, describe.Source{Store: store, Cluster: func() (*cluster.Client, error) { return a.cluster(ctx) }})
}

// reportFailures says what a printed report lacks, and picks the exit code.
func (a *app) reportFailures(report *describe.Report) error {
	failures := report.Failures()
	a.fail(failures...)
	switch {
	case report.AllFailed():
		return exitWith(exitFailed, nil)
	case len(failures) > 0:
		return exitWith(exitPartial, nil)
	}
	return nil
}
