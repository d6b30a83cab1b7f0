package mm2

import (
	"bytes"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/segment"
)

func encodeKey(group, topic string, partition int32) []byte {
	return kbin.AppendInt32(kbin.AppendString(kbin.AppendString(nil, group), topic), partition)
}

func encodeValue(source, target int64, metadata string) []byte {
	return kbin.AppendString(kbin.AppendInt64(kbin.AppendInt64([]byte{0, 0}, source), target), metadata)
}

func TestTheLatestCheckpointCounts(t *testing.T) {
	type written struct {
		partition int32
		timestamp int64
		value     []byte
	}
	const damaged = -2
	for name, c := range map[string]struct {
		records []written
		want    int64
	}{
		"a rewind":                          {[]written{{0, 1, encodeValue(90, 80, "")}, {0, 2, encodeValue(20, 10, "")}}, 10},
		"a clock that went back":            {[]written{{0, 2, encodeValue(90, 80, "")}, {0, 1, encodeValue(20, 10, "")}}, 10},
		"an older one in another partition": {[]written{{1, 2, encodeValue(20, 10, "")}, {0, 1, encodeValue(90, 80, "")}}, 10},
		"a tombstone":                       {[]written{{0, 1, encodeValue(90, 80, "")}, {0, 2, nil}}, offsets.None},
		"no translation":                    {[]written{{0, 1, encodeValue(90, 80, "")}, {0, 2, encodeValue(5, -1, "")}}, offsets.None},
		"a later version":                   {[]written{{0, 1, encodeValue(90, 80, "")}, {0, 2, []byte{0, 1}}}, damaged},
		"an empty value":                    {[]written{{0, 1, encodeValue(90, 80, "")}, {0, 2, []byte{}}}, damaged},
	} {
		found := checkpoints{groups: offsets.Named("g"), latest: map[string]groupCheckpoints{}}
		found.add(0, &segment.Record{Key: encodeKey("other", "t", 0), Value: encodeValue(1, 1, "")})
		for _, r := range c.records {
			found.add(r.partition, &segment.Record{Key: encodeKey("g", "t", 0), Value: r.value, Timestamp: r.timestamp})
		}
		got := int64(offsets.None)
		if groups, _ := found.byGroup(); len(groups) > 0 {
			if got = groups[0].Commits[0].Offset(); groups[0].Commits[0].Err != nil {
				got = damaged
			}
		}
		if got != c.want {
			t.Errorf("after %s: got %d, want %d", name, got, c.want)
		}
	}
}

// Whatever is accepted must be exactly what MirrorMaker would write for it.
func FuzzCheckpoint(f *testing.F) {
	f.Add(encodeKey("billing", "prod.orders", 3), encodeValue(1200, 850, "note"))
	f.Add([]byte{0xff, 0xff, 0, 1, 't', 0, 0, 0, 0}, append(encodeValue(1, 1, "")[:18], 0xff, 0xff))
	f.Fuzz(func(t *testing.T, rawKey, rawValue []byte) {
		if k, err := parseKey(rawKey); err == nil && !bytes.Equal(encodeKey(k.group, k.Topic, k.Partition), rawKey) {
			t.Errorf("the key %x was read as %+v", rawKey, k)
		}
		position, err := parseValue(rawValue)
		const sourceEnd = 10
		if position.Committed() && (err != nil || !bytes.Equal(encodeValue(0, position.Offset(), position.Metadata)[sourceEnd:], rawValue[sourceEnd:])) {
			t.Errorf("the value %x was read as %+v, %v", rawValue, position, err)
		}
	})
}
