package offsets

import (
	"errors"
	"fmt"
)

// ErrGroupActive marks a write that a store refused because of live members.
var ErrGroupActive = errors.New("the group has live members")

// ErrInDoubt marks a write that failed, but may be in the store's log or on its way there.
var ErrInDoubt = errors.New("the write was not confirmed, and may yet take effect")

// Fault returns why the group's commits are not known in full, with the
// group's name, or nil if they are. Of several failed rows it names the first.
func (g *Group) Fault() error {
	if g.Err != nil {
		return fmt.Errorf("group %q: %w", g.Name, g.Err)
	}
	for i := range g.Commits {
		if commit := &g.Commits[i]; commit.Err != nil {
			return fmt.Errorf("group %q, %s: %w", g.Name, commit.TopicPartition, commit.Err)
		}
	}
	return nil
}
