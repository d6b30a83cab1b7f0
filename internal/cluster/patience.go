package cluster

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kgroups/kgroups/internal/pause"
)

const (
	basePatience = 2400 * time.Millisecond
	firstBackoff = 10 * time.Millisecond
	maxBackoff   = 250 * time.Millisecond
)

// patience is how long a dead broker may hold up the rows of the others. It
// grows with a long --timeout, and on a network where the seed was slow too.
func (c *Client) patience() time.Duration {
	scaled := time.Duration(float64(basePatience) * float64(c.config.Timeout) / float64(DefaultTimeout))
	return min(max(basePatience, scaled, 3*c.handshake()), c.config.Timeout/2)
}

// seedPatience is longer, as there is nothing to show without a seed. It ends
// just before the timeout, so that the error can name each address.
func (c *Client) seedPatience() time.Duration {
	return min(max(10*time.Second, c.config.Timeout/3), c.config.Timeout*9/10)
}

// stallLimit is how long a connected broker may take over one request. It
// leaves time to finish the other rows.
func (c *Client) stallLimit() time.Duration {
	limit := max(c.config.Timeout/3, min(c.config.Timeout*2/3, 10*time.Second))
	return min(max(limit, 100*time.Millisecond), 10*time.Minute) // within what kgo accepts
}

// handshake is how long it took to connect to the seed, or 0 before that.
func (c *Client) handshake() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.home == nil {
		return 0
	}
	return c.home.handshake
}

// troubleClock times a spell of failures across all steps of a command, so that
// they share one allowance for retries instead of taking one each.
type troubleClock struct {
	mu          sync.Mutex
	since, last time.Time
}

// note records a failed attempt, and returns how long the spell has lasted.
func (t *troubleClock) note(attemptStart time.Time, calm time.Duration) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if attemptStart.Sub(t.last) > calm {
		t.since = attemptStart
	}
	t.last = time.Now()
	return t.last.Sub(t.since)
}

// retrier paces the attempts of one step.
type retrier struct {
	client  *Client
	attempt int
	started time.Time
}

func (c *Client) retrier() *retrier { return &retrier{client: c, started: time.Now()} }

// again waits before the next attempt, or reports that there is to be none.
// The first retry is always made, and at once: most failures are stale routing.
func (r *retrier) again(ctx context.Context, err error) bool {
	if !retriable(err) || ctx.Err() != nil {
		return false
	}
	patience := r.client.patience()
	left := patience - r.client.trouble.note(r.started, patience)
	if deadline, ok := ctx.Deadline(); ok {
		if time.Until(deadline) < time.Since(r.started) { // Another such attempt would starve the later steps.
			return false
		}
		// This broker is alive, and will be ready once it has loaded, or dropped a dead replica.
		if errors.Is(err, kerr.CoordinatorLoadInProgress) || errors.Is(err, kerr.RequestTimedOut) {
			left = time.Until(deadline) - patience
		}
	}
	if r.attempt > 0 {
		if left <= 0 || pause.For(ctx, min(firstBackoff<<min(r.attempt, 8), maxBackoff, left)) != nil {
			return false
		}
	}
	r.attempt++
	r.started = time.Now()
	return true
}
