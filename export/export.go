// Package export does the work of the export and diff commands.
package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/store"
	"github.com/kgroups/kgroups/internal/store/file"
	"github.com/kgroups/kgroups/internal/store/spark"
	"github.com/kgroups/kgroups/internal/translate"
)

var (
	// ErrPartial means that the export was written without what Result.Errors names.
	ErrPartial = errors.New("the export is partial: the errors above say what is missing")

	// ErrNothingRead means that nothing was written, for the reasons in Result.Errors.
	ErrNothingRead = errors.New("no offset could be read")
)

// Request says what to export, and where to write it.
type Request struct {
	Groups     offsets.GroupSelector
	Partitions offsets.PartitionFilter
	Format     format.Kind
	Path       string // empty or "-" for Stdout
	Stdout     io.Writer

	// Portable adds the fingerprints that translation needs. The store must be a cluster, and the format JSON.
	Portable bool
}

// Result is what the user should be told about an export, even one that failed.
type Result struct {
	Notes, Warnings []string
	Errors          []error // the groups and partitions that could not be read
	EscapedName     string  // a name that got a leading apostrophe in CSV, if any did
}

// DefaultFormat is the format for a path when the user names none.
func DefaultFormat(path string) format.Kind {
	if strings.EqualFold(filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz")), ".csv") {
		return format.CSV
	}
	return format.JSON
}

// Snapshot reads the offsets in a store and writes them.
func (r Request) Snapshot(ctx context.Context, source *store.Store) (Result, error) {
	snapshot, err := source.ReadSnapshot(ctx, offsets.Query{GroupSelector: r.Groups}, r.Partitions)
	if err != nil {
		return Result{}, err
	}
	offsets.SuggestNames(ctx, source, snapshot)
	if snapshot.Fingerprints = nil; r.Portable {
		if err := translate.Portable(ctx, translate.Cluster(source.Cluster), snapshot); err != nil {
			return Result{}, err
		}
	}
	result, count := Result{Notes: slices.Clip(snapshot.Notes), Errors: readErrors(snapshot)}, countCommits(snapshot)
	// A mistyped name must not replace a good file with an empty one.
	switch {
	case count > 0:
	case len(result.Errors) > 0:
		return result, ErrNothingRead
	case len(r.Partitions) > 0 || r.Groups.Match != nil && len(snapshot.Groups) == 0:
		return result, errors.New("the chosen groups and partitions have no committed offsets, so nothing was exported")
	default:
		result.Warnings = []string{"the export is empty: there are no committed offsets, or you are not allowed to see them"}
	}
	if err := r.write(func(w io.Writer) error {
		out := format.NewOutput(w, r.Format)
		out.OnEscapedFormula = func(name string) { result.EscapedName = name }
		return file.WriteSnapshot(out, snapshot)
	}); err != nil {
		return result, err
	}
	if r.toFile() {
		result.Notes = append(result.Notes, fmt.Sprintf("saved %s in %s", format.Count(count, "offset"), r.Path))
	}
	if len(result.Errors) > 0 {
		return result, ErrPartial
	}
	return result, nil
}

func (r Request) toFile() bool { return r.Path != "" && r.Path != "-" }

func (r Request) write(write func(io.Writer) error) error {
	switch {
	case !r.toFile():
		return write(r.Stdout)
	case !strings.EqualFold(filepath.Ext(r.Path), ".gz"):
		return file.WriteFile(r.Path, 0o666, write)
	}
	return file.WriteFile(r.Path, 0o666, func(w io.Writer) error {
		packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // The level is valid.
		return cmp.Or(write(packed), packed.Close())
	})
}

// readErrors lists every reason why a snapshot is not complete.
func readErrors(snapshot *offsets.Snapshot) []error {
	errs := slices.Clone(snapshot.Gaps)
	for i := range snapshot.Groups {
		if err := snapshot.Groups[i].FirstError(); err != nil {
			errs = append(errs, err)
		}
	}
	return errs
}

func countCommits(snapshot *offsets.Snapshot) int {
	count := 0
	for i := range snapshot.Groups {
		for j := range snapshot.Groups[i].Commits {
			if snapshot.Groups[i].Commits[j].Committed() {
				count++
			}
		}
	}
	return count
}

// SparkFormat is Spark's startingOffsets option.
const SparkFormat format.Kind = "spark"

// ErrNotOneGroup means that the user selected no group, or several, for SparkFormat.
var ErrNotOneGroup = errors.New("-o spark needs exactly one group")

// StartingOffsets writes the one group of a snapshot in SparkFormat. If any
// partition has no offset, it writes nothing.
func (r Request) StartingOffsets(ctx context.Context, snapshot *offsets.Snapshot, connect func(context.Context) (*cluster.Client, error)) error {
	if len(snapshot.Groups) != 1 {
		return fmt.Errorf("%w, but %d were chosen; give the group's name", ErrNotOneGroup, len(snapshot.Groups))
	}
	group := snapshot.Groups[0]
	group.Commits = slices.DeleteFunc(slices.Clone(group.Commits), func(c offsets.Commit) bool { return !r.Partitions.Includes(c.TopicPartition) })
	if errs := readErrors(&offsets.Snapshot{Groups: []offsets.Group{group}, Gaps: snapshot.Gaps}); len(errs) > 0 {
		return errors.Join(errs...)
	}
	client, err := connect(ctx)
	if err != nil {
		return err
	}
	names := r.Partitions.Topics()
	for topic := range offsets.CommitsByTopic(group.Commits) {
		names = append(names, topic)
	}
	topics, err := client.Topics(ctx, slices.Compact(slices.Sorted(slices.Values(names))))
	if err != nil {
		return err
	}
	counts := map[string]int32{} // A topic that does not exist has 0 partitions.
	for name, topic := range topics {
		if topic.Err != nil && !errors.Is(topic.Err, offsets.ErrTopicMissing) {
			return fmt.Errorf("topic %s: %w", name, topic.Err)
		}
		counts[name] = int32(len(topic.Leaders))
	}
	text, err := spark.StartingOffsets(&group, counts)
	if err != nil {
		return fmt.Errorf("%w; choose other topics with --topic, or export the plan of a reset that covers every partition", err)
	}
	return r.write(func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "%s\n", text)
		return err
	})
}
