package describe

import (
	"bufio"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/cluster"
)

// Prometheus is the text exposition format, which describe prints and watch serves.
const Prometheus format.Kind = "prometheus"

// printMetrics writes the report as gauges without timestamps, as node_exporter's textfile collector requires.
// Names that start with kafka_ are the same as in kafka_exporter. An unknown value has no sample.
func printMetrics(out format.Output, report *Report, more func(*Metrics)) error {
	m := NewMetrics(out.W)
	m.terminal, m.report = out.Terminal, report
	m.partitionMetrics()
	m.topicMetrics()
	m.groupMetrics()
	if more != nil {
		more(m)
	}
	m.Gauge("kgroups_read_errors", "The number of distinct errors that left data out of these metrics.")
	m.Sample(int64(len(report.Failures())))
	return m.Flush()
}

func (m *Metrics) partitionMetrics() {
	m.eachRow("kafka_consumergroup_current_offset", "The committed offset.", func(r *Row) (int64, bool) { return r.Offset(), r.Committed() })
	m.eachRow("kafka_consumergroup_lag", "The log end offset minus the committed offset.", func(r *Row) (int64, bool) { return r.Lag, r.HasLag })
	m.eachRow("kgroups_lost_offsets", "Offsets that Kafka deleted before the group read them.", (*Row).Lost)

	m.Gauge("kgroups_time_lag_seconds", "The age of the first unread record.")
	for r := range m.report.Rows() {
		if age, known := r.TimeLag(); known {
			m.endFloat(m.rowSeries(r), seconds(age))
		}
	}
	m.Gauge("kgroups_retention_left_seconds", "The time until Kafka may delete the first unread record.")
	for r := range m.report.Rows() {
		if left, known := r.RetentionLeft(); known {
			m.endFloat(m.rowSeries(r), seconds(left))
		}
	}
	m.Gauge("kgroups_partition_status", "1 for each status of the partition.")
	for r := range m.report.Rows() {
		for _, name := range r.Status.Names() {
			m.end(append(append(append(m.rowSeries(r), `,status="`...), name...), '"'), 1)
		}
	}
	m.eachLog("kafka_topic_partition_current_offset", "The log end offset.", func(l *cluster.OffsetRange) int64 { return l.End })
	m.eachLog("kafka_topic_partition_oldest_offset", "The log start offset.", func(l *cluster.OffsetRange) int64 { return l.Start })
}

func (m *Metrics) topicMetrics() {
	m.eachTopic("kafka_consumergroup_lag_sum", "The positive lags of the topic's partitions, added up.", func(rows []*Row) (int64, bool) {
		return Rows(rows).Total().Lag()
	})
	m.eachTopic("kafka_consumergroup_current_offset_sum", "The committed offsets of the topic's partitions, added up.", func(rows []*Row) (int64, bool) {
		var total int64
		for _, row := range rows {
			total += max(row.Offset(), 0)
		}
		return total, !slices.ContainsFunc(rows, func(row *Row) bool { return row.Err != nil })
	})
}

// eachTopic skips a topic without committed offsets, because a sum of 0 would mean that everything was read.
func (m *Metrics) eachTopic(name, help string, value func([]*Row) (int64, bool)) {
	m.Gauge(name, help)
	var all Rows
	for _, group := range m.report.Groups {
		all = all[:0]
		for i := range group.Rows {
			all = append(all, &group.Rows[i])
		}
		for _, rows := range all.ByTopic() {
			if n, known := value(rows); known && slices.ContainsFunc(rows, (*Row).Committed) {
				m.Sample(n, "consumergroup", group.Name, "topic", rows[0].Topic)
			}
		}
	}
}

func (m *Metrics) groupMetrics() {
	m.Gauge("kafka_consumergroup_members", "The number of live members.")
	for _, group := range m.report.Groups {
		if group.KnowsMembers() {
			m.Sample(int64(len(group.Members)), "consumergroup", group.Name)
		}
	}
	m.Gauge("kgroups_group_info", "1, with the group's type and state.")
	for _, group := range m.report.Groups {
		if group.Found() {
			m.Sample(1, "consumergroup", group.Name, "type", string(group.Type), "state", group.State)
		}
	}
	m.Gauge("kgroups_group_up", "1 if the lag of all the group's partitions could be read, otherwise 0.")
	for _, group := range m.report.Groups {
		var up int64
		if group.Total.Readable() {
			up = 1
		}
		m.Sample(up, "consumergroup", group.Name)
	}
}

