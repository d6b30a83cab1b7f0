package offsetlog

import (
	"bytes"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/offsets"
)

// checkAgainstParser reports whether readValue accepts the bytes, and fails if the parser reads them differently.
func checkAgainstParser(t *testing.T, data []byte) (accepted bool) {
	d, direct := newDecoder(), Commit{}
	d.layout = &d.layouts[0]
	if direct.readKey(data) {
		err := d.key.message(data, d.layout.key, 0, false)
		if key := d.key.out; err != nil || key[0].Kind != String || direct.TopicPartition != (offsets.TopicPartition{Topic: key[0].Text, Partition: int32(key[1].Int)}) {
			t.Fatalf("key %x is read as %+v, but parsed as %+v, %v", data, direct, key, err)
		}
	}
	if direct = (Commit{}); !direct.readValue(data) {
		return false
	}
	if err := d.parseValue(data, int16(data[0])<<8|int16(data[1])); err != nil {
		t.Fatalf("value %x is read as %+v, but the parser says: %v", data, direct, err)
	}
	parsed := Record{Value: d.value.out}
	if parsed.readCommit(); parsed.Commit != direct || len(parsed.Value) != 6 || parsed.Value[2].Kind != String {
		t.Fatalf("value %x is read as %+v, but parsed as %+v", data, direct, parsed.Value)
	}
	return true
}

func usualCommitValues() (values [][]byte) {
	for _, value := range []kmsg.OffsetCommitValue{{Version: 3}, {Version: 4}, {Version: 4, TopicID: [16]byte{9, 15: 1}}} {
		value.Offset, value.LeaderEpoch, value.Metadata, value.CommitTimestamp = 42, 5, "m", 1000
		values = append(values, value.AppendTo(nil))
	}
	return values
}

func TestUsualCommitsAreReadAsTheParserReadsThem(t *testing.T) {
	for _, value := range usualCommitValues() {
		if !checkAgainstParser(t, value) {
			t.Errorf("%x is left to the parser", value)
		}
		checkAgainstParser(t, append(bytes.Clone(value), 0))
		for i := range value {
			checkAgainstParser(t, value[:i])
			for b := range 256 {
				changed := bytes.Clone(value)
				changed[i] = byte(b)
				checkAgainstParser(t, changed)
			}
		}
	}
}

func FuzzUsualCommit(f *testing.F) {
	f.Add([]byte("\x00\x01t\x00\x00\x00\x03"))
	for _, value := range usualCommitValues() {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkAgainstParser(t, data) })
}
