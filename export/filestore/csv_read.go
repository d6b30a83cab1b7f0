package filestore

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsets"
)

const (
	maxTitleLines = 20 // how far down a file its header or first row may be
	maxLineBytes  = 1 << 20
)

const csvForms = "rows are group,topic,partition,offset or topic,partition,offset"

// layout says which cell holds what. The group is -1 when there is none.
type layout struct {
	group, topic, partition, offset int

	width  int
	header []string // nil when the file has none
}

// record is one row of cells that is not blank, without trailing empty cells.
type record struct {
	cells []string
	at    int
}

// cellReader yields the records of a file for one separator.
type cellReader struct {
	text string
	csv  *csv.Reader
}

func newCellReader(text string, separator rune) cellReader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.ReuseRecord = true
	reader.TrimLeadingSpace = separator != '\t'
	return cellReader{text: text, csv: reader}
}

// next returns cells that are valid until the next call.
func (r cellReader) next() (record, error) {
	for {
		at := int(r.csv.InputOffset())
		at = len(r.text) - len(strings.TrimLeft(r.text[at:], "\r\n"))
		cells, err := r.csv.Read()
		if err != nil {
			return record{at: at}, err
		}
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if len(cells) > 0 {
			return record{cells: cells, at: at}, nil
		}
	}
}

// csvStart is the top of a file, up to its header or first whole row.
type csvStart struct {
	reader cellReader
	titles []record
	first  record
	layout layout
}

func (s *Store) parseCSV() error {
	if !strings.Contains(s.text, "\n") {
		s.text = strings.ReplaceAll(s.text, "\r", "\n") // as Excel for Mac ends lines
	}
	if err := s.checkLineLengths(); err != nil {
		return err
	}
	start, err := s.findStart()
	if err != nil {
		return err
	}
	s.nameless = start.layout.group < 0
	s.rows = make([]row, 0, min(strings.Count(s.text, "\n")+1, len(s.text)/len("t,0,0\n")+1, MaxRows))
	for next := start.first; !errors.Is(err, io.EOF); next, err = start.reader.next() {
		if err != nil {
			return s.errorAt(next.at, "%w", quotingError(err))
		}
		if err := s.addRecord(start.layout, next); err != nil {
			return err
		}
	}
	if len(s.rows) == 0 {
		return fmt.Errorf("%s has a header and no rows", s.name())
	}
	return s.checkTitles(start)
}

// checkLineLengths keeps a file of some other kind from being split into
// millions of cells.
func (s *Store) checkLineLengths() error {
	at := 0
	for line := range strings.Lines(s.text) {
		if len(line) > maxLineBytes {
			return s.errorAt(at, "the line is longer than %d MiB, so this is no file of offsets; %s", maxLineBytes>>20, csvForms)
		}
		at += len(line)
	}
	return nil
}

func quotingError(err error) error {
	if parse, ok := errors.AsType[*csv.ParseError](err); ok {
		return parse.Err
	}
	return err
}

func (s *Store) addRecord(l layout, r record) error {
	if slices.Equal(r.cells, l.header) {
		return nil
	}
	parsed, err := l.parse(r.cells)
	if err != nil {
		return s.errorAt(r.at, "%w", err)
	}
	parsed.at = r.at
	return s.add(parsed)
}

// findStart tries each separator, and takes the one that makes sense of the
// file soonest.
func (s *Store) findStart() (csvStart, error) {
	var best csvStart
	var widest record
	for _, separator := range ",;\t" {
		start, err := scanStart(newCellReader(s.text, separator))
		switch {
		case errors.Is(err, errNoStart):
			for _, title := range start.titles {
				if len(title.cells) > len(widest.cells) {
					widest = title
				}
			}
		case err != nil:
			return start, s.errorAt(start.first.at, "%w", err)
		case best.first.cells == nil || start.first.at < best.first.at:
			best = start
		}
	}
	if best.first.cells == nil {
		return best, s.errorAt(widest.at, "%w", whyNoRow(widest.cells, len(widest.cells) >= 4))
	}
	return best, nil
}

var errNoStart = errors.New("no header and no row")

func scanStart(reader cellReader) (csvStart, error) {
	start := csvStart{reader: reader}
	for range maxTitleLines {
		next, err := reader.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil { // quotes that do not suit this separator; checkTitles judges the line
			line, _, _ := strings.Cut(reader.text[next.at:], "\n")
			next.cells = []string{line}
		}
		next.cells = slices.Clone(next.cells)
		start.first = next
		if start.layout, err = headerLayout(next.cells); err != nil || start.layout.header != nil {
			return start, err
		}
		start.layout = plainLayout(len(next.cells) >= 4)
		if _, err := start.layout.parse(next.cells); err == nil {
			return start, nil
		}
		start.titles = append(start.titles, next)
	}
	return start, errNoStart
}

