// Package mm2 is the mm2: store. It reads the checkpoints that MirrorMaker 2 writes
// to its target cluster: the source's committed offsets, translated for the copies.
package mm2

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/records"
	"github.com/kgroups/kgroups/internal/segment"
)

const topicSuffix = ".checkpoints.internal"

// Store is the checkpoints of one source cluster.
type Store struct {
	Client *cluster.Client // of MirrorMaker's target
	Alias  string          // MirrorMaker's name for the source
}

// Aliases lists the source clusters that have a checkpoints topic.
func Aliases(ctx context.Context, client *cluster.Client) (aliases []string, err error) {
	topics, err := client.TopicNames(ctx)
	for _, topic := range topics {
		if alias, found := strings.CutSuffix(topic, topicSuffix); found {
			aliases = append(aliases, alias)
		}
	}
	return aliases, err
}

// Address implements offsets.Store.
func (s *Store) Address() string { return "mm2:" + s.Alias }

// Close implements offsets.Store. The caller owns the client, so it stays open.
func (s *Store) Close() error { return nil }

// Read implements offsets.Store. The offsets belong to the client's cluster, and so does the snapshot's id.
func (s *Store) Read(ctx context.Context, query offsets.Query) (*offsets.Snapshot, error) {
	snapshot := &offsets.Snapshot{TakenAt: time.Now()}
	found := checkpoints{groups: query.GroupSelector, latest: map[string]groupCheckpoints{}}
	err := s.scan(ctx, &found)
	if err == nil {
		snapshot.ClusterID, err = s.Client.ID(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Address(), err)
	}
	if found.badKeys > 0 {
		snapshot.Gaps = []error{fmt.Errorf("%s in %s cannot be read as a checkpoint, so newer checkpoints may be missing; %w",
			format.Count(found.badKeys, "record"), s.Alias+topicSuffix, found.firstBadKey)}
	}
	groups, newest := found.byGroup()
	snapshot.Groups = query.Select(groups)
	snapshot.Sort()
	for i := range snapshot.Groups {
		if group := &snapshot.Groups[i]; group.Err != nil {
			group.Err = fmt.Errorf("%w in MirrorMaker's checkpoints; check its groups and groups.exclude settings", group.Err)
		}
	}
	if query.SkipCommits || len(groups) == 0 {
		return snapshot, nil
	}
	snapshot.Notes = []string{fmt.Sprintf("MirrorMaker's checkpoints are behind the source's offsets, so some records may be delivered again; the newest one is from %s; "+
		"if a group was rewound in the source after its last checkpoint, repeat that rewind here", newest.UTC().Format(time.RFC3339))}
	if err := s.addMissingPartitions(ctx, snapshot); err != nil {
		return nil, err
	}
	return snapshot, s.noteOtherCopies(ctx, snapshot)
}

// scan reads the whole checkpoints topic.
func (s *Store) scan(ctx context.Context, found *checkpoints) error {
	name := s.Alias + topicSuffix
	s.Client.PrepareFetch()
	ranges, err := s.Client.OffsetRanges(ctx, offsets.PartitionFilter{name: nil})
	if err != nil {
		return err
	}
	topic := ranges[name]
	if errors.Is(topic.Err, offsets.ErrTopicMissing) {
		return s.unknownAlias(ctx)
	} else if topic.Err != nil {
		return topic.Err
	}
	scans := make([]*records.Scan, len(topic.Leaders))
	for i := range scans {
		tp := offsets.TopicPartition{Topic: name, Partition: int32(i)}
		log := ranges.Of(tp)
		if log.Err != nil {
			return fmt.Errorf("%s: %w", tp, log.Err)
		}
		scans[i] = records.NewScan(tp, log.Start, log.End, func(batch *segment.Batch, decoder *segment.Decoder) (int64, error) {
			if err := batch.Verify(); err != nil {
				return 0, err
			}
			for decoder.Reset(batch); decoder.Next(); {
				found.add(tp.Partition, &decoder.Record)
			}
			return batch.LastOffset + 1, decoder.Err()
		})
		scans[i].ReadsAll()
	}
	records.Run(ctx, s.Client, scans)
	for _, scan := range scans {
		if scan.Err != nil {
			return fmt.Errorf("%s: %w", scan.TopicPartition, scan.Err)
		}
	}
	return nil
}

func (s *Store) unknownAlias(ctx context.Context) error {
	hint := "use the cluster that MirrorMaker copies to, and the alias of the cluster that it copies from"
	if aliases, _ := Aliases(ctx, s.Client); len(aliases) > 0 { // It is only a hint.
		hint = "it has checkpoints for: " + strings.Join(aliases, ", ")
	}
	return fmt.Errorf("this cluster has no topic %q; %s", s.Alias+topicSuffix, hint)
}

