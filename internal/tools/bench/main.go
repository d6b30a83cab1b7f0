// Bench compares the speed of kgroups with kafka-consumer-groups.sh and with other tools on PATH, on real Kafka. It
// prints the results as Markdown. docs/benchmark.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"

	"github.com/kgroups/kgroups/internal/testing/kafkatest"
)

type settings struct {
	only, keep, reuse, binary string
	scale, quick, list        bool
	rounds                    int
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == stopwatchFlag {
		exit(runStopwatch(os.Args[2:]))
	}
	var s settings
	flag.StringVar(&s.only, "only", "", "run only the scenarios whose names match this `regexp`")
	flag.BoolVar(&s.list, "list", false, "print the scenarios' names, and run nothing")
	flag.BoolVar(&s.scale, "scale", false, "measure every command and format on very large inputs, instead of comparing tools")
	flag.BoolVar(&s.quick, "quick", false, "skip the commands that take several seconds")
	flag.IntVar(&s.rounds, "rounds", 5, "how many rounds each command runs")
	flag.StringVar(&s.keep, "keep", "", "start the scenarios' clusters, write their addresses to this `file`, and keep them running until interrupted")
	flag.StringVar(&s.reuse, "reuse", "", "use the clusters that --keep listed in this `file`")
	flag.StringVar(&s.binary, "binary", "", "measure this `kgroups` instead of building one")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	scope := kafkatest.NewScope(ctx)
	var outcome error
	err := scope.Do(func(t kafkatest.T) { outcome = run(t, s) })
	scope.Close()
	stop()
	exit(errors.Join(err, outcome))
}

func exit(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func run(t kafkatest.T, s settings) error {
	chosen := choose(t, s)
	if s.list {
		for _, scenario := range chosen {
			fmt.Printf("%-28s %s\n", scenario.name, scenario.title)
		}
		return nil
	}
	fixtures := newFixtures(t, s.reuse)
	if s.keep != "" {
		fixtures.keep(chosen, s.keep)
		return nil
	}

	runner := newRunner(t, fixtures, s)
	printMachine(os.Stdout)
	report := printResult
	if s.scale {
		report = printScale
	}
	var results []scenarioResult
	for i, scenario := range chosen {
		progress("%s", scenario.name)
		results = append(results, runner.runScenario(scenario))
		report(os.Stdout, results[i])
		fixtures.closeUnused(chosen[i+1:])
	}
	if !s.scale {
		printTargets(os.Stdout, results)
	}
	if slices.ContainsFunc(results, scenarioResult.kgroupsFailed) {
		return errors.New("kgroups failed, or printed a wrong result")
	}
	return nil
}

func choose(t kafkatest.T, s settings) []scenario {
	only, err := regexp.Compile(s.only)
	must(t, err)
	all := slices.Concat(targetScenarios(), bulkScenarios(), []scenario{longLogScenario()})
	if s.scale {
		all = scaleScenarios()
	}
	chosen := slices.DeleteFunc(all, func(candidate scenario) bool { return !only.MatchString(candidate.name) })
	if len(chosen) == 0 {
		t.Fatalf("no scenario matches %q; --list prints their names", s.only)
	}
	return chosen
}

func progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "bench: "+format+"\n", args...)
}

func must(t kafkatest.T, err error) {
	if err != nil {
		t.Fatalf("%v", err)
	}
}
