package logview

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/segment/segmenttest"
)

// An unknown tag sends a commit through the general parser, and its value is then printed from its fields.
func TestACommitIsPrintedTheSameWithAndWithoutTheParser(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "__consumer_offsets-0")
	decode := func(value kmsg.OffsetCommitValue) string {
		key := kmsg.OffsetCommitKey{Version: 1, Group: "g", Topic: "t"}
		record := segmenttest.Record{Key: key.AppendTo(nil), Value: value.AppendTo(nil)}
		segmenttest.Write(t, folder, 0, segmenttest.Batch{Time: 1, Records: []segmenttest.Record{record}}.Bytes())
		all := offsets.GroupSelector{All: true}
		log, err := offsetlog.Source{Paths: []string{folder}}.Open(t.Context(), all)
		var text strings.Builder
		if err == nil {
			options := offsetlog.DecodeOptions{Filter: offsetlog.Filter{Groups: all}}
			_, err = Decode(t.Context(), format.Output{W: &text, Kind: format.JSONL}, log, options, func(err error) { t.Error(err) })
		}
		if err != nil {
			t.Fatal(err)
		}
		return text.String()
	}
	rapid.Check(t, func(t *rapid.T) {
		value := kmsg.OffsetCommitValue{
			Version: 4, Offset: rapid.Int64().Draw(t, "offset"), LeaderEpoch: rapid.Int32().Draw(t, "epoch"),
			Metadata: rapid.String().Draw(t, "metadata"), CommitTimestamp: rapid.Int64().Draw(t, "time"),
			TopicID: [16]byte{15: rapid.Byte().Draw(t, "topic id")},
		}
		direct, found := strings.CutSuffix(decode(value), `},"error":null}`+"\n")
		value.UnknownTags.Set(9, []byte{1})
		if parsed := decode(value); !found || !strings.HasPrefix(parsed, direct+`,"`) {
			t.Fatalf("got %s, but the parser gives %s", direct, parsed)
		}
	})
}
