package describe

import (
	"slices"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsets"
)

// A sum is a row of --by: the total of a group, or of its part for one topic or member.
type sum struct {
	Total
	group  *Group
	topic  string
	member *offsets.Member // nil for the partitions that nobody owns
}

func sumsOf(group *Group, view View) []sum {
	switch {
	case view == ByGroup || !group.Found():
		return []sum{{Total: group.Total, group: group}}
	case view == ByTopic:
		return sumsByTopic(group)
	}
	return sumsByMember(group)
}

// A sumKey tells the sums of one group apart.
type sumKey struct {
	topic  string
	member *offsets.Member
}

// keyOf names the sum that a row counts in.
func keyOf(row *Row, view View) sumKey {
	switch view {
	case ByTopic:
		return sumKey{topic: row.Topic}
	case ByMember:
		return sumKey{member: row.Member}
	}
	return sumKey{}
}

func sumsByTopic(group *Group) []sum {
	var sums []sum
	for i := range group.Rows {
		row := &group.Rows[i]
		if i == 0 || row.Topic != group.Rows[i-1].Topic {
			sums = append(sums, sum{group: group, topic: row.Topic})
		}
		sums[len(sums)-1].add(row)
	}
	return sums
}

// sumsByMember has a row for each member, so that the idle ones show.
func sumsByMember(group *Group) []sum {
	sums := make([]sum, len(group.Members)+1)
	byMember := map[*offsets.Member]*sum{}
	for i := range sums {
		sums[i].group = group
		if i < len(group.Members) {
			sums[i].member = &group.Members[i]
			sums[i].unread = group.Members[i].Err != nil
		}
		byMember[sums[i].member] = &sums[i]
	}
	for i := range group.Rows {
		byMember[group.Rows[i].Member].add(&group.Rows[i])
	}
	return slices.DeleteFunc(sums, func(s sum) bool { return s.member == nil && s.Partitions == 0 })
}

func printSums(out format.Output, report *Report, options PrintOptions) error {
	var sums []sum
	for _, group := range report.Groups {
		if group.Found() || !out.Kind.ForPeople() {
			sums = append(sums, sumsOf(group, options.View)...)
		}
	}
	sums = arrange(sums, options, func(s *sum) int64 { return s.rank() })
	return format.Write(out, string(options.View)+"s", sumColumns(options), sums)
}

func sumColumns(options PrintOptions) []format.Column[sum] {
	ofGroup := func(columns ...format.Column[Group]) []format.Column[sum] {
		return format.Via(func(s *sum) *Group { return s.group }, columns...)
	}
	ofMember := func(text func(*offsets.Member) string) func(*sum) format.Value {
		value := ownerText(text)
		return func(s *sum) format.Value { return value(&Row{Member: s.member}) }
	}
	var subject []format.Column[sum]
	switch options.View {
	case ByTopic:
		subject = []format.Column[sum]{
			{Header: "TOPIC", Key: "topic", MinWidth: nameWidth, Shrink: true, Value: func(s *sum) format.Value { return format.TextOrNull(s.topic) }},
		}
	case ByMember:
		subject = []format.Column[sum]{
			{Header: "CONSUMER-ID", Key: "consumer_id", MinWidth: nameWidth, Shrink: true, Value: ofMember(func(m *offsets.Member) string { return m.ID })},
			{Header: "HOST", Key: "host", MinWidth: nameWidth, Drop: 1, Value: ofMember(func(m *offsets.Member) string { return m.Host })},
			{Header: "CLIENT-ID", Key: "client_id", MinWidth: nameWidth, Shrink: true, Drop: 2, Value: ofMember(func(m *offsets.Member) string { return m.ClientID })},
		}
	default:
		subject = ofGroup(overviewColumns()...)
	}
	return slices.Concat(ofGroup(nameColumn()), subject, []format.Column[sum]{
		{Header: "#PARTITIONS", Short: "#PARTS", Key: "partitions", Total: true, Value: func(s *sum) format.Value { return intIfKnown(int64(s.Partitions), s.group.Found()) }},
		{Header: "LAG", Key: "total_lag", Total: true, Value: func(s *sum) format.Value { return totalValue(s.Total) }},
		{Header: "MAX-LAG", Key: "max_lag", Drop: 3, Value: func(s *sum) format.Value {
			_, known := s.Lag()
			return intIfKnown(s.MaxLag, known)
		}},
		timeLagColumn(options.TimeLag, (*sum).TimeLag),
	}, ofGroup(format.Column[Group]{Key: "error", Value: errorValue}), ofGroup(findingsColumns(options)...))
}

// overviewColumns tell of a group in one line.
func overviewColumns() []format.Column[Group] {
	return []format.Column[Group]{
		{Header: "TYPE", Key: "type", Drop: 2, Value: typeValue},
		{Header: "STATE", Key: "state", Value: stateValue},
		{Header: "#MEMBERS", Key: "members", Total: true, Drop: 1, Value: memberCount},
	}
}
