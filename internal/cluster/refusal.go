package cluster

import (
	"context"
	"errors"
	"slices"
)

// Refused reports whether a broker turned down the login or the TLS handshake,
// or belongs to another cluster. A command that asks again and again must then
// stop: that cannot help, and it could lock an account.
func Refused(err error) bool {
	if unreachable, ok := errors.AsType[*unreachableError](err); ok {
		return slices.ContainsFunc(unreachable.causes, Refused)
	}
	_, noAnswer := errors.AsType[*linkError](err)
	return errors.Is(err, errTwoClusters) || noAnswer && !retriable(err) && !errors.Is(err, ErrTimeout) && !errors.Is(err, context.Canceled)
}
