package offsets

import (
	"regexp"
	"slices"
)

// GroupSelector selects groups: those named, plus all or those that match. The zero
// value selects nothing.
type GroupSelector struct {
	Names []string // sorted and unique; use Named
	All   bool
	Match *regexp.Regexp

	// These narrow All and Match. They never remove a named group.
	Exclude    []*regexp.Regexp
	Among      map[string]bool // if not nil, only these groups
	HasMembers bool            // only a cluster applies this; for any other store, use Among

	// ConsumersOnly makes All and Match skip share, streams and Connect groups.
	ConsumersOnly bool
}

// Named selects groups by name.
func Named(names ...string) GroupSelector {
	return GroupSelector{Names: slices.Compact(slices.Sorted(slices.Values(names)))}
}

// NeedsListing reports whether the store must be listed to find the selected groups.
func (s GroupSelector) NeedsListing() bool { return s.All || s.Match != nil }

// IsNamed reports whether the group was asked for by name.
func (s GroupSelector) IsNamed(group string) bool {
	_, found := slices.BinarySearch(s.Names, group)
	return found
}

// Includes reports whether the group is selected.
func (s GroupSelector) Includes(group string) bool {
	if s.IsNamed(group) {
		return true
	}
	return (s.All || s.Match != nil && s.Match.MatchString(group)) && !s.Excludes(group) && (s.Among == nil || s.Among[group])
}

// Excludes reports whether the name matches one of the Exclude patterns.
func (s GroupSelector) Excludes(group string) bool {
	return slices.ContainsFunc(s.Exclude, func(pattern *regexp.Regexp) bool { return pattern.MatchString(group) })
}

// Select builds the groups of a snapshot from all that a store found: it keeps
// the selected ones and adds each named group that is missing, as not found.
func (s GroupSelector) Select(found []Group) []Group {
	var selected []Group
	if s.All {
		selected = slices.Grow(selected, len(found))
	}
	seen := make(map[string]bool, len(s.Names))
	for _, group := range found {
		if s.Includes(group.Name) {
			selected = append(selected, group)
			seen[group.Name] = true
		}
	}
	for _, name := range s.Names {
		if !seen[name] {
			selected = append(selected, Group{Name: name, Err: ErrGroupNotFound})
		}
	}
	return selected
}
