package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/store"
	"github.com/kgroups/kgroups/internal/translate"
)

// Status says how two stores compare in one partition.
type Status string

// The statuses.
const (
	Same    Status = "same"
	Differs Status = "differs"
	OnlyInA Status = "only-a"
	OnlyInB Status = "only-b"
	Unknown Status = "unknown" // one side could not be read
)

// DiffRow is one partition of one group, in both stores.
type DiffRow struct {
	group *offsets.Group  // only its name, and why one side could not be read
	a, b  *offsets.Commit // nil on the side that has none

	// If a or b was translated, translated is that one.
	translated *offsets.Commit
	origin     *translate.Origin
}

// Diff is two stores side by side. Only offsets are compared, since most stores
// keep nothing else.
type Diff struct {
	Rows      []DiffRow
	Differing int
	Errors    []error // why the comparison is not complete
	Notes     []string
}

// Comparison says what to compare.
type Comparison struct {
	Addresses  [2]string
	Groups     offsets.GroupSelector
	Partitions offsets.PartitionFilter

	Mapping     translate.Mapping
	SameOffsets bool // compare the numbers, even if they belong to different logs
}

// Compare opens and reads two stores at the same time.
func (c Comparison) Compare(ctx context.Context, o store.Opener) (*Diff, error) {
	connect := o.Cluster
	shared := sync.OnceValues(func() (*cluster.Client, error) { return connect(ctx) })
	o.Cluster = func(context.Context) (*cluster.Client, error) { return shared() }

	var sides [2]side
	var failed sync.Once
	var readErr error
	readCtx, cancel := context.WithCancel(ctx) // It must outlive the reads, because a remote store keeps its connections in it.
	defer cancel()
	var reads sync.WaitGroup
	for i := range sides {
		reads.Go(func() {
			if err := c.read(readCtx, o, i, &sides[i]); err != nil {
				failed.Do(func() { readErr = err })
				cancel()
			}
		})
	}
	reads.Wait()
	for _, side := range sides {
		if side.store != nil {
			defer side.store.Close()
		}
	}
	if readErr != nil {
		return nil, readErr
	}
	notes, err := c.translate(ctx, &sides[0], &sides[1])
	if err != nil {
		return nil, err
	}
	diff, err := compare(sides)
	if err == nil {
		diff.Notes = append(diff.Notes, notes...)
	}
	return diff, err
}

func (c Comparison) read(ctx context.Context, o store.Opener, i int, s *side) error {
	opened, err := o.Open(ctx, c.Addresses[i])
	if err != nil {
		return err
	}
	s.store = opened
	read := opened.ReadCommits
	if other, _ := store.Lookup(c.Addresses[1-i]); other.Remote || opened.Remote {
		read = opened.ReadSnapshot // Topic ids tell two clusters apart that have the same cluster id.
	}
	s.snapshot, err = read(ctx, offsets.Query{GroupSelector: c.Groups, CheckView: len(c.Partitions) == 0}, c.readFilter())
	return err
}

