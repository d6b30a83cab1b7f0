package offsetlog

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/segment"
)

func decodeOne(d *decoder, key, value []byte) *Record {
	d.records.Record = segment.Record{Key: key, Value: value, Timestamp: -1}
	d.decodeKey()
	d.decodeValue()
	return &d.record
}

// No fixture has the oldest versions, so kmsg writes them.
func TestEveryCommitVersion(t *testing.T) {
	for version := range int16(5) {
		key := kmsg.OffsetCommitKey{Version: min(version, 1), Group: "g", Topic: "t", Partition: 3}
		value := kmsg.OffsetCommitValue{Version: version, Offset: 42, LeaderEpoch: 5, Metadata: "m", CommitTimestamp: 1000, ExpireTimestamp: 2000, TopicID: [16]byte{9}}
		want := Commit{CommitTime: 1000, ExpireTime: -1}
		want.Topic, want.Partition, want.Position = "t", 3, offsets.NewPosition(42, -1, "m")
		switch version {
		case 1:
			want.ExpireTime = 2000
		case 3:
			want.SetLeaderEpoch(5)
		case 4:
			want.SetLeaderEpoch(5)
			want.TopicID = value.TopicID
		}
		if r := decodeOne(newDecoder(), key.AppendTo(nil), value.AppendTo(nil)); r.Err != nil || r.Commit != want || r.Timestamp != 1000 {
			t.Errorf("version %d: %+v", version, r)
		}
	}
}

func TestEveryClassicGroupVersion(t *testing.T) {
	subscription := (&kmsg.ConsumerMemberMetadata{Topics: []string{"orders"}}).AppendTo(nil)
	for version := range int16(5) {
		for protocol, wantField := range map[string]string{"consumer": "topics", "connect": "raw"} {
			value := kmsg.GroupMetadataValue{Version: version, ProtocolType: protocol, Generation: 7, Members: []kmsg.GroupMetadataValueMember{
				{MemberID: "m", SessionTimeoutMillis: 9, Subscription: subscription, Assignment: []byte("odd")},
			}}
			r := decodeOne(newDecoder(), (&kmsg.GroupMetadataKey{Version: 2, Group: "g"}).AppendTo(nil), value.AppendTo(nil))
			_, members := r.Value.Find("members")
			if r.Err != nil || r.Value.Int("generation") != 7 || len(members) == 0 {
				t.Fatalf("version %d: %+v", version, r)
			}
			_, decoded := members[1:].Find("subscription")
			_, assignment := members[1:].Find("assignment")
			if field, _ := decoded.Find(wantField); field.Kind == Null || assignment.Text("raw") != "odd" || members[1:].Int("session_timeout") != 9 {
				t.Errorf("version %d of %s: %+v", version, protocol, members)
			}
		}
	}
}

// The values follow the schemas in the coordinator's jar of each release.
func TestEarlyAccessLayouts(t *testing.T) {
	const four, id, group, member = "\x00\x00\x00\x04", "0123456789abcdef", "\x00\x01g", "\x00\x01g\x00\x01m"
	const partitions, topics = "\x02" + id + "\x02" + four + "\x00", "\x02" + id + "\x02t" + four + "\x01\x00"
	const initialized, assignorData = "\x02" + id + "\x02t\x02" + four + "\x00\x01", "\x00\x00\x01"
	for _, test := range []struct{ release, key, value, field string }{
		{"3.7", "\x04" + group, four + topics, "epoch"},
		{"3.7", "\x05" + member, "\x00\x00\x02c\x02h\x02\x02t\x00" + four + "\x00\x01", "assignors"},
		{"3.7", "\x07" + member, "\x00" + partitions + assignorData, "metadata_version"},
		{"3.7", "\x07" + member, "\x00\x01" + assignorData, "metadata_version"},
		{"3.7", "\x08" + member, four + four + four + partitions + "\x01\x01\x00" + assignorData, "target_member_epoch"},
		{"3.8", "\x04" + group, topics, "topics"},
		{"3.9", "\x09" + group, initialized, "initialized_topics"},
		{"4.0", "\x09" + group, topics, "topics"},
		{"4.0", "\x0b" + group, four, "epoch"},
		{"4.0", "\x0f" + group, initialized, "initialized_topics"},
	} {
		r := decodeOne(newDecoder(), []byte("\x00"+test.key), []byte("\x00\x00"+test.value+"\x00"))
		if field, content := r.Value.Find(test.field); r.Err != nil || field.Kind == Null || field.Kind == List && test.field != "assignors" && len(content) == 0 {
			t.Errorf("type %d of Kafka %s: %+v", test.key[0], test.release, r)
		}
	}
}

