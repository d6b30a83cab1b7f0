package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsets"
)

// load reads a file's offsets; one without group names gives them to "g".
func load(text string) (*offsets.Snapshot, error) {
	store, err := Parse("f", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	choice := offsets.GroupSelector{All: true}
	if store.noGroups {
		choice = offsets.Named("g")
	}
	return store.Read(context.Background(), offsets.Query{GroupSelector: choice})
}

func summary(snapshot *offsets.Snapshot) string {
	var rows []string
	for commit := range savedCommits(snapshot) {
		rows = append(rows, fmt.Sprintf("%s %s=%d", commit.group, commit.TopicPartition, commit.Offset()))
	}
	return strings.Join(rows, ", ")
}

func TestFilesAsPeopleSaveThemLoadLikeCleanOnes(t *testing.T) {
	for name, text := range map[string]string{
		"four columns":    "g,t,0,5\ng,t,1,6\n\n",
		"three columns":   "t,1,6\nt,0,5",
		"BOM and CRLF":    "\ufeffg,t,0,5\r\ng,t,1,6\r\n",
		"UTF-16":          "\xff\xfe" + strings.Join(strings.Split("t,0,5\nt,1,6", ""), "\x00") + "\x00",
		"CR":              "t,0,5\rt,1,6\r",
		"semicolons":      "sep=;\ng;t;0;5\n;;;\ng;t;1;6;\n",
		"tabs":            "g\tt\t0\t5\n\ng\tt\t1\t6\n",
		"spaces":          " g , \"t\", 0 , 5 \n \ng,t,1,6.0\n",
		"title":           "Offsets before the upgrade, of \"g\"\n\ngroup,topic,partition,offset\ng,t,0,5\ng,t,1,6\n",
		"title alone":     "Saved on 2027-01-02,,\nt,0,5\nt,1,6\n",
		"header":          "Offset;PARTITION;Group ID;Topic;Remark\n5;0;g;t;\n6;1;g;t;checked\n",
		"header twice":    "topic,partition,offset\nt,0,5\ntopic,partition,offset\nt,1,6\n",
		"repeated row":    "t,0,5\nt,1,6\nt,0,5\n",
		"our plan as CSV": "group,topic,partition,old_offset,new_offset\ng,t,0,1,5\ng,t,1,1,6\n",
		"describe as CSV": "group,topic,partition,current_offset,status\ng,t,0,5,\ng,t,1,6,unowned\ng,t,2,,no-commit\n",
		"describe as JSON Lines": `{"group":"g","topic":"t","partition":0,"current_offset":5}
			{"group":"g","topic":"t","partition":1,"current_offset":6,"status":[]}
			{"group":"g","topic":"t","partition":2,"current_offset":null,"status":["no-commit"]}`,
		"Markdown":    "| GROUP | TOPIC | PARTITION | OFFSET |\n|:--|:--|--:|--:|\n| g | t | 0 | 5 |\n| g | t | 1 | 6 |\n",
		"total":       "group,topic,partition,offset\ng,t,0,5\ng,t,1,6\nTotal,,1,11\n",
		"total alone": "t;0;5\nt;1;6\nGrand Total;;1.100\n",
		"PowerShell":  "#TYPE Selected.Object\r\n\"Topic\",\"Partition\",\"Offset\"\r\n\"t\",\"0\",\"5\"\r\n\"t\",\"1\",\"6\"\r\n",
		"describe": "\nGROUP  TOPIC  PARTITION  CURRENT-OFFSET  LAG HOST\ng      t      0          5               1   - \n\n" +
			"GROUP TOPIC PARTITION CURRENT-OFFSET LAG HOST\ng t 1 6 0 /h\ng t 2 - - /h\n",
		"JSON Lines":    `{"group":"g","topic":"t","partition":0,"offset":5}` + "\r\n\n" + `{"group":"g","topic":"t","partition":1,"current_offset":6}`,
		"Spark":         `{"t":{"1":6,"0":5}}`,
		"bare snapshot": "\ufeff" + `{"offsets":[{"partition":0,"offset":"5","group":"g","topic":"t"},{"group":"g","topic":"t","partition":1,"offset":6}],"version":1}`,
	} {
		snapshot, err := load(text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := summary(snapshot); got != "g t:0=5, g t:1=6" {
			t.Errorf("%s gives %s", name, got)
		}
	}
}

func TestBadFilesNameTheLineAndTheCause(t *testing.T) {
	const snapshot, plan = "{\"version\":1,\"offsets\":[\n", "{\"version\":1,\"changes\":[\n"
	for text, want := range map[string]string{
		" \n":                        "f is empty",
		"topic,partition,offset\n":   "f has a header and no rows",
		"t,0,\nt,1,6":                "line 1: the offset is missing",
		"t,0":                        "line 1: the offset is missing",
		"t\nt,1,6":                   "line 1: this line is not a row",
		"t 0 5\nt,1,6":               "line 1: this line is not a row",
		"t;0;5\nt,1,6":               "line 2: ",
		"g,t,0\ng,t,1,6":             "line 1: the offset is missing",
		"\n\nt,0,5O\nt,1,6":          `line 3: the offset "5O" is not a whole number`,
		"t,0,5\n\nt,1,1.2E+7":        `line 3: the offset "1.2E+7" has an exponent`,
		"t;0;5\nt;1;1.234":           `line 2: the offset "1.234" is not a whole number`,
		"t,0,5\nt,1,1,234":           "line 2: the row has 4 cells where 3 are expected",
		"t,0,5\nt,1,-1":              "line 2: the offset -1 is negative",
		"t,0,5\nt,4294967296,1":      "line 2: the partition \"4294967296\" is too large",
		"t,0,5\nt,1,6\nt,0,7":        "line 3: t:0 has offset 7 here and 5 on line 1",
		"t,0,5\n\"t,1,6\nt,2,7":      "line 2: extraneous or missing \"",
		"Error: it is active\nt,0,5": "line 1: ",
		"consumer,topic,partition,offset\ng,t,0,5":                   `line 1: unknown column "consumer"`,
		"topic,partition,offset,new offset\nt,0,5,6":                 "mean the same",
		"group,topic,partition,offset,end,note\ng,t,0,1,234,900,\n":  "line 2: the row and the header have different numbers of cells, so its offset may not be 1;",
		"group,topic,partition,offset,end,lag\ng,t,0,900,4\n":        "its offset may not be 900;",
		"topic,partition,offset\nt,0,1,234\n":                        "line 2: the row has 4 cells where the header has 3",
		"GROUP TOPIC PARTITION OFFSET LAG\ng t 0 5\n":                "line 2: the row and the header have different numbers of cells",
		"t,0,5\nt,1,\"1,234\"":                                       `the offset "1,234" is not a whole number`,
		"group,topic,partition,current_offset,status\ng,t,0,,denied": "line 2: the offset is missing",
		"t;0;1,23457E11":  "has an exponent",
		"t,0,5\ntotal,1,": "line 2: the offset is missing",
		"sum,0,5\nsum,,6": "line 2: the partition is missing",
		`{"group":"g","new_offset":1,"new_metadata":""}`:                  "save the plan with -o json",
		`{"group":"g","topic":"t","partition":0,"offset":5}` + "\n{\"gro": "line 2: not valid JSON",
		`{"group":"g","topic":"t","partition":0,"current_offset":null}`:   "line 1: the offset is missing",
		`{"version":1,"action":"Reset","changes":[]}`:                     `the action "Reset" is unknown`,
		"topic,partition,offset\nt,0,\n":                                  "line 2: the offset is missing",
		"t,0,x\ntopic,partition,offset\nt,1,6":                            "line 1: ",
		`{"version":3,"offsets":[]}`:                                      "format version 3, and this kgroups reads up to version 2",
		`{"version":3,"anything":{}}`:                                     "format version 3",
		`{"offsets":[],"gaps":[]}`:                                        "the version is missing",
		`{"topics":[]}`:                                                   "not a snapshot, a plan",
		"{\"t\":{\"0\":5,\n\"0\":6}}":                                     "line 2: t:0 has offset 6 here and 5 on line 1",
		snapshot + `{"group":"g","topic":"t","partition":0`:               "line 2: not valid JSON",
		snapshot + `{"group":"g","topic":"t","partition":0}]}`:            "line 2: the offset is missing",
		snapshot + `{"group":"g","offset":1,"offset":2}]}`:                `line 2: "offset" is given twice`,
		snapshot + `{"group":"g","topic":"t","offset":1}]}`:               "line 2: the partition is missing",
		plan + `{"group":"g","topic":"t","partition":0,"old_offset":1}]}`: "line 2: the new_offset is missing",
	} {
		if snapshot, err := load(text); err == nil {
			t.Errorf("%q loads as %s; want %q", text, summary(snapshot), want)
		} else if !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %q; want %q", text, err, want)
		}
	}
}

func TestFilesOfAnotherKindAreRefusedWithoutHarm(t *testing.T) {
	for want, text := range map[string]string{
		"max depth":         `{"a":` + strings.Repeat("[", 1<<23),
		"longer than 1 MiB": strings.Repeat(",", 1<<21),
	} {
		if _, err := load(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}

func TestSparkSentinelsAreErrorsOnTheirRows(t *testing.T) {
	snapshot, err := load(`{"t":{"0":-2,"1":-1,"2":3}}`)
	if err != nil {
		t.Fatal(err)
	}
	commits := snapshot.Groups[0].Commits
	if !strings.Contains(fmt.Sprint(commits[0].Err), "--to-earliest") || !strings.Contains(fmt.Sprint(commits[1].Err), "--to-latest") || summary(snapshot) != "g t:2=3" {
		t.Errorf("got %+v", commits)
	}
}

func TestOversizedFileIsRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge.csv")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, MaxBytes+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(path, nil); err == nil || !strings.Contains(err.Error(), "limit of 1 GiB") {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range []string{"snapshot-v1.json", "plan-v1.json"} {
		sample, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(sample))
	}
	f.Add("Title\ngroup;topic;partition;offset\n\"g\";t;0;5\n")
	f.Add("GROUP TOPIC PARTITION OFFSET\ng t 0 -\nTotal 5\n")
	f.Add(`{"group":"g","topic":"t","partition":0,"offset":5,"leader_epoch":null,"metadata":""}`)
	f.Add(`{"t":{"0":-1}}`)
	f.Add(`{"offsets":[{"partition":{"kafka_topic":"t","kafka_partition":0},"offset":{"kafka_offset":8}}]}`)
	f.Add("$ date\n\x1b[1m" + describeHeader + describeRow0 + "note: a\n  b\né 日  t     1         6              9              3   -           -    -\n")
	f.Add(oldHeader + "t 0 5 9 4 consumer-1/10.0.0.1 c\n- - - - - consumer-2 /h c\n")
	f.Add("| GROUP | TOPIC | PARTITION | OFFSET |\n|---|---|--:|--:|\n| a\\|b | t | 0 | 5 |\n")
	f.Add(gzipped("g,t,0,5\n"))
	f.Fuzz(func(t *testing.T, text string) {
		snapshot, err := load(text)
		if err != nil {
			return
		}
		for _, group := range snapshot.Groups {
			for i, commit := range group.Commits {
				if commit.Partition < 0 || !commit.Committed() && commit.Err == nil || i > 0 && group.Commits[i-1].Compare(commit.TopicPartition) >= 0 {
					t.Errorf("%q gives %+v", text, group.Commits)
				}
			}
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	snapshot := &offsets.Snapshot{Groups: make([]offsets.Group, 2000)}
	for i := range snapshot.Groups {
		group := &snapshot.Groups[i]
		group.Name = fmt.Sprintf("group-%05d", i)
		for partition := range int32(50) {
			tp := offsets.TopicPartition{Topic: "orders", Partition: partition}
			group.Commits = append(group.Commits, offsets.Commit{TopicPartition: tp, Position: offsets.At(123456), TopicID: offsets.TopicID{1}})
		}
	}
	for _, kind := range []format.Kind{format.JSON, format.CSV} {
		var file strings.Builder
		if err := WriteSnapshot(format.Output{W: &file, Kind: kind}, snapshot); err != nil {
			b.Fatal(err)
		}
		b.Run(string(kind), func(b *testing.B) {
			for b.Loop() {
				if _, err := load(file.String()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
