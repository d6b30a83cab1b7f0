package file

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on one file. Reading stops as soon as one is exceeded.
const (
	MaxBytes = 1 << 30
	MaxRows  = 5_000_000

	maxLines = 5 * MaxRows // Each row may have its own header, notice and empty lines.
)

// Open reads the file at path, or stdin when the path is "-".
func Open(path string, stdin io.Reader) (*Store, error) {
	if path == "-" {
		return Parse(path, stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Parse(path, file)
}

// Parse reads a file in any of the formats. The path is used only in messages.
func Parse(path string, r io.Reader) (*Store, error) {
	s := &Store{path: path}
	size := fileSize(r)
	if size > MaxBytes {
		return nil, s.tooLarge()
	}
	// The start of the text shows its format.
	r = s.decode(r)
	head := make([]byte, maxLineBytes+1)
	n, err := io.ReadFull(r, head)
	head, whole := head[:n], errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if err != nil && !whole {
		return nil, err
	}
	if whole {
		r = bytes.NewReader(head)
	} else {
		r = io.MultiReader(bytes.NewReader(head), r)
	}
	const jsonRowBytes, planRowBytes, csvRowBytes = 128, 350, 16 // for a guess at the number of rows
	switch text := bytes.TrimSpace(head); {
	case len(text) == 0 && whole:
		err = fmt.Errorf("%s is empty", s.name())
	case len(text) > 0 && looksLikeJSON(text, whole):
		rowBytes := int64(jsonRowBytes)
		if bytes.Contains(text, []byte(`"executed"`)) {
			rowBytes = planRowBytes
		}
		s.rows = make([]row, 0, min(size/rowBytes, MaxRows))
		err = s.readJSON(text, r)
	default:
		s.rows = make([]row, 0, min(size/csvRowBytes, MaxRows))
		err = s.readTable(string(head), whole, r)
	}
	if err == nil {
		err = s.sortRows()
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// fileSize returns 0 if the size is unknown.
func fileSize(r io.Reader) int64 {
	if file, ok := r.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return 0
}

// decode returns the file's text as UTF-8 without a byte order mark. MaxBytes applies before and after gzip.
func (s *Store) decode(r io.Reader) io.Reader {
	text := bufio.NewReaderSize(&limitedFile{store: s, source: r}, 32<<10)
	if magic, _ := text.Peek(2); string(magic) == "\x1f\x8b" {
		unpacked := &limitedFile{store: s}
		var err error
		if unpacked.source, err = gzip.NewReader(text); err != nil {
			unpacked.err = s.readError(err)
		}
		text = bufio.NewReaderSize(unpacked, 32<<10)
	}
	if first, _ := text.Peek(1); len(first) == 1 && first[0] < 0xEF {
		return text // No mark starts like this, so the text need not be copied.
	}
	return transform.NewReader(text, unicode.BOMOverride(transform.Nop))
}

// limitedFile fails after MaxBytes. It repeats its last error, so that a
// terminal is not read again after its end.
type limitedFile struct {
	store  *Store
	source io.Reader
	count  int
	err    error
}

func (f *limitedFile) Read(p []byte) (n int, err error) {
	if f.err != nil {
		return 0, f.err
	}
	n, f.err = f.source.Read(p)
	if f.count += n; f.count > MaxBytes {
		f.err = f.store.tooLarge()
	} else if f.err != nil && !errors.Is(f.err, io.EOF) {
		f.err = f.store.readError(f.err)
	}
	return n, f.err
}

func (s *Store) tooLarge() error {
	return fmt.Errorf("%s is larger than the limit of %d GiB; split it by group", s.name(), MaxBytes>>30)
}

// readError does not wrap its cause, so that io.ErrUnexpectedEOF does not look like the end of the file.
func (s *Store) readError(cause error) error {
	return errors.New("reading " + s.name() + ": " + cause.Error())
}
