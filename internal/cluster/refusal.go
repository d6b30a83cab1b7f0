package cluster

import (
	"context"
	"errors"
	"io"
	"slices"
)

// Refused reports whether a broker turned down the login or the TLS handshake,
// or belongs to another cluster. A command that asks again and again must then
// stop: that cannot help, and it could lock an account.
func Refused(err error) bool {
	if unreachable, ok := errors.AsType[*unreachableError](err); ok {
		// Some servers refuse a login by hanging up. Once one has worked, that is a restart.
		hungUp := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		return unreachable.neverReached && hungUp || slices.ContainsFunc(unreachable.causes, Refused)
	}
	_, noAnswer := errors.AsType[*linkError](err)
	return errors.Is(err, errTwoClusters) || noAnswer && !retriable(err) && !errors.Is(err, ErrTimeout) && !errors.Is(err, context.Canceled)
}
