package offsetlog

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsets"
)

// FindHidden returns the groups that may have commits which ACLs hide from this user. The value is the
// hidden topics if the offsets log shows them, and is empty if the user's ACLs only make them possible.
func FindHidden(ctx context.Context, client *cluster.Client, groups []string) (map[string][]string, error) {
	var rules cluster.TopicRules
	rulesRead := make(chan struct{})
	go func() {
		defer close(rulesRead)
		rules = client.TopicRules(ctx)
	}()
	describesAll, err := client.DescribesEveryTopic(ctx)
	if <-rulesRead; err != nil || describesAll && rules.NoAuthorizer {
		return nil, err
	}
	logged, all := topicsInLog(ctx, client, groups), map[string]bool{cluster.OffsetsTopic: true}
	for _, names := range logged {
		for _, name := range names {
			all[name] = true
		}
	}
	topics, err := client.Topics(ctx, slices.Sorted(maps.Keys(all)))
	if err != nil {
		return nil, err
	}
	// A user who may describe any name except that of the offsets log has rules that deny topics, and there may be more of them.
	deniesSome := rules.DeniesSome || rules.Secret && errors.Is(topics[cluster.OffsetsTopic].Err, offsets.ErrDenied)
	hidden := map[string][]string{}
	for _, group := range groups {
		names, known := logged[group]
		names = slices.DeleteFunc(names, func(name string) bool { return !errors.Is(topics[name].Err, offsets.ErrDenied) })
		if len(names) > 0 || !known && (!describesAll || deniesSome) {
			hidden[group] = names
		}
	}
	return hidden, nil
}

// topicsInLog returns the topics of each group's commits. It leaves out a group that the log does not show completely.
func topicsInLog(ctx context.Context, client *cluster.Client, groups []string) map[string][]string {
	ctx, cancel := client.WithTimeout(ctx)
	defer cancel()
	selector := offsets.Named(groups...)
	log, err := Source{Client: client}.Open(ctx, selector)
	if err != nil {
		return nil
	}
	replayed, err := log.Replay(ctx, selector, time.Time{})
	if err != nil || len(replayed.Gaps) > 0 {
		return nil
	}
	topics := map[string][]string{}
	for _, group := range replayed.Groups {
		if group.Err != nil || group.Type == offsets.Share { // A share group's offsets are in another log.
			continue
		}
		var names []string
		for name := range offsets.CommitsByTopic(group.Commits) {
			names = append(names, name)
		}
		for _, pending := range group.Pending {
			names = append(names, pending.Topic)
		}
		slices.Sort(names)
		topics[group.Name] = slices.Compact(names)
	}
	return topics
}
