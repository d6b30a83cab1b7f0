package translate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
)

// windowsPerWave limits the memory of the searches that run together.
const windowsPerWave = 25_000

// SourceError is a failure on the side of the source.
type SourceError struct{ Err error }

func (e *SourceError) Error() string { return e.Err.Error() }
func (e *SourceError) Unwrap() error { return e.Err }

var errNoWindow = errors.New("the snapshot has no fingerprints for this offset; export it again with --portable, and do not edit its offsets")

// A job is the commits to translate, and the two sides.
type job struct {
	Groups []offsets.Group

	// Topics maps each topic to translate to its name in the copy. Other topics are ignored.
	Topics map[string]string

	// Give one of these: the source itself, or what was captured from it earlier.
	Source Log
	Saved  *offsets.Fingerprints

	Target Log

	// TargetRanges must have been read after the commits. They need the partitions that have
	// a commit, and all partitions of a topic whose partition count differs from the source's.
	TargetRanges cluster.OffsetRanges

	// SourceScope is the partitions of the source to read, by the same rule.
	SourceScope offsets.PartitionFilter
}

// findings holds a result for each commit of a job.
type findings struct {
	fingerprints *offsets.Fingerprints
	live         bool
	places       map[string][]Result // by source topic, in the order of its windows
	times        map[timeKey][]Result
}

type timeKey struct {
	topic string
	start timeStart
}

// findPlaces finds the places of the commits in the copy. It fails only if the source cannot be read at all.
func findPlaces(ctx context.Context, r job) (*findings, error) {
	results := &findings{fingerprints: r.Saved, live: r.Saved == nil, places: map[string][]Result{}, times: map[timeKey][]Result{}}
	if results.live {
		var err error
		if results.fingerprints, err = r.capture(ctx); err != nil {
			return nil, &SourceError{err}
		}
	}
	var searches []*search
	var places [][]Result
	var sourceTopics []string
	isCopy := map[string]bool{} // by source topic: some search has found one of its records
	for _, name := range slices.Sorted(maps.Keys(r.Topics)) {
		topic := results.fingerprints.Topics[name]
		if topic == nil || r.repartitioned(name, topic) {
			continue
		}
		rest := make([]Result, len(topic.Windows))
		results.places[name] = rest
		for windows := range nearWindows(topic.Windows) {
			tp := offsets.TopicPartition{Topic: r.Topics[name], Partition: windows[0].Partition}
			searches, places = append(searches, newSearch(tp, r.TargetRanges.Of(tp), windows)), append(places, rest)
			sourceTopics, rest = append(sourceTopics, name), rest[len(windows):]
		}
	}
	for len(searches) > 0 {
		n := 0
		for count := 0; n < len(searches) && count < windowsPerWave; n++ {
			count += len(searches[n].windows)
		}
		run(ctx, r.Target, &results.fingerprints.Salt, searches[:n])
		var unclear []windowRun
		for i, s := range searches[:n] {
			if len(s.hits) > 0 {
				isCopy[sourceTopics[i]] = true
			}
			if results.live && s.sawNewerThanRead() { // A portable snapshot has had this check.
				unclear = append(unclear, windowRun{offsets.TopicPartition{Topic: sourceTopics[i], Partition: s.Partition}, s.windows})
			}
		}
		checkNewestRead(ctx, r.Source, unclear)
		p := placement{live: results.live, inWindow: map[uint64]occurrences{}}
		for i, s := range searches[:n] {
			p.search, searches[i] = s, nil
			for j := range s.windows {
				places[i][j] = p.place(&s.windows[j])
			}
		}
		searches, places, sourceTopics = searches[n:], places[n:], sourceTopics[n:]
	}
	for name := range isCopy {
		for i := range results.places[name] {
			results.places[name][i].inKnownCopy()
		}
	}
	results.searchByTime(ctx, &r)
	return results, nil
}

func (r *job) repartitioned(name string, topic *offsets.TopicFingerprints) bool {
	count := len(r.TargetRanges[r.Topics[name]].Leaders)
	return count > 0 && topic.Partitions > 0 && count != int(topic.Partitions)
}

func (r *job) capture(ctx context.Context) (*offsets.Fingerprints, error) {
	ranges, err := r.Source.OffsetRanges(ctx, r.SourceScope)
	if err != nil {
		return nil, err
	}
	fingerprints := captureWindows(ctx, r.Source, ranges, r.Groups)
	var byTime []string
	for name, topic := range fingerprints.Topics {
		if r.repartitioned(name, topic) {
			byTime = append(byTime, name)
		}
	}
	findEarliest(ctx, r.Source, ranges, fingerprints, byTime, MaxSearch)
	return fingerprints, nil
}

func (r *findings) searchByTime(ctx context.Context, request *job) {
	starts := map[timeKey]*timeSearch{}
	var searches, longer []*search
	for i := range request.Groups {
		for name, commits := range offsets.CommitsByTopic(request.Groups[i].Commits) {
			if _, wanted := request.Topics[name]; !wanted || !r.byTime(name) {
				continue
			}
			start, err := startTime(r.fingerprints.Topics[name], commits, r.live)
			if key := (timeKey{name, start}); err == nil && starts[key] == nil {
				starts[key] = newTimeSearch(start, request.TargetRanges[request.Topics[name]])
				searches = append(searches, starts[key].searches...)
			}
		}
	}
	run(ctx, request.Target, &r.fingerprints.Salt, searches)
	for _, t := range starts {
		longer = append(longer, t.longerSearches()...)
	}
	run(ctx, request.Target, &r.fingerprints.Salt, longer)
	for key, t := range starts {
		r.times[key] = t.results()
	}
}

// byTime reports whether the copy of a topic that was translated has another number of partitions.
func (r *findings) byTime(topic string) bool {
	_, placed := r.places[topic]
	return !placed && r.fingerprints.Topics[topic] != nil
}

// of returns the result for a commit in a topic that is not translated by time.
func (r *findings) of(commit *offsets.Commit) *Result {
	i, err := findWindow(r.fingerprints.Topics[commit.Topic], commit)
	if err != nil {
		return &Result{Err: err}
	}
	return &r.places[commit.Topic][i]
}

// ofTopic takes the commits of one group in a topic that is translated by time, and returns a result for each partition of the copy.
func (r *findings) ofTopic(commits []offsets.Commit) ([]Result, error) {
	start, err := startTime(r.fingerprints.Topics[commits[0].Topic], commits, r.live)
	if err != nil {
		return nil, err
	}
	return r.times[timeKey{commits[0].Topic, start}], nil
}

func findWindow(topic *offsets.TopicFingerprints, commit *offsets.Commit) (int, error) {
	if commit.Err == nil && topic != nil {
		if i, found := topic.Find(commit.Partition, commit.Offset()); found {
			return i, nil
		}
	}
	return 0, &SourceError{cmp.Or(commit.Err, errNoWindow)}
}
