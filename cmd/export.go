package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/export"
	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/store"
)

type exportFlags struct {
	selectFlags
	file     addressFlag
	portable bool
}

func (a *app) exportCommand() *cobra.Command {
	var f exportFlags
	command := &cobra.Command{
		Use:   "export [GROUP...]",
		Short: "Save offsets as a snapshot",
		Long: `Print the committed offsets of groups. The groups can keep running.
"kgroups reset --from FILE" restores the offsets, and "kgroups diff" compares
them.

-o json writes a snapshot, which also keeps leader epochs, metadata and the ids
of the cluster and its topics. -o csv writes the four columns that
kafka-consumer-groups.sh reads, and is the default for a --file that ends in
.csv. -o spark writes one group as Spark's startingOffsets option, and fails
unless every partition of its topics has an offset.

--portable also saves timestamps and salted hashes of the records around each
offset. With them, "kgroups reset --from FILE" finds the same records in a copy
of the topics, even when this cluster is gone.

If some groups cannot be read, the others are still saved, the snapshot records
what is missing, and the exit code is 3.`,
		Example: `  kgroups export billing
  kgroups export --all-groups -o csv
  kgroups export billing reports --portable
  kgroups export billing -o spark`,
		RunE: func(command *cobra.Command, args []string) error { return a.export(command.Context(), args, &f) },
	}
	flags := command.Flags()
	f.add(flags, "export only these partitions", format.JSON, export.SparkFormat)
	flags.Var(&f.file, "file", "write to this `file` instead of stdout, with gzip if its name ends in .gz; if writing fails, an existing file is kept")
	flags.BoolVar(&f.portable, "portable", false, "also save what is needed to translate the offsets to a copy of the topics on another cluster; no keys or values are saved")
	return a.takesGroups(command)
}

func (a *app) export(ctx context.Context, args []string, f *exportFlags) error {
	selected, err := f.request(args)
	if err != nil {
		return err
	}
	request := export.Request{Groups: selected.Groups, Partitions: selected.Partitions, Format: f.output.kind, Path: string(f.file), Stdout: a.Out}
	if !f.groups.flags.Changed("output") {
		request.Format = export.DefaultFormat(request.Path)
	}
	if request.Portable = f.portable; f.portable && request.Format != format.JSON {
		return usageErrorf("--portable works only with -o json, because the other formats have no place for what it saves")
	}
	if request.Format == export.SparkFormat {
		return a.exportSpark(ctx, &f.store, request)
	}
	source, err := a.openStore(ctx, &f.store)
	if err != nil {
		return err
	}
	defer source.Close()
	if f.portable && source.Cluster == nil {
		return usageErrorf("--portable reads records, so it needs the offsets of a running cluster; leave out --store, or use --store context:NAME")
	}
	result, err := request.Snapshot(ctx, source)
	a.warn(result.Warnings...)
	if result.EscapedName != "" {
		a.warnOfApostrophe(result.EscapedName)
	}
	a.note(result.Notes...)
	_ = a.failFirstFew(result.Errors) // err decides the exit code.
	switch {
	case errors.Is(err, export.ErrNothingRead):
		return exitWith(exitFailed, nil)
	case errors.Is(err, export.ErrPartial):
		return exitWith(exitPartial, err)
	}
	return err
}

// exportSpark reads the offsets as describe does, to warn about those that are outside the log.
func (a *app) exportSpark(ctx context.Context, where *storeFlags, request export.Request) error {
	source, err := a.openSource(ctx, where)
	if err != nil {
		return err
	}
	defer source.Store.Close()
	report, err := source.Reader(describe.Request{Groups: request.Groups, Partitions: request.Partitions})(ctx)
	if err != nil {
		return err
	}
	a.note(report.Snapshot.Notes...)
	chosen := &offsets.Snapshot{Gaps: report.Snapshot.Gaps}
	for _, group := range report.Groups {
		chosen.Groups = append(chosen.Groups, *group.Group)
	}
	if err := request.StartingOffsets(ctx, chosen, func(context.Context) (*cluster.Client, error) { return source.Cluster() }); err != nil {
		return usageIf(err, export.ErrNotOneGroup)
	}
	a.warn(report.Warnings()...)
	return nil
}

