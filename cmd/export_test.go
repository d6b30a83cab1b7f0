package cmd

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestPartialExportSaysSoAndCannotPassForWhole(t *testing.T) {
	w := startWritable(t)
	w.commit("=audit", "orders", 1)
	w.kgroups("export", "--all-groups", "-o", "csv", "-t", "orders:0").wantExit(0).
		wantLines("'=audit,orders,0,1", "billing,orders,0,5").wantStderr("leading '")

	path := filepath.Join(t.TempDir(), "snapshot.json")
	fault := w.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, Group: "=audit", Err: kerr.GroupAuthorizationFailed, Count: -1})
	w.kgroups("export", "--all-groups", "--file", path).wantExit(3).wantStderr("partial", "=audit")
	fault.Remove()
	w.run("reset --all-groups --execute --from", path).wantExit(4).wantStderr("is partial")
	w.kgroups("diff", path, "kafka:", "--all-groups").wantExit(3)
	w.execute("reset billing --from", path)

	saved, _ := os.ReadFile(path)
	w.kgroups("export", "biling", "--file", path).wantExit(1).wantStderr(`did you mean "billing"`)
	if now, _ := os.ReadFile(path); string(now) != string(saved) {
		t.Errorf("a failed export replaced the file with %s", now)
	}
}

func TestExportNamesAChosenTopicThatDoesNotExist(t *testing.T) {
	startWritable(t).kgroups("export", "billing", "-t", "orders", "-t", "ordres").wantExit(0).wantStderr(`the topic "ordres" does not exist`)
}

func TestFilesNeedNoCluster(t *testing.T) {
	kgroupsReading(t, `{"orders":{"0":5}}`, "export", "job", "--store", "-", "-o", "csv").wantExit(0).wantLines("job,orders,0,5")
	kgroupsReading(t, "a,orders,0,5\nb,orders,0,5", "list", "--store", "-").wantExit(0).wantLines("a", "b")
}

func TestDiff(t *testing.T) {
	w := startWritable(t)
	w.commit("twin", "orders", 7, -1, 2)
	const header = "GROUP TOPIC PARTITION A-OFFSET B-OFFSET DIFFERENCE STATUS"
	w.kgroups("diff", "group:billing", "group:twin").wantExit(5).wantLines(header,
		"billing orders 0 5 7 2 differs", "billing orders 1 6 - - only-a", "billing orders 2 - 2 - only-b")
	w.kgroups("diff", w.file("orders,1,6"), "kafka:", "-g", "billing", "-t", "orders:1").wantExit(0).wantLines(header, "billing orders 1 6 6 0 same")
	w.kgroups("diff", w.file("twin,orders,0,7\ngone,orders,0,1"), "kafka:", "--all-groups", "-t", "orders:0", "--differences").wantExit(5).
		wantLines(header, "billing orders 0 - 5 - only-b", "gone orders 0 1 - - only-a")
	w.kgroups("diff", "kafka:", "kafka:", "-g", "nobody").wantExit(1).wantStderr("in neither")
	w.kgroups("diff", "kafka:", "kafka:", "-g", "billing", "-t", "typo").wantExit(1).wantStderr("nothing was compared")
	w.kgroups("diff", "kafka:", "kafka:").wantExit(2)
}
