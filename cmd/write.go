package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/kgroups/kgroups/export/storeurl"
	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/reset"
)

const defaultSettle = 5 * time.Second

// writeFlags are what every command that writes has.
type writeFlags struct {
	flags        *pflag.FlagSet
	groups       groupFlags
	topics       topicFlags
	store        storeFlags
	output       outputFlag
	options      reset.Options
	wait, settle durationFlag
	backupDir    addressFlag
}

func (f *writeFlags) add(flags *pflag.FlagSet, forceUsage string) {
	f.flags, f.settle.Duration = flags, defaultSettle
	f.groups.add(flags)
	f.output.add(flags, format.Table)
	flags.Var(&f.store.address, "store", "where the offsets live: kafka: (the default), zk://... or mysql://...")
	flags.BoolVar(&f.options.Execute, "execute", false, "write; without this, only preview")
	flags.Bool("dry-run", false, "only preview, which is the default")
	flags.BoolVar(&f.options.Force, "force", false, forceUsage)
	flags.Var(&f.wait, "wait", "wait this long for live members to go, and then plan afresh")
	flags.Var(&f.settle, "settle", "outside Kafka, first watch this long that no job moves the offsets")
	flags.Var(&f.backupDir, "backup-dir", "the `folder` of the backups (default $XDG_STATE_HOME/kgroups or ~/.local/state/kgroups)")
	flags.BoolVar(&f.options.NoBackup, "no-backup", false, "write without a backup, and so without an undo")
	allowOneValue(flags, "store", "match")
}

// allowOneValue refuses a second, different value. By default the last would
// win in silence, and decide what is written.
func allowOneValue(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flag := flags.Lookup(name)
		flag.Value = &singleValue{Value: flag.Value}
	}
}

type singleValue struct {
	pflag.Value
	given *string
}

func (v *singleValue) Set(text string) error {
	if v.given != nil && *v.given != text {
		return errors.New("the flag takes one value, and already has another")
	}
	v.given = &text
	return v.Value.Set(text)
}

// choiceWithinPlan takes all of a saved plan unless groups are chosen.
func (f *writeFlags) choiceWithinPlan(args []string) (offsets.Choice, error) {
	if len(args)+len(f.groups.names) == 0 && !f.flags.Changed("match") {
		return offsets.Choice{All: true}, nil
	}
	return f.groups.choice(args)
}

// backups finds the folder. The demo has none unless one is named: its writes
// vanish with its cluster.
func (a *app) backups(f *writeFlags) reset.Backups {
	if f.backupDir != "" || a.demoSeeds != nil {
		return reset.Backups{Folder: string(f.backupDir)}
	}
	return reset.Backups{Folder: cmp.Or(a.backupDir(), reset.DefaultBackupFolder())}
}

// write runs a job on the store at an address.
func (a *app) write(ctx context.Context, f *writeFlags, address string, intent reset.Intent) error {
	if err := atMostOne(f.flags, "dry-run", "execute"); err != nil {
		return err
	}
	store, err := a.openStore(ctx, &storeFlags{address: addressFlag(address)})
	if err != nil {
		return err
	}
	defer store.Close()
	job := reset.Job{
		Options: f.options, Intent: intent, Cluster: a.cluster, Backups: a.backups(f),
		User: cmp.Or(os.Getenv("SUDO_USER"), os.Getenv("USER"), os.Getenv("USERNAME")), Progress: func(message string) { a.note(message) },
	}
	job.Wait, job.Settle = f.wait.Duration, f.settle.Duration
	job.NoBackup = job.NoBackup || a.demoSeeds != nil && job.Backups.Folder == ""
	if job.Store, err = reset.Writable(store); err != nil {
		return exitWith(exitRefused, err)
	}
	if job.ReadOnly, err = a.readOnlyReason(ctx); err != nil {
		return err
	}

	if job.Execute {
		var stop context.CancelFunc
		ctx, stop = holdSignals(ctx)
		defer stop()
	}
	plan, outcome := job.Run(ctx)
	refused, isRefused := errors.AsType[*reset.RefusedError](outcome)
	switch {
	case outcome != nil && !isRefused && !errors.Is(outcome, reset.ErrPartial):
		if ctx.Err() != nil {
			a.note("interrupted; nothing was written")
			return context.Canceled
		}
		return outcome
	case plan.Executed:
		return a.reportWrite(f, plan, outcome)
	}
	return a.reportPreview(f, plan, refused, outcome)
}

