// Package offsetlog reads __consumer_offsets, from a cluster or from segment files. It decodes the records, replays
// them to find the committed offsets at a given time, and builds a group's history.
package offsetlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/segment"
)

// Outcome is how the transaction of a record ended. It is empty for records outside transactions.
type Outcome string

// The outcomes, with their names in JSON.
const (
	Committed Outcome = "committed"
	Aborted   Outcome = "aborted"
	Pending   Outcome = "pending"
)

// errNewer marks a value that a later version of Kafka wrote. It does not count as damage.
var errNewer = errors.New("its version is too new for this release of kgroups")

// Record is one decoded record. Its strings and fields alias buffers that the
// next record reuses, so clone what you keep. Unknown numbers are -1.
type Record struct {
	LogPartition int32
	LogOffset    int64
	Timestamp    int64 // milliseconds
	ProducerID   int64
	Transaction  Outcome

	Type         string
	KeyType      int16
	ValueVersion int16
	Group        string
	HasGroup     bool
	Tombstone    bool

	// Key is the fields after the group id. Bytes that match no layout are one field named "raw".
	// Key and Value are nil when all of their content is in Commit.
	Key, Value Fields

	// Err says why a record of a known type is raw.
	Err error

	// Commit is set if IsCommit: the partition always, the rest unless the
	// record is a tombstone or has Err.
	Commit   Commit
	IsCommit bool
}

// Commit is the content of an offset commit.
type Commit struct {
	offsets.TopicPartition
	offsets.Position
	TopicID                offsets.TopicID
	CommitTime, ExpireTime int64
}

// Damaged reports whether the record does not match the layout of its type and version.
func (r *Record) Damaged() bool { return r.Err != nil && !errors.Is(r.Err, errNewer) }

// decoder turns the records of batches into Records: first the key, which is
// enough to filter, and then the value.
type decoder struct {
	records    segment.Decoder
	record     Record
	layouts    []layout
	layout     *layout // nil if the key fits none
	key, value parser
}

func newDecoder() *decoder { return &decoder{layouts: layouts()} }

// decodeKey reads the key of the record that d.records is at.
func (d *decoder) decodeKey() {
	r, raw := &d.record, &d.records.Record
	r.LogOffset, r.Timestamp, r.Tombstone = raw.Offset, raw.Timestamp, raw.Value == nil
	r.Type, r.KeyType, r.Group, r.HasGroup, r.IsCommit, r.Err, d.layout = TypeUnknown, -1, "", false, false, nil, nil

	key := raw.Key
	if len(key) >= 2 {
		r.KeyType = int16(binary.BigEndian.Uint16(key))
	}
	if len(key) >= 4 {
		if end := 4 + int(binary.BigEndian.Uint16(key[2:])); end <= len(key) {
			r.Group, r.HasGroup, key = view(key[4:end]), true, key[end:]
		}
	}
	if r.KeyType >= 0 && int(r.KeyType) < len(d.layouts) && d.layouts[r.KeyType].name != "" {
		layout, err := &d.layouts[r.KeyType], errShort
		if r.HasGroup && r.KeyType <= 1 && r.Commit.readKey(key) {
			d.layout, r.Type, r.Key, r.IsCommit = layout, layout.name, nil, true
			return
		}
		if r.HasGroup {
			err = d.key.message(key, layout.key, 0, false)
		}
		if err == nil {
			d.layout, r.Type, r.Key = layout, layout.name, d.key.out
			if r.IsCommit = r.KeyType <= 1; r.IsCommit {
				r.Commit.Topic, r.Commit.Partition = r.Key[0].Text, int32(r.Key[1].Int)
			}
			return
		}
		r.Err = fmt.Errorf("the key is not valid for the type %s: %w", layout.name, err)
	}
	d.key.out = append(d.key.out[:0], rawField(raw.Key))
	r.Key = d.key.out
}

