// Package background overlaps a call with other work.
package background

// Start runs a call in the background, and returns a function that waits for its result.
func Start[T any](call func() (T, error)) (wait func() (T, error)) {
	var result T
	var err error
	done := make(chan struct{}) // With sync.OnceValues, simulated time would stand still during the wait.
	go func() {
		defer close(done)
		result, err = call()
	}()
	return func() (T, error) {
		<-done
		return result, err
	}
}
