// Package cmd is the command line: flags in, one call, result out.
package cmd

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/kgroups/kgroups/internal/demo"
)

// Streams are the standard input, output and error of a run.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// app is what the commands of one run share.
type app struct {
	Streams
	connection
	args []string   // as typed
	shop *demo.Demo // the cluster, in a run under "demo"

	// reference is the command line, if it came in the spelling of kafka-consumer-groups.sh.
	reference *referenceLine
}

// Run runs one command line, whose first word is the program, and returns the exit code.
func Run(ctx context.Context, argv []string, streams Streams) int {
	a := &app{Streams: streams}
	return a.run(ctx, argv)
}

func (a *app) run(ctx context.Context, argv []string) int {
	defer a.disconnect()
	a.args = argv
	root := a.rootCommand() //nolint:contextcheck // The commands get it from ExecuteContextC.
	execute := func(args []string) (*cobra.Command, error) {
		root.SetArgs(append([]string{}, args...)) // With nil, Cobra would read os.Args.
		return root.ExecuteContextC(ctx)
	}
	if a.reference = parseReference(root, argv); a.reference != nil {
		return a.exitCode(a.runReference(argv[0], execute))
	}
	return a.exitCode(execute(argv[1:]))
}

// The sections of the help.
const (
	showCommands  = "show"
	moveCommands  = "move"
	logCommands   = "log"
	setupCommands = "setup"
)

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "kgroups",
		Short: "Show, move, save and explain Kafka consumer offsets",
		Long: `kgroups shows, moves, saves and explains Kafka consumer offsets.

Name the cluster with --bootstrap-server, KGROUPS_BOOTSTRAP_SERVER or a context.
Without a cluster at hand, put "demo" before any command.

Command lines of kafka-consumer-groups.sh work too: kgroups --describe --help.

Exit codes: 0 done, 1 failed, 2 wrong usage, 3 partial, 4 refused by a guard,
5 a check does not hold or a diff found a difference.`,
		Example: `  kgroups demo
  kgroups describe --all-groups --by group --sort lag
  kgroups describe billing --explain`,
		Version:       buildVersion().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	root.SetUsageFunc(a.usage)
	root.SetFlagErrorFunc(explainFlagError)
	root.Flags().Bool("version", false, "show the version") // Cobra's own would take -v, which is --verbose.
	a.addConnectionFlags(root.PersistentFlags())

	addSection(root, showCommands, "Show groups:",
		a.listCommand(),
		a.describeCommand(),
		a.watchCommand(),
		a.checkCommand(),
		a.peekCommand(),
	)
	addSection(root, moveCommands, "Move and save offsets:",
		a.resetCommand(),
		a.deleteCommand(),
		a.deleteOffsetsCommand(),
		a.undoCommand(),
		a.exportCommand(),
		a.diffCommand(),
	)
	addSection(root, logCommands, "Read the offsets log:",
		a.historyCommand(),
		a.decodeCommand(),
		a.locateCommand(),
		a.dumpCommand(),
	)
	addSection(root, setupCommands, "Set up:",
		a.contextCommand(),
		a.demoCommand(),
		a.completionCommand(),
		a.versionCommand(),
	)
	root.AddCommand(a.tabCommand())
	root.SetHelpCommandGroupID(setupCommands)
	markRunErrors(root)
	return root
}

func addSection(root *cobra.Command, id, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: id, Title: title})
	for _, command := range commands {
		command.GroupID, command.SuggestFor = id, otherNames(command.Name())
		root.AddCommand(command)
	}
}
