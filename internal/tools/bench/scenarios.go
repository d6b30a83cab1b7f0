package main

import (
	"slices"
	"strings"
)

// The names of the candidates that targets refer to.
const (
	kgroups         = "kgroups"
	kgroupsJSON     = "kgroups, JSON"
	kgroupsRepeated = "kgroups, repeated"
	reference       = "reference"
)

// Patterns that capture the lag of a row, in each program's table.
const (
	lagInTable    = `^group-\d+ +topic-\d+ +\d+ +\d+ +\d+ +(\d+)`
	lagInJSON     = `"lag":(\d+)`
	lagInCSV      = `^group-\d+,topic-\d+,\d+,\d+,\d+,\d+,(\d+)`
	lagInKaf      = `^ +\d+ +\d+ +\d+ +(\d+)`
	lagInKcl      = `^topic-\d+ +\d+ +\d+ +\d+ +(\d+)`
	lagInKafkactl = `^topic-\d+ +\d+ +\d+ +\d+ +\d+ +\d+ +(\d+)`
	lagInRpk      = `^topic-\d+ +\d+ +\d+ +\d+ +\d+ +(\d+)`
	anyRow        = `topic-\d+`
)

func goPeers() []string { return []string{"kaf", "kcl", "kafkactl", "rpk"} }

// targetScenarios are ordered so that as few clusters as possible run at the same time. Scenarios that write come
// after those that read the offsets log.
func targetScenarios() []scenario {
	return slices.Concat(describeScenarios(), exportScenarios(), logScenarios(), writeScenarios(), otherClusterScenarios(), translateScenarios(), storeScenarios())
}

// withAddress replaces ADDR in each command with a fixture's address.
func withAddress(variable string, candidates ...candidate) []candidate {
	for i := range candidates {
		candidates[i].command = strings.ReplaceAll(candidates[i].command, "ADDR", "${"+variable+"}")
	}
	return candidates
}

func describeOneCandidates() []candidate {
	return []candidate{
		{name: kgroups, command: "kgroups describe group-00000 -b ADDR", row: lagInTable},
		{name: kgroupsRepeated, command: "kgroups describe group-00000 -b ADDR", row: lagInTable, repeated: true},
		{name: "kaf", command: "kaf -b ADDR group describe group-00000", row: lagInKaf},
		{name: "kcl", command: "kcl --no-config-file -B ADDR group describe group-00000", row: lagInKcl},
		{name: "kafkactl", command: "BROKERS=ADDR kafkactl describe consumer-group group-00000", row: lagInKafkactl},
		{name: "rpk", command: "rpk group describe group-00000 -X brokers=ADDR", row: lagInRpk},
		{name: reference, command: "kafka consumer-groups --bootstrap-server ADDR --describe --group group-00000", row: lagInTable},
	}
}

func describeAllCandidates(more ...candidate) []candidate {
	return append([]candidate{
		{name: kgroups, command: "kgroups describe --all-groups -b ADDR", row: lagInTable},
		{name: kgroupsJSON, command: "kgroups describe --all-groups -b ADDR -o json", row: lagInJSON},
		{name: "rpk", command: "rpk group describe -r .* -X brokers=ADDR", row: lagInRpk},
	}, more...)
}

func referenceDescribeAll() candidate {
	return candidate{name: reference, command: "kafka consumer-groups --bootstrap-server ADDR --describe --all-groups", row: lagInTable, slow: true}
}

