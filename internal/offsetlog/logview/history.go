package logview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
)

// An event is one row of a history.
type event struct {
	*offsetlog.Event
	folded []*offsetlog.Event // the rebalances that this row stands for, if there are several
}

// On a terminal with fewer columns than this, times have no milliseconds, so that the details fit.
const narrowWidth = 100

// PrintHistory prints the events of the groups, oldest first. With fold, a table shows a run of rebalances as one row.
func PrintHistory(out format.Output, histories []*offsetlog.History, fold bool, now time.Time) error {
	several := len(histories) > 1
	switch {
	case out.Kind == format.JSON && several:
		return format.Write(out, "groups", historyColumns(now), histories)
	case out.Kind == format.JSON:
		var fields []format.Field
		for _, column := range historyColumns(now) {
			fields = append(fields, format.Field{Key: column.Key, Value: column.Value(&histories[0])})
		}
		return format.WriteDocument(out.W, fields...)
	}
	events := allRows(histories, fold && (out.Kind == format.Table || out.Kind == format.Markdown))
	narrow := out.Kind != format.Wide && out.Draws(len(events)) && out.Width > 0 && out.Width < narrowWidth
	return format.Write(out, "events", eventColumns(several, narrow), events)
}

func allRows(histories []*offsetlog.History, fold bool) []event {
	var events []event
	for _, h := range histories {
		if fold {
			events = append(events, foldRebalances(h.Events)...)
		} else {
			events = append(events, rowsOf(h.Events)...)
		}
	}
	if len(histories) > 1 {
		slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.Time, b.Time) })
	}
	return events
}

func rowsOf(events []*offsetlog.Event) []event {
	rows := make([]event, len(events))
	for i := range events {
		rows[i].Event = events[i]
	}
	return rows
}

func historyColumns(now time.Time) []format.Column[*offsetlog.History] {
	type history = offsetlog.History
	column := func(key string, value func(*history) format.Value) format.Column[*history] {
		return format.Column[*history]{Key: key, Value: func(h **history) format.Value { return value(*h) }}
	}
	return []format.Column[*history]{
		column("group", func(h *history) format.Value { return format.Text(h.Group) }),
		column("log_partition", func(h *history) format.Value { return format.NullUnless(h.Found, format.IntOrNull(h.LogPartition)) }),
		column("last_commit_at", func(h *history) format.Value { return format.TimeMillis(h.LastCommit) }),
		column("last_commit_age_seconds", func(h *history) format.Value {
			return format.NullUnless(!h.LastCommit.IsZero(), format.Int(max(now.Sub(h.LastCommit), 0)/time.Second))
		}),
		column("pending_commits", func(h *history) format.Value { return format.Int(h.Pending) }),
		column("complete", func(h *history) format.Value { return format.Bool(!h.Compacted && len(h.Gaps) == 0) }),
		column("complete_since", func(h *history) format.Value {
			return format.NullUnless(h.Compacted, format.TimeMillis(h.CompleteSince))
		}),
		column("errors", func(h *history) format.Value {
			gaps := make([]string, len(h.Gaps))
			for i, gap := range h.Gaps {
				gaps[i] = gap.Error()
			}
			return format.Strings(gaps)
		}),
		column("events", func(h *history) format.Value { return format.Objects(eventColumns(false, false), rowsOf(h.Events)) }),
	}
}

// HistoryNotes give the age of the last commit, and say what the history lacks.
func HistoryNotes(h *offsetlog.History, now time.Time) []string {
	var notes []string
	switch {
	case !h.Found:
	case h.LastCommit.IsZero():
		notes = append(notes, "the log has no commit of this group")
	default:
		notes = append(notes, fmt.Sprintf("the last commit was %s ago, at %s", format.Duration(max(now.Sub(h.LastCommit), 0)), offsetlog.FormatTime(h.LastCommit)))
	}
	if h.MayHideSkips {
		notes = append(notes, "some commits were made without members, and the log does not show whether a job or a tool made them; to see them, add commit to --event")
	}
	if h.Pending > 0 {
		notes = append(notes, offsetlog.PendingNote(h.Pending))
	}
	switch {
	case h.Compacted && h.CompleteSince.IsZero():
		notes = append(notes, "the log has been compacted up to its end, so only the last record of each key is left")
	case h.Compacted:
		notes = append(notes, "the history is complete since "+offsetlog.FormatTime(h.CompleteSince)+"; compaction has removed records before that time")
	}
	return notes
}

