package reset

import (
	"context"
	"time"

	"github.com/kgroups/kgroups/internal/offsets"
)

// Delete removes groups with all their commits.
type Delete struct {
	Groups offsets.GroupSelector

	// IdleFor, if set, deletes only groups that have had no members and no commit for this long.
	IdleFor time.Duration
}

func (d Delete) read(ctx context.Context, r *reader) error {
	if err := r.readIdle(ctx, d.Groups, d.IdleFor); err != nil {
		return err
	}
	if err := r.readExistingGroups(ctx, d.Groups); err != nil || !r.traits.InCluster {
		return err // A delete in a separate store must work without a cluster.
	}
	r.dropBusyGroups()
	return r.readHidden(ctx, r.current.Names(), func() error { return r.readTopics(ctx, committedPartitions(r.current).Topics()) })
}

func (d Delete) plan(p *planner) error {
	p.plan.Action, p.plan.Description = offsets.ActionDelete, "delete"
	if d.IdleFor > 0 {
		p.plan.IdleFor, p.plan.Description = d.IdleFor, describeIdleFor(d.IdleFor)
	}
	p.addCommittedGroups(nil, true)
	p.addTopicIDs()
	for i := range p.plan.Groups {
		markDeleted(p, &p.plan.Groups[i])
	}
	return nil
}

// DeleteOffsets removes some of the commits of groups.
type DeleteOffsets struct {
	Groups offsets.GroupSelector
	Scope  offsets.PartitionFilter // never empty
}

func (d DeleteOffsets) read(ctx context.Context, r *reader) error {
	if err := r.readExistingGroups(ctx, d.Groups); err != nil || !r.traits.InCluster {
		return err
	}
	if err := r.readTopics(ctx, d.Scope.Topics()); err != nil {
		return err
	}
	_, err := r.selectPartitions(d.Scope)
	return err
}

func (d DeleteOffsets) plan(p *planner) error {
	p.plan.Action, p.plan.Description = offsets.ActionDeleteOffsets, "delete-offsets"
	// A named group also gets rows for the selected partitions that have no commit to remove.
	showAll := !d.Groups.NeedsListing() && p.traits.InCluster
	p.addCommittedGroups(d.Scope, showAll)
	p.addTopicIDs()
	for i := range p.plan.Groups {
		plan := &p.plan.Groups[i]
		if !showAll || plan.Err != nil {
			continue
		}
		group := p.current.Group(plan.Name)
		for _, tp := range p.partitions {
			if commit, _ := group.Commit(tp); !commit.Committed() && commit.Err == nil {
				row := p.newRow(plan, commit)
				markDone(&row)
				plan.Rows = append(plan.Rows, row)
			}
		}
		sortRows(plan.Rows)
	}
	return nil
}