func (m *Metrics) eachRow(name, help string, value func(*Row) (int64, bool)) {
	m.Gauge(name, help)
	for r := range m.report.Rows() {
		if n, known := value(r); known {
			m.end(m.rowSeries(r), n)
		}
	}
}

// eachLog writes each partition once, even if several groups read it.
func (m *Metrics) eachLog(name, help string, value func(*cluster.OffsetRange) int64) {
	m.Gauge(name, help)
	seen := map[*cluster.OffsetRange]bool{}
	for r := range m.report.Rows() {
		if r.Log.Err == nil && !seen[r.Log] {
			seen[r.Log] = true
			m.Sample(value(r.Log), "partition", strconv.Itoa(int(r.Partition)), "topic", r.Topic)
		}
	}
}

// Metrics writes one metric after another. Its writer keeps the first error.
type Metrics struct {
	w        *bufio.Writer
	terminal bool
	report   *Report

	name, header string // the header is written with the first sample

	// The labels of the latest row, because the next one usually has the same.
	group, topic escapedLabel
}

type escapedLabel struct {
	value   string
	escaped []byte
}

// NewMetrics returns a writer of metrics. Call Flush at the end.
func NewMetrics(w io.Writer) *Metrics { return &Metrics{w: bufio.NewWriterSize(w, 64<<10)} }

// Flush writes what is buffered, and returns the first error.
func (m *Metrics) Flush() error { return m.w.Flush() }

// Gauge starts a metric.
func (m *Metrics) Gauge(name, help string) {
	m.name, m.header = name, "# HELP "+name+" "+help+"\n# TYPE "+name+" gauge\n"
}

// Sample writes a value of the current metric. Labels are pairs of name and value.
func (m *Metrics) Sample(value int64, labels ...string) { m.end(m.series(labels), value) }

// Float is Sample for a value that need not be whole or finite.
func (m *Metrics) Float(value float64, labels ...string) { m.endFloat(m.series(labels), value) }

func (m *Metrics) end(line []byte, value int64) {
	_, _ = m.w.Write(append(strconv.AppendInt(m.endLabels(line), value, 10), '\n'))
}

func (m *Metrics) endFloat(line []byte, value float64) {
	_, _ = m.w.Write(append(strconv.AppendFloat(m.endLabels(line), value, 'f', -1, 64), '\n'))
}

func (m *Metrics) endLabels(line []byte) []byte {
	if line[len(line)-1] == '"' {
		line = append(line, '}')
	}
	return append(line, ' ')
}

// series starts a line from pairs of label and value.
func (m *Metrics) series(labels []string) []byte {
	line := append(append(m.w.AvailableBuffer(), m.header...), m.name...)
	m.header = ""
	separator := byte('{')
	for i := 0; i < len(labels); i += 2 {
		line = append(append(append(line, separator), labels[i]...), '=', '"')
		line, separator = append(m.appendLabel(line, labels[i+1]), '"'), ','
	}
	return line
}

// rowSeries is series with the labels of a row. A report may need five million of them.
func (m *Metrics) rowSeries(r *Row) []byte {
	line := append(append(m.series(nil), `{consumergroup="`...), m.escape(&m.group, r.Group.Name)...)
	line = strconv.AppendInt(append(line, `",partition="`...), int64(r.Partition), 10)
	return append(append(append(line, `",topic="`...), m.escape(&m.topic, r.Topic)...), '"')
}

func (m *Metrics) escape(latest *escapedLabel, value string) []byte {
	if latest.value != value {
		latest.value, latest.escaped = value, m.appendLabel(latest.escaped[:0], value)
	}
	return latest.escaped
}

func (m *Metrics) appendLabel(line []byte, value string) []byte {
	if m.terminal || !utf8.ValidString(value) { // One invalid byte would make Prometheus reject the whole file.
		value = format.Escape(value)
	}
	if strings.ContainsAny(value, "\\\"\n") {
		value = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value)
	}
	return append(line, value...)
}
