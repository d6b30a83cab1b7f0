package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kgroups/kgroups/internal/offsets"
)

// explainAbsence asks about the named topics in which no group shows a commit.
// The broker leaves a denied topic's commits out without an error, and only
// metadata tells that from having none.
func (c *Client) explainAbsence(ctx context.Context, snapshot *offsets.Snapshot, named []string) error {
	absent := filter(named, func(topic string) bool {
		return !slices.ContainsFunc(snapshot.Groups, func(group offsets.Group) bool { return group.HasCommitsIn(topic) })
	})
	if len(absent) == 0 {
		return nil
	}
	topics, err := c.fetchTopics(ctx, absent)
	if err != nil { // What was read still stands.
		snapshot.Gaps = append(snapshot.Gaps, fmt.Errorf("cannot tell whether commits in topic %q are hidden by an ACL: %w", absent[0], err))
		return nil
	}
	var denials []error
	for _, name := range absent {
		switch err := topics[name].Err; {
		case errors.Is(err, offsets.ErrDenied):
			denials = append(denials, fmt.Errorf("cannot read the commits in topic %q: %w", name, err))
		case errors.Is(err, offsets.ErrTopicMissing):
			snapshot.Notes = append(snapshot.Notes, fmt.Sprintf("the topic %q does not exist", name))
		}
	}
	return errors.Join(denials...)
}