// holdSignals makes the first signal stop a job only if it has not begun to
// write. The second kills it. A reader that goes away does neither.
func holdSignals(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Ignore(syscall.SIGPIPE)
	// Catching an ignored signal would undo nohup.
	signals := slices.DeleteFunc([]os.Signal{os.Interrupt, syscall.SIGHUP}, signal.Ignored)
	ctx, stop := signal.NotifyContext(ctx, append(signals, syscall.SIGTERM)...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// printPlan is the one place where a plan reaches stdout.
func (a *app) printPlan(f *writeFlags, plan *offsets.Plan) error {
	if a.reference != nil && f.output.kind == format.Table {
		return a.printReferencePlan(f, plan)
	}
	return reset.Print(a.output(f.output), plan)
}

func (a *app) reportPreview(f *writeFlags, plan *offsets.Plan, refused *reset.RefusedError, outcome error) error {
	if err := a.printPlan(f, plan); err != nil {
		return err
	}
	a.note(plan.Notices...)
	totals := reset.Total(plan)
	if refused != nil {
		for _, blocker := range refused.Blockers {
			a.say("refused", format.Red, blocker.Message)
		}
		return exitWith(exitRefused, fmt.Errorf("nothing was written to %s", a.nameStore(plan)))
	}
	for _, blocker := range plan.Blockers {
		a.say("would be refused", format.Yellow, blocker.Message)
	}
	a.say("preview", format.Bold, fmt.Sprintf("%s, on %s: %s", plan.Description, a.nameStore(plan), totals))
	switch {
	case outcome != nil:
		a.note("nothing was changed, and the plan is incomplete")
		return exitWith(exitPartial, nil)
	case len(plan.Blockers) > 0:
		a.note("nothing was changed, and --execute would be refused")
	case totals.Idle():
		a.note("nothing was changed, and there is nothing to change")
	default:
		a.note("nothing was changed; --execute writes it")
	}
	return nil
}

// reportWrite gives the outcome and the way back even if stdout has failed.
func (a *app) reportWrite(f *writeFlags, plan *offsets.Plan, outcome error) error {
	printErr := a.printPlan(f, plan)
	a.note(plan.Notices...)
	totals := reset.Total(plan)
	summary := fmt.Sprintf("%s, on %s: %s", plan.Description, a.nameStore(plan), totals)
	switch {
	case outcome != nil:
		a.fail(reset.Failures(plan))
		a.say("partly done", format.Red, summary)
	case totals.Idle():
		a.say("nothing to change", format.Green, summary)
	default:
		a.say("done", format.Green, summary)
	}
	if plan.Backup != "" && outcome != nil {
		// Running the same command again would shift the rows that worked a second time.
		a.sayCommand(f, "to retry the failed rows", "reset", "--from", a.backups(f).Path(plan.Backup))
	}
	if plan.Backup != "" {
		a.sayCommand(f, "to undo", "undo", plan.Backup)
		if storeurl.HoldsPassword(string(f.store.address)) {
			a.note("the backup holds no password, so add the same --store to that command")
		}
	}
	if outcome != nil {
		return exitWith(exitPartial, printErr)
	}
	// A failure code would invite a retry, and a second shift.
	if printErr != nil {
		a.warn("the write is done, but its plan could not be printed: " + printErr.Error())
	}
	return nil
}

// nameStore names what a write acts on.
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

// sayCommand offers a write, with the flags that lead to the same cluster and backups.
func (a *app) sayCommand(f *writeFlags, purpose string, args ...string) {
	words := slices.Concat([]string{"kgroups"}, args, []string{"--execute"}, a.clusterFlags(f.flags, "backup-dir"))
	a.say(purpose, format.Cyan, format.ShellQuote(words...))
}
