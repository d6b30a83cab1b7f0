package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/offsets"
)

// fewBrokers is the size up to which every broker is dialled before it is
// needed. On a larger cluster most of those connections would go unused.
const fewBrokers = 6

// greet learns the brokers, and dials ahead.
func (c *Client) greet(ctx context.Context) {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	_, err := c.metadata(ctx, nil)
	c.mu.Lock()
	c.homeErr = err
	brokers := c.brokers
	c.mu.Unlock()
	if len(brokers) <= fewBrokers {
		for _, broker := range brokers {
			c.linkTo(broker)
		}
	}
	close(c.greeted)
}

func (c *Client) linkTo(broker offsets.Broker) *link { return c.link(broker.Address(), c.patience()) }

// Brokers returns the brokers as last advertised, sorted by id.
func (c *Client) Brokers(ctx context.Context) ([]offsets.Broker, error) {
	select {
	case <-c.greeted:
	case <-ctx.Done():
		if !isClosed(c.greeted) {
			return nil, fmt.Errorf("cannot reach the cluster at %s: %w", strings.Join(c.config.Seeds, ", "), context.Cause(ctx))
		}
	}
	c.mu.Lock()
	brokers, err := c.brokers, c.homeErr
	c.homeErr = nil // A later call, as from watch, tries again.
	c.mu.Unlock()
	if brokers != nil {
		return brokers, nil
	}
	if err != nil {
		return nil, err
	}
	return c.refreshBrokers(ctx)
}

func (c *Client) refreshBrokers(ctx context.Context) ([]offsets.Broker, error) {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	response, err := c.metadata(ctx, nil)
	if err != nil {
		return nil, err
	}
	return brokersOf(response), nil
}

// ID returns the cluster's id.
func (c *Client) ID(ctx context.Context) (string, error) {
	_, err := c.Brokers(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.id, err
}

// anyBroker sends requests that every broker can answer, and moves on to another
// broker when one fails.
type anyBroker struct{ client *Client }

// Request implements kmsg.Requestor.
func (a anyBroker) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	var failed []*link
	for {
		home, err := a.client.findHome(ctx, failed)
		if err != nil {
			return nil, err
		}
		sent := time.Now()
		response, err := home.Request(ctx, request)
		if !retriable(err) {
			return response, err
		}
		a.client.trouble.note(sent, a.client.patience()) // Later steps must not wait for this broker anew.
		failed = append(failed, home)
	}
}

// findHome returns a connected link, racing the seeds and a few known brokers if
// it has none. An address that has failed this request twice is not tried again.
func (c *Client) findHome(ctx context.Context, failed []*link) (*link, error) {
	c.mu.Lock()
	home, brokers := c.home, c.brokers
	c.mu.Unlock()
	if home != nil && home.alive() {
		return home, nil
	}

	addresses, patience := slices.Clone(c.config.Seeds), c.seedPatience()
	if brokers != nil {
		patience = c.patience()
	}
	for _, broker := range brokers[:min(len(brokers), fewBrokers)] {
		if !slices.Contains(addresses, broker.Address()) {
			addresses = append(addresses, broker.Address())
		}
	}
	winner, errs := c.race(ctx, addresses, patience, failed)
	if winner == nil {
		return nil, &unreachableError{causes: errs, neverReached: brokers == nil}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.home == nil || !c.home.alive() {
		c.home = winner
	}
	return c.home, nil
}

// race returns the first link to connect, or else an error for each address.
func (c *Client) race(ctx context.Context, addresses []string, patience time.Duration, failed []*link) (*link, []error) {
	errs := make([]error, len(addresses))
	finished := make(chan *link, len(addresses))
	for i, address := range addresses {
		go func() {
			var l *link
			if l, errs[i] = c.dial(ctx, address, patience, failed); errs[i] != nil {
				l = nil
			}
			finished <- l
		}()
	}
	for range addresses {
		if l := <-finished; l != nil {
			return l, nil
		}
	}
	return nil, errs
}

func (c *Client) dial(ctx context.Context, address string, patience time.Duration, failed []*link) (*link, error) {
	here := slices.DeleteFunc(slices.Clone(failed), func(l *link) bool { return l.address != address })
	if len(here) >= 2 {
		return nil, here[0].death()
	}
	l := c.link(address, patience)
	err := l.await(ctx)
	if retriable(err) && !errors.Is(err, errSilent) { // One dropped connection proves little.
		l = c.link(address, patience)
		err = l.await(ctx)
	}
	return l, err
}
