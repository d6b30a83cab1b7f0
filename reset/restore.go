package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/store"
)

// Restore gives groups the offsets that they have in another store. The source
// decides the partitions, and Scope can select some of them.
type Restore struct {
	Groups offsets.GroupSelector
	Scope  offsets.PartitionFilter
	Source *store.Store
	Copy
}

// read reads the source and the target at the same time if the groups are named.
// Otherwise the source decides which groups to read from the target.
func (s Restore) read(ctx context.Context, r *reader) (err error) {
	var reads errgroup.Group
	if !s.Groups.NeedsListing() {
		reads.Go(func() error { return r.readGroups(ctx, s.Groups) })
	}
	r.source, err = s.Source.ReadSnapshot(ctx, offsets.Query{GroupSelector: s.Groups, Stable: true}, s.Scope)
	if err := cmp.Or(reads.Wait(), err); err != nil {
		return err
	}
	if err := s.requireOffsets(ctx, r.source); err != nil {
		for _, note := range r.source.Notes { // They may explain the error, and there will be no plan to show them.
			err = fmt.Errorf("%w; %s", err, note)
		}
		return err
	}
	if s.Groups.NeedsListing() {
		if err := r.readGroups(ctx, offsets.Named(r.source.Names()...)); err != nil {
			return err
		}
	}
	r.sourceClusterID = r.source.ClusterID
	r.suggestGroups(ctx)
	if s.mayTranslate(r.source) {
		return s.translate(ctx, r)
	}
	if err := r.readRanges(ctx, committedPartitions(r.source)); err != nil || !r.fromOtherCluster() || !r.lacksTopic() {
		return err
	}
	return s.translate(ctx, r) // Its error suggests the name of the topic's copy.
}

// requireOffsets fails when the source lacks a group or a topic that was named.
func (s Restore) requireOffsets(ctx context.Context, source *offsets.Snapshot) error {
	source.Groups = slices.DeleteFunc(source.Groups, func(g offsets.Group) bool {
		return g.Err == nil && len(g.Commits) == 0 && !s.Groups.IsNamed(g.Name)
	})
	if len(source.Gaps) > 0 {
		return nil // What is missing may be in the gaps, and the guard says so.
	}
	topics := map[string]bool{}
	unread := false
	for i := range source.Groups {
		group := &source.Groups[i]
		if missing(group) && s.Source.HasHistory {
			// The likely mistake is the time, so do not suggest another group's offsets.
			return fmt.Errorf("group %q: %w", group.Name, group.Err)
		} else if missing(group) {
			return s.groupNotInSource(ctx, group.Name)
		}
		if unread = unread || group.Err != nil; group.Err == nil && len(group.Commits) == 0 {
			return fmt.Errorf("%s has no offsets for group %q in the chosen partitions", s.Source.Address(), group.Name)
		}
		for j := 0; len(s.Scope) > 0 && j < len(group.Commits); j++ {
			topics[group.Commits[j].Topic] = true
		}
	}
	if len(source.Groups) == 0 {
		return fmt.Errorf("%s has no offsets for the chosen groups and partitions", s.Source.Address())
	}
	for _, topic := range s.Scope.Topics() {
		if !topics[topic] && !unread {
			return fmt.Errorf("%s has no offsets for the chosen partitions of topic %q", s.Source.Address(), topic)
		}
	}
	return nil
}

func (s Restore) groupNotInSource(ctx context.Context, name string) error {
	message := fmt.Sprintf("%s has no offsets for group %q", s.Source.Address(), name)
	if names, _ := offsets.GroupNames(ctx, s.Source); len(names) > 0 {
		var others examples
		for _, name := range names {
			others.add(func() string { return name })
		}
		message += fmt.Sprintf("; it has %s, and --from-group NAME takes the offsets of one of those", others.join(", "))
	}
	return errors.New(message)
}

func (s Restore) plan(p *planner) error {
	address := s.Source.Address()
	p.plan.Action, p.plan.Description = offsets.ActionReset, "reset --from "+address
	p.plan.Notices = append(p.plan.Notices, p.source.Notes...)
	for _, gap := range p.source.Gaps {
		p.add(sourceIncomplete, gap.Error)
	}
	scope := s.Mapping.Filter(s.Scope)
	for i := range p.source.Groups {
		source := &p.source.Groups[i]
		plan := p.newGroupPlan(p.current.Group(source.Name), source.Type)
		if plan.Err == nil && source.Err != nil {
			plan.Err = fmt.Errorf("in %s: %w", address, source.Err)
		}
		p.addGroup(plan, len(source.Commits), func(j int) offsets.TopicPartition { return source.Commits[j].TopicPartition })
		group := &p.plan.Groups[i]
		p.addTopicIDsTo(group)
		for j := range group.Rows {
			if err := s.planRow(p, group, &group.Rows[j], &source.Commits[j]); err != nil {
				return err
			}
			if p.translated != nil {
				addTranslation(p, group, &group.Rows[j], p.translated.Origins[i][j].Result)
			} else if row := &group.Rows[j]; s.Source.Checkpoints && row.Err == nil {
				row.Translation, row.TranslationNote = offsets.Conservative, "from MirrorMaker's checkpoints"
			}
		}
		if group.Create && group.Err == nil {
			checkNewGroup(p, group.Name)
		}
		if len(source.Members) > 0 && s.Source.Remote {
			p.add(&remoteLive, func() string { return formatMembers(source) })
		} else if len(source.Members) > 0 {
			p.addOnce(&sourceLive, address)
		}
		addUncovered(p, &notInSource, group, scope)
		if p.plannedOnce && p.translated == nil {
			source.Commits = nil
		}
	}
	if p.translated != nil {
		checkUntranslated(p)
	}
	return nil
}

func (s Restore) planRow(p *planner, group *offsets.GroupPlan, row *offsets.PlanRow, saved *offsets.Commit) error {
	if err := p.requirePartition(row.TopicPartition); err != nil {
		return fmt.Errorf("%s: %w; correct the source, or select the other partitions with --topic", s.Source.Locate(group.Name, row.TopicPartition), err)
	}
	log := p.ranges.Of(row.TopicPartition)
	if saved.Err != nil && p.translated != nil { // The error already says which cluster it is from.
		row.Err = saved.Err
	} else if saved.Err != nil {
		row.Err = fmt.Errorf("in %s: %w", s.Source.Address(), saved.Err)
	}
	if row.Err = cmp.Or(row.Err, log.Err); row.Err != nil {
		return nil //nolint:nilerr // The error stays on its row.
	}
	position := p.storable(group, saved.Position)
	moveTo(row, position.Offset())
	row.New.Metadata = cmp.Or(position.Metadata, row.New.Metadata)
	if position.LeaderEpoch() != offsets.None {
		// With a leader epoch from any other log, Java consumers stop reading and report no error.
		if p.fromSameCluster() && saved.TopicID.Known() && saved.TopicID == row.TopicID {
			row.New.SetLeaderEpoch(position.LeaderEpoch())
		} else if row.New.LeaderEpoch() == offsets.None {
			row.Notes |= offsets.NoteEpochDropped
		}
	}
	checkTopicID(p, saved.TopicID, row)
	checkSavedOffset(p, group, row, log)
	measure(row, log)
	return nil
}