func plainLayout(withGroup bool) layout {
	if withGroup {
		return layout{group: 0, topic: 1, partition: 2, offset: 3, width: 4}
	}
	return layout{group: -1, topic: 0, partition: 1, offset: 2, width: 3}
}

// headerLayout leaves layout.header nil when the cells are no header.
func headerLayout(cells []string) (layout, error) {
	l := layout{group: -1, topic: -1, partition: -1, offset: -1, width: len(cells)}
	var clash error
	for i, cell := range cells {
		column := l.column(cell)
		if column == nil {
			continue
		}
		if *column >= 0 {
			clash = fmt.Errorf("the columns %q and %q mean the same; remove one of them", cells[*column], cell)
		}
		*column = i
	}
	if l.topic < 0 || l.partition < 0 {
		return layout{}, nil
	}
	if l.offset < 0 {
		return l, errors.New("the header has no offset column (offset, new_offset or current_offset)")
	}
	// An unknown column may be the group under another name. Ignoring it would
	// give one group's offsets to another.
	if l.group < 0 {
		if i := slices.IndexFunc(cells, func(cell string) bool { return cell != "" && l.column(cell) == nil }); i >= 0 {
			return l, fmt.Errorf("unknown column %s; name it group if it holds the group, or else remove it", excerpt(cells[i]))
		}
	}
	l.header = cells
	return l, clash
}

func (l *layout) column(title string) *int {
	letters := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, title)
	switch letters {
	case "group", "groupid", "groupname", "consumergroup":
		return &l.group
	case "topic", "topicname":
		return &l.topic
	case "partition", "partitionid":
		return &l.partition
	case "offset", "newoffset", "currentoffset", "committedoffset":
		return &l.offset
	}
	return nil
}

func (l layout) parse(cells []string) (row, error) {
	if len(cells) > l.width {
		return row{}, fmt.Errorf("%d cells where %d are expected; %s, not a mix of the two", len(cells), l.width, csvForms)
	}
	cell := func(i int) string {
		if i < 0 || i >= len(cells) {
			return ""
		}
		return cells[i]
	}
	group, topic := format.Unguard(cell(l.group)), format.Unguard(cell(l.topic))
	if l.group >= 0 && group == "" {
		return row{}, errors.New("the group is missing")
	}
	if !utf8.ValidString(group) {
		return row{}, fmt.Errorf("the group %s is not UTF-8; save the file in that encoding", excerpt(group))
	}
	if err := checkTopic(topic); err != nil {
		return row{}, err
	}
	partition, err := parseNumber("partition", cell(l.partition), 32)
	if err != nil {
		return row{}, err
	}
	offset, err := parseNumber("offset", cell(l.offset), 64)
	tp := offsets.TopicPartition{Topic: topic, Partition: int32(partition)}
	return row{group: group, Commit: offsets.Commit{TopicPartition: tp, Position: offsets.At(offset)}}, err
}

// whyNoRow explains cells that were expected to be a row.
func whyNoRow(cells []string, withGroup bool) error {
	if len(cells) < 2 {
		return fmt.Errorf("%s is no row of offsets; %s", excerpt(strings.Join(cells, "")), csvForms)
	}
	if len(cells) == 3 && !isDigits(cells[1]) && isDigits(cells[2]) {
		return fmt.Errorf("the offset is missing, or the partition is no number; %s", csvForms)
	}
	if _, err := plainLayout(withGroup).parse(cells); err != nil {
		return err
	}
	return errors.New(csvForms)
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// checkTitles lets lines above the table pass only when they cannot be a
// damaged row, since skipping one would leave a partition behind in silence.
func (s *Store) checkTitles(start csvStart) error {
	for _, title := range start.titles {
		rowLike := len(title.cells) >= 3 && slices.ContainsFunc(title.cells, isDigits)
		if rowLike || start.layout.header == nil && s.mayBeRow(title.cells) {
			return s.errorAt(title.at, "%w", whyNoRow(title.cells, !s.nameless))
		}
		s.notes = append(s.notes, s.place(title.at)+" is taken as a title and skipped")
	}
	return nil
}

func (s *Store) mayBeRow(cells []string) bool {
	// kafka-consumer-groups.sh prints its errors into the file that it exports.
	if len(cells) > 1 || strings.HasPrefix(cells[0], "Error: ") {
		return true
	}
	words := strings.FieldsFunc(cells[0], func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;|:"`, r) })
	if len(words) == 0 {
		return false
	}
	if len(words) == 1 {
		return slices.ContainsFunc(s.rows, func(r row) bool { return r.group == words[0] || r.Topic == words[0] })
	}
	return len(words) <= 4 && slices.ContainsFunc(words[1:], isDigits)
}