// noteOtherCopies names the copied topics that no group of the snapshot has a checkpoint in. Only the source knows whether a group reads them.
func (s *Store) noteOtherCopies(ctx context.Context, snapshot *offsets.Snapshot) error {
	names, err := s.Client.TopicNames(ctx)
	covered := map[string]bool{}
	for i := range snapshot.Groups {
		for topic := range offsets.CommitsByTopic(snapshot.Groups[i].Commits) {
			covered[topic] = true
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return covered[name] || !strings.HasPrefix(name, s.Alias+".") || strings.HasSuffix(name, ".internal") || name == s.Alias+".heartbeats"
	})
	if len(names) > 0 {
		snapshot.Notes = append(snapshot.Notes, fmt.Sprintf("the chosen groups have no checkpoint in %s, such as %s; if a group reads one, reset it there with --to-earliest",
			format.Count(len(names), "copied topic"), names[0]))
	}
	return err
}

// isUntranslated reports whether a checkpoint says only that the group reads the partition.
func isUntranslated(c *offsets.Commit) bool { return !c.Committed() && c.Err == nil }

// addMissingPartitions puts a group at the log start in each partition of its topics that has no checkpoint.
// MirrorMaker writes none for an offset that it cannot translate, and a consumer without an offset may start at the log end.
func (s *Store) addMissingPartitions(ctx context.Context, snapshot *offsets.Snapshot) error {
	topics := offsets.PartitionFilter{}
	for i := range snapshot.Groups {
		for topic := range offsets.CommitsByTopic(snapshot.Groups[i].Commits) {
			topics[topic] = nil
		}
	}
	ranges, err := s.Client.OffsetRanges(ctx, topics)
	if err != nil {
		return err
	}
	added, example := 0, ""
	for i := range snapshot.Groups {
		group := &snapshot.Groups[i]
		var missing []offsets.Commit
		for topic := range offsets.CommitsByTopic(group.Commits) {
			if err := ranges[topic].Err; err != nil && !errors.Is(err, offsets.ErrTopicMissing) {
				group.Err = cmp.Or(group.Err, fmt.Errorf("cannot list the partitions of topic %q: %w", topic, err))
			}
			for partition := range int32(len(ranges[topic].Leaders)) {
				tp := offsets.TopicPartition{Topic: topic, Partition: partition}
				if commit, found := group.Commit(tp); !found || isUntranslated(&commit) {
					log := ranges.Of(tp)
					missing = append(missing, offsets.Commit{TopicPartition: tp, Position: offsets.At(log.Start), Err: log.Err})
				}
			}
		}
		group.Commits = slices.DeleteFunc(group.Commits, func(c offsets.Commit) bool { return isUntranslated(&c) })
		if added += len(missing); len(missing) > 0 {
			example = cmp.Or(example, fmt.Sprintf("%s of group %q", missing[0].TopicPartition, group.Name))
			group.Commits = append(group.Commits, missing...)
			offsets.SortCommits(group.Commits)
		}
	}
	if added > 0 {
		snapshot.Notes = append(snapshot.Notes, fmt.Sprintf("MirrorMaker has no checkpoint for %s, such as %s; the log start offset is used there, so that no record is skipped",
			format.Count(added, "partition"), example))
	}
	return nil
}

// checkpoints collects the latest checkpoint of each key.
type checkpoints struct {
	groups offsets.GroupSelector

	mu          sync.Mutex
	latest      map[string]groupCheckpoints // nil for a group that is not selected
	badKeys     int
	firstBadKey error
}

type groupCheckpoints map[offsets.TopicPartition]checkpoint

type checkpoint struct {
	offsets.Position
	err       error
	deleted   bool  // by a tombstone
	partition int32 // of the checkpoints topic
	timestamp int64
}

func (c *checkpoints) add(partition int32, record *segment.Record) {
	c.mu.Lock()
	defer c.mu.Unlock()
	k, err := parseKey(record.Key)
	if err != nil {
		c.badKeys++
		c.firstBadKey = cmp.Or(c.firstBadKey, fmt.Errorf("the first is at offset %d: %w", record.Offset, err))
		return
	}
	group, known := c.latest[k.group]
	if !known {
		if c.groups.Includes(k.group) {
			group = groupCheckpoints{}
		}
		c.latest[k.group] = group
	}
	// A key can be in two partitions after partitions were added. Then only the time gives the order.
	if old, found := group[k.TopicPartition]; group == nil || found && old.partition != partition && old.timestamp > record.Timestamp {
		return
	}
	position, err := parseValue(record.Value)
	if err != nil {
		err = fmt.Errorf("the checkpoint at offset %d cannot be read: %w", record.Offset, err)
	}
	group[k.TopicPartition] = checkpoint{Position: position, deleted: record.Value == nil, err: err, partition: partition, timestamp: record.Timestamp}
}

// byGroup takes the checkpoints out of c, so that they are not in memory twice. It also returns the time of the newest one.
func (c *checkpoints) byGroup() (groups []offsets.Group, newest time.Time) {
	var millis int64
	for name, group := range c.latest {
		delete(c.latest, name)
		commits := make([]offsets.Commit, 0, len(group))
		for tp, latest := range group {
			if !latest.deleted {
				commits = append(commits, offsets.Commit{TopicPartition: tp, Position: latest.Position, Err: latest.err})
				millis = max(millis, latest.timestamp)
			}
		}
		if len(commits) > 0 {
			groups = append(groups, offsets.Group{Name: name, Commits: commits})
		}
	}
	return groups, time.UnixMilli(millis)
}
