package watch

import (
	"context"
	"iter"
	"time"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/records"
)

// maxMarkerChecks limits the memory and the time that checkForMarkers adds to a sample. Other rows wait for the next one.
const maxMarkerChecks = 20_000

// checkForMarkers reads the records of each partition that has lag and does not move, once for each log end
// offset. If only transaction markers are left, the partition is caught up. Without the Read ACL, the lag decides.
func (h *history) checkForMarkers(ctx context.Context, source describe.Source, report *describe.Report) {
	var groups []*describe.Group
	for _, withMembers := range []bool{true, false} {
		for _, group := range report.Groups {
			if g := h.groups[group.Name]; g.mayHaveMarkers && g.hasMembers() == withMembers {
				groups = append(groups, group)
			}
		}
	}
	firstUnread := func(row *describe.Row) (*records.FirstUnreadRecord, bool) { return row.FirstUnread, true }
	if !report.Request.TimeLag {
		var rows describe.Rows
		count := 0
		for ; count < len(groups) && len(rows) < maxMarkerChecks; count++ {
			for i := range h.unpacked(groups[count]).toCheckForMarkers() {
				rows = append(rows, &groups[count].Rows[i])
			}
		}
		fetched := h.readFirstUnread(ctx, source, rows[:min(len(rows), maxMarkerChecks)])
		groups, firstUnread = groups[:count], func(row *describe.Row) (*records.FirstUnreadRecord, bool) {
			first, checked := fetched[row]
			return first, checked
		}
	}
	for _, group := range groups {
		g := h.unpacked(group)
		for i := range g.toCheckForMarkers() {
			first, checked := firstUnread(&group.Rows[i])
			g.partitions[i].checkedForMarkers, g.partitions[i].onlyMarkers = checked, first != nil && first.Err == nil && first.Offset == offsets.None
		}
		h.workspace.pack(group)
	}
}

// toCheckForMarkers yields the indexes of the partitions that have lag, do not move and have not been checked.
func (g *groupHistory) toCheckForMarkers() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range g.partitions {
			if p := &g.partitions[i]; p.seen && p.lag > 0 && !p.checkedForMarkers && p.waitingSince < g.now && p.log().idle && !yield(i) {
				return
			}
		}
	}
}

func (g *groupHistory) needsMarkerChecks() bool {
	for range g.toCheckForMarkers() {
		return true
	}
	return false
}

// readFirstUnread has an entry for each row. It is nil if there is no cluster.
func (h *history) readFirstUnread(ctx context.Context, source describe.Source, rows describe.Rows) map[*describe.Row]*records.FirstUnreadRecord {
	if len(rows) == 0 {
		return nil
	}
	fetched := make([]*records.FirstUnreadRecord, len(rows))
	if client, err := source.Cluster(); err == nil {
		ctx, cancel := context.WithTimeout(ctx, max(h.options.Interval, time.Second))
		defer cancel()
		fetched = rows.ReadFirstUnread(ctx, client)
	}
	byRow := make(map[*describe.Row]*records.FirstUnreadRecord, len(rows))
	for i, row := range rows {
		byRow[row] = fetched[i]
	}
	return byRow
}
