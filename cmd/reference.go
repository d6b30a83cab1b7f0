package cmd

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kgroups/kgroups/format"
)

// runReference runs a line in the reference's spelling, on the commands that root has.
func (a *app) runReference(program string, execute func(args []string) (*cobra.Command, error)) (*cobra.Command, error) {
	line := a.reference
	// The command is built apart from this run's flags, and only when its help or its name is needed.
	help := func() *cobra.Command { return (&app{Streams: a.Streams}).referenceCommand(programName(program)) }
	switch {
	case line.has("help"):
		return nil, help().Help()
	case line.has("version"):
		return execute([]string{"--version"})
	}
	args, err := line.rewrite()
	switch {
	case err != nil:
		return help(), err
	case line.action == validateAction:
		return nil, a.validateRegex(line.all(validateAction)[0].value)
	}
	return execute(args)
}

func commandFor(action string) string {
	if action == resetAction {
		return "reset"
	}
	return action
}

// rewrite returns our command line for the same job, with the reference's defaults spelled out.
func (l *referenceLine) rewrite() ([]string, error) {
	if err := l.check(); err != nil {
		return nil, err
	}
	args := []string{commandFor(l.action), "--" + consumersOnlyFlag}
	for _, o := range l.options {
		switch {
		case !o.ours && !slices.Contains(o.actions, l.action):
		case o.name == "offsets" || o.name == "export" || o.name == "dry-run" || o.name == "execute":
		case l.action == listAction && o.arity == optionalValue && o.value == "":
		case o.name == "to-datetime" && lacksZone(o.value):
			args = append(args, o.String()+"Z")
		default:
			args = append(args, o.String())
		}
	}
	if l.action == resetAction {
		// The reference's --all-groups are those that exist, whatever other groups a file names.
		if !l.has("all-groups") {
			args = append(args, "--create")
		}
		args = append(args, "--allow-skip")
	}
	deletes := l.action == deleteAction || l.action == deleteOffsetsAction
	if l.action == resetAction && l.has("execute") || deletes && !l.has("dry-run") {
		args = append(args, "--execute")
	}
	return args, nil
}

func lacksZone(instant string) bool {
	at := strings.IndexByte(instant, ':')
	return at >= 0 && strings.Trim(instant[at:], "0123456789:.") == ""
}

// check refuses what our commands would not know to refuse.
func (l *referenceLine) check() error {
	given := func(names ...string) int {
		return len(slices.DeleteFunc(names, func(name string) bool { return !l.has(name) }))
	}
	switch {
	case l.fault != nil:
		return l.fault
	case given(referenceActions()...) != 1:
		return usageErrorf("give exactly one action: --%s", strings.Join(referenceActions(), ", --"))
	case given("dry-run", "execute") > 1 && l.writes():
		return usageErrorf("give --dry-run or --execute, not both")
	case given("offsets", "members", "state") > 1 && l.action == describeAction:
		return usageErrorf("give at most one of --offsets, --members and --state")
	case l.action == deleteOffsetsAction && len(l.all("group")) > 1:
		return usageErrorf("--delete-offsets takes one --group")
	case l.action == resetAction && given("export", "output") > 1:
		return usageErrorf("give --export or --output, not both")
	}
	for _, o := range l.options {
		if err := l.checkOption(o); err != nil {
			return err
		}
	}
	return nil
}

func (l *referenceLine) writes() bool {
	return l.action == resetAction || l.action == deleteAction || l.action == deleteOffsetsAction
}

func (l *referenceLine) checkOption(o option) error {
	switch {
	case o.ours || o.name == l.action || l.action == validateAction:
	case !slices.Contains(o.actions, l.action):
		// The reference passes over most stray flags. That harms no read, but a write might not be the one intended.
		filters := slices.Contains([]string{"group", "topic", "state", "type", "offsets", "members", "verbose"}, o.name)
		if filters || l.writes() {
			return usageErrorf("--%s does not go with --%s; it is for --%s", o.name, l.action, strings.Join(o.actions, ", --"))
		}
	case o.name == "state" && o.hasValue && l.action == describeAction:
		return usageErrorf("--state takes a value only with --list")
	case o.name == "state" && o.value != "":
		return checkChoice(o, referenceStates())
	case o.name == "type" && o.value != "":
		return checkChoice(o, referenceTypes())
	}
	return nil
}

func checkChoice(o option, allowed []string) error {
	if err := anyOf(allowed...).Set(o.value); err != nil {
		return usageErrorf("--%s %q: %w", o.name, o.value, err)
	}
	return nil
}

// validateRegex answers for brokers, which match subscriptions with a port of Go's regexp package.
func (a *app) validateRegex(pattern string) error {
	verdict, code := "is valid.", exitOK
	_, err := syntax.Parse(pattern, syntax.Perl)
	if fault, invalid := errors.AsType[*syntax.Error](err); invalid {
		verdict, code = "is invalid: "+fault.Code.String()+".", exitFailed
	}
	if _, err := fmt.Fprintln(a.Out, format.Escape("The regular expression `"+pattern+"` "+verdict)); err != nil {
		return exitWith(exitFailed, err)
	}
	return exitWith(code, nil)
}
