package cmd

import (
	"context"
	"time"

	"github.com/kgroups/kgroups/export/logstore"
	"github.com/kgroups/kgroups/internal/offsets"
)

// idleFilter narrows the cluster for list --idle-for. It reads the offsets log
// at once, which may take longer than --timeout allows the list itself.
func (a *app) idleFilter(ctx context.Context, f *listFlags, groups offsets.Choice) (func(offsets.Store) offsets.Store, error) {
	switch {
	case !f.groups.flags.Changed("idle-for"):
		return func(store offsets.Store) offsets.Store { return store }, nil
	case f.idleFor.Duration == 0:
		return nil, usageErrorf("--idle-for needs a duration above zero, such as 30d")
	case f.store.address != "" && f.store.address != "kafka:":
		return nil, usageErrorf("--idle-for cannot be combined with --store, since only the cluster knows a group's members")
	}
	source, err := a.logSource(ctx, nil, 0)
	if err != nil {
		return nil, err
	}
	idle, err := logstore.FindIdle(ctx, source, groups, time.Now().Add(-f.idleFor.Duration))
	if err != nil {
		return nil, err
	}
	return idle.Only, nil
}