func eachFixtureRecord(t testing.TB, use func(key, value []byte)) {
	t.Helper()
	paths, _ := filepath.Glob("testdata/*/*/*.log")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, batch := range (segment.Run{Data: data}).Batches() {
			var records segment.Decoder
			for records.Reset(batch); !batch.Control() && records.Next(); {
				use(records.Record.Key, records.Record.Value)
			}
		}
	}
}

func TestDecodingAllocatesNothing(t *testing.T) {
	d := newDecoder()
	eachFixtureRecord(t, func(key, value []byte) {
		if allocations := testing.AllocsPerRun(5, func() { decodeOne(d, key, value) }); allocations > 0 {
			t.Fatalf("%v allocations for %+v", allocations, d.record)
		}
	})
}

func TestAShortenedValueIsDamage(t *testing.T) {
	d := newDecoder()
	eachFixtureRecord(t, func(key, value []byte) {
		if len(value) > 0 && !decodeOne(d, key, value[:len(value)-1]).Damaged() {
			t.Fatalf("passed: %+v", d.record)
		}
	})
}

// walkAll panics if a span reaches beyond its parent.
func walkAll(fields Fields) (count int) {
	for _, content := range fields[:len(fields):len(fields)].All() {
		count += 1 + walkAll(content)
	}
	return count
}

func FuzzRecord(f *testing.F) {
	seen := map[[2]int]bool{}
	eachFixtureRecord(f, func(key, value []byte) {
		if shape := [2]int{int(key[1]), len(value) / 16}; !seen[shape] {
			seen[shape] = true
			f.Add(key, value)
		}
	})
	f.Fuzz(func(t *testing.T, key, value []byte) {
		r := decodeOne(newDecoder(), key, value)
		if walkAll(r.Key) != len(r.Key) || walkAll(r.Value) != len(r.Value) || len(r.Value) > 20*(len(value)+1) {
			t.Errorf("%+v", r)
		}
		h := newHistoryBuilder("", HistoryQuery{}, 0)
		h.observe(r, 0)
		h.flushMemberChanges()
	})
}

func TestWhichCommitsAreSkips(t *testing.T) {
	for name, test := range map[string]struct {
		members    map[string]Member
		generation int64
		backup     *offsets.Plan
		want       int
	}{
		"with a member":          {map[string]Member{"a": {}}, 1, nil, 0},
		"never had members":      {map[string]Member{}, 0, nil, 0},
		"members have left":      {map[string]Member{}, 2, nil, maxSkips},
		"a backup for each jump": {nil, -1, &offsets.Plan{}, 19},
	} {
		h := newHistoryBuilder("billing", HistoryQuery{FindWrite: func(Event) *offsets.Plan { return test.backup }}, 0)
		h.members, h.generation = test.members, test.generation
		for i := range int64(20) {
			h.apply(&change{Commit: Commit{Position: offsets.At(i)}, logOffset: i})
		}
		if got := len(slices.DeleteFunc(h.Events, func(e *Event) bool { return e.Kind != SkipEvent })); got != test.want {
			t.Errorf("%s: %d skips, want %d", name, got, test.want)
		}
	}
}
