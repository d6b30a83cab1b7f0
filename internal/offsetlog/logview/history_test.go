package logview

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
)

func TestTheCommitCountOfAHistoryFitsIn80Columns(t *testing.T) {
	commits := offsetlog.Event{Kind: offsetlog.CommitEvent, Time: 891, Until: 83_280_891, Commits: 12, From: 1500, To: 1575, Members: 1}
	commits.Topic = "orders"
	history := &offsetlog.History{Events: []*offsetlog.Event{{Kind: offsetlog.RebalanceEvent, From: -1, To: -1}, &commits}}
	for width, wantTime := range map[int]string{80: "T00:00:00Z", 120: "T00:00:00.891Z"} {
		var text strings.Builder
		err := PrintHistory(format.Output{W: &text, Kind: format.Table, Terminal: true, Width: width}, []*offsetlog.History{history}, true, time.Time{})
		if err != nil || !strings.Contains(text.String(), "12 commits in 23h8m") || !strings.Contains(text.String(), wantTime) {
			t.Errorf("at %d columns: %v\n%s", width, err, &text)
		}
	}
}

func TestARunOfRebalancesIsOneRow(t *testing.T) {
	var history offsetlog.History
	add := func(second int64, e offsetlog.Event) {
		e.Time, e.Until = second*1000, second*1000
		history.Events = append(history.Events, &e)
	}
	for i := range int64(5) {
		member := offsetlog.Member{ID: fmt.Sprint(i), InstanceID: "worker-1", ClientID: "app", Host: fmt.Sprint("/10.0.0.", i)}
		if i == 2 {
			member.InstanceID = ""
		}
		add(60*i, offsetlog.Event{Kind: offsetlog.RebalanceEvent, From: -1, To: -1, Joined: []offsetlog.Member{member}})
		add(60*i+1, offsetlog.Event{Kind: offsetlog.CommitEvent, TopicPartition: offsets.TopicPartition{Topic: "orders"}, From: i, To: i + 1, Commits: 2})
	}
	add(3600, offsetlog.Event{Kind: offsetlog.RebalanceEvent, From: -1, To: -1})
	printed := func(kind format.Kind) string {
		var text strings.Builder
		if err := PrintHistory(format.Output{W: &text, Kind: kind}, []*offsetlog.History{&history}, true, time.Time{}); err != nil {
			t.Fatal(err)
		}
		return text.String()
	}
	table := printed(format.Table)
	if strings.Count(table, "\n") != 5 || !strings.Contains(table, "5 rebalances in 4m: worker-1 (4), app@10.0.0.2 (1)") || !strings.Contains(table, "8 commits in 3m") {
		t.Errorf("got\n%s", table)
	}
	notes := DetailNotes(format.Output{Kind: format.Table, Terminal: true}, []*offsetlog.History{&history}, true)
	if len(notes) != 1 || !strings.Contains(notes[0], "worker-1 (4)") {
		t.Errorf("a terminal gets the notes %q", notes)
	}
	if lines := printed(format.JSONL); strings.Count(lines, "\n") != len(history.Events) {
		t.Errorf("JSON must have each event, but has\n%s", lines)
	}
}
