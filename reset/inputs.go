package reset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/heap"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/translate"
)

// inputs are everything that is read before planning. Each intent reads only what it needs.
type inputs struct {
	now time.Time

	// The store to write to.
	address  string
	traits   offsets.Traits
	selector offsets.GroupSelector
	current  *offsets.Snapshot
	readAt   time.Time
	hidden   map[string][]string // from Job.FindHidden, for the groups that are to be deleted
	history  history

	// For --idle-for.
	idle      IdleGroups
	idleSince time.Time

	// The cluster that has the topics.
	clusterID  string
	topics     map[string]*cluster.Topic
	partitions []offsets.TopicPartition // those that --topic selects
	ranges     cluster.OffsetRanges
	atTime     map[offsets.TopicPartition]cluster.ListedOffset

	// Where the new offsets come from.
	source          *offsets.Snapshot
	translated      *translate.Translated // set if source is the result of a translation
	saved           *offsets.Plan
	undoes          bool // saved is the result of reversed
	sourceClusterID string

	// plannedOnce lets the planner drop the rows of saved and of source as it goes, which makes room for the plan.
	plannedOnce bool

	// The write that is undone, and the name that the user gave it.
	undone     *ownWrite
	undoneName string
}

// Neither of these is true if one of the two cluster ids is unknown.
func (in *inputs) fromSameCluster() bool {
	return in.clusterID != "" && in.sourceClusterID == in.clusterID
}

func (in *inputs) fromOtherCluster() bool {
	return in.clusterID != "" && in.sourceClusterID != "" && !in.fromSameCluster()
}

// A reader fills in the inputs.
type reader struct {
	inputs
	job *Job
}

func (j *Job) readInputs(ctx context.Context) (*inputs, error) {
	r := &reader{job: j, inputs: inputs{now: time.Now(), address: j.Store.Address()}}
	return &r.inputs, j.Intent.read(ctx, r)
}

// readGroups reads what the selected groups hold now, and the store's traits.
func (r *reader) readGroups(ctx context.Context, selector offsets.GroupSelector) (err error) {
	move, _ := r.job.Intent.(Move)
	query := offsets.Query{GroupSelector: selector, Stable: true, BeforeWrite: true, CheckView: move.AllTopics}
	r.startRecent(ctx, selector)
	if r.current, err = r.job.Store.Read(ctx, query); err != nil {
		return err
	}
	r.selector, r.readAt, r.clusterID = selector, time.Now(), r.current.ClusterID
	r.startRetention(ctx)
	if r.current.RowCount() >= 10*heap.ManyRows { // A write holds each of them three times.
		heap.KeepSmall()
	}
	r.current.Groups = slices.DeleteFunc(r.current.Groups, func(g offsets.Group) bool {
		return !selector.IsNamed(g.Name) && !g.AssignsPartitions() // A Connect group is changed only when it is named.
	})
	if len(r.current.Groups) == 0 && len(r.current.Gaps) == 0 && selector.NeedsListing() {
		return errors.New("no group matches; `kgroups list` shows the groups")
	}
	r.traits, err = r.job.Store.Traits(ctx)
	return err
}

// readExistingGroups also fails on the first named group that does not exist.
func (r *reader) readExistingGroups(ctx context.Context, selector offsets.GroupSelector) error {
	if err := r.readGroups(ctx, selector); err != nil {
		return err
	}
	offsets.SuggestNames(ctx, r.job.Store, r.current)
	for i := range r.current.Groups {
		if group := &r.current.Groups[i]; missing(group) {
			return group.FirstError()
		}
	}
	return nil
}

// suggestGroups adds similar names to the errors of missing groups, for the new-group guard.
func (r *reader) suggestGroups(ctx context.Context) {
	if !r.job.Create && len(r.current.Groups) <= maxExamples {
		offsets.SuggestNames(ctx, r.job.Store, r.current)
	}
}

func (r *reader) readTopics(ctx context.Context, names []string) error {
	client, err := r.job.Cluster(ctx)
	if err == nil {
		r.topics, err = client.Topics(ctx, names)
	}
	return err
}

// readRanges must be called after the commits were read. A log end offset that
// was read earlier could be lower than the commit of a busy group.
func (r *reader) readRanges(ctx context.Context, scope offsets.PartitionFilter) error {
	client, err := r.job.Cluster(ctx)
	if err != nil {
		return err
	}
	if r.ranges, err = client.OffsetRanges(ctx, scope); err != nil {
		return err
	}
	r.topics = make(map[string]*cluster.Topic, len(r.ranges))
	for name, ranges := range r.ranges {
		r.topics[name] = ranges.Topic
	}
	r.clusterID, err = client.ID(ctx)
	return err
}

func missing(group *offsets.Group) bool { return errors.Is(group.Err, offsets.ErrGroupNotFound) }

// committedPartitions returns the partitions in which any group has a commit, or may have one.
func committedPartitions(snapshot *offsets.Snapshot) offsets.PartitionFilter {
	var partitions offsets.PartitionSet
	for i := range snapshot.Groups {
		group := &snapshot.Groups[i]
		for j := 0; group.Err == nil && j < len(group.Commits); j++ {
			if commit := &group.Commits[j]; commit.Committed() || commit.Err != nil {
				partitions.Add(commit.TopicPartition)
			}
		}
	}
	return partitions.Filter()
}

// requirePartition fails if the cluster is known not to have a partition.
func (in *inputs) requirePartition(tp offsets.TopicPartition) error {
	topic := in.topics[tp.Topic]
	switch {
	case topic == nil:
		return nil
	case errors.Is(topic.Err, offsets.ErrTopicMissing):
		return fmt.Errorf("the topic %q does not exist", tp.Topic)
	case topic.Err == nil && int(tp.Partition) >= len(topic.Leaders):
		return fmt.Errorf("the topic %q has no partition %d; its last partition is %d", tp.Topic, tp.Partition, len(topic.Leaders)-1)
	}
	return nil
}

// selectPartitions lists the partitions of a filter whose topics have been read, and returns them by number.
func (r *reader) selectPartitions(scope offsets.PartitionFilter) (offsets.PartitionFilter, error) {
	numbered := offsets.PartitionFilter{}
	for _, name := range scope.Topics() {
		topic, numbers := r.topics[name], scope[name]
		last := offsets.TopicPartition{Topic: name}
		if numbers != nil {
			last.Partition = numbers[len(numbers)-1]
		}
		if err := r.requirePartition(last); err != nil {
			return nil, err
		}
		if topic.Err != nil {
			return nil, fmt.Errorf("topic %q: %w", name, topic.Err)
		}
		for number := range topic.Leaders {
			if tp := (offsets.TopicPartition{Topic: name, Partition: int32(number)}); scope.Includes(tp) {
				r.partitions, numbered[name] = append(r.partitions, tp), append(numbered[name], tp.Partition)
			}
		}
	}
	return numbered, nil
}