// DetailNotes repeat who made the latest writes and who caused the latest runs of rebalances, because
// a table on a terminal has to cut those details short.
func DetailNotes(out format.Output, histories []*offsetlog.History, fold bool) (notes []string) {
	const maxNotes = 10
	if !out.Terminal || out.Kind != format.Table {
		return nil
	}
	seen := map[*offsets.Plan]bool{}
	for _, e := range slices.Backward(allRows(histories, fold)) {
		at := offsetlog.FormatTime(time.UnixMilli(e.Time))
		switch {
		case len(notes) == maxNotes:
		case e.folded != nil:
			notes = append(notes, fmt.Sprintf("from %s, %s had %s", at, e.Group, describeRun(e.folded)))
		case e.Write != nil && !seen[e.Write]:
			seen[e.Write] = true
			notes = append(notes, fmt.Sprintf("the write at %s: %s", at, describeWrite(e.Write)))
		}
	}
	slices.Reverse(notes)
	return notes
}

func describeWrite(write *offsets.Plan) string {
	return joinDetails(write.Who(), write.Reason, "backup "+write.Backup)
}

func joinDetails(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

func eventColumns(several, narrow bool) []format.Column[event] {
	groupHeader := ""
	if several {
		groupHeader = "GROUP"
	}
	return []format.Column[event]{
		{Header: groupHeader, Key: "group", Shrink: true, Value: func(e *event) format.Value { return format.Text(e.Group) }},
		{Header: "TIME", Key: "timestamp", Value: func(e *event) format.Value {
			if narrow && e.Time >= 0 {
				return format.Time(time.UnixMilli(e.Time))
			}
			return format.UnixMillis(e.Time)
		}},
		{Header: "UNTIL", Key: "last_timestamp", Wide: true, Value: func(e *event) format.Value { return format.UnixMillis(e.Until) }},
		{Header: "LOG-OFFSET", Key: "log_offset", Wide: true, Identifier: true, Value: func(e *event) format.Value { return format.Int(e.LogOffset) }},
		{Header: "EVENT", Key: "event", Value: kindValue},
		{Header: "TOPIC", Key: "topic", Shrink: true, Value: func(e *event) format.Value { return format.TextOrNull(e.Topic) }},
		{Header: "PARTITION", Key: "partition", Short: "PART", Identifier: true, Value: func(e *event) format.Value { return format.NullUnless(e.Topic != "", format.Int(e.Partition)) }},
		{Header: "FROM", Key: "old_offset", Identifier: true, Value: func(e *event) format.Value { return format.IntOrNull(e.From) }},
		{Header: "TO", Key: "new_offset", Identifier: true, Value: func(e *event) format.Value { return format.IntOrNull(e.To) }},
		{Key: "commits", Value: func(e *event) format.Value { return format.Int(e.Commits) }},
		{Key: "metadata", Value: func(e *event) format.Value {
			return format.NullUnless(e.Commits > 0 && e.Err == nil, format.Text(e.Metadata))
		}},
		{Key: "transactional", Value: func(e *event) format.Value { return format.Bool(e.Transactional) }},
		{Header: "GENERATION", Key: "generation", Wide: true, Identifier: true, Value: func(e *event) format.Value { return format.IntOrNull(e.Generation) }},
		{Header: "MEMBERS", Key: "members", Drop: 1, Value: func(e *event) format.Value { return format.IntOrNull(e.Members) }},
		membersColumn("joined", func(e *event) []offsetlog.Member { return e.Joined }),
		membersColumn("left", func(e *event) []offsetlog.Member { return e.Left }),
		{Key: "error", Value: func(e *event) format.Value { return format.Error(e.Err) }},
		writeColumn("backup", func(p *offsets.Plan) string { return p.Backup }),
		writeColumn("user", func(p *offsets.Plan) string { return p.User }),
		writeColumn("host", func(p *offsets.Plan) string { return p.Host }),
		writeColumn("login", func(p *offsets.Plan) string { return p.Login }),
		writeColumn("reason", func(p *offsets.Plan) string { return p.Reason }),
		{Header: "DETAIL", Shrink: true, Value: func(e *event) format.Value { return format.Text(eventDetail(e)) }},
	}
}

func writeColumn(key string, text func(*offsets.Plan) string) format.Column[event] {
	return format.Column[event]{Key: key, Value: func(e *event) format.Value {
		if e.Write == nil {
			return format.TextOrNull("")
		}
		return format.TextOrNull(text(e.Write))
	}}
}

func membersColumn(key string, members func(*event) []offsetlog.Member) format.Column[event] {
	type member = offsetlog.Member
	columns := []format.Column[member]{
		{Key: "consumer_id", Value: func(m *member) format.Value { return format.Text(m.ID) }},
		{Key: "instance_id", Value: func(m *member) format.Value { return format.TextOrNull(m.InstanceID) }},
		{Key: "client_id", Value: func(m *member) format.Value { return format.TextOrNull(m.ClientID) }},
		{Key: "host", Value: func(m *member) format.Value { return format.TextOrNull(m.Host) }},
	}
	return format.Column[event]{Key: key, Value: func(e *event) format.Value { return format.Objects(columns, members(e)) }}
}

func kindValue(e *event) format.Value {
	value := format.Text(string(e.Kind))
	switch e.Kind {
	case offsetlog.RewindEvent, offsetlog.SkipEvent, offsetlog.DeleteEvent:
		return value.Styled(format.Red)
	case offsetlog.RebalanceEvent:
		return value.Styled(format.Cyan)
	}
	return value
}

func eventDetail(e *event) string {
	var parts []string
	switch {
	case e.folded != nil:
		return describeRun(e.folded)
	case e.Err != nil:
		parts = append(parts, e.Err.Error())
	case e.Commits > 1:
		parts = append(parts, format.Count(e.Commits, "commit")+" in "+format.Duration(time.Duration(e.Until-e.Time)*time.Millisecond))
	case e.Kind == offsetlog.RewindEvent && e.To >= 0:
		parts = append(parts, "back by "+format.Number(e.From-e.To))
	case e.Kind == offsetlog.SkipEvent:
		parts = append(parts, "forward by "+format.Number(e.To-e.From))
	case e.Kind == offsetlog.DeleteEvent && e.Topic == "":
		parts = append(parts, "the group")
	}
	if e.Write != nil {
		parts = append(parts, describeWrite(e.Write))
	}
	parts = append(parts, memberList("joined: ", e.Joined), memberList("left: ", e.Left))
	if e.Transactional {
		parts = append(parts, "transactional")
	}
	if e.Metadata != "" {
		parts = append(parts, "metadata="+e.Metadata)
	}
	return joinDetails(parts...)
}

func memberList(label string, members []offsetlog.Member) string {
	if len(members) == 0 {
		return ""
	}
	names := make([]string, len(members))
	for i, m := range members {
		names[i] = memberName(m)
	}
	return label + strings.Join(names, ", ")
}

func memberName(m offsetlog.Member) string {
	if m.InstanceID == "" && m.ClientID == "" {
		return m.ID
	}
	return cmp.Or(m.InstanceID, m.ClientID) + "@" + strings.TrimPrefix(m.Host, "/")
}
