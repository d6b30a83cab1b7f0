package watch

import (
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/kgroups/kgroups/describe"
	"github.com/kgroups/kgroups/internal/offsets"
)

// history remembers only the rows of the latest sample, so its size does not grow over time.
// It holds no part of a report, not even a string, because that could keep a whole response in memory.
type history struct {
	options   Options
	groups    map[string]*groupHistory
	topics    map[string]*topicHistory
	samples   int // how many were added
	workspace workspace
}

func newHistory(options Options) *history {
	return &history{options: options, groups: map[string]*groupHistory{}, topics: map[string]*topicHistory{}}
}

// unpacked returns the history of a group. Its partitions are valid until the next call for another group.
func (h *history) unpacked(group *describe.Group) *groupHistory {
	g := h.groups[group.Name]
	h.workspace.unpack(g)
	return g
}

// topicHistory is shared by all groups that read the topic.
type topicHistory struct {
	name       string
	logs       []logHistory // by partition number
	lastSample int
}

// logHistory follows the log end offset of one partition.
type logHistory struct {
	ends       window
	lastSample int // 0 if there was none
	// estimate is the produce rate that the timestamps of the records suggest. It is used until there are two samples.
	estimate     float32
	idle, shrank bool // since the previous sample
}

func (l *logHistory) produceRate() float64 {
	if l.ends.span() == 0 {
		return float64(l.estimate)
	}
	return l.ends.rate()
}

// add records a report, or nil for a read that failed.
func (h *history) add(report *describe.Report, now readTime) { h.addWithPast(report, now, nil) }

// addWithPast also learns from what happened before the report, if that is known.
func (h *history) addWithPast(report *describe.Report, now readTime, before *past) {
	h.samples++
	h.workspace.release() // A single group would otherwise stay unpacked, and keep every progress that it ever had.
	if report != nil {
		if before != nil {
			h.addPast(report, now, before)
		} else {
			h.addLogs(report, now, nil)
		}
		for _, group := range report.Groups {
			g := h.matched(group)
			g.addLags(group)
			g.add(group, now)
			g.mayHaveMarkers = g.needsMarkerChecks()
			h.workspace.pack(group)
		}
	}
	maps.DeleteFunc(h.groups, func(_ string, g *groupHistory) bool { return g.lastSample != h.samples })
	maps.DeleteFunc(h.topics, func(_ string, t *topicHistory) bool { return t.lastSample != h.samples })
}

// addPast adds the logs, and replays each group as soon as its commits have been read.
func (h *history) addPast(report *describe.Report, now readTime, before *past) {
	groups := make(map[string]*describe.Group, len(report.Groups))
	for _, group := range report.Groups {
		groups[group.Name] = group
	}
	addLogs := sync.OnceFunc(func() { h.addLogs(report, now, before) }) // It waits for the brokers, so it is called late.
	var memory groupCopy
	for name, recent := range before.groups {
		if group := groups[name]; recent.Err == nil && (len(group.Members) > 0 || recent.Found) {
			addLogs()
			h.matched(group).replay(group, recent, now, &memory)
			h.workspace.pack(group)
		}
	}
	addLogs()
}

// matched is unpacked for a group that may be new, or may have other rows than before.
func (h *history) matched(group *describe.Group) *groupHistory {
	if h.groups[group.Name] == nil {
		h.groups[strings.Clone(group.Name)] = &groupHistory{options: &h.options, workspace: &h.workspace}
	}
	g := h.unpacked(group)
	g.lastSample = h.samples
	h.matchRows(g, group)
	return g
}

func (h *history) addLogs(report *describe.Report, now readTime, before *past) {
	var topic *topicHistory
	for row := range report.Rows() {
		if topic == nil || topic.name != row.Topic {
			if topic = h.topics[row.Topic]; topic == nil {
				topic = &topicHistory{name: strings.Clone(row.Topic)}
				h.topics[topic.name] = topic
			}
			topic.lastSample = h.samples
		}
		if row.Log.Err != nil {
			continue
		}
		if missing := int(row.Partition) + 1 - len(topic.logs); missing > 0 {
			topic.logs = append(topic.logs, make([]logHistory, missing)...)
		}
		log, p := &topic.logs[row.Partition], point{now, row.Log.End}
		switch previous := log.ends.to; {
		case log.lastSample == h.samples:
		case log.lastSample == 0 || log.lastSample != h.samples-1:
			estimate := before.produceRate(row)
			*log = logHistory{ends: windowAt(p), estimate: float32(estimate), idle: estimate == 0}
		case p.offset < previous.offset || p.at < previous.at: // The topic was recreated, or the clock was set back.
			*log = logHistory{ends: windowAt(p), estimate: float32(math.NaN()), shrank: true}
		default:
			log.ends.push(p, h.options.producePeriod())
			log.idle, log.shrank = p.offset == previous.offset, false
		}
		log.lastSample = h.samples
	}
}

// matchRows gives the history of a group the same partitions as its rows, in the same order.
func (h *history) matchRows(g *groupHistory, group *describe.Group) {
	same := len(g.partitions) == len(group.Rows)
	for i := 0; same && i < len(group.Rows); i++ {
		same = g.partitions[i].topicPartition() == group.Rows[i].TopicPartition
	}
	if same {
		return
	}
	compare := func(p partitionHistory, tp offsets.TopicPartition) int { return p.topicPartition().Compare(tp) }
	old := slices.Clone(g.partitions)
	g.partitions, g.lagCount = resize(&h.workspace.partitions, len(group.Rows)), 0
	for i := range group.Rows {
		row := &group.Rows[i]
		if j, found := slices.BinarySearchFunc(old, row.TopicPartition, compare); found {
			g.partitions[i] = old[j]
		} else {
			g.partitions[i] = partitionHistory{topic: h.topics[row.Topic], partition: row.Partition}
		}
	}
}
