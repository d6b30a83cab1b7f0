package cmd

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kgroups/kgroups/format"
)

// Annotations that shape the help.
const (
	strategyAnnotation = "strategy" // on a flag that says where reset moves to
	loginAnnotation    = "login"    // on a command whose subject is the cluster's flags
)

const clusterFlagsInShort = `
Name the cluster with -b HOST:PORT, --command-config FILE or --context NAME.
"kgroups --help" lists those flags, with TLS, SASL, --timeout and --debug.
`

// usage replaces Cobra's, which ends each help with all the login's flags, and
// so pushes the command's own off the screen.
func (a *app) usage(command *cobra.Command) error {
	var text strings.Builder
	if command.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "Usage:\n  %s COMMAND [flags]\n", command.CommandPath())
	} else {
		fmt.Fprintf(&text, "Usage:\n  %s\n", command.UseLine())
	}
	if command.HasExample() {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", command.Example)
	}
	text.WriteString(commandList(command))

	width := format.NewOutput(a.Out, format.Table).Width
	section := func(title string, flags *pflag.FlagSet) {
		if flags.HasAvailableFlags() {
			fmt.Fprintf(&text, "\n%s:\n%s", title, flags.FlagUsagesWrapped(width))
		}
	}
	strategies, others := splitStrategies(command.LocalFlags())
	section("Strategies", strategies)
	section("Flags", others)
	switch {
	case command.HasAvailableSubCommands():
		fmt.Fprintf(&text, "\n\"%s COMMAND --help\" explains a command.\n", command.CommandPath())
	case command.Annotations[loginAnnotation] != "":
		section("The cluster and its login", command.InheritedFlags())
	case command.GroupID != "" && command.GroupID != setupTitle:
		text.WriteString(clusterFlagsInShort)
	}
	_, err := io.WriteString(command.OutOrStderr(), text.String())
	return err
}

func commandList(parent *cobra.Command) string {
	var text strings.Builder
	for _, section := range append(parent.Groups(), &cobra.Group{Title: "Commands:"}) {
		title := "\n" + section.Title + "\n"
		for _, child := range parent.Commands() {
			if child.GroupID == section.ID && child.IsAvailableCommand() {
				fmt.Fprintf(&text, "%s  %-*s %s\n", title, child.NamePadding(), child.Name(), child.Short)
				title = ""
			}
		}
	}
	return text.String()
}

func splitStrategies(flags *pflag.FlagSet) (strategies, others *pflag.FlagSet) {
	strategies, others = new(pflag.FlagSet), new(pflag.FlagSet)
	flags.VisitAll(func(flag *pflag.Flag) {
		if _, is := flag.Annotations[strategyAnnotation]; is {
			strategies.AddFlag(flag)
		} else {
			others.AddFlag(flag)
		}
	})
	return strategies, others
}
