package file

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/store/jsonstream"
	"github.com/kgroups/kgroups/internal/store/spark"
	"github.com/kgroups/kgroups/internal/timespec"
)

// The format versions. A file has the lowest one that can say what it means.
const (
	firstVersion   = 1
	optionsVersion = 2 // see planVersion
	newestVersion  = optionsVersion
)

// maxDocumentKeys is more keys than a snapshot or a plan has. Spark's offsets may have more.
const maxDocumentKeys = 100

// usualDocumentKeys is enough for a plan.
const usualDocumentKeys = 24

// looksLikeJSON tells JSON, even if it is cut off, from CSV whose first group starts with a bracket.
func looksLikeJSON(head []byte, whole bool) bool {
	first, last := head[0], head[len(head)-1]
	inside, isObject := bytes.CutPrefix(bytes.TrimSpace(bytes.TrimPrefix(head, []byte("["))), []byte("{"))
	return isObject && bytes.HasPrefix(bytes.TrimSpace(inside), []byte(`"`)) ||
		whole && (first == '{' && last == '}' || first == '[' && last == ']')
}

// document is a JSON file that is being read. Its keys may come in any order,
// so only the end shows whether it is a snapshot, a plan or Spark's offsets.
type document struct {
	*Store
	json *jsonstream.Reader
	keys map[string]located // the top-level keys; a list has only its line

	hasOffsets, hasChanges bool
	skipChanges            bool       // stop before the changes, if the rest of the plan is known by then
	visitRow               RowVisitor // if set, it gets the changes, and they are not kept

	// What is known so far, for each kind of file that this may turn out to be.
	blockers   []offsets.Blocker
	groupPlans map[string]*offsets.GroupPlan
	blocks     planBlocks
	planErr    error
	spark      Store
	sparkErr   error
}

type located struct {
	*jsonstream.Value
	line int
}

func (s *Store) newDocument(json *jsonstream.Reader) *document {
	return &document{
		Store: s, json: json, spark: Store{path: s.path},
		keys: make(map[string]located, usualDocumentKeys), groupPlans: map[string]*offsets.GroupPlan{},
	}
}

func (d *document) get(key string) located {
	if value, found := d.keys[key]; found {
		return value
	}
	return located{&jsonstream.Value{}, 1}
}

// readJSON reads JSON Lines if the first line is a whole row, and else one document.
func (s *Store) readJSON(head []byte, r io.Reader) error {
	d := s.newDocument(jsonstream.NewReader(r))
	firstLine, _, _ := bytes.Cut(head, []byte("\n"))
	var row map[string]json.RawMessage
	switch {
	case json.Unmarshal(firstLine, &row) != nil || !bytes.HasPrefix(row["group"], []byte(`"`)) || row["version"] != nil:
		return s.withFileName(d.read())
	case row["new_metadata"] != nil:
		return fmt.Errorf("%s holds only the rows of a plan, without its cluster and guards; save the plan with -o json", s.name())
	}
	for readRow := d.offsetReader(); d.json.Peek() != 0; {
		if err := readRow(); err != nil {
			return s.withFileName(err)
		}
	}
	return s.withFileName(d.json.End())
}

func (s *Store) withFileName(err error) error {
	if fault, ok := errors.AsType[*jsonstream.Error](err); ok {
		return s.errorAt(fault.Line, "%w", fault.Err)
	}
	return err
}

var errStopReading = errors.New("the rest of the file is not needed")

func (d *document) read() error {
	if d.json.Peek() == '[' {
		return d.errorAt(d.json.Line(), "this JSON is a list, but a snapshot, a plan and Spark's offsets are objects")
	}
	err := d.json.Members(d.readMember)
	if err == nil {
		err = d.json.End()
	}
	if err != nil && !errors.Is(err, errStopReading) {
		return err
	}
	if d.noGroups && !d.hasChanges { // Kafka Connect's offsets have no version.
		return nil
	}
	if !d.hasOffsets && !d.hasChanges && !d.hasVersion() {
		if _, described := d.keys["groups"]; described && d.sparkErr != nil {
			return fmt.Errorf("%s is the JSON of describe or list, which kgroups does not load; save the offsets with `kgroups export`", d.name())
		}
		d.rows, d.noGroups = d.spark.rows, true
		if d.sparkErr == nil && len(d.rows) == 0 {
			return fmt.Errorf("%s holds no offsets", d.name())
		}
		return d.sparkErr
	}
	if d.hasOffsets && len(d.keys) == 1 && len(d.rows) == 0 {
		return fmt.Errorf("%s holds no offsets", d.name())
	}
	if err := d.checkVersion(); err != nil {
		return err
	}
	d.clusterID = d.get("cluster_id").Str
	switch {
	case d.hasChanges == d.hasOffsets:
		return fmt.Errorf(`%s must have either a list of "offsets", as a snapshot does, or a list of "changes", as a plan does`, d.name())
	case d.hasChanges:
		return d.finishPlan()
	}
	if d.limitedView = d.get("limited_view").Bool(); d.limitedView {
		d.notes = append(d.notes, d.name()+" was saved by a user who could not describe every topic, so it may lack some commits")
	}
	d.takenAt, err = d.time("taken_at")
	return cmp.Or(err, d.finishFingerprints())
}

