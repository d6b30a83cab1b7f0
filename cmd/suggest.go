package cmd

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
)

// clusterFlags repeats the flags that led to this cluster, and some others. None of them holds a secret.
func (a *app) clusterFlags(flags *pflag.FlagSet, others ...string) []string {
	var words []string
	flags.Visit(func(flag *pflag.Flag) {
		if slices.Contains(others, flag.Name) || a.flags.Lookup(flag.Name) != nil && flag.Name != "debug" && !flag.Hidden {
			words = append(words, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	// The current context and the variables may have changed by the time that the line is run.
	switch name := a.contextName(); {
	case slices.ContainsFunc([]string{"context", "bootstrap-server"}, flags.Changed) || a.demoSeeds != nil:
	case name != "":
		words = append(words, "--context="+name)
	case a.client != nil && !flags.Changed("command-config"):
		words = append(words, "--bootstrap-server="+strings.Join(a.client.Seeds(), ","))
	}
	return words
}

// nextCommand spells suggested commands so that they run as printed, on the same cluster and store.
func (a *app) nextCommand(flags *pflag.FlagSet, store offsets.Store) func([]string) string {
	program, same := []string{"kgroups"}, a.clusterFlags(flags, "as-of")
	if a.demoSeeds != nil {
		program = append(program, "demo")
	}
	if store.Address() != cluster.Address {
		same = append(same, "--store="+store.Address())
	}
	return func(args []string) string { return format.ShellQuote(slices.Concat(program, args, same)...) }
}

// sayCommand offers a write, with the flags that lead to the same cluster and backups.
func (a *app) sayCommand(f *writeFlags, purpose string, args ...string) {
	words := slices.Concat([]string{"kgroups"}, args, []string{"--execute"}, a.clusterFlags(f.flags, "backup-dir"))
	a.say(purpose, format.Cyan, format.ShellQuote(words...))
}
