package cmd

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/demo/fakekafka"
)

func TestTheDemoShowsEachDiagnosisAndItsCommandsRun(t *testing.T) {
	t.Parallel()
	var document struct {
		Groups []struct {
			Group    string
			Findings []struct{ Code, Next string }
		}
	}
	kgroups(t, "demo", "describe", "--all-groups", "--explain", "-o", "json").wantExit(0).decode(&document)
	got := map[string]string{}
	for _, group := range document.Groups {
		for _, finding := range group.Findings {
			got[group.Group] = strings.TrimSpace(got[group.Group] + " " + finding.Code)
			next := strings.Fields(finding.Next)[1:]
			if next[1] == "watch" {
				next = append(next, "--count", "1")
			}
			kgroups(t, next...).wantExit(0)
		}
	}
	want := map[string]string{
		"analytics": "data-lost unowned", "audit": "past-end skew", "billing": "hot-partition behind", "emails": "idle-members",
		"fraud": "no-commit behind", "ledger": "open-transaction markers-only", "reports": "unowned", "search": "behind compacted",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got the findings %q", got)
	}
	prose := kgroups(t, "demo", "describe", "shipping", "emails", "analytics", "--explain").stdout
	if worst, mild, healthy := strings.Index(prose, "\nanalytics: "), strings.Index(prose, "\nemails: "), strings.Index(prose, "\nshipping: lag 0; no problem found"); worst < 0 || mild < worst || healthy < mild {
		t.Errorf("want the worst group first:\n%s", prose)
	}
}

func TestASuggestedCommandQuotesTheGroupAndNamesTheCluster(t *testing.T) {
	t.Parallel()
	f := startFake(t)
	f.topic("t", 5)
	f.commit("-a $(b)", "t", 1)
	want := "next: kgroups watch '--group=-a $(b)' --bootstrap-server=" + f.Address() + "\n"
	if r := f.kgroups("describe", "--all-groups", "--explain").wantExit(0); !strings.Contains(r.stdout, want) {
		t.Errorf("want %q, but %v", want, r)
	}
	f.kgroups("describe", "--all-groups", "--explain", "-o", "csv").wantStderr(want)
}

func TestASuggestedCommandNamesAClusterThatAVariableGave(t *testing.T) {
	f := startFake(t)
	f.topic("t", 5)
	f.commit("g", "t", 1)
	t.Setenv("KGROUPS_BOOTSTRAP_SERVER", f.Address())
	kgroups(t, "describe", "g", "--explain", "-o", "csv").wantStderr("next: kgroups watch g --bootstrap-server=" + f.Address() + "\n")
}

func TestNoWriteIsSuggestedThatWouldBeRefused(t *testing.T) {
	t.Parallel()
	f := startFake(t)
	f.topic("t", 5, 5)
	f.commit("g", "t", 9, 1)
	f.join("g", owning("c", "t", 0))
	f.kgroups("describe", "g", "--explain", "-o", "csv").wantStderr("next: kgroups reset g --topic t:0 ", "No member reads t:1", "next: kgroups describe g --members ")
	f.kgroups("describe", "g", "--store", "group:g", "--explain", "-o", "csv").wantStderr("next: kgroups describe g --topic t:0 -o wide ")
}

func TestNoOptionHidesAWarningOrFinding(t *testing.T) {
	t.Parallel()
	f := startFake(t)
	f.topic("t", 5)
	f.commit("g", "t", 9)
	if r := f.kgroups("describe", "g", "--explain", "--min-lag", "1").wantStderr("past the log end"); !strings.Contains(r.stdout, "(past-end)") {
		t.Errorf("want the finding, but %v", r)
	}
	f.kgroups("describe", "--match", "nothing", "--explain").wantStderr("no group")
	f.kgroups("watch", "g", "-t", "typo", "-n", "1").wantStderr(`"typo" does not exist`)
	f.join("new", owning("c", "t", 0))
	if r := f.kgroups("describe", "new", "-o", "prometheus").wantExit(0); strings.Contains(r.stdout, "_sum") {
		t.Errorf("without a commit there is no sum, but %v", r)
	}
}

