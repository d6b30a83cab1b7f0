package backuptopic

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/records"
	"github.com/kgroups/kgroups/internal/segment"
	"github.com/kgroups/kgroups/internal/store/file"
)

const (
	// The entries are read from the end in growing ranges, so that finding the latest backup reads little.
	firstRange, maxRange = 256, 32768

	// A range is divided into scans that share a round trip.
	recordsPerScan, usualEntryBytes = 2048, 450
)

// Backup is a backup that was completely written.
type Backup struct {
	topic    *Topic
	entry    entry
	finished bool
	outcome  *entry // a later copy of the plan, with the result of each row
}

// ID is the id that undo takes.
func (b Backup) ID() string { return b.entry.ID }

// Newest yields the backups, the latest first. After an error about one entry, it continues with the others.
// It reads only as far as it is asked to, so it takes the last plan that was saved under an id. Use Originals for a plan to write.
func (t *Topic) Newest(ctx context.Context) iter.Seq2[Backup, error] {
	return func(yield func(Backup, error) bool) {
		ranges, err := t.ranges(ctx)
		if err != nil {
			yield(Backup{}, err)
			return
		}
		later := map[string]entryType{}
		for e, err := range t.entries(ctx, ranges(0), firstRange) {
			if err != nil {
				if !yield(Backup{}, t.explain(err)) {
					return
				}
				continue
			}
			state := later[e.ID]
			if state == saved || state == cancelled {
				continue
			}
			later[e.ID] = e.Type
			// Retention may remove the parts before it removes the entry.
			if e.Type == saved && e.Offsets[0] >= ranges(e.Partition).Start && !yield(Backup{topic: t, entry: e, finished: state == finished}, nil) {
				return
			}
		}
	}
}

// ranges returns a function that gives the first and last offsets of a partition.
func (t *Topic) ranges(ctx context.Context) (func(partition int32) *cluster.OffsetRange, error) {
	t.Client.PrepareFetch()
	ranges, err := t.Client.OffsetRanges(ctx, offsets.PartitionFilter{t.Name: nil})
	if err == nil {
		err = ranges.Of(t.partition(0)).Err
	}
	return func(partition int32) *cluster.OffsetRange { return ranges.Of(t.partition(partition)) }, t.explain(err)
}

// entryError is about one entry. The other entries can still be read.
type entryError struct{ error }

// entries yields the entries of partition 0, the latest first. The first read has the last size records.
func (t *Topic) entries(ctx context.Context, log *cluster.OffsetRange, size int64) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		for end := log.End; end > log.Start; end, size = end-size, min(8*size, maxRange) {
			found, err := t.readEntries(ctx, max(log.Start, end-size), end)
			if err != nil {
				yield(entry{}, err)
				return
			}
			for _, e := range slices.Backward(found) {
				if !yield(e.entry, e.err) {
					return
				}
			}
		}
	}
}

type parsedEntry struct {
	entry
	err error
}

// readEntries ignores the records of other programs.
func (t *Topic) readEntries(ctx context.Context, start, end int64) ([]parsedEntry, error) {
	scans := make([]*records.Scan, (end-start+recordsPerScan-1)/recordsPerScan)
	found := make([][]parsedEntry, len(scans))
	for i := range scans {
		from := start + int64(i)*recordsPerScan
		scans[i] = t.newScan(0, from, min(from+recordsPerScan, end), func(r *segment.Record) {
			if string(r.Key) != entryKey {
				return
			}
			e, err := parseEntry(r.Value)
			if err != nil {
				err = entryError{fmt.Errorf("the record at offset %d of partition 0 %w", r.Offset, err)}
			}
			found[i] = append(found[i], parsedEntry{e, err})
		})
		scans[i].Expect((scans[i].End - from) * usualEntryBytes)
	}
	records.Run(ctx, t.Client, scans)
	for _, scan := range scans {
		if scan.Err != nil {
			return nil, scan.Err
		}
	}
	return slices.Concat(found...), nil
}

