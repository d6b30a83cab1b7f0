package cmd

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/describe/peek"
	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/store"
)

const (
	defaultSearchLimit = 10_000_000
	maxResetsSuggested = 3
)

type peekFlags struct {
	selectFlags
	flags              *pflag.FlagSet
	count, searchLimit decimalFlag
	at                 startFlag
	key                string
}

func (a *app) peekCommand() *cobra.Command {
	f := peekFlags{count: 3, searchLimit: defaultSearchLimit}
	command := &cobra.Command{
		Use:   "peek [GROUP...]",
		Short: "Show the next unread records, or find a record",
		Long: `Show the next unread records in each partition, starting at the group's
committed offset. This does not join the group or commit anything. Transaction
markers, aborted records and the records of an open transaction are not shown.

--at starts at an offset or a time instead. --key shows only the records with
that key, and suggests a reset command that would move the group to the first of
them. With --topic, you can leave out the group; the default start is then the
oldest record.

On a terminal, a few records are printed in full. More records are printed as a
table that shortens long values; -o plain does not shorten them. Unprintable
bytes are shown as \xNN. In JSON and CSV, a key or value that is not UTF-8 is in
base64, and key_encoding or value_encoding says so.

To skip a record that blocks a consumer, look at it with this command, stop the
group's consumers, and run reset with --shift-by 1 on that partition.`,
		Example: `  kgroups peek billing
  kgroups peek emails --topic payments:0 --count 1 -o json
  kgroups peek --topic orders:3 --at 1200
  kgroups peek reports --at 12h --key customer-421`,
		RunE: func(command *cobra.Command, args []string) error { return a.peek(command.Context(), args, &f) },
	}
	f.flags = command.Flags()
	f.add(f.flags, readTopicsUsage, format.Table)
	f.flags.VarP(&f.count, "count", "n", "show up to `N` records of each partition")
	f.flags.Var(&f.at, "at", "start at this `OFFSET|TIME` in each partition: an offset, a time such as 2027-01-02T09:30Z, or a duration ago such as 2h")
	f.flags.StringVar(&f.key, "key", "", "show only the records whose key is exactly this `text`")
	f.flags.StringVar(&f.key, "key-base64", "", "show only the records whose key is exactly these `bytes`, given in base64")
	f.flags.Var(&f.searchLimit, "search-limit", "search for the key in at most `N` offsets of each partition")
	allowOneValue(f.flags, "at", "key", "key-base64")
	return a.takesGroups(command)
}

func (f *peekFlags) options(args []string) (request describe.Request, options peek.Options, err error) {
	options = peek.Options{Count: int(f.count), At: f.at.start, SearchLimit: int64(f.searchLimit)}
	options.NoGroup = len(args) == 0 && !f.groups.given() && len(f.topics.specs) > 0
	searching := f.flags.Changed("key") || f.flags.Changed("key-base64")
	switch {
	case f.count < 1 || f.searchLimit < 1:
		return request, options, usageErrorf("--count and --search-limit must be at least 1")
	case searching && f.key == "":
		return request, options, usageErrorf("the key is empty; if you used a shell variable, check that it is set")
	case !searching && f.flags.Changed("search-limit"):
		return request, options, usageErrorf("--search-limit works only with --key or --key-base64")
	case len(args) == 0 && !f.groups.given() && !options.NoGroup:
		return request, options, usageErrorf("no group was chosen; name one, use --match or --all-groups, or use --topic without a group")
	case f.flags.Changed("key-base64"):
		if options.Key, err = base64.StdEncoding.DecodeString(f.key); err != nil || len(options.Key) == 0 {
			return request, options, usageErrorf("--key-base64 is not valid base64; for a key that is text, use --key")
		}
	case searching:
		options.Key = []byte(f.key)
	}
	if options.NoGroup {
		request.Partitions, err = f.topics.filter()
	} else {
		request, err = f.request(args)
	}
	return request, options, cmp.Or(atMostOne(f.flags, "key", "key-base64"), err)
}

func (a *app) peek(ctx context.Context, args []string, f *peekFlags) error {
	request, options, err := f.options(args)
	if err != nil {
		return err
	}
	opened, err := a.openStore(ctx, &f.store)
	if err != nil {
		return err
	}
	defer opened.Close()
	options.Terminal = a.progressTerminal()
	result, err := peek.Run(ctx, a.sourceOf(ctx, opened), request, options)
	if err != nil {
		return err
	}
	if err := result.Print(a.output(f.output)); err != nil {
		return err
	}
	a.note(slices.Concat(result.Snapshot.Notes, result.Notes())...)
	a.warn(result.Warnings()...)
	matches := result.Matches()
	for _, match := range matches[:min(len(matches), maxResetsSuggested)] {
		group := cmp.Or(match.Group, "GROUP")
		if strings.HasPrefix(group, "-") {
			group = "--group=" + group
		}
		reset := []string{"reset", group, "--topic", match.TopicPartition.String(), "--to-offset", strconv.FormatInt(match.Offset, 10)}
		if command := a.writeCommand(f.flags, opened, reset); command != "" {
			a.suggest("to preview a reset to this record", command)
		}
	}
	return a.reportFailures(result.Report, result.Failures())
}

// writeCommand formats a command that writes where a store reads. It is empty if there is no such command.
func (a *app) writeCommand(flags *pflag.FlagSet, opened *store.Store, args []string) string {
	switch remote := opened.RemoteName; {
	case opened.Writer != nil:
		return a.nextCommand(flags, opened)(args)
	case !opened.Remote:
		return ""
	case remote.Context != "":
		args = append(args, "--context="+remote.Context)
	default:
		args = append(args, "--bootstrap-server="+strings.Join(remote.Brokers, ","))
		if remote.CommandConfig != "" {
			args = append(args, "--command-config="+remote.CommandConfig)
		}
	}
	if config := flags.Lookup("config"); config.Changed {
		args = append(args, "--config="+config.Value.String())
	}
	return format.ShellQuote(slices.Concat(a.env.program, args)...)
}

// startFlag is an offset or a time. A number of 13 digits is a time in milliseconds, as in every other flag.
type startFlag struct {
	text  string
	start *peek.Start
}

func (f *startFlag) String() string { return f.text }
func (f *startFlag) Type() string   { return "place" }

func (f *startFlag) Set(text string) error {
	f.text = text
	var when pastTimeFlag
	timeErr := when.Set(text)
	offset, err := strconv.ParseInt(text, 10, 64)
	switch {
	case timeErr == nil && (err != nil || len(text) == len("1700000000000")):
		f.start = &peek.Start{Time: when.Time}
	case err != nil:
		return fmt.Errorf("it is not an offset, and %w", timeErr)
	case offset < 0:
		return errors.New("an offset cannot be negative")
	default:
		f.start = &peek.Start{Offset: offset}
	}
	return nil
}
