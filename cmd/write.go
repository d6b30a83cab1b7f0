package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/store"
	logstore "github.com/kgroups/kgroups/internal/store/log"
	"github.com/kgroups/kgroups/internal/store/storeurl"
	"github.com/kgroups/kgroups/reset"
)

// defaultSettle is longer than the 5 s after which Kafka's clients commit by default.
const defaultSettle = 7 * time.Second

// writeFlags are the flags of every command that writes.
type writeFlags struct {
	selectFlags
	backupFlags
	flags        *pflag.FlagSet
	options      reset.Options
	wait, settle durationFlag
	reason       reasonFlag

	// by is nil in a command without --by.
	by *enumFlag[reset.By]

	// executeArgs is the command that makes the previewed write, if adding --execute is not enough.
	executeArgs []string
}

func (f *writeFlags) add(flags *pflag.FlagSet) {
	f.flags, f.settle.Duration = flags, defaultSettle
	f.groups.add(flags)
	f.output.add(flags, format.Table)
	flags.Var(&f.store.address, "store", "where to write the offsets (the default is the cluster): "+store.ListWritable())
	flags.BoolVar(&f.options.Execute, "execute", false, "make the change; without this flag, the command only shows a preview")
	flags.Bool("dry-run", false, "only show a preview (the default)")
	flags.BoolVar(&f.options.Force, "force", false, "") // Only a saved plan can need it; see addSavedPlanFlags.
	flags.Lookup("force").Hidden = true
	flags.BoolVar(&f.options.AllowIrreversible, "allow-irreversible", false, "write even if undo cannot restore everything, or the store cannot roll back a failed write")
	flags.Var(&f.wait, "wait", "wait up to this long for live members to leave, running jobs to stop, open transactions to end and a copy of the topics to catch up, then read the offsets again and continue")
	flags.Var(&f.settle, "settle", "a job without members counts as stopped after at least this long without a commit; 0 skips the check for such a job (also $KGROUPS_SETTLE)")
	f.backupFlags.add(flags)
	flags.Var(&f.reason, "reason", "why you make this change; it is saved in the backup, and undo and history show it")
	flags.BoolVar(&f.options.NoBackup, "no-backup", false, "do not save a backup; you cannot undo this write by id")
	allowOneValue(flags, "store", "match")
}

// addSavedPlanFlags is for the commands that write offsets which were saved earlier.
func (f *writeFlags) addSavedPlanFlags() {
	force := f.flags.Lookup("force")
	force.Hidden, force.Usage = false, "write even if a commit has moved since the plan or the backup was saved; it overrides no other check"
	f.flags.BoolVar(&f.options.SameOffsets, "same-offsets", false,
		"write offsets from another cluster, store or topic unchanged; use it only if each offset is the same record here, as after Cluster Linking")
}

// selection allows selecting no group, which in a saved plan means all of its groups.
func (f *writeFlags) selection(args []string) (selected reset.Selection, err error) {
	if selected.Scope, err = f.topics.filter(); err != nil {
		return selected, err
	}
	if len(args) > 0 || f.groups.given() || f.groups.narrowed() {
		selected.Groups, err = f.groups.selector(args)
	}
	return selected, err
}

// write runs a job. planStore is the store that a saved plan names. A plan
// contains no password, so --store can replace that address with one that does.
func (a *app) write(ctx context.Context, f *writeFlags, planStore string, intent reset.Intent) error {
	if err := atMostOne(f.flags, "dry-run", "execute"); err != nil {
		return err
	}
	folder, needed := a.backupFolder(f.backupDir)
	if f.store.address == "" {
		if err := (reset.Backups{Folder: folder}).CheckStore(intent); err != nil {
			return asUsage(err)
		}
	}
	target, err := a.openStore(ctx, &storeFlags{address: cmp.Or(f.store.address, addressFlag(planStore))})
	if err != nil {
		return err
	}
	defer target.Close()
	job := reset.Job{
		Options: f.options, Intent: intent, Backups: reset.Backups{Folder: folder},
		Progress: func(message string) { a.note(message) },
	}
	job.Cluster = func(ctx context.Context) (reset.Cluster, error) { return a.cluster(ctx) }
	job.FindHidden = func(ctx context.Context, groups []string) (map[string][]string, error) {
		return offsetlog.FindHidden(ctx, target.Cluster, groups)
	}
	job.FindIdle = func(ctx context.Context, groups offsets.GroupSelector, since time.Time) (reset.IdleGroups, error) {
		if target.Cluster == nil {
			return nil, errIdleNeedsCluster
		}
		return logstore.FindIdle(ctx, offsetlog.Source{Client: target.Cluster, Terminal: a.progressTerminal()}, groups, since)
	}
	if job.Timeout, err = a.timeout(); err != nil {
		return err
	}
	if text := os.Getenv("KGROUPS_SETTLE"); text != "" && !f.flags.Changed("settle") {
		if err := f.settle.Set(text); err != nil {
			return usageErrorf("KGROUPS_SETTLE: %v", err)
		}
	}
	job.Wait, job.Settle, job.History = f.wait.Duration, f.settle.Duration, reset.HistoryOf(target.Cluster)
	if job.NoBackup = job.NoBackup || !needed && f.backupTopic == ""; !job.NoBackup {
		if job.Backups, err = a.backups(ctx, &f.backupFlags); err != nil {
			return err
		}
	}
	job.Author = a.author(f.reason)
	if job.Store, err = reset.Writable(target); err != nil {
		return exitWith(exitRefused, err)
	}
	if job.ReadOnly, err = a.readOnlyReason(ctx); err != nil {
		return err
	}

	if job.Execute {
		var stop context.CancelFunc
		ctx, stop = deferSignals(ctx)
		defer stop()
	}
	plan, outcome := job.Run(ctx)
	if outcome == nil || errors.Is(outcome, reset.ErrRefused) || errors.Is(outcome, reset.ErrPartial) {
		return a.reportPlan(f, plan, outcome)
	}
	if ctx.Err() != nil {
		a.note("interrupted; nothing was written")
		return context.Canceled
	}
	return outcome
}

