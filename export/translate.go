package export

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/store"
	"github.com/kgroups/kgroups/internal/translate"
)

// A side is one of the two stores of a diff.
type side struct {
	store    *store.Store
	snapshot *offsets.Snapshot

	// origins is set if the snapshot was translated. It has an entry for each commit, by group.
	origins map[string][]translate.Origin
}

// readFilter includes both names of each topic, because it is not yet known which side is the copy.
func (c Comparison) readFilter() offsets.PartitionFilter {
	filter := c.Mapping.Filter(c.Partitions)
	maps.Copy(filter, c.Partitions)
	return filter
}

// translate gives the original's snapshot the topic names and offsets of the copy, and returns notes for the user.
func (c Comparison) translate(ctx context.Context, a, b *side) ([]string, error) {
	original, copied := a, b
	if b.snapshot.Fingerprints != nil && a.store.Cluster != nil || !c.mapsOnto(a, b) && c.mapsOnto(b, a) {
		original, copied = b, a
	}
	keepPartitions(original.snapshot, c.Partitions)
	keepPartitions(copied.snapshot, c.Mapping.Filter(c.Partitions))
	switch wanted := c.Mapping.Given() || a.store.Remote || b.store.Remote || original.snapshot.Fingerprints != nil; {
	case copied.store.Cluster == nil && c.Mapping.Given():
		return nil, fmt.Errorf("--map-topic and --topic-prefix need the copy to be a running cluster, and %s is not one", copied.store.Address())
	case copied.store.Cluster == nil || !wanted:
		return untranslatedNote(a.snapshot.ClusterID != b.snapshot.ClusterID && a.snapshot.ClusterID != "" && b.snapshot.ClusterID != ""), nil
	}
	translated, err := translate.Snapshot(ctx, translate.Request{
		Snapshot: original.snapshot, Address: original.store.Address(), Scope: c.Partitions, Mapping: c.Mapping, SameOffsets: c.SameOffsets,
		Source: translate.Cluster(original.store.Cluster), Target: translate.Cluster(copied.store.Cluster),
	})
	if err != nil {
		return nil, err
	}
	original.snapshot, original.origins = translated.Snapshot, map[string][]translate.Origin{}
	for i := range translated.Groups {
		group := &translated.Groups[i]
		original.origins[group.Name] = translated.Origins[i]
		for j, origin := range translated.Origins[i] {
			if origin.Result != nil && origin.Problem != 0 {
				group.Commits[j].Position, group.Commits[j].Err = offsets.NoCommit(), origin.Problem
			}
		}
	}
	notes := untranslatedNote(len(translated.Untranslated) > 0 && !c.SameOffsets)
	if translated.Missing != nil {
		notes = append(notes, translated.Missing.Error())
	}
	return notes, nil
}

func untranslatedNote(needed bool) []string {
	if !needed {
		return nil
	}
	return []string{"the stores belong to different clusters or topics and could not be translated, so equal offsets may point to different records"}
}

// mapsOnto reports whether the mapping turns a topic of one side into another topic that the other side has.
func (c Comparison) mapsOnto(from, to *side) bool {
	if !c.Mapping.Given() {
		return false
	}
	copies := topicNames(to.snapshot)
	for name := range topicNames(from.snapshot) {
		if mapped := c.Mapping.Name(name); mapped != name && copies[mapped] {
			return true
		}
	}
	return false
}

func topicNames(snapshot *offsets.Snapshot) map[string]bool {
	names := map[string]bool{}
	for i := range snapshot.Groups {
		for name := range offsets.CommitsByTopic(snapshot.Groups[i].Commits) {
			names[name] = true
		}
	}
	return names
}

func keepPartitions(snapshot *offsets.Snapshot, filter offsets.PartitionFilter) {
	for i := 0; len(filter) > 0 && i < len(snapshot.Groups); i++ {
		group := &snapshot.Groups[i]
		group.Commits = slices.DeleteFunc(group.Commits, func(c offsets.Commit) bool { return !filter.Includes(c.TopicPartition) })
	}
}

// sameRecord reports whether the commit in the copy leads to the record that the translated one does.
func (r *DiffRow) sameRecord() bool {
	if r.origin == nil || r.origin.Kind != offsets.Exact {
		return false
	}
	within := func(c *offsets.Commit) bool { return r.origin.First <= c.Offset() && c.Offset() <= r.origin.Last }
	return within(r.a) && within(r.b)
}

// storedOffset is the offset that a side holds, before any translation.
func (r *DiffRow) storedOffset(commit *offsets.Commit) format.Value {
	if r.origin != nil && commit == r.translated {
		return format.IntOrNull(r.origin.Offset)
	}
	return format.IntOrNull(offsetOf(commit))
}

func (r *DiffRow) translatedOffset() format.Value { return format.IntOrNull(offsetOf(r.translated)) }

func (r *DiffRow) translation() format.Value {
	if r.origin == nil || r.translated.Err != nil {
		return format.Null()
	}
	return format.Text(r.origin.Kind.String())
}