func (d *document) readMember(key string) error {
	value, first := located{new(jsonstream.Value), d.json.Line()}, d.json.Peek()
	if _, twice := d.keys[key]; twice {
		return d.errorAt(value.line, "%s is given twice", excerpt(key))
	}
	if len(d.keys) < maxDocumentKeys {
		d.keys[key] = value
	}
	if first != '{' && d.sparkErr == nil {
		d.sparkErr = d.notOffsets(value.line)
	}
	if first == '[' {
		return d.readList(key)
	}
	switch err := d.json.Value(value.Value); {
	case err != nil:
		return err
	case first == '{':
		if d.sparkErr == nil {
			d.sparkErr = d.readSparkTopic(key, value)
		}
		*value.Value = jsonstream.Value{} // No object is needed again, and it may be large.
	case key == "version": // Check it now, because a newer version may have other rows.
		return d.checkVersion()
	}
	return nil
}

func (d *document) readList(key string) error {
	var item jsonstream.Value
	readItem := func() error { return d.json.Value(&item) }
	switch key {
	case "offsets":
		d.hasOffsets, readItem = true, d.offsetReader()
	case "changes":
		d.hasChanges = true
		if _, hasGroups := d.keys["groups"]; d.skipChanges && hasGroups && d.hasVersion() {
			return errStopReading
		}
		readItem = d.changeReader()
	case "groups":
		readItem = d.groupReader()
	case "blockers":
		readItem = d.blockerReader()
	case "gaps":
		readItem = d.gapReader()
	case "source_topics":
		readItem = d.topicReader()
	case "fingerprints":
		readItem = d.windowReader()
	case "share_groups":
		readItem = func() error {
			err := d.json.Value(&item)
			d.shareGroups = append(d.shareGroups, item.Str)
			return err
		}
	}
	count := 0
	return d.json.Items(func() error {
		if count++; count > MaxRows {
			return d.tooManyRows(d.json.Line())
		}
		return readItem()
	})
}

// eachObject returns a function that reads the next object into row, and then calls use.
func (d *document) eachObject(row *jsonstream.Object, use func() error) func() error {
	return func() error {
		if err := d.json.Object(row); err != nil {
			return err
		}
		return use()
	}
}

func (d *document) hasVersion() bool { return d.get("version").Exists() }

func (d *document) checkVersion() error {
	value := d.get("version")
	version, err := number("version", value.Value, 32)
	switch {
	case err != nil:
		return d.errorAt(value.line, `%w; snapshots and plans start with "version": %d`, err, firstVersion)
	case version > newestVersion:
		return d.errorAt(value.line, "this file has format version %d, and this kgroups reads up to version %d; upgrade kgroups", version, newestVersion)
	case version == 0:
		return d.errorAt(value.line, "there is no format version 0")
	}
	return nil
}

func (d *document) time(key string) (time.Time, error) {
	value := d.get(key)
	if value.IsNull() {
		return time.Time{}, nil
	}
	instant, err := timespec.ParseInstant(value.Text(), time.UTC)
	if err != nil {
		return instant, d.errorAt(value.line, "%w", err)
	}
	return instant, nil
}

func (d *document) notOffsets(line int) error {
	return d.errorAt(line, `this JSON is not a snapshot, a plan, Kafka Connect's offsets or Spark's offsets, which look like {"topic":{"0":23}}; `+
		"`kgroups export` saves a snapshot")
}

func (d *document) readSparkTopic(topic string, value located) error {
	err := spark.ReadTopic(jsonstream.FromBytes(value.Raw, value.line), topic, func(commit offsets.Commit, line int) error {
		if err := checkTopic(topic); err != nil {
			return d.errorAt(line, "%w", err)
		}
		if commit.Err != nil && !errors.Is(commit.Err, spark.ErrSpecialOffset) {
			return d.errorAt(line, "%s: %w", commit.TopicPartition, commit.Err)
		}
		return d.spark.add("", &commit, line)
	})
	if errors.Is(err, spark.ErrNotOffsets) {
		return d.notOffsets(value.line)
	}
	return err
}
