package translate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
)

// Request asks what the offsets of a snapshot are in a target cluster.
type Request struct {
	Snapshot *offsets.Snapshot
	Address  string                  // of the snapshot's store, for messages
	Scope    offsets.PartitionFilter // what the snapshot was limited to

	// Source is the cluster that the snapshot was just read from. It is nil for any
	// other store; only a snapshot with fingerprints can be translated then.
	Source, Target Log

	Mapping Mapping

	// SameOffsets only renames the topics.
	SameOffsets bool
}

// Translated is a snapshot with the topic names and the offsets of the target.
type Translated struct {
	*offsets.Snapshot

	// Origins has an entry for each commit of each group.
	Origins [][]Origin

	// Ranges are those of the target, for every commit.
	Ranges cluster.OffsetRanges

	// Untranslated are the topics, by their new names, that are another log in the target but keep their offsets.
	Untranslated []string

	// Missing is about the first topic that the target does not have, if there is one.
	Missing error
}

// Origin says where a commit of a Translated snapshot comes from.
type Origin struct {
	Offset  int64 // in the source; offsets.None if the topic was translated by time
	*Result       // nil if the offset was not translated
}

// Snapshot translates the offsets in each topic that is another log in the target than in the source.
func Snapshot(ctx context.Context, r Request) (*Translated, error) {
	ids, scope := topicsOf(r.Snapshot)
	names := scope.Topics()
	if err := r.Mapping.checkDistinct(names); err != nil {
		return nil, err
	}
	if complete(r.Snapshot) {
		if err := r.Mapping.checkUsed(names); err != nil {
			return nil, err
		}
	}
	j := job{Topics: map[string]string{}, Source: r.Source, Saved: r.Snapshot.Fingerprints, Target: r.Target, SourceScope: offsets.PartitionFilter{}}
	counts, err := r.readBothSides(ctx, &j, scope)
	if err != nil {
		return nil, err
	}
	targetID, err := r.Target.ID(ctx)
	if err != nil {
		return nil, err
	}
	t := &Translated{Ranges: j.TargetRanges}
	whole := offsets.PartitionFilter{}
	for _, name := range names {
		copied := j.TargetRanges[r.Mapping.Name(name)]
		switch {
		case errors.Is(copied.Err, offsets.ErrTopicMissing):
			if t.Missing == nil {
				existing, _ := r.Target.TopicNames(ctx) // They are only for a suggestion.
				t.Missing = r.Mapping.missingTopic(name, existing)
			}
		case r.sameLog(name, ids[name], copied.Topic, targetID):
		case r.SameOffsets || j.Source == nil && j.Saved == nil:
			t.Untranslated = append(t.Untranslated, copied.Name)
		case counts[name] == 0 || copied.Err != nil || counts[name] == len(copied.Leaders):
			j.Topics[name], j.SourceScope[name] = copied.Name, scope[name]
		case r.Scope[name] != nil:
			return nil, fmt.Errorf("the topic %q has %d partitions and its copy has %d, so single partitions cannot be translated; give --topic %s without partitions", name, counts[name], len(copied.Leaders), name)
		default:
			j.Topics[name], j.SourceScope[name], whole[copied.Name] = copied.Name, nil, nil
		}
	}
	if len(whole) > 0 {
		ranges, err := r.Target.OffsetRanges(ctx, whole)
		if err != nil {
			return nil, err
		}
		maps.Copy(j.TargetRanges, ranges)
	}
	var found *findings
	if j.Groups = r.Snapshot.Groups; len(j.Topics) > 0 {
		if found, err = findPlaces(ctx, j); err != nil {
			return nil, r.locate(err)
		}
	}
	t.build(&r, &j, found)
	return t, ctx.Err()
}

// readBothSides reads the ranges of the target, and returns the partition counts of the source.
func (r *Request) readBothSides(ctx context.Context, j *job, scope offsets.PartitionFilter) (map[string]int, error) {
	counts := map[string]int{}
	var read sync.WaitGroup
	var sourceErr, targetErr error
	if j.Saved != nil {
		for name, topic := range j.Saved.Topics {
			counts[name] = int(topic.Partitions)
		}
	} else if j.Source != nil && !r.SameOffsets {
		read.Go(func() {
			topics, err := j.Source.Topics(ctx, scope.Topics())
			for name, topic := range topics {
				counts[name] = len(topic.Leaders)
			}
			if err != nil {
				sourceErr = r.locate(&SourceError{err})
			}
		})
	}
	j.TargetRanges, targetErr = r.Target.OffsetRanges(ctx, r.Mapping.Filter(scope))
	read.Wait()
	return counts, cmp.Or(targetErr, sourceErr)
}

// sameLog needs no proof from a source that cannot be translated anyway, such as a CSV file.
func (r *Request) sameLog(name string, id offsets.TopicID, target *cluster.Topic, targetID string) bool {
	switch sourceID := r.Snapshot.ClusterID; {
	case name != target.Name || sourceID != "" && targetID != "" && sourceID != targetID:
		return false
	case id.Known() && target.ID.Known():
		return id == target.ID
	}
	return r.Source == r.Target || r.Source == nil && r.Snapshot.Fingerprints == nil
}