func compare(both [2]side) (*Diff, error) {
	sides := [2]*offsets.Snapshot{both[0].snapshot, both[1].snapshot}
	addresses := [2]string{both[0].store.Address(), both[1].store.Address()} // These have no passwords.
	diff := &Diff{Rows: make([]DiffRow, 0, max(sides[0].RowCount(), sides[1].RowCount()))}
	var names []string
	for i, side := range sides {
		names = append(names, side.Names()...)
		for _, err := range readErrors(side) {
			if !errors.Is(err, offsets.ErrGroupNotFound) {
				diff.Errors = append(diff.Errors, fmt.Errorf("in %s: %w", addresses[i], err))
			}
		}
		for _, note := range side.Notes {
			if !slices.Contains(diff.Notes, note) {
				diff.Notes = append(diff.Notes, note)
			}
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		inA, inB := groupIn(sides[0], name), groupIn(sides[1], name)
		if errors.Is(inA.Err, offsets.ErrGroupNotFound) && errors.Is(inB.Err, offsets.ErrGroupNotFound) {
			return nil, fmt.Errorf("group %q is in neither %s nor %s", name, addresses[0], addresses[1])
		}
		diff.merge(inA, inB, both[0].origins[name], both[1].origins[name])
	}
	if len(diff.Rows) == 0 && len(diff.Errors) == 0 {
		return nil, errors.New("neither store has an offset for the chosen groups and partitions, so nothing was compared")
	}
	return diff, nil
}

// groupIn reports a group as missing only if the store was read completely.
func groupIn(snapshot *offsets.Snapshot, name string) *offsets.Group {
	group := snapshot.Group(name)
	if group == nil {
		group = &offsets.Group{Name: name, Err: offsets.ErrGroupNotFound}
	}
	if errors.Is(group.Err, offsets.ErrGroupNotFound) && len(snapshot.Gaps) > 0 {
		group.Err = snapshot.Gaps[0]
	}
	return group
}

// merge pairs the sorted commits of both sides by partition.
func (d *Diff) merge(a, b *offsets.Group, originsA, originsB []translate.Origin) {
	group := &offsets.Group{Name: a.Name, Err: cmp.Or(readError(a), readError(b))}
	for restA, restB := a.Commits, b.Commits; len(restA)+len(restB) > 0; {
		order := len(restB) - len(restA)
		if len(restA) > 0 && len(restB) > 0 {
			order = restA[0].Compare(restB[0].TopicPartition)
		}
		row := DiffRow{group: group}
		if order <= 0 {
			row.setOrigin(&restA[0], originsA, len(a.Commits)-len(restA))
			row.a, restA = &restA[0], restA[1:]
		}
		if order >= 0 {
			row.setOrigin(&restB[0], originsB, len(b.Commits)-len(restB))
			row.b, restB = &restB[0], restB[1:]
		}
		if status := row.Status(); status != Same && status != Unknown {
			d.Differing++
		}
		d.Rows = append(d.Rows, row)
	}
}

func (r *DiffRow) setOrigin(commit *offsets.Commit, origins []translate.Origin, i int) {
	if origins != nil && origins[i].Result != nil {
		r.translated, r.origin = commit, &origins[i]
	}
}

func readError(group *offsets.Group) error {
	if errors.Is(group.Err, offsets.ErrGroupNotFound) {
		return nil
	}
	return group.Err
}

func (r *DiffRow) either() *offsets.Commit { return cmp.Or(r.a, r.b) }

func (r *DiffRow) err() error {
	switch {
	case r.group.Err != nil:
		return r.group.Err
	case r.b == nil || r.either().Err != nil:
		return r.either().Err
	}
	return r.b.Err
}

func offsetOf(commit *offsets.Commit) int64 {
	if commit == nil {
		return offsets.None
	}
	return commit.Offset()
}

// Status says how the two sides compare.
func (r *DiffRow) Status() Status {
	switch {
	case r.err() != nil:
		return Unknown
	case r.b == nil:
		return OnlyInA
	case r.a == nil:
		return OnlyInB
	case r.a.Offset() == r.b.Offset() || r.sameRecord():
		return Same
	}
	return Differs
}

// Print prints every row, or only those that are not the same in both stores.
func (d *Diff) Print(out format.Output, onlyDifferences bool) error {
	rows := d.Rows
	if onlyDifferences {
		rows = slices.DeleteFunc(slices.Clone(rows), func(row DiffRow) bool { return row.Status() == Same })
	}
	return format.Write(out, "partitions", []format.Column[DiffRow]{
		{Header: "GROUP", Key: "group", MinWidth: 15, Shrink: true, Value: func(r *DiffRow) format.Value { return format.Text(r.group.Name) }},
		{Header: "TOPIC", Key: "topic", MinWidth: 15, Shrink: true, Value: func(r *DiffRow) format.Value { return format.Text(r.either().Topic) }},
		{Header: "PARTITION", Key: "partition", Short: "PART", Identifier: true, Value: func(r *DiffRow) format.Value { return format.Int(r.either().Partition) }},
		{Header: "A-OFFSET", Key: "a_offset", Identifier: true, Value: func(r *DiffRow) format.Value { return r.storedOffset(r.a) }},
		{Header: "B-OFFSET", Key: "b_offset", Identifier: true, Value: func(r *DiffRow) format.Value { return r.storedOffset(r.b) }},
		{Header: "TRANSLATED", Optional: true, Identifier: true, Value: (*DiffRow).translatedOffset},
		{Header: "DIFFERENCE", Key: "difference", Short: "B-A", Value: (*DiffRow).difference},
		{Header: "STATUS", Key: "status", Value: (*DiffRow).status},
		{Header: "TRANSLATION", Optional: true, Drop: 1, Value: (*DiffRow).translation},
		{Header: "ERROR", Key: "error", Optional: true, Shrink: true, Value: func(r *DiffRow) format.Value { return format.Error(r.err()) }},
		{Key: "translated_offset", Value: (*DiffRow).translatedOffset},
		{Key: "translation", Value: (*DiffRow).translation},
	}, rows)
}

func (r *DiffRow) difference() format.Value {
	if offsetOf(r.a) < 0 || offsetOf(r.b) < 0 {
		return format.Null()
	}
	if r.sameRecord() {
		return format.Int(0)
	}
	return format.Int(r.b.Offset() - r.a.Offset())
}

func (r *DiffRow) status() format.Value {
	status := r.Status()
	if status == Same {
		return format.Text(string(status)).Styled(format.Dim)
	}
	return format.Text(string(status)).Styled(format.Yellow)
}
