package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/offsets"
)

// doubts reports whether an address may lead to another cluster. Seeds race, so
// one of two clusters would win by chance. And what a cluster advertises, such
// as localhost:9092, can mean another machine at the near end of a tunnel. Only
// a lone seed that the cluster itself advertises rules out both.
// The caller holds the lock.
func (c *Client) doubts(address string) bool {
	seeds := c.config.Seeds
	if len(seeds) != 1 {
		return true
	}
	return address != seeds[0] && !slices.ContainsFunc(c.brokers, func(b offsets.Broker) bool { return b.Address() == seeds[0] })
}

// vouch asks for the cluster's id. It travels with the link's first requests,
// so it costs no round trip.
func (l *link) vouch() {
	response, err := l.exchange(l.life, metadataRequest(nil))
	if err != nil {
		l.kill(err)
		return
	}
	l.client.noteID(l.address, response)
	close(l.vouched)
}

// trust holds an answer back until it is known to come from the one cluster.
func (l *link) trust(ctx context.Context, response kmsg.Response) error {
	l.client.noteID(l.address, response)
	if err := l.awaitVouch(ctx); err != nil {
		return err
	}
	return l.client.mixUp()
}

func (l *link) awaitVouch(ctx context.Context) error {
	if l.vouched == nil || isClosed(l.vouched) {
		return nil
	}
	select {
	case <-l.vouched:
		return nil
	case <-l.life.Done():
		return l.death()
	case <-ctx.Done():
		return l.failure(context.Cause(ctx))
	}
}

// noteID keeps the first cluster id that metadata gives, and holds the others to it.
func (c *Client) noteID(address string, response kmsg.Response) {
	metadata, _ := response.(*kmsg.MetadataResponse)
	if metadata == nil || deref(metadata.ClusterID) == "" {
		return
	}
	id := *metadata.ClusterID
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.id == "":
		c.id, c.idFrom = id, address
	case c.id != id && c.mixedUp == nil:
		fix := "name the brokers of one cluster only"
		switch {
		case address == c.idFrom:
			fix = "the address has changed hands, so check it and run the command again"
		case !slices.Contains(c.config.Seeds, address):
			fix = "the first advertises that address, so check its advertised.listeners, and any tunnel on the way"
		}
		c.mixedUp = fmt.Errorf("%w: %s answers for %q and %s for %q; %s", errTwoClusters, c.idFrom, c.id, address, id, fix)
	}
}

// mixUp is the error of every request once two clusters have answered.
func (c *Client) mixUp() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.mixedUp
}

// hearAllSeeds waits until each seed has named its cluster or counts as dead.
// A read does not wait for a slow seed, but a write must not hit the wrong cluster.
func (c *Client) hearAllSeeds(ctx context.Context) error {
	for _, l := range mapSlice(c.config.Seeds, func(seed string) *link { return c.link(seed, c.patience()) }) {
		_ = l.awaitVouch(ctx) // A dead seed belongs to no cluster.
	}
	return c.mixUp()
}
