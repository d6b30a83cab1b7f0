package cmd

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kgroups/kgroups/internal/offsets"
)

// otherNames are what other tools, and people in a hurry, call a command. They
// are suggested and never run, since some would write.
func otherNames(command string) []string {
	switch command {
	case "describe":
		return []string{"lag", "show", "get", "status", "offsets", "members", "explain"}
	case "list":
		return []string{"ls", "groups"}
	case "reset":
		return []string{"seek", "rewind", "replay", "skip", "copy", "clone", "restore", "import"}
	case "undo":
		return []string{"restore", "recover", "revert", "rollback"}
	case "history":
		return []string{"recover"}
	case "delete":
		return []string{"rm", "remove"}
	case "export":
		return []string{"backup", "save"}
	}
	return nil
}

// ourFlag knows the same of flags. It returns one of ours, with an example of its value.
func ourFlag(typed string) (name, value string) {
	switch typed {
	case "json", "csv", "wide":
		return "output", " " + typed
	case "p", "partition", "partitions":
		return "topic", " TOPIC:0,1"
	case "y", "yes", "apply", "confirm":
		return "execute", ""
	case "a", "A":
		return "all-groups", ""
	case "skip":
		return "shift-by", " N"
	case "since":
		return "by-duration", " 1d"
	case "broker", "brokers":
		return "bootstrap-server", " HOST:PORT"
	}
	return "", ""
}

// explainFlagError adds the flag that was probably meant, and takes out what
// pflag repeats or says in Go's words.
func explainFlagError(command *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if meant := meantFlags(command.Flags(), unknown.GetSpecifiedName()); len(meant) > 0 {
			return fmt.Errorf("%w; did you mean --%s?", err, strings.Join(meant, " or --"))
		}
	}
	invalid, ok := errors.AsType[*pflag.InvalidValueError](err)
	if !ok {
		return err
	}
	flag, value, cause := invalid.GetFlag(), invalid.GetValue(), invalid.Unwrap()
	if flag.Value.Type() == "bool" {
		cause = errors.New("write true or false, or no value")
	}
	if strings.Contains(cause.Error(), strconv.Quote(value)) {
		return fmt.Errorf("--%s: %w", flag.Name, cause)
	}
	return fmt.Errorf("--%s %q: %w", flag.Name, value, cause)
}

func meantFlags(flags *pflag.FlagSet, typed string) []string {
	if name, value := ourFlag(typed); flags.Lookup(name) != nil {
		return []string{name + value}
	}
	var names []string
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			names = append(names, flag.Name)
		}
	})
	return offsets.NearNames(typed, names)
}