// decodeValue completes the record.
func (d *decoder) decodeValue() {
	r, value := &d.record, d.records.Record.Value
	r.ValueVersion, r.Value = -1, nil
	if r.Tombstone {
		return
	}
	if len(value) >= 2 {
		r.ValueVersion = int16(binary.BigEndian.Uint16(value))
	}
	if r.IsCommit && r.Commit.readValue(value) {
		r.useCommitTime()
		return
	}
	if d.layout != nil {
		if err := d.parseValue(value, r.ValueVersion); err != nil {
			r.Err = fmt.Errorf("cannot read the %s value of version %d: %w", r.Type, r.ValueVersion, err)
		}
	}
	if d.layout == nil || r.Err != nil {
		d.value.out = append(d.value.out[:0], rawField(value))
	}
	if r.Value = d.value.out; r.IsCommit && r.Err == nil {
		r.readCommit()
	}
}

func (d *decoder) parseValue(value []byte, version int16) error {
	switch {
	case version < 0:
		return errShort
	case version > d.layout.newest:
		return errNewer
	}
	flexible := version >= d.layout.flexible
	err := d.value.message(value[2:], d.layout.value, version, flexible)
	if err != nil && d.layout.variant != nil && d.value.message(value[2:], d.layout.variant, version, flexible) == nil {
		return nil
	}
	return err
}

func (r *Record) readCommit() {
	c, v := &r.Commit, r.Value[:6]
	c.Position, c.CommitTime, c.ExpireTime = offsets.NewPosition(v[0].Int, int32(v[1].Int), v[2].Text), v[3].Int, v[4].Int
	c.TopicID = offsets.TopicID{}
	copy(c.TopicID[:], v[5].Text)
	r.useCommitTime()
}

func (r *Record) useCommitTime() {
	if r.Timestamp < 0 {
		r.Timestamp = r.Commit.CommitTime // Magic 0 has no timestamps.
	}
}

// marker reads a control batch, and reports whether it ends a transaction.
func (d *decoder) marker(batch *segment.Batch) (Outcome, bool) {
	if d.records.Reset(batch); !d.records.Next() {
		return "", false // The cleaner may leave the batch without its record.
	}
	marker := d.records.Record.Marker()
	if marker.Type == segment.Commit {
		return Committed, true
	}
	return Aborted, marker.EndsTransaction()
}

// Filter selects records. A zero field selects everything, except for Groups.
type Filter struct {
	Groups     offsets.GroupSelector
	Partitions offsets.PartitionFilter // only commits have a topic, so this drops the other types
	Types      []string
	Period
}

// Period is a time range that includes both ends. A zero end means no limit.
type Period struct{ Since, Until time.Time }

// Contains reports whether a time in milliseconds is in the period. An unknown time is in no period that has a limit.
func (p Period) Contains(millis int64) bool {
	return (p.Since.IsZero() || millis >= p.Since.UnixMilli()) && (p.Until.IsZero() || millis >= 0 && millis <= p.Until.UnixMilli())
}

// recordFilter applies a Filter on one goroutine.
type recordFilter struct {
	Filter
	matched map[string]bool // A regular expression is too slow to run on each record.
}

func (s *recordFilter) keepsKey(r *Record) bool {
	switch {
	case len(s.Types) > 0 && !slices.Contains(s.Types, r.Type):
		return false
	case len(s.Partitions) > 0 && (!r.IsCommit || !s.Partitions.Includes(r.Commit.TopicPartition)):
		return false
	case s.Groups.All || !r.HasGroup:
		return s.Groups.All
	case s.Groups.Match == nil:
		return s.Groups.IsNamed(r.Group)
	}
	const maxRemembered = 1 << 16
	kept, known := s.matched[r.Group]
	if !known {
		if s.matched == nil || len(s.matched) == maxRemembered {
			s.matched = map[string]bool{}
		}
		kept = s.Groups.Includes(r.Group)
		s.matched[strings.Clone(r.Group)] = kept
	}
	return kept
}