func parseEntry(value []byte) (e entry, err error) {
	err = json.Unmarshal(value, &e)
	switch {
	case e.Version > version:
		return e, errors.New("was written by a newer kgroups; upgrade kgroups")
	case err != nil, !offsets.IsBackupID(e.ID), e.Type != finished && e.Type != cancelled && (e.Type != saved || len(e.Offsets) == 0):
		return e, errors.New("is not a valid backup")
	}
	return e, nil
}

// newScan visits the records from one offset up to, but not including, another.
func (t *Topic) newScan(partition int32, from, end int64, visit func(*segment.Record)) *records.Scan {
	scan := records.NewScan(t.partition(partition), from, end, func(batch *segment.Batch, decoder *segment.Decoder) (int64, error) {
		for decoder.Reset(batch); decoder.Next(); {
			if r := &decoder.Record; r.Offset >= from && r.Offset < end {
				visit(r)
			}
		}
		return batch.LastOffset + 1, decoder.Err()
	})
	scan.ReadOpen = true // Another program's open transaction must not hide the backups after it.
	return scan
}

func (b Backup) name() string {
	return fmt.Sprintf("the backup %s in the topic %q", b.entry.ID, b.topic.Name)
}

// Head returns the plan without its rows.
func (b Backup) Head(ctx context.Context) (*offsets.Plan, error) {
	var text io.Reader = bytes.NewBuffer(b.entry.Head)
	if b.entry.Head == nil {
		text = b.open(ctx)
	}
	plan, err := file.ParsePlanHead(b.name(), text)
	if err != nil {
		return nil, err
	}
	return b.withStatus(plan), nil
}

// Plan returns the whole plan. The checksum of gzip proves that no part is damaged.
func (b Backup) Plan(ctx context.Context) (*offsets.Plan, error) {
	contents, err := file.Parse(b.name(), b.open(ctx))
	if err != nil {
		return nil, err
	}
	if contents.Plan() == nil {
		return nil, fmt.Errorf("%s holds no plan", b.name())
	}
	if b.outcome != nil {
		// If the later copy is not usable, the backup stays unfinished, which is safe.
		later, err := Backup{topic: b.topic, entry: *b.outcome}.Plan(ctx)
		b.finished = err == nil && copyOutcome(contents.Plan(), later)
	}
	return b.withStatus(contents.Plan()), nil
}

// EachRow reads the rows without keeping them, and without their results. See file.EachPlanRow.
func (b Backup) EachRow(ctx context.Context, visit file.RowVisitor) error {
	return file.EachPlanRow(b.name(), b.open(ctx), visit)
}

func (b Backup) withStatus(plan *offsets.Plan) *offsets.Plan {
	if plan.Backup = b.entry.ID; b.finished {
		plan.Status = offsets.Finished
	}
	return plan
}

// open returns a reader that fetches each part when it is needed.
func (b Backup) open(ctx context.Context) io.Reader {
	return &partReader{count: len(b.entry.Offsets), fetch: func(n int) (part []byte, err error) {
		offset := b.entry.Offsets[n]
		scan := b.topic.newScan(b.entry.Partition, offset, offset+1, func(r *segment.Record) {
			if string(r.Key) == partKey(b.entry.ID, n) {
				part = bytes.Clone(r.Value)
			}
		})
		records.Run(ctx, b.topic.Client, []*records.Scan{scan})
		if len(part) == 0 {
			return nil, cmp.Or(scan.Err, fmt.Errorf("part %d of %d is missing", n+1, len(b.entry.Offsets)))
		}
		return part, scan.Err
	}}
}

type partReader struct {
	fetch       func(n int) ([]byte, error)
	next, count int
	rest        []byte
}

func (r *partReader) Read(p []byte) (n int, err error) {
	if len(r.rest) == 0 {
		if r.next == r.count {
			return 0, io.EOF
		}
		if r.rest, err = r.fetch(r.next); err != nil {
			return 0, err
		}
		r.next++
	}
	n = copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
