package reset

import (
	"context"
	"sync/atomic"

	"github.com/kgroups/kgroups/internal/background"
	"github.com/kgroups/kgroups/internal/offsets"
)

// The last read before a write must be answered after everything else is done, so that only one round trip lies between
// that read and the write. It may start sooner. Far from the store, a small write therefore reads its groups again and
// again while it checks the offsets log and saves the backup, and uses the read that is then still on its way.

const maxEarlyGroups, maxEarlyRows, maxEarlyReads = 10, 1000, 8

// earlyReads hold the lock from their start, so they see every earlier write that used the same folder.
type earlyReads struct {
	unlock func()

	// last returns the read that is on its way, or nil if there is none. No other read starts after it.
	last func() (*offsets.Snapshot, error)
}

func (x *executor) startEarlyReads(ctx context.Context) {
	small := !x.selector.NeedsListing() && len(x.edits) <= maxEarlyGroups && x.current.RowCount() <= maxEarlyRows
	if !x.traits.Far || !small || len(x.edits) == 0 {
		return
	}
	unlock, locked := x.job.Backups.tryLock(x.lockKey())
	if !locked {
		return
	}
	var needed atomic.Bool
	wait := background.Start(func() (*offsets.Snapshot, error) {
		for range maxEarlyReads {
			if now, err := x.readBeforeWrite(ctx); err != nil || needed.Load() {
				return now, err
			}
		}
		return nil, nil //nolint:nilnil // The caller has to read by itself.
	})
	x.early = &earlyReads{unlock: unlock, last: func() (*offsets.Snapshot, error) {
		needed.Store(true)
		return wait()
	}}
}

// stopEarlyReads also releases the lock. Call it before any wait, so that other writes can go ahead in the meantime.
func (x *executor) stopEarlyReads() {
	if x.early != nil {
		_, _ = x.early.last() // If the write is still made, it reads again.
		x.early.unlock()
		x.early = nil
	}
}

func (x *executor) lockKey() string {
	if x.traits.InCluster { // Its address is the same on every cluster.
		return x.address + x.clusterID
	}
	return x.address
}

func (x *executor) lock(ctx context.Context) (unlock func(), err error) {
	if x.early != nil {
		return x.stopEarlyReads, nil
	}
	return x.job.Backups.lock(ctx, x.lockKey(), x.job.Timeout, x.job.Progress)
}

// lastRead returns a read that is answered after this call.
func (x *executor) lastRead(ctx context.Context) (*offsets.Snapshot, error) {
	if x.early != nil {
		if now, err := x.early.last(); now != nil || err != nil {
			return now, err
		}
	}
	return x.readBeforeWrite(ctx)
}

func (x *executor) readBeforeWrite(ctx context.Context) (*offsets.Snapshot, error) {
	return x.readEdited(ctx, offsets.Query{Stable: true})
}