func TestPrometheusReadsOurMetrics(t *testing.T) {
	t.Parallel()
	f := startFake(t)
	f.topic("t", 10, 20)
	const odd = "a\"b\\c\nd"
	for _, group := range []string{odd, "g", "\xff", "denied"} {
		f.commit(group, "t", 4, 25)
	}
	f.Fault(kfake.Fault{Keys: onKeys(kmsg.OffsetFetch), Group: "denied", Err: kerr.GroupAuthorizationFailed, Count: always})
	r := f.kgroups("describe", "--all-groups", "--explain", "-o", "prometheus").wantExit(3)
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(r.stdout))
	if err != nil {
		t.Fatalf("%v: %v", err, r)
	}
	got := map[string]float64{}
	for name, family := range families {
		for _, metric := range family.GetMetric() {
			series := name
			for _, label := range metric.GetLabel() {
				series += fmt.Sprintf(" %s=%s", label.GetName(), label.GetValue())
			}
			if _, repeated := got[series]; repeated || metric.TimestampMs != nil || metric.GetGauge() == nil {
				t.Errorf("the textfile collector would refuse %s", series)
			}
			got[series] = metric.GetGauge().GetValue()
		}
	}
	for series, want := range map[string]float64{
		"kafka_consumergroup_lag consumergroup=" + odd + " partition=0 topic=t":        6,
		"kafka_consumergroup_lag consumergroup=g partition=1 topic=t":                  -5,
		"kafka_consumergroup_lag_sum consumergroup=g topic=t":                          6,
		"kafka_consumergroup_current_offset consumergroup=g partition=0 topic=t":       4,
		"kafka_consumergroup_current_offset_sum consumergroup=g topic=t":               29,
		"kafka_consumergroup_members consumergroup=g":                                  0,
		"kafka_topic_partition_current_offset partition=1 topic=t":                     20,
		"kafka_topic_partition_oldest_offset partition=1 topic=t":                      0,
		"kgroups_time_lag_seconds consumergroup=g partition=1 topic=t":                 0,
		"kgroups_partition_status consumergroup=g partition=1 topic=t status=past-end": 1,
		"kgroups_finding consumergroup=g code=past-end severity=critical":              1,
		`kgroups_group_up consumergroup=\xff`:                                          1,
		"kgroups_group_up consumergroup=denied":                                        0,
		"kgroups_read_errors":                                                          1,
	} {
		if value, present := got[series]; !present || value != want {
			t.Errorf("want %s at %v, got %v (present: %t)", series, want, value, present)
		}
	}
}

func TestCheckComparesEachGroupWithTheLimits(t *testing.T) {
	t.Parallel()
	f := startFake(t)
	f.topic("t", 10, 10)
	f.topic("hidden", 1)
	f.commit("a", "t", 4, 6)
	f.commit("b", "t", 2, 99)
	f.commit("new", "t", 10)
	f.join("new", fakekafka.Member{Owns: map[string][]int32{"t": {0, 1}}})
	f.commit("blind", "hidden", 1)
	f.Fault(kfake.Fault{Keys: onKeys(kmsg.ListOffsets), Topic: "hidden", Err: kerr.TopicAuthorizationFailed, Count: always})
	for line, code := range map[string]int{
		"a b --max-lag 10":                       0,
		"a b --max-lag 9":                        5,
		"b --max-lag 7":                          5, // A commit past the end hides nothing.
		"a -t t:1 --max-lag 4":                   0,
		"a -t typo --max-lag 4":                  5,
		"a -t t -t typo --max-lag 99":            5,
		"a --match nothing --max-lag 99":         5,
		"a --match ^b$ --max-lag 99":             0,
		"new --max-lag 9":                        5,
		"new --max-time-lag 0s":                  5,
		"new --max-lag 10 --min-members 1":       0,
		"new --min-members 2":                    5,
		"a --max-time-lag 1h":                    0,
		"--match nothing --max-lag 99":           5,
		"--match nothing --min-members 0":        5,
		"nobody --max-lag 99":                    1,
		"nobody --min-members 0":                 1,
		"a nobody --max-lag 99":                  3,
		"a nobody --max-lag 1":                   5,
		"blind --max-lag 99":                     3,
		"a --max-lag 0 --wait 20ms":              5,
		"a":                                      2,
		"a --max-lag -1":                         2,
		"a --max-time-lag 5":                     2,
		"a --max-lag 1 --wait 1s --interval 0ms": 2,
	} {
		f.kgroups(append([]string{"check"}, strings.Fields(line)...)...).wantExit(code)
	}
	f.kgroups("check", "a", "b", "--max-lag", "9").wantLines("GROUP CHECK LIMIT VALUE DETAIL", "a max-lag 9 10 worst in t:0 (lag 6)")
	f.kgroups("check", "a", "--max-lag", "10", "-o", "json").wantLines(`{"holds":true,"groups_checked":1,"breaches":[]}`)
	kgroupsReading(t, "a,t,0,9\n", "check", "a", "--store", "-", "--max-lag", "0", "--wait", "20ms", "-b", f.Address()).wantExit(5).wantStderr("lag 1 exceeds")
	kgroupsReading(t, "a,t,0,9\n", "check", "a", "--store", "-", "--min-members", "0", "-b", f.Address()).wantExit(5).wantStderr("does not know the members")
}

