package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/store/jsonstream"
)

// MarkFinished changes the status in a file from WritePlan, without writing its rows again. The
// status is in the first sector and keeps its length, so a crash leaves the old one or the new one.
func MarkFinished(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	head, old := make([]byte, 64), fmt.Appendf(nil, "%q", offsets.Unfinished)
	if _, err = io.ReadFull(file, head); err == nil {
		// WriteAt refuses the -1 of a file that has no such status.
		_, err = file.WriteAt(fmt.Appendf(nil, "%-*q", len(old), offsets.Finished), int64(bytes.Index(head, old)))
	}
	return errors.Join(err, file.Close())
}

// ReadPlanHead reads a plan without its rows. If the file does not end with the rows
// as WritePlan writes them, it reads them too, and so finds a file that was cut off.
func ReadPlanHead(path string) (*offsets.Plan, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// Listing opens thousands of backups. Most heads fit in this, and need no large buffers.
	start := make([]byte, 2048)
	n, _ := file.Read(start) // The second attempt reports any error.
	whole := bytes.HasSuffix(start[:n], []byte(lastLine)) && n < len(start) || endsWithLastLine(file)
	s := &Store{path: path}
	if plan, err := s.newDocument(jsonstream.FromBytes(start[:n], 1)).readPlan(whole); err == nil && whole {
		return plan, nil
	}
	s = &Store{path: path}
	return s.newDocument(jsonstream.NewReader(s.decode(io.MultiReader(bytes.NewReader(start[:n]), file)))).readPlan(whole)
}

// ParsePlanHead reads a plan up to its rows. The name is used only in messages.
func ParsePlanHead(name string, r io.Reader) (*offsets.Plan, error) {
	s := &Store{path: name}
	if small, is := r.(*bytes.Buffer); is { // This needs no large buffers.
		return s.newDocument(jsonstream.FromBytes(small.Bytes(), 1)).readPlan(true)
	}
	return s.newDocument(jsonstream.NewReader(s.decode(r))).readPlan(true)
}

// A RowVisitor gets the rows of a plan in the order of the file.
type RowVisitor = func(group string, row offsets.PlanRow)

// EachPlanRow reads a plan without keeping its rows. After an error, the rows that were visited must not be used.
func EachPlanRow(name string, r io.Reader, visit RowVisitor) error {
	s := &Store{path: name}
	d := s.newDocument(jsonstream.NewReader(s.decode(r)))
	d.visitRow = visit
	_, err := d.readPlan(false)
	return err
}

// WritePlanHead prints a plan without its rows.
func WritePlanHead(w io.Writer, plan *offsets.Plan) error {
	head := *plan
	head.Groups = slices.Clone(plan.Groups)
	for i := range head.Groups {
		head.Groups[i].Rows = nil
	}
	return WritePlan(w, &head)
}

func (d *document) readPlan(skipChanges bool) (*offsets.Plan, error) {
	d.skipChanges = skipChanges
	if err := d.read(); err != nil {
		return nil, d.withFileName(err)
	}
	if d.plan == nil {
		return nil, fmt.Errorf("%s holds no plan", d.path)
	}
	return d.plan, nil
}

// lastLine is what WritePlan writes after the rows. A file that was cut off
// cannot end with it, because no row has a line break in it.
const lastLine = "\n]}\n"

func endsWithLastLine(file *os.File) bool {
	tail := make([]byte, len(lastLine))
	_, err := file.ReadAt(tail, fileSize(file)-int64(len(tail)))
	return err == nil && string(tail) == lastLine
}
