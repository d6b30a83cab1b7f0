package auth

import (
	"context"
	"sync"
	"time"
)

// failureLifetime is how long a failed fetch answers for further connections.
// Without it, one wrong secret would be tried once for each broker, and could lock the account.
const failureLifetime = 5 * time.Second

// cached holds a token or ticket for all connections, and fetches another when it runs out.
type cached[T any] struct {
	// fetch returns a zero time for a value that lasts.
	fetch func(context.Context) (value T, expires time.Time, err error)

	mu      sync.Mutex
	fetched bool
	renewAt time.Time
	value   T
	err     error
}

func (c *cached[T]) get(ctx context.Context) (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fetched && (c.renewAt.IsZero() || time.Now().Before(c.renewAt)) {
		return c.value, c.err
	}
	value, expires, err := c.fetch(ctx)
	if err != nil && ctx.Err() != nil {
		return value, err // this connection was given up; the others must try for themselves
	}
	c.fetched, c.value, c.err = true, value, nil
	switch now := time.Now(); {
	case err != nil:
		c.renewAt, c.err = now.Add(failureLifetime), explained{err}
	case expires.IsZero():
		c.renewAt = time.Time{}
	default: // renew early, as the broker's clock may be ahead
		c.renewAt = now.Add(max(expires.Sub(now)/5*4, time.Second))
	}
	return c.value, c.err
}
