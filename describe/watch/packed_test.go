package watch

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/testing/reporttest"
)

// randomize sets every number and flag below v, so that a field which is not packed shows.
func randomize(t *testing.T, random *rand.Rand, v reflect.Value) {
	v = reflect.NewAt(v.Type(), unsafe.Pointer(v.UnsafeAddr())).Elem() // The fields are not exported.
	switch number := int64(random.Uint64()) >> random.IntN(70); {
	case v.CanInt():
		v.SetInt(number)
	case v.CanUint():
		v.SetUint(uint64(number))
	case v.Kind() == reflect.Bool:
		v.SetBool(number < 0)
	case v.Kind() == reflect.Array:
		for i := range v.Len() {
			randomize(t, random, v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			randomize(t, random, v.Field(i))
		}
	case v.Type() == reflect.TypeFor[*progress]():
		if random.IntN(4) > 0 {
			v.Set(reflect.ValueOf(&progress{}))
			randomize(t, random, v.Elem())
		}
	case v.Type() != reflect.TypeFor[*topicHistory]():
		t.Fatalf("cannot make a random %v", v.Type())
	}
}

// assignInTurn gives the rows to the members in turn, as the round-robin assignor does.
func assignInTurn(group *describe.Group, members int) {
	group.Members = make([]offsets.Member, members)
	for i := range group.Rows {
		group.Rows[i].Member = &group.Members[i%members]
		group.Rows[i].Member.ID = string(rune('a' + i%members))
	}
}

func TestPackingLosesNothing(t *testing.T) {
	random, topics := rand.New(rand.NewPCG(1, 2)), []*topicHistory{{name: "a"}, {name: "b"}, {name: "c"}}
	var w workspace
	want := map[*groupHistory][]partitionHistory{}
	for count := range 60 {
		g, partitions := &groupHistory{}, make([]partitionHistory, count)
		for i := range partitions {
			randomize(t, random, reflect.ValueOf(&partitions[i]).Elem())
			partitions[i].topic = topics[i*len(topics)/count]
		}
		group := reporttest.New("g", true, make([]reporttest.Offsets, count)...).Groups[0]
		assignInTurn(group, 1+count%5)
		w.unpack(g)
		g.partitions, want[g] = slices.Clone(partitions), partitions
		w.pack(group)
	}
	w.unpack(&groupHistory{})
	for g, partitions := range want {
		if w.unpack(g); !slices.EqualFunc(g.partitions, partitions, func(a, b partitionHistory) bool { return reflect.DeepEqual(a, b) }) {
			t.Fatalf("got %+v, want %+v", g.partitions, partitions)
		}
	}
}

func TestTheFullHistoryOfABusyGroupIsSmall(t *testing.T) {
	const rows, members = 50, 5
	for sparklines, limit := range map[bool]int{false: 35, true: 65} {
		random, partitions := rand.New(rand.NewPCG(1, 2)), make([]reporttest.Offsets, rows)
		for i := range partitions {
			start := random.Int64N(1e9)
			partitions[i] = reporttest.Offsets{start, start + random.Int64N(1e5)}
		}
		h := newHistory(Options{Interval: 2 * time.Second, StallAfter: 15 * time.Second, sparklines: sparklines})
		for sample := range 100 {
			for i := range partitions {
				if partitions[i][1] += random.Int64N(1000); (sample+i%members)%3 == 0 { // Members commit at different times.
					partitions[i][0] = min(partitions[i][0]+random.Int64N(3000), partitions[i][1])
				}
			}
			report := reporttest.New("g", true, partitions...)
			assignInTurn(report.Groups[0], members)
			h.add(report, readTime{at: 500_000*time.Hour + time.Duration(sample)*2*time.Second + time.Duration(random.IntN(1e8)), uncertainty: time.Duration(random.IntN(1e8))})
		}
		size := len(h.groups["g"].packed.data) / rows
		if t.Logf("sparklines %v: %d bytes for each row", sparklines, size); size > limit {
			t.Errorf("want at most %d", limit)
		}
	}
}

// The only group stays unpacked from one sample to the next, and each rewind gives it new progress.
func TestTheWorkspaceOfOneGroupDoesNotGrow(t *testing.T) {
	h := newHistory(Options{Interval: 2 * time.Second, StallAfter: 15 * time.Second})
	for sample := range 1000 {
		report := reporttest.New("g", true, reporttest.Offsets{int64(sample % 5), 100})
		h.add(report, readTime{at: time.Hour + time.Duration(sample)*2*time.Second})
	}
	if count := len(h.workspace.progresses); count > 2 {
		t.Errorf("the workspace has %d progresses for one partition", count)
	}
}
