package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kgroups/kgroups/internal/offsets"
)

// explainAbsence asks about the named topics in which no group shows a commit.
// The broker leaves a denied topic's commits out without an error, and only
// metadata tells that from having none.
func (c *Client) explainAbsence(ctx context.Context, snapshot *offsets.Snapshot, named []string) error {
	if len(named) == 0 || ctx.Err() != nil { // A read that ran out of time says so on its rows.
		return nil
	}
	absent := filter(named, func(topic string) bool {
		return !slices.ContainsFunc(snapshot.Groups, func(group offsets.Group) bool {
			_, found := slices.BinarySearchFunc(group.Commits, topic, func(c offsets.Commit, topic string) int { return strings.Compare(c.Topic, topic) })
			return found
		})
	})
	topics, err := c.fetchTopics(ctx, absent)
	if err != nil {
		return err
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