// locate says which of the two clusters an error comes from.
func (r *Request) locate(err error) error {
	if _, inSource := errors.AsType[*SourceError](err); inSource {
		return fmt.Errorf("in %s: %w", r.Address, err)
	}
	return fmt.Errorf("in the target cluster: %w", err)
}

func topicsOf(snapshot *offsets.Snapshot) (map[string]offsets.TopicID, offsets.PartitionFilter) {
	ids := map[string]offsets.TopicID{}
	var partitions offsets.PartitionSet
	for i := range snapshot.Groups {
		for name, commits := range offsets.CommitsByTopic(snapshot.Groups[i].Commits) {
			ids[name] = commits[0].TopicID
			for j := range commits {
				partitions.Add(commits[j].TopicPartition)
			}
		}
	}
	return ids, partitions.Filter()
}

func complete(snapshot *offsets.Snapshot) bool {
	return len(snapshot.Gaps) == 0 && !slices.ContainsFunc(snapshot.Groups, func(g offsets.Group) bool {
		return g.Err != nil && !errors.Is(g.Err, offsets.ErrGroupNotFound)
	})
}

func (t *Translated) build(r *Request, j *job, found *findings) {
	t.Snapshot = new(*r.Snapshot)
	t.Groups, t.Origins, t.Fingerprints = slices.Clone(t.Groups), make([][]Origin, len(t.Groups)), nil
	for i := range t.Groups {
		group := &t.Groups[i]
		var runs [][]offsets.Commit
		for _, commits := range offsets.CommitsByTopic(group.Commits) {
			runs = append(runs, commits)
		}
		slices.SortFunc(runs, func(a, b []offsets.Commit) int {
			return cmp.Compare(r.Mapping.Name(a[0].Topic), r.Mapping.Name(b[0].Topic))
		})
		group.Commits, t.Origins[i] = make([]offsets.Commit, 0, len(group.Commits)), make([]Origin, 0, len(group.Commits))
		for _, commits := range runs {
			_, translated := j.Topics[commits[0].Topic]
			copied := t.Ranges[r.Mapping.Name(commits[0].Topic)]
			if translated && found.byTime(commits[0].Topic) {
				t.addByTime(r, i, copied, commits, found)
				continue
			}
			for _, commit := range commits {
				var result *Result
				if translated && commit.Err == nil {
					result = found.of(&commit)
				}
				t.add(r, i, copied, commit, result)
			}
		}
	}
}

func (t *Translated) addByTime(r *Request, group int, copied *cluster.TopicRanges, commits []offsets.Commit, found *findings) {
	results, err := found.ofTopic(commits)
	for partition := range copied.Leaders {
		result := &Result{Err: err}
		if err == nil {
			result = &results[partition]
		}
		t.add(r, group, copied, offsets.Commit{TopicPartition: offsets.TopicPartition{Partition: int32(partition)}}, result)
	}
}

func (t *Translated) add(r *Request, group int, copied *cluster.TopicRanges, commit offsets.Commit, result *Result) {
	t.Origins[group] = append(t.Origins[group], Origin{Offset: commit.Offset(), Result: result})
	switch commit.Topic = copied.Name; {
	case commit.Err != nil:
		commit.Err = r.locate(&SourceError{commit.Err})
	case result == nil:
	case result.Err != nil:
		commit.Position, commit.Err = offsets.NoCommit(), r.locate(result.Err)
	case result.Kind == offsets.Exact: // The metadata is about the record, but the leader epoch is about the other log.
		commit.Position, commit.TopicID = offsets.NewPosition(result.Offset, offsets.None, commit.Metadata), copied.ID
	default:
		commit.Position, commit.TopicID = offsets.At(result.Offset), copied.ID
	}
	t.Groups[group].Commits = append(t.Groups[group].Commits, commit)
}

// Portable adds fingerprints to a snapshot that was just read from a cluster. A commit
// whose records cannot be read gets an error.
func Portable(ctx context.Context, source Log, snapshot *offsets.Snapshot) error {
	_, scope := topicsOf(snapshot)
	for name := range scope {
		scope[name] = nil // The copy may have another partition count, and then all partitions matter.
	}
	ranges, err := source.OffsetRanges(ctx, scope)
	if err != nil {
		return err
	}
	fingerprints := captureWindows(ctx, source, ranges, snapshot.Groups)
	findEarliest(ctx, source, ranges, fingerprints, scope.Topics(), MaxSavedLag)
	var runs []windowRun
	for name, topic := range fingerprints.Topics {
		for windows := range nearWindows(topic.Windows) {
			if first := &windows[0]; first.Err == nil && first.Offset > firstLookBack {
				runs = append(runs, windowRun{offsets.TopicPartition{Topic: name, Partition: first.Partition}, windows})
			}
		}
	}
	checkNewestRead(ctx, source, runs)
	snapshot.Fingerprints = fingerprints
	for i := range snapshot.Groups {
		for name, commits := range offsets.CommitsByTopic(snapshot.Groups[i].Commits) {
			for j := range commits {
				if n, err := findWindow(fingerprints.Topics[name], &commits[j]); err == nil && fingerprints.Topics[name].Windows[n].Err != nil {
					commits[j].Position, commits[j].Err = offsets.NoCommit(), fingerprints.Topics[name].Windows[n].Err
				}
			}
		}
	}
	return ctx.Err()
}
