package backuptopic

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/kgroups/kgroups/internal/offsets"
)

// Originals is like Newest, but it reads every entry, so that the first plan that was saved under
// an id is the one that counts. Nobody can then replace a backup after someone has reviewed it.
func (t *Topic) Originals(ctx context.Context) iter.Seq2[Backup, error] {
	return func(yield func(Backup, error) bool) {
		ranges, err := t.ranges(ctx)
		if err != nil {
			yield(Backup{}, err)
			return
		}
		var results []parsedEntry
		byID := map[string][]int{} // indexes into results, the latest first
		for e, err := range t.entries(ctx, ranges(0), maxRange) {
			if err != nil && !errors.As(err, new(entryError)) {
				yield(Backup{}, t.explain(err)) // The first plan may be among the entries that were not read.
				return
			}
			if err == nil {
				byID[e.ID] = append(byID[e.ID], len(results))
			}
			results = append(results, parsedEntry{e, t.explain(err)})
		}
		for id, indexes := range byID {
			slices.Reverse(indexes)
			// An entry that comes before the plan says nothing about it.
			first := slices.IndexFunc(indexes, func(i int) bool { return results[i].Type == saved })
			if byID[id] = nil; first >= 0 {
				byID[id] = indexes[first:]
			}
		}
		for i, r := range results {
			backup := Backup{topic: t, entry: r.entry}
			if r.err == nil {
				indexes := byID[r.ID]
				if len(indexes) == 0 || indexes[0] != i || r.Offsets[0] < ranges(r.Partition).Start {
					continue
				}
				// A write adds at most one more entry, so any others are ignored.
				if len(indexes) > 1 {
					next := &results[indexes[1]].entry
					if next.Type == cancelled {
						continue
					}
					if backup.finished = true; next.Type == saved {
						backup.outcome = next
					}
				}
			}
			if !yield(backup, r.err) {
				return
			}
		}
	}
}

// copyOutcome copies the result of each row from a later copy of the plan. If that
// copy describes another write, it copies nothing and returns false.
func copyOutcome(plan, later *offsets.Plan) bool {
	sameRow := func(a, b offsets.PlanRow) bool {
		return a.TopicPartition == b.TopicPartition && a.Old == b.Old && a.New == b.New
	}
	sameGroup := func(a, b offsets.GroupPlan) bool {
		return a.Name == b.Name && slices.EqualFunc(a.Rows, b.Rows, sameRow)
	}
	if later.Status != offsets.Finished || later.Store != plan.Store || !slices.EqualFunc(plan.Groups, later.Groups, sameGroup) {
		return false
	}
	for i := range plan.Groups {
		plan.Groups[i].Err = later.Groups[i].Err
		for j, result := range later.Groups[i].Rows {
			row := &plan.Groups[i].Rows[j]
			row.Err, row.Notes = result.Err, row.Notes&^offsets.NoteUnconfirmed|result.Notes&offsets.NoteUnconfirmed
		}
	}
	return true
}
