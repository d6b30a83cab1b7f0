package cmd

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/kgroups/kgroups/reset"
)

func (a *app) undoCommand() *cobra.Command {
	var f writeFlags
	var list bool
	command := &cobra.Command{
		Use:   "undo [ID|FILE]",
		Short: "Undo a reset, a delete or another undo",
		Long: `Preview restoring exactly what a write changed: offsets, leader epochs, metadata
and deleted groups. Commits that the write added are removed. With --execute,
make the change. An undo has its own backup, so it can be undone too.

Give the id of the write's backup, or the plan that it printed with -o json.
If you give neither, the preview is for the latest write to this cluster. With
--group, it is for the latest write to that group. --execute always needs the id
or the plan, because someone else may have made the latest write. To see changes
that other tools made, use "kgroups history".

With --backup-topic, or a context that has one, you can list and undo the
writes of everyone who uses that topic, from any machine.

A backup contains no password. If the store needs one, give its address again
with --store, or set MYSQL_PWD.`,
		Example: `  kgroups undo --list
  kgroups undo plan.json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			selected, err := f.selection(nil)
			switch {
			case list && (len(args) > 0 || f.options.Execute || len(f.topics.specs) > 0):
				return usageErrorf("--list cannot be combined with a backup id, --topic or --execute")
			case len(args) == 0 && f.options.Execute:
				return usageErrorf("--execute needs a backup id or a plan file, because someone else may have made the latest write; `kgroups undo` shows the id")
			case err != nil:
				return err
			case list:
				return a.listBackups(command.Context(), &f, selected)
			}
			return a.undo(command.Context(), args, &f, selected)
		},
	}
	f.add(command.Flags())
	f.addSavedPlanFlags()
	f.topics.add(command.Flags(), "undo only these partitions")
	command.Flags().BoolVar(&list, "list", false, "list the backups in the backup topic, or else those of all clusters in the backup folder, oldest first")
	command.ValidArgsFunction = upTo(1, a.completeBackupIDs)
	return command
}

func (a *app) undo(ctx context.Context, args []string, f *writeFlags, selected reset.Selection) error {
	if _, kept := a.backupFolder(f.backupDir); !kept && (len(args) == 0 || args[0] != "-" && !exists(args[0])) {
		return errors.New("the demo keeps no backups, because it starts with the same data each time; to try undo, use `kgroups demo --serve`")
	}
	backups, err := a.backups(ctx, &f.backupFlags)
	if err != nil {
		return err
	}
	var undo reset.Undo
	if len(args) > 0 {
		undo, err = backups.OpenUndo(ctx, args[0], a.In, selected)
	} else {
		undo, err = a.openLatest(ctx, backups, f, selected)
	}
	if err != nil {
		return err
	}
	a.note(reset.DescribeWrite(undo.Plan))
	return a.write(ctx, f, undo.Plan.Store, undo)
}

// openLatest also sets the command that makes the previewed write, because --execute needs the id.
func (a *app) openLatest(ctx context.Context, backups reset.Backups, f *writeFlags, selected reset.Selection) (reset.Undo, error) {
	target, err := a.openStore(ctx, &f.store)
	if err != nil {
		return reset.Undo{}, err
	}
	defer target.Close()
	undo, err := backups.OpenLatest(ctx, target, selected)
	f.executeArgs = append([]string{"undo", undo.Name}, f.selectionFlags()...)
	if f.reason != "" {
		f.executeArgs = append(f.executeArgs, "--reason="+string(f.reason))
	}
	return undo, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// selectionFlags repeats the flags that select a part of a plan, so that a suggested
// command writes no more than was previewed.
func (f *writeFlags) selectionFlags() (words []string) {
	for _, name := range f.groups.names {
		words = append(words, "--group="+name)
	}
	if f.groups.match != "" {
		words = append(words, "--match="+f.groups.match)
	}
	if f.groups.all && f.groups.narrowed() {
		words = append(words, "--all-groups")
	}
	for _, pattern := range f.groups.exclude {
		words = append(words, "--exclude="+pattern)
	}
	if f.groups.hasMembers.on {
		words = append(words, "--has-members")
	}
	for _, spec := range f.topics.specs {
		words = append(words, "--topic="+spec)
	}
	return words
}

func (a *app) listBackups(ctx context.Context, f *writeFlags, selected reset.Selection) error {
	backups, err := a.backups(ctx, &f.backupFlags)
	if err != nil {
		return err
	}
	plans, errs := backups.List(ctx, selected.Groups)
	if backups.Topic != nil && len(plans) == 0 && len(errs) > 0 {
		return errs[0]
	}
	if err := reset.PrintBackups(a.output(f.output), plans); err != nil {
		return err
	}
	return a.failFirstFew(errs)
}