type diffFlags struct {
	selectFlags
	mappingFlags
	differences, sameOffsets bool
}

func (a *app) diffCommand() *cobra.Command {
	var f diffFlags
	command := &cobra.Command{
		Use:   "diff A B",
		Short: "Compare the offsets in two stores",
		Long: `Show the offsets of two stores side by side. A is the first store that you give,
and B is the second. DIFFERENCE is B minus A. A store is one of:
` + format.Wrap(store.List()+".", 80, "") + `

Choose the groups with --group, --match or --all-groups. If a store is
group:NAME and no group is named, that group is compared.

If B has a copy of A's topics, on another cluster or under other names, the
offsets of A are translated first. Two offsets are then equal if they point to
the same record.

The exit code is 0 when all offsets are equal, 5 when some differ, and 3 when
some could not be read.`,
		Example: `  kgroups diff group:shipping kafka:
  kgroups diff kafka: kafka: --all-groups --differences`,
		Args: cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error { return a.diff(command.Context(), args, &f) },
	}
	flags := command.Flags()
	f.groups.add(flags)
	f.topics.add(flags, "compare only these partitions")
	f.store.addAsOf(flags, "A or B to be")
	f.output.add(flags, format.Table)
	flags.BoolVar(&f.differences, "differences", false, "hide the partitions that have the same offset in both stores")
	f.mappingFlags.add(flags)
	flags.BoolVar(&f.sameOffsets, "same-offsets", false, "compare the offsets as numbers, without translating them between clusters")
	command.ValidArgsFunction = upTo(2, a.completeStores)
	return command
}

func (a *app) diff(ctx context.Context, addresses []string, f *diffFlags) error {
	if slices.Contains(addresses, "") || addresses[0] == "-" && addresses[1] == "-" {
		return usageErrorf("give two stores, such as kafka: and a file; only one can be standard input")
	}
	partitions, err := f.topics.filter()
	if err != nil {
		return err
	}
	groups, err := f.selector(addresses)
	if err != nil {
		return err
	}
	opener, err := a.opener(f.store.asOf, addresses...)
	if err != nil {
		return err
	}
	comparison := export.Comparison{Addresses: [2]string(addresses), Groups: groups, Partitions: partitions, SameOffsets: f.sameOffsets}
	if comparison.Mapping, err = f.mapping(); err != nil {
		return err
	}
	diff, err := comparison.Compare(ctx, opener)
	if err != nil {
		return usageIf(err, store.ErrAddress)
	}
	compared := format.Count(len(diff.Rows), "partition")
	if err := diff.Print(a.output(f.output), f.differences); err != nil {
		return err
	}
	a.note(diff.Notes...)
	switch {
	case len(diff.Errors) > 0:
		_ = a.failFirstFew(diff.Errors) // The next line has the same exit code.
		return exitWith(exitPartial, fmt.Errorf("the comparison is partial; differences in the part that was read: %s", format.Number(diff.Differing)))
	case diff.Differing > 0:
		a.note(fmt.Sprintf("the stores differ in %s of %s", format.Number(diff.Differing), compared))
		return exitWith(exitCheckFailed, nil)
	}
	a.note("the offsets are equal in " + compared)
	return nil
}

// selector uses the name in group:NAME when no group is named, because that
// store has only the one group.
func (f *diffFlags) selector(addresses []string) (offsets.GroupSelector, error) {
	for _, address := range addresses {
		if name := store.GroupName(address); name != "" && len(f.groups.names) == 0 && !f.groups.narrowed() {
			return offsets.Named(name), nil
		}
	}
	if !f.groups.given() {
		return offsets.GroupSelector{}, usageErrorf("no group was chosen; use --group, --match or --all-groups, or compare two groups as group:A group:B")
	}
	return f.groups.selector(nil)
}
