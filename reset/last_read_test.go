package reset

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
)

const roundTrip = 20 * time.Millisecond

// farStore serves a read in the middle of its round trip.
type farStore struct {
	*memoryStore
	coordinator *offsets.Broker // If it is nil, the retention time is not checked.

	mu            sync.Mutex
	read, written time.Time // when the last read before the write was served, and when the write was sent
}

func (s *farStore) Read(ctx context.Context, query offsets.Query) (*offsets.Snapshot, error) {
	time.Sleep(roundTrip / 2)
	defer time.Sleep(roundTrip / 2)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.written.IsZero() {
		s.read = time.Now()
	}
	snapshot, err := s.memoryStore.Read(ctx, query)
	for i := range snapshot.Groups { // The commits of such a group can expire.
		group := &snapshot.Groups[i]
		group.Type, group.ProtocolType, group.Coordinator = offsets.Classic, "consumer", s.coordinator
	}
	return snapshot, err
}

func (s *farStore) Write(ctx context.Context, edits []offsets.Edit) {
	s.written = time.Now()
	s.memoryStore.Write(ctx, edits)
}

// farJob gets the offsets log this long after it has read the group.
func farJob(t *testing.T, logDelay time.Duration, commitsAgo ...int) (Job, *farStore) {
	job, store, start := newJob(t), &farStore{memoryStore: newStore()}, time.Now()
	job.Store, job.Settle, store.traits.Far = store, testSettle, true
	job.History = fixedHistory{recent: func() *offsetlog.Recent {
		time.Sleep(time.Until(start.Add(roundTrip + logDelay)))
		return loggedAgo(start, commitsAgo...)
	}}
	return job, store
}

func TestTheLastReadStartsEarlyButEndsJustBeforeTheWrite(t *testing.T) {
	const ms = time.Millisecond
	for logDelay, want := range map[time.Duration]time.Duration{0: 40 * ms, 15 * ms: 40 * ms, 25 * ms: 60 * ms, 1000 * ms: 1040 * ms} {
		synctest.Test(t, func(t *testing.T) {
			job, store := farJob(t, logDelay)
			start := time.Now()
			if _, err := job.Run(t.Context()); err != nil || store.written.Sub(start) != want || store.written.Sub(store.read) != roundTrip/2 {
				t.Errorf("with the log after %v: read at %v and written at %v, want %v; %v", logDelay, store.read.Sub(start), store.written.Sub(start), want, err)
			}
		})
	}
}

func TestACommitAfterAnEarlyReadStopsTheWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job, store := farJob(t, 25*time.Millisecond)
		time.AfterFunc(35*time.Millisecond, func() {
			store.mu.Lock()
			defer store.mu.Unlock()
			store.groups["a"][orders(1)] = offsets.At(7)
		})
		if plan, err := job.Run(t.Context()); !errors.Is(err, ErrRefused) || !blockedBy(plan, movedBeforeWrite) || !store.written.IsZero() {
			t.Errorf("got %v, %+v", err, plan)
		}
	})
}

func TestTheLockIsHeldDuringEarlyReadsButNotWhileAJobIsWatched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job, store := farJob(t, 15*time.Millisecond, 4)
		wantFree := func(want bool) {
			unlock, free := job.Backups.tryLock(store.Address())
			if free {
				unlock()
			}
			if free != want {
				t.Errorf("the lock is free: %v; want %v", free, want)
			}
		}
		time.AfterFunc(30*time.Millisecond, func() { wantFree(false) })
		time.AfterFunc(time.Second, func() { wantFree(true) })
		if _, err := job.Run(t.Context()); err != nil || store.written.Sub(store.read) != roundTrip/2 {
			t.Errorf("got %v, with %v between the last read and the write", err, store.written.Sub(store.read))
		}
		wantFree(true)
	})
}

// joinHistory has a group whose commits are about to expire.
type joinHistory struct {
	fixedHistory
	join func()
}

func (h joinHistory) RestartRetention(context.Context, string, []string) error {
	h.join()
	return nil
}

func TestTheLastReadStartsAfterTheJoinThatRestartsTheRetentionTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job, store := farJob(t, 0)
		var left time.Time
		job.Settle, store.coordinator = 0, &offsets.Broker{}
		job.History = joinHistory{
			fixedHistory{recent: func() *offsetlog.Recent {
				return &offsetlog.Recent{EmptySince: time.Now().Add(-time.Hour), ExpiresFromEmpty: true}
			}},
			func() {
				time.Sleep(roundTrip * 3 / 4) // An early read would be served during the join, and answered after it.
				left = time.Now()
			},
		}
		if _, err := job.Run(t.Context()); err != nil || left.IsZero() || store.read.Sub(left) != roundTrip/2 {
			t.Errorf("got %v; the group was left at %v and read at %v", err, left, store.read)
		}
	})
}

func TestAnInterruptDuringEarlyReadsWritesNothingAndReleasesTheLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job, store := farJob(t, 50*time.Millisecond)
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(35*time.Millisecond, cancel)
		_, err := job.Run(ctx)
		unlock, free := job.Backups.tryLock(store.Address())
		defer unlock()
		if !errors.Is(err, context.Canceled) || !store.written.IsZero() || !free {
			t.Errorf("got %v and a write at %v; the lock is free: %v", err, store.written, free)
		}
	})
}
