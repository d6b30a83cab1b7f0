package completions

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kgroups/kgroups/internal/cluster"
)

// Stores completes a store's address. It asks for the cluster's groups only after "group:".
func Stores(typed string, groups func() []string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var offers []cobra.Completion
	switch scheme, rest, _ := strings.Cut(typed, ":"); {
	case strings.HasPrefix(typed, "group:"):
		return Names(prefixed("group:", groups()), typed, nil), cobra.ShellCompDirectiveNoFileComp
	case strings.HasPrefix(typed, "log:"), strings.HasPrefix(typed, "spark:"):
		offers = Names(prefixed(scheme+":", paths(rest)), typed, nil)
	default:
		for _, scheme := range []string{
			"kafka:\tthe cluster",
			"group:\tanother group",
			"log:\tthe offsets log, or its files in a folder",
			"spark:\ta Spark checkpoint",
			"zk://\tZooKeeper",
			"mysql://\ta MySQL or MariaDB table",
		} {
			if strings.HasPrefix(scheme, typed) {
				offers = append(offers, scheme)
			}
		}
		if len(offers) == 0 {
			return nil, cobra.ShellCompDirectiveDefault // a path, which the shell knows best
		}
		offers = append(offers, Names(paths(typed), typed, nil)...)
	}
	directive := cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	if slices.ContainsFunc(offers, unfinished) {
		directive |= cobra.ShellCompDirectiveNoSpace
	}
	return offers, directive
}

func unfinished(offer cobra.Completion) bool {
	value, _, _ := strings.Cut(offer, "\t")
	return value != cluster.Address && (strings.HasSuffix(value, ":") || strings.HasSuffix(value, "/"))
}

func prefixed(prefix string, names []string) []string {
	for i, name := range names {
		names[i] = prefix + name
	}
	return names
}

// paths lists what may follow a typed path, with a slash after each folder. It serves where shells cannot complete
// paths themselves: behind a prefix, or among other candidates.
func paths(typed string) []string {
	folder, start := filepath.Split(typed)
	entries, _ := os.ReadDir(folder + ".") // An unreadable folder has nothing to offer.
	var found []string
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, start) || start == "" && name[0] == '.' {
			continue
		}
		if info, err := os.Stat(folder + name); err == nil && info.IsDir() {
			name += "/"
		}
		found = append(found, folder+name)
	}
	return found
}