// reportPlan prints a plan and what happened to it. After a write, it prints the
// result and the undo command even if stdout has failed.
func (a *app) reportPlan(f *writeFlags, plan *offsets.Plan, outcome error) error {
	var printErr error
	if f.by != nil && f.by.value() != "" {
		printErr = reset.PrintTotals(a.output(f.output), plan, f.by.value())
	} else {
		printErr = a.printer.PrintPlan(a.Out, f.output.kind, plan, f.options.Execute)
	}
	if printErr != nil && !plan.Executed {
		return printErr
	}
	a.note(plan.Notices...)
	if errors.Is(outcome, reset.ErrRefused) {
		for _, blocker := range plan.Blockers {
			a.say("refused", format.Red, blocker.Message)
		}
		return exitWith(exitRefused, fmt.Errorf("nothing was written to %s", a.nameStore(plan)))
	}
	for _, blocker := range plan.Blockers {
		a.say("would be refused", format.Yellow, blocker.Message)
	}
	totals := reset.Total(plan)
	summary := fmt.Sprintf("%s, on %s: %s", plan.Description, a.nameStore(plan), totals.Summary(plan.Executed))
	if plan.Executed {
		return a.reportWrite(f, plan, totals, summary, printErr)
	}
	a.say("preview", format.Bold, summary)
	switch {
	case outcome != nil:
		a.note("nothing was changed, and the plan is incomplete")
		return exitWith(exitPartial, nil)
	case len(plan.Blockers) > 0:
		a.note("nothing was changed, and --execute would be refused")
	case totals.NoChange():
		a.note("nothing was changed, and there is nothing to change")
	case f.executeArgs != nil:
		a.note("nothing was changed; run the command below to make this change")
		a.suggestWrite(f, "to undo", f.executeArgs...)
	default:
		a.note("nothing was changed; add --execute to make this change")
	}
	return nil
}

func (a *app) reportWrite(f *writeFlags, plan *offsets.Plan, totals reset.Totals, summary string, printErr error) error {
	switch {
	case totals.Failed > 0:
		a.fail(reset.Failures(plan))
		a.say("partly done", format.Red, summary)
	case totals.NoChange():
		a.say("nothing to change", format.Green, summary)
	default:
		a.say("done", format.Green, summary)
	}
	if plan.Backup != "" {
		// Running the same command again would shift the rows that worked a second time.
		if totals.Failed > 0 {
			from := plan.Backup // Only the backup topic may have it.
			if folder, _ := a.backupFolder(f.backupDir); (reset.Backups{Folder: folder}).Has(from) {
				from = reset.Backups{Folder: folder}.Path(from)
			}
			a.suggestWrite(f, "to retry the failed rows", "reset", "--from", from)
		}
		a.suggestWrite(f, "to undo", "undo", plan.Backup)
		if storeurl.HoldsPassword(string(f.store.address)) {
			a.note("the backup contains no password, so add the same --store to that command")
		}
	}
	if totals.Failed > 0 {
		return exitWith(exitPartial, printErr)
	}
	// A failure code could make a script retry, and shift the offsets twice.
	if printErr != nil {
		a.warn("the write is done, but its plan could not be printed: " + printErr.Error())
	}
	return nil
}

// nameStore names the cluster or store that a plan writes to.
func (a *app) nameStore(plan *offsets.Plan) string {
	if plan.Store != cluster.Address {
		return plan.Store
	}
	name := fmt.Sprintf("cluster %s at %s", plan.ClusterID, strings.Join(a.client.Seeds(), ","))
	if context := a.contextName(); context != "" {
		return fmt.Sprintf("context %q, %s", context, name)
	}
	return name
}
