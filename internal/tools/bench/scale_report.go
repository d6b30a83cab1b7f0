package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
)

const scaleLegend = "Each cell is one run: wall ms / CPU ms / peak MB. A command that runs in one format is in the first column."

// printScale prints one shape, with a row for each command and a column for each format.
func printScale(w io.Writer, r scenarioResult) {
	formats := everyFormat()
	fmt.Fprintf(w, "\n### %s (`%s`)\n\n%s\n\n", r.title, r.name, scaleLegend)
	printRow(w, slices.Concat([]string{"Command"}, formats, []string{"Most CPU, relative to JSON"})...)
	fmt.Fprintf(w, "|---|%s---|\n", strings.Repeat("--:|", len(formats)))
	for rest := r.results; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].name == rest[0].name {
			n++
		}
		cells := make([]string, len(formats))
		for _, entry := range rest[:n] {
			cells[max(slices.Index(formats, entry.format), 0)] = scaleCell(entry)
		}
		command := "`" + strings.TrimPrefix(rest[0].name, "kgroups ") + "`"
		printRow(w, slices.Concat([]string{command}, cells, []string{slowestFormat(rest[:n])})...)
		rest = rest[n:]
	}
}

func scaleCell(entry *result) string {
	if entry.failure != nil {
		return "**" + strings.Join(strings.Fields(entry.failure.Error()), " ") + "**"
	}
	spent := entry.median()
	return fmt.Sprintf("%d / %d / %.0f", spent.Wall.Milliseconds(), spent.CPU.Milliseconds(), spent.PeakMB)
}

// slowestFormat compares the other formats of a command with its first, which is JSON.
func slowestFormat(runs []*result) string {
	if len(runs) == 1 || slices.ContainsFunc(runs, func(entry *result) bool { return !entry.measured() }) {
		return ""
	}
	slowest := slices.MaxFunc(runs[1:], func(a, b *result) int { return cmp.Compare(a.median().CPU, b.median().CPU) })
	return fmt.Sprintf("%.1fx %s", slowest.median().CPU.Seconds()/runs[0].median().CPU.Seconds(), slowest.format)
}
