package filestore

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kgroups/kgroups/internal/offsets"
)

// isJSONLines reports whether the first line is a whole row, as -o jsonl prints them.
func (s *Store) isJSONLines() bool {
	first := s.firstLine()
	return len(first) <= maxLineBytes && validJSON(first) && gjson.Get(first, "group").Type == gjson.String && !gjson.Get(first, "version").Exists()
}

func (s *Store) firstLine() string {
	first, _, _ := strings.Cut(strings.TrimSpace(s.text), "\n")
	return first
}

func (s *Store) parseJSONLines() error {
	if gjson.Get(s.firstLine(), "new_offset").Exists() {
		return fmt.Errorf("%s holds only the rows of a plan, without its cluster and guards; save the plan with -o json", s.name())
	}
	s.reserveRows(s.text)
	var lines lineReader
	at := 0
	for line := range strings.Lines(s.text) {
		if text := strings.TrimSpace(line); text != "" {
			if err := lines.add(s, text, at); err != nil {
				return err
			}
		}
		at += len(line)
	}
	return nil
}

// parseOwnSnapshot reads a snapshot that is laid out as we write it, with one
// row on each line, in a single pass. If it meets anything else, it reports
// false and leaves the store as it was.
func (s *Store) parseOwnSnapshot() bool {
	head, rest, _ := strings.Cut(s.text, "\n")
	list, closed := strings.CutSuffix(strings.TrimRight(rest, "\r\n"), "]}")
	if !closed || !strings.HasSuffix(strings.TrimSuffix(head, "\r"), `,"offsets":[`) {
		return false
	}
	own := &Store{path: s.path, text: head + "]}"}
	if own.parseDocument() != nil || own.plan != nil {
		return false
	}
	own.text = s.text
	own.reserveRows(list)
	var lines lineReader
	at, more := len(head)+1, true
	for line := range strings.Lines(list) {
		text, comma := strings.CutSuffix(strings.Trim(line, " \r\n"), ",")
		if !more || lines.add(own, text, at) != nil {
			return false
		}
		at, more = at+len(line), comma
	}
	if !more {
		*s = *own
	}
	return !more
}

// A lineReader reads rows that stand each on a line. Most differ from the one
// before only in their numbers, and those need no more than a comparison.
type lineReader struct {
	before, after string // the last row's text around its numbers; empty if it had another shape
}

func (r *lineReader) add(s *Store, text string, at int) error {
	if rest, same := strings.CutPrefix(text, r.before); same && r.before != "" {
		next := s.rows[len(s.rows)-1]
		if after, ok := cutNumbers(rest, &next.Commit); ok && after == r.after {
			next.at = at
			return s.add(next)
		}
	}
	if !validJSON(text) {
		return s.errorAt(at, "not valid JSON; each line must be one whole row")
	}
	item := gjson.Parse(text)
	item.Index = at
	if err := s.addOffset(item); err != nil {
		return err
	}
	*r = lineReader{}
	// After a second brace, the numbers might be those of an inner object.
	if before, _, found := strings.Cut(text, `,"partition":`); found && strings.Count(before, "{") == 1 {
		if after, ok := cutNumbers(text[len(before):], new(offsets.Commit)); ok {
			*r = lineReader{before: before, after: after}
		}
	}
	return nil
}

// cutNumbers reads the partition, offset and leader epoch, and returns what follows them.
func cutNumbers(text string, commit *offsets.Commit) (after string, ok bool) {
	partition, text, hasPartition := cutNumber(text, `,"partition":`, 32)
	offset, text, hasOffset := cutNumber(text, `,"offset":`, 64)
	epoch := int64(offsets.None)
	after, hasEpoch := strings.CutPrefix(text, `,"leader_epoch":null`)
	if !hasEpoch {
		epoch, after, hasEpoch = cutNumber(text, `,"leader_epoch":`, 32)
	}
	commit.Partition, commit.Offset, commit.LeaderEpoch = int32(partition), offset, int32(epoch) //nolint:gosec // Both were read as 32 bits.
	return after, hasPartition && hasOffset && hasEpoch && strings.HasPrefix(after, ",")
}

func cutNumber(text, key string, bits int) (number int64, rest string, ok bool) {
	rest, ok = strings.CutPrefix(text, key)
	end := 0
	for end < len(rest) && rest[end] >= '0' && rest[end] <= '9' {
		end++
	}
	if !ok || end == 0 || end > 1 && rest[0] == '0' {
		return 0, text, false
	}
	number, err := strconv.ParseInt(rest[:end], 10, bits)
	return number, rest[end:], err == nil
}
