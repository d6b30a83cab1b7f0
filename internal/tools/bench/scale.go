package main

import (
	"os"
	"slices"
	"strings"

	"github.com/kgroups/kgroups/completions"
)

// The formats of the report. "terminal" is the table on a terminal, and "table" is the table in a pipe.
func everyFormat() []string { return []string{"json", "jsonl", "csv", "table", "terminal", "markdown"} }

// scaleCommand is one row of the report. In its line, ${name} is a variable of the shape's fixture.
type scaleCommand struct {
	line    string
	formats []string // nil for every format
	offer   string   // for a completion, the start of a word that it must offer
}

// once is for a command with one format, or one that prints the same as another command.
func once(line string) scaleCommand { return scaleCommand{line: line, formats: []string{"json"}} }

func completion(line, offer string) scaleCommand {
	return scaleCommand{line: line + " " + offer, formats: []string{""}, offer: offer}
}

// groupCommands run on every cluster with groups.
func groupCommands() []scaleCommand {
	return []scaleCommand{
		{line: "list"},
		once("list --match 0$ --exclude 00$ --topic topic-00000"),
		{line: "describe group-00000"},
		{line: "describe --all-groups"},
		{line: "describe --all-groups", formats: []string{"prometheus"}},
		once("describe --match [0-4]$ --exclude 11"),
		{line: "describe --all-groups --members"},
		{line: "describe --all-groups --by topic"},
		once("describe --all-groups --by group --sort lag"),
		once("describe --all-groups --by member"),
		{line: "describe --all-groups --time-lag --explain"},
		{line: "check --all-groups --max-lag 9999999"},
		once("check --all-groups --fail-on critical"),
		{line: "watch --all-groups --count 1"},
		{line: "peek group-00000"},
		once("peek --topic topic-00000 --at 2h"),
		once("peek --topic topic-00000 --key key-99"),
		{line: "export --all-groups"},
		once("export --all-groups --file new.json.gz"),
		once("export --all-groups --portable"),
		once("export --all-groups --store ${gzip}"),
		once("export --all-groups --store ${saved}"),
		once("describe --all-groups --store spark:${spark}"),
		{line: "diff ${snapshot} kafka: --all-groups"},
		once("diff kafka: context:other --all-groups --config ${config}"),
		{line: "reset --all-groups --all-topics --to-earliest"},
		once("reset --all-groups --all-topics --by-duration 2h --rewind-only --by group"),
		once("reset --all-groups --from ${snapshot}"),
		once("reset --all-groups --from context:other --config ${config}"),
		once("reset --all-groups --from mm2:" + mirrorAlias),
		{line: "delete --all-groups"},
		completion("describe", "group-"),
		completion("peek --topic", "topic-"),
		completion("describe --config ${config} --context", "context-"),
	}
}

// logCommands need the offsets log, which kfake does not have.
func logCommands() []scaleCommand {
	return []scaleCommand{
		{line: "decode"},
		{line: "history group-00000"},
		{line: "locate --all-groups"},
		{line: "dump ${log}"},
		once("export --all-groups --store log:"),
		once("list --idle-for 1s"),
		once("delete --all-groups --idle-for 1s"),
	}
}

func memberCommands() []scaleCommand {
	return []scaleCommand{{line: "remove-members group-00000 --all"}, completion("remove-members group-00000 --instance-id", "instance-")}
}

func recordCommands() []scaleCommand {
	return []scaleCommand{
		once("peek --topic events --key key-9999999"),
		{line: "peek --topic events --count 25000"},
		{line: "peek --topic large"},
		{line: "history group-00000 --store log:${log}"},
		{line: "history group-00000 --store log:${log} --all-commits"},
	}
}

// scaleScenarios run each command once in each of its formats, on each shape.
func scaleScenarios() []scenario {
	var scenarios []scenario
	for _, shape := range scaleShapes() {
		s := scenario{name: shape.name, title: shape.title, single: true}
		for _, command := range shape.commands {
			formats := command.formats
			if formats == nil && shape.jsonOnly {
				formats = []string{"json"}
			} else if formats == nil {
				formats = everyFormat()
			}
			for _, format := range formats {
				s.candidates = append(s.candidates, command.candidate(shape.name, format))
			}
		}
		scenarios = append(scenarios, s)
	}
	return scenarios
}

func (c scaleCommand) candidate(fixture, format string) candidate {
	qualify := func(name string) string { return "${" + fixture + "." + name + "}" }
	program, line := "KGROUPS_BOOTSTRAP_SERVER="+qualify("near")+" kgroups ", os.Expand(c.line, qualify)
	run := candidate{name: os.Expand(c.line, strings.ToUpper), format: format, terminal: format == "terminal"}
	if c.offer != "" {
		// The long timeout shows how long a slow completion takes, where a shell would show nothing.
		run.command = completions.TimeoutVariable + "=1m " + program + completions.RequestCommand + " fish"
		run.name, run.typed = "kgroups "+run.name+"<Tab>", "kgroups "+line
		run.row, run.want = "^"+c.offer, summary{rows: 1, atLeast: true}
		return run
	}
	if run.name = "kgroups " + run.name; !slices.Contains(everyFormat(), format) {
		run.name += " -o " + format
	}
	run.command = program + line + " -o " + strings.Replace(format, "terminal", "table", 1)
	return run
}
