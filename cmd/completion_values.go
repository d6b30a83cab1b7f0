package cmd

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kgroups/kgroups/completions"
	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/demo"
	"github.com/kgroups/kgroups/internal/offsets"
)

// completer knows what each flag and argument may be. It goes by their names, so a new command needs no wiring.
type completer struct {
	*app
	inDemo bool
	shop   *demo.Demo
}

const inOrder = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder

func (c *completer) wire(command *cobra.Command) {
	if command.ValidArgsFunction == nil && command.ValidArgs == nil && !command.HasSubCommands() {
		command.ValidArgsFunction = c.forArguments(command)
	}
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		// The only error is for a flag that has a function already.
		_ = command.RegisterFlagCompletionFunc(flag.Name, c.forFlag(flag))
		flag.Usage = strings.ReplaceAll(flag.Usage, "`", "") // Cobra shows it as it is.
	})
	for _, child := range command.Commands() {
		c.wire(child)
	}
}

func (c *completer) forFlag(flag *pflag.Flag) cobra.CompletionFunc {
	if value, ok := flag.Value.(interface{ Choices() []string }); ok {
		return func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return completions.Choices(value.Choices(), typed, flag.Value.Type() == "list"), inOrder
		}
	}
	switch flag.Name {
	case "group":
		return c.groups
	case "from-group":
		return c.sourceGroups
	case "context":
		return c.contexts
	case "topic":
		return c.topics
	case "store", "from":
		return c.stores
	}
	switch placeholder, _ := pflag.UnquoteUsage(flag); strings.ToLower(placeholder) {
	case "file", "path":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	case "dir", "folder":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	}
	return cobra.NoFileCompletions
}

// forArguments goes by the placeholders in the command's usage line.
func (c *completer) forArguments(command *cobra.Command) cobra.CompletionFunc {
	_, placeholders, _ := strings.Cut(command.Use, " ")
	placeholders, _, _ = strings.Cut(placeholders, " --")
	switch strings.Trim(placeholders, "[]") {
	case "GROUP...":
		return c.groupArguments
	case "NAME":
		return upTo(1, c.contexts)
	case "GROUP [PATH...":
		return c.groupThenPaths
	case "ID|FILE":
		return upTo(1, c.backupIDs)
	case "PATH...":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	case "A B":
		return upTo(2, c.stores)
	case "COMMAND...":
		return nil
	}
	return cobra.NoFileCompletions
}

func upTo(count int, complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) >= count {
			return nil, inOrder
		}
		return complete(command, args, typed)
	}
}

// connect returns nil if the line names no cluster that can be used.
func (c *completer) connect(ctx context.Context) *cluster.Client {
	if c.inDemo && c.shop == nil {
		shop, err := demo.Start(ctx)
		if err != nil {
			return nil
		}
		c.shop, c.demoSeeds = shop, shop.ListenAddrs()[:1]
	}
	client, _ := c.cluster(ctx)
	return client
}

func (c *completer) close() {
	c.disconnect()
	if c.shop != nil {
		c.shop.Close()
	}
}

// givenAddress is empty for a flag that the line or the command lacks.
func givenAddress(command *cobra.Command, name string) addressFlag {
	if flag := command.Flags().Lookup(name); flag != nil {
		return addressFlag(flag.Value.String())
	}
	return ""
}

// withStore calls read with the store that a flag names, unless that cannot be opened.
func (c *completer) withStore(command *cobra.Command, flag string, read func(offsets.Store)) {
	flags := storeFlags{address: givenAddress(command, flag)}
	if flags.address == "log:" {
		flags.address = "" // The cluster lists its groups at once; its log would have to be read whole.
	}
	if c.inDemo && c.connect(command.Context()) == nil {
		return
	}
	if store, err := c.openStore(command.Context(), &flags); err == nil {
		read(store)
		_ = store.Close() // Nothing was written.
	}
}

func givenGroups(command *cobra.Command, args []string) []string {
	named, _ := command.Flags().GetStringArray("group")
	if strings.Contains(command.Use, "GROUP") {
		return append(named, args...)
	}
	return named
}

func (c *completer) groups(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []string
	c.withStore(command, "store", func(store offsets.Store) { names = completions.Groups(command.Context(), store) })
	return completions.Names(names, typed, givenGroups(command, args)), inOrder
}

// groupArguments leaves out the names that would be read as flags, such as a group called --execute.
func (c *completer) groupArguments(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	offers, directive := c.groups(command, args, typed)
	return slices.DeleteFunc(offers, func(offer cobra.Completion) bool { return offer[0] == '-' }), directive
}

func (c *completer) sourceGroups(command *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []string
	c.withStore(command, "from", func(store offsets.Store) { names = completions.Groups(command.Context(), store) })
	return completions.Names(names, typed, nil), inOrder
}

func (c *completer) groupThenPaths(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 || command.Flags().Changed("group") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return c.groupArguments(command, args, typed)
}

func (c *completer) contexts(command *cobra.Command, _ []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if c.inDemo && c.connect(command.Context()) == nil {
		return nil, inOrder
	}
	file, err := c.configFile()
	if err != nil {
		return nil, inOrder
	}
	var offers []cobra.Completion
	for _, name := range file.Names() {
		if offer, ok := completions.Offer(name, file.Contexts[name].Address); ok {
			offers = append(offers, offer)
		}
	}
	return offers, inOrder
}

// backupIDs falls back on files, since undo takes a plan too.
func (c *completer) backupIDs(command *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	backups := c.backups(&writeFlags{backupDir: givenAddress(command, "backup-dir")})
	return completions.Backups(command.Context(), backups, typed), cobra.ShellCompDirectiveKeepOrder
}

func (c *completer) topics(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	ctx := command.Context()
	client := c.connect(ctx)
	if strings.Contains(typed, ":") && client != nil {
		return completions.Partitions(ctx, client, typed), inOrder | cobra.ShellCompDirectiveNoSpace
	}
	var names []string
	c.withStore(command, "store", func(store offsets.Store) { names = completions.Topics(ctx, store, client, givenGroups(command, args)) })
	given, _ := command.Flags().GetStringArray("topic")
	return completions.Names(names, typed, given), inOrder
}

func (c *completer) stores(command *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return completions.Stores(typed, func() []string {
		if client := c.connect(command.Context()); client != nil {
			return completions.Groups(command.Context(), client)
		}
		return nil
	})
}
