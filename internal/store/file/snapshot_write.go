package file

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsets"
)

// savedCommit is one commit of a snapshot.
type savedCommit struct {
	group string
	*offsets.Commit
}

// savedCommits yields the commits that could be read.
func savedCommits(snapshot *offsets.Snapshot) iter.Seq[*savedCommit] {
	return func(yield func(*savedCommit) bool) {
		var current savedCommit
		for i := range snapshot.Groups {
			group := &snapshot.Groups[i]
			for j := range group.Commits {
				current = savedCommit{group.Name, &group.Commits[j]}
				if current.Committed() && !yield(&current) {
					return
				}
			}
		}
	}
}

// topicIDs formats ids, once for each run of rows of a topic.
func topicIDs() func(offsets.TopicID) format.Value {
	var last offsets.TopicID
	var text string
	return func(id offsets.TopicID) format.Value {
		if id != last {
			last, text = id, id.String()
		}
		return format.NullUnless(id.Known(), format.Text(text))
	}
}

func snapshotColumns() []format.Column[savedCommit] {
	topicID := topicIDs()
	return []format.Column[savedCommit]{
		{Header: "GROUP", Key: "group", Value: func(s *savedCommit) format.Value { return format.Text(s.group) }},
		{Header: "TOPIC", Key: "topic", Value: func(s *savedCommit) format.Value { return format.Text(s.Topic) }},
		{Header: "TOPIC-ID", Key: "topic_id", Wide: true, Value: func(s *savedCommit) format.Value { return topicID(s.TopicID) }},
		{Header: "PARTITION", Key: "partition", Identifier: true, Value: func(s *savedCommit) format.Value { return format.Int(s.Partition) }},
		{Header: "OFFSET", Key: "offset", Identifier: true, Value: func(s *savedCommit) format.Value { return format.Int(s.Offset()) }},
		{Header: "LEADER-EPOCH", Key: "leader_epoch", Wide: true, Value: func(s *savedCommit) format.Value { return format.IntOrNull(s.LeaderEpoch()) }},
		{Header: "METADATA", Key: "metadata", Wide: true, Value: func(s *savedCommit) format.Value { return format.Text(s.Metadata) }},
	}
}

// WriteSnapshot prints a snapshot. As JSON it is the snapshot file, and as CSV
// the file of kafka-consumer-groups.sh.
func WriteSnapshot(out format.Output, snapshot *offsets.Snapshot) error {
	switch out.Kind {
	case format.JSON:
		return writeSnapshotFile(out.W, snapshot)
	case format.CSV:
		return WriteCSV(out, snapshot, true)
	default:
		return writeRows(out, snapshotColumns(), snapshot)
	}
}

// WriteCSV prints group,topic,partition,offset without a header, or only the
// last three of those.
func WriteCSV(out format.Output, snapshot *offsets.Snapshot, withGroup bool) error {
	all := snapshotColumns()
	columns := []format.Column[savedCommit]{all[0], all[1], all[3], all[4]}
	if !withGroup {
		columns = columns[1:]
	}
	for i := range snapshot.Groups {
		if name := snapshot.Groups[i].Name; withGroup && (name == "" || strings.Contains(name, "\r\n")) {
			return fmt.Errorf("the group %q cannot be saved as CSV, because its name would change when the file is loaded; use -o json", name)
		}
	}
	out.Kind, out.NoHeader = format.CSV, true
	return writeRows(out, columns, snapshot)
}

func writeRows(out format.Output, columns []format.Column[savedCommit], snapshot *offsets.Snapshot) error {
	stream := format.NewStream(out, "offsets", columns)
	for commit := range savedCommits(snapshot) {
		if err := stream.Row(commit); err != nil {
			return err
		}
	}
	return stream.Close()
}

func writeSnapshotFile(w io.Writer, snapshot *offsets.Snapshot) error {
	var shares []string
	for i := range snapshot.Groups {
		if snapshot.Groups[i].Type == offsets.Share {
			shares = append(shares, snapshot.Groups[i].Name)
		}
	}
	gapColumns := []format.Column[gap]{
		{Key: "group", Value: func(g *gap) format.Value { return format.TextOrNull(g.group) }},
		{Key: "error", Value: func(g *gap) format.Value { return format.Text(g.message) }},
	}
	return format.WriteDocument(w, append([]format.Field{
		{Key: "version", Value: format.Int(firstVersion)},
		{Key: "cluster_id", Value: format.TextOrNull(snapshot.ClusterID)},
		{Key: "taken_at", Value: format.Time(snapshot.TakenAt)},
		{Key: "limited_view", Value: format.Bool(snapshot.LimitedView)},
		{Key: "share_groups", Value: format.Strings(shares)},
		{Key: "gaps", Value: format.Objects(gapColumns, gapsOf(snapshot))},
		{Key: "offsets", Value: format.ObjectsFrom(snapshotColumns(), savedCommits(snapshot))},
	}, fingerprintFields(snapshot.Fingerprints)...)...)
}

func gapsOf(snapshot *offsets.Snapshot) []gap {
	var gaps []gap
	for _, err := range snapshot.Gaps {
		gaps = append(gaps, gap{message: err.Error()})
	}
	for i := range snapshot.Groups {
		group := &snapshot.Groups[i]
		if err := group.FirstError(); err != nil && !errors.Is(err, offsets.ErrGroupNotFound) {
			gaps = append(gaps, gap{group: group.Name, message: err.Error()})
		}
	}
	return gaps
}