func describeScenarios() []scenario {
	w := standardWorkload()
	return []scenario{{
		name: "describe-all", title: "Describe 2,000 groups, 100,000 rows", want: w.lags(w.groups),
		candidates: withAddress("base.near", describeAllCandidates(
			referenceDescribeAll(),
			candidate{name: "kgroups, CSV", command: "kgroups describe --all-groups -b ADDR -o csv", row: lagInCSV},
			candidate{name: "kgroups, terminal", command: "kgroups describe --all-groups -b ADDR", row: lagInTable, terminal: true},
			candidate{name: "kgroups --time-lag", command: "kgroups describe --all-groups --time-lag -b ADDR", row: lagInTable},
		)...),
		targets: []target{
			faster(kgroups, 12, "rpk"), faster(kgroupsJSON, 10, "rpk"), faster(kgroups, 100, reference), megabytes(kgroups, 60), megabytes(kgroupsJSON, 60),
			faster("kgroups --time-lag", 1, "rpk"),
		},
	}, {
		name: "describe-all-far", title: "The same, 20 ms away", want: w.lags(w.groups),
		candidates: withAddress("base.far", describeAllCandidates()...),
		targets:    []target{faster(kgroups, 6, "rpk")},
	}, {
		name: "describe-one", title: "Describe one group", want: w.lags(1),
		candidates: withAddress("base.near", append(describeOneCandidates(),
			candidate{name: kgroupsJSON, command: "kgroups describe group-00000 -b ADDR -o json", row: lagInJSON},
			candidate{name: "kgroups, terminal", command: "kgroups describe group-00000 -b ADDR", row: anyRow, terminal: true},
		)...),
		targets: []target{faster(kgroups, 1.6, goPeers()...), faster(kgroupsRepeated, 1.6, goPeers()...), faster(kgroups, 70, reference)},
	}, {
		name: "describe-one-far", title: "The same, 20 ms away", want: w.lags(1),
		candidates: withAddress("base.far", append(describeOneCandidates(),
			candidate{name: "kgroups --time-lag --explain", command: "kgroups describe group-00000 --time-lag --explain -b ADDR -o json", row: lagInJSON},
		)...),
		targets: []target{
			faster(kgroups, 2, goPeers()...), faster(kgroupsRepeated, 2, goPeers()...), timeWithin("kgroups --time-lag --explain", 1.6, kgroups),
		},
	}, {
		name: "list", title: "List 2,000 groups", want: summary{rows: w.groups},
		candidates: withAddress("base.near",
			candidate{name: kgroups, command: "kgroups list -b ADDR", row: `group-\d+`},
			candidate{name: "kaf", command: "kaf -b ADDR group ls", row: `group-\d+`},
			candidate{name: "kcl", command: "kcl --no-config-file -B ADDR group list", row: `group-\d+`},
			candidate{name: "kafkactl", command: "BROKERS=ADDR kafkactl get consumer-groups", row: `group-\d+`},
			candidate{name: "rpk", command: "rpk group list -X brokers=ADDR", row: `group-\d+`},
			candidate{name: reference, command: "kafka consumer-groups --bootstrap-server ADDR --list", row: `group-\d+`},
		),
		targets: []target{faster(kgroups, 1, goPeers()...)},
	}}
}

func exportScenarios() []scenario {
	w := standardWorkload()
	return []scenario{{
		name: "export", title: "Export and diff 100,000 rows", want: w.offsets(w.groups),
		candidates: withAddress("base.near",
			candidate{name: "kgroups describe", command: "kgroups describe --all-groups -b ADDR -o json", row: lagInJSON, want: w.lags(w.groups)},
			candidate{name: "kgroups export", command: "kgroups export --all-groups -b ADDR", row: `"offset":(\d+)`},
			candidate{name: "kgroups diff", command: "kgroups diff ${base.snapshot} kafka: --all-groups -b ADDR"},
		),
		targets: []target{timeWithin("kgroups export", 1, "kgroups describe"), timeWithin("kgroups diff", 1, "kgroups describe")},
	}}
}

// otherClusterScenarios each need a cluster of their own.
func otherClusterScenarios() []scenario {
	w := standardWorkload()
	one := describeOneCandidates()
	allTargets := []target{faster(kgroups, 8, "rpk"), faster(kgroupsJSON, 6, "rpk"), faster(kgroups, 100, reference), megabytes(kgroups, 60)}
	return []scenario{{
		name: "describe-one-crowded", title: "Describe one group among 3,000 more topics", want: w.lags(1),
		candidates: slices.Concat(withAddress("crowded.near", one[:len(one)-1]...),
			withAddress("uncrowded.near", candidate{name: "kgroups, without them", command: "kgroups describe group-00000 -b ADDR", row: lagInTable})),
		targets: []target{faster(kgroups, 1.25, goPeers()...), timeWithin(kgroups, 1.2, "kgroups, without them")},
	}, {
		name: "describe-all-live", title: "Describe 2,000 classic groups of 5 live members", want: w.lags(w.groups),
		candidates: withAddress("live.near", describeAllCandidates(referenceDescribeAll())...),
		targets:    allTargets,
	}, {
		name: "describe-all-kip848", title: "Describe 2,000 KIP-848 groups of 5 live members", want: w.lags(w.groups),
		candidates: withAddress("kip848.near", describeAllCandidates(referenceDescribeAll())...),
		targets:    []target{faster(kgroups, 8, "rpk"), faster(kgroupsJSON, 6, "rpk"), faster(kgroups, 120, reference), megabytes(kgroups, 60)},
	}, {
		name: "time-lag-big-batches", title: "Time lag of 100,000 rows in batches of 1 MB", want: w.lags(w.groups),
		candidates: withAddress("heavy.near",
			candidate{name: "kgroups --time-lag", command: "kgroups describe --all-groups --time-lag -b ADDR", row: lagInTable},
			candidate{name: "rpk", command: "rpk group describe -r .* -X brokers=ADDR", row: lagInRpk},
		),
		targets: []target{megabytes("kgroups --time-lag", 150)},
	}, securedScenario(), peekScenario()}
}
