// Package background overlaps a call with other work.
package background

import "sync"

// Start runs a call in the background, and returns a function that waits for its result.
func Start[T any](call func() (T, error)) (wait func() (T, error)) {
	wait = sync.OnceValues(call)
	go wait() //nolint:errcheck // The caller gets the same result.
	return wait
}