func TestWatchAppendsSamplesOnItsFirstConnections(t *testing.T) {
	t.Parallel()
	f := startFake(t)
	f.topic("t", 10, 10)
	f.commit("g", "t", 10, 4)
	watch := func(args ...string) result {
		return f.kgroups(append([]string{"watch", "g", "--interval", "1ms", "--count", "20"}, args...)...).wantExit(0)
	}
	for kind, lines := range map[string]int{"table": 41, "csv": 41, "jsonl": 40, "markdown": 42} {
		if r := watch("-o", kind); strings.Count(r.stdout, "\n") != lines {
			t.Errorf("want %d lines, but %v", lines, r)
		}
	}
	var document struct {
		Samples []struct {
			Stalled int   `json:"stalled_partitions"`
			Never   *bool `json:"never_catches_up"`
		}
	}
	r := watch("--by", "topic", "--stall-after", "1ms", "-o", "json", "--debug")
	if r.decode(&document); len(document.Samples) != 20 || document.Samples[19].Stalled != 1 || orNull(document.Samples[19].Never) != "true" {
		t.Errorf("want one stalled partition, but %v", r)
	}
	if dials, fetches := strings.Count(r.stderr, " Connect "), strings.Count(r.stderr, " Fetch v"); dials == 0 || dials > 6 || fetches > 2 {
		t.Errorf("%d connections and %d fetches: %v", dials, fetches, r)
	}
	f.kgroups("watch", "nobody").wantExit(1).wantStderr("does not exist")
	f.kgroups("watch", "g", "--count", "0").wantExit(2)
}

func TestTheDemoMovesForACommandThatWaits(t *testing.T) {
	t.Parallel()
	kgroups(t, "demo", "check", "billing", "--max-lag", "3100").wantExit(5)
	kgroups(t, "demo", "check", "billing", "--max-lag", "3100", "--wait", "1m", "--interval", "50ms").wantExit(0)
}

func TestARefusedLoginEndsAWaitAtOnce(t *testing.T) {
	t.Parallel()
	f := startFake(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "ops", "right"))
	file := saveText(t, "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n"+
		`sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username="ops" password="wrong";`)
	if r := f.kgroups("check", "g", "--max-lag", "0", "--wait", "20s", "--command-config", file).wantExit(1); strings.Contains(r.stderr, "waiting:") {
		t.Errorf("asking again could lock the account, but %v", r)
	}
}

// So many rows are printed on several cores, and the race detector sees it if that is not safe.
func TestEveryFindingOfManyGroupsSuggestsACommandForTheSameCluster(t *testing.T) {
	t.Parallel()
	const groups, partitions = 12, 250
	f := startFake(t)
	f.topic("t", make([]int, partitions)...)
	for i := range groups {
		f.commit(fmt.Sprint("g", i), "t", slices.Repeat([]int64{9}, partitions)...)
	}
	text := f.kgroups("describe", "--all-groups", "--explain", "-o", "json", "--timeout", "5m").wantExit(0).stdout
	if count := strings.Count(text, `"next":`); count < groups || strings.Count(text, " --timeout=5m") != count {
		t.Errorf("want --timeout in each of %d commands: %.2000s", count, text)
	}
}
