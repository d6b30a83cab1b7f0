package reset

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/store/file"
)

const (
	extension = ".json"

	lockInterval = 20 * time.Millisecond
)

var errNoFolder = errors.New("neither XDG_STATE_HOME nor HOME is set")

// DefaultBackupFolder is empty for a user who has no home.
func DefaultBackupFolder() string {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "kgroups")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".local", "state", "kgroups")
}

// Path is the file of a backup.
func (b Backups) Path(id string) string { return filepath.Join(b.Folder, id+extension) }

// nearest returns the folder, or its nearest parent that exists.
func (b Backups) nearest() string {
	folder := filepath.Clean(b.Folder)
	for {
		if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) || folder == filepath.Dir(folder) {
			return folder
		}
		folder = filepath.Dir(folder)
	}
}

func (b Backups) probeFolder() error {
	if b.Folder == "" {
		return errNoFolder
	}
	file, err := os.CreateTemp(b.nearest(), ".kgroups-*.tmp")
	if err != nil {
		return fmt.Errorf("%s: %w", b.Folder, errors.Unwrap(err))
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

// create also syncs the folders that it makes: otherwise a crash could lose them and the backup.
func (b Backups) create() error {
	if b.Folder == "" {
		return errNoFolder
	}
	existing := b.nearest()
	if err := os.MkdirAll(b.Folder, 0o700); err != nil {
		return err
	}
	for folder := filepath.Clean(b.Folder); folder != existing; {
		folder = filepath.Dir(folder)
		if err := file.SyncFolder(folder); err != nil {
			return err
		}
	}
	return nil
}

// Has reports whether the folder has a backup.
func (b Backups) Has(id string) bool {
	_, err := os.Lstat(b.Path(id))
	return id != "" && b.Folder != "" && err == nil
}

func (b Backups) newID() string {
	// The clock may be too coarse to tell two writes apart.
	for now := time.Now().UTC(); ; now = now.Add(time.Microsecond) {
		if id := now.Format(offsets.BackupIDLayout); !b.Has(id) {
			return id
		}
	}
}

func (b Backups) writeFile(id string, writePlan func(io.Writer) error) error {
	if err := b.create(); err != nil {
		return err
	}
	return file.WriteFile(b.Path(id), 0o600, writePlan)
}

func (b Backups) eachRowInFile(id string, visit file.RowVisitor) error {
	backup, err := os.Open(b.Path(id))
	if err != nil {
		return err
	}
	defer backup.Close()
	return file.EachPlanRow(b.Path(id), backup, visit)
}

// holds reports whether a file is one of the backups.
func (b Backups) holds(path string) bool {
	id, isBackup := idOf(filepath.Base(path))
	if !isBackup || b.Folder == "" {
		return false
	}
	given, givenErr := os.Stat(path)
	own, ownErr := os.Stat(b.Path(id))
	return givenErr == nil && ownErr == nil && os.SameFile(given, own)
}

// lock allows one write to a store at a time, among the writes that use this folder.
// The second write then finds that commits have moved. If the folder does not support
// locks, only the checks before and after the write remain.
func (b Backups) lock(ctx context.Context, key string, timeout time.Duration, progress func(string)) (unlock func(), err error) {
	unlock = func() {}
	if b.create() != nil {
		return unlock, nil // Saving the backup reports it.
	}
	file := b.lockFile(key)
	if locked, err := file.TryLock(); !locked && err == nil {
		progress("waiting for another write to the same store to finish")
		waiting, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("another kgroups process still holds the lock %s after %s (a longer --timeout waits longer); nothing was written", file.Path(), format.Duration(timeout)))
		defer cancel()
		if locked, _ := file.TryLockContext(waiting, lockInterval); !locked && waiting.Err() != nil {
			return nil, context.Cause(waiting)
		}
	}
	return func() { _ = file.Unlock() }, nil // The lock also ends with the process.
}

// tryLock is lock without waiting.
func (b Backups) tryLock(key string) (unlock func(), locked bool) {
	if b.create() != nil {
		return nil, false
	}
	file := b.lockFile(key)
	locked, _ = file.TryLock() // After an error, lock decides what to do.
	return func() { _ = file.Unlock() }, locked
}

func (b Backups) lockFile(key string) *flock.Flock {
	return flock.New(filepath.Join(b.Folder, fmt.Sprintf(".lock-%08x", crc32.ChecksumIEEE([]byte(key)))))
}

func (b Backups) newestFiles(prefix string) iter.Seq2[Backup, error] {
	return func(yield func(Backup, error) bool) {
		entries, err := os.ReadDir(b.Folder)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			yield(Backup{}, err)
			return
		}
		var ids []string
		for _, entry := range slices.Backward(entries) {
			if id, isBackup := idOf(entry.Name()); isBackup && strings.HasPrefix(id, prefix) {
				ids = append(ids, id)
			}
		}
		// The batches grow, so that a caller who needs only the latest backup reads few.
		for size := 8; len(ids) > 0; size *= 4 {
			batch := ids[:min(size, len(ids))]
			plans, errs := b.readHeads(batch)
			for i, id := range batch {
				if !yield(Backup{Plan: plans[i], eachRow: func(visit file.RowVisitor) error { return b.eachRowInFile(id, visit) }}, errs[i]) {
					return
				}
			}
			ids = ids[len(batch):]
		}
	}
}

func idOf(fileName string) (id string, isBackup bool) {
	id, isJSON := strings.CutSuffix(fileName, extension)
	return id, isJSON && offsets.IsBackupID(id)
}

func (b Backups) readHeads(ids []string) ([]*offsets.Plan, []error) {
	plans, errs, workers := make([]*offsets.Plan, len(ids)), make([]error, len(ids)), runtime.GOMAXPROCS(0)
	var reads sync.WaitGroup
	for first := range workers {
		reads.Go(func() {
			for i := first; i < len(ids); i += workers {
				if plans[i], errs[i] = file.ReadPlanHead(b.Path(ids[i])); errs[i] == nil {
					plans[i].Backup = ids[i]
				}
			}
		})
	}
	reads.Wait()
	return plans, errs
}
