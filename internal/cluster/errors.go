package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgroups/kgroups/internal/offsets"
)

var (
	errSilent      = errors.New("no answer")
	errUnsupported = errors.New("the broker is too old")
	errTwoClusters = errors.New("the addresses lead to two different clusters")
	errUnanswered  = errors.New("the broker left it out of its answer")
)

// linkError is a request that got no answer, so its fate is unknown.
type linkError struct {
	client  *Client
	address string
	cause   error
}

func (e *linkError) Error() string {
	name := e.client.nameOf(e.address)
	text := name + ": " + e.client.explain(e.cause).Error()
	switch {
	case name == e.address || !outOfReach(e.cause):
		return text
	case slices.Contains(e.client.config.Seeds, e.address):
		return text + "; check that it is up"
	}
	return text + "; check that it is up, and that this address, from its advertised.listeners, works from here"
}

// outOfReach reports whether an address could not be dialled, or gave no sign of life.
func outOfReach(err error) bool {
	op, _ := errors.AsType[*net.OpError](err)
	return errors.Is(err, errSilent) || op != nil && op.Op == "dial"
}

func (e *linkError) Unwrap() error { return e.cause }

func (c *Client) explain(err error) error {
	if c.config.Explain != nil {
		err = c.config.Explain(err)
	}
	if err == io.EOF { //nolint:errorlint // Only the bare one says nothing.
		return worded("the broker closed the connection; its log may say why", err)
	}
	// The address is named already, so drop "unable to dial: dial tcp ADDRESS:".
	if op, ok := errors.AsType[*net.OpError](errors.Unwrap(err)); ok && op.Op == "dial" && err.Error() == "unable to dial: "+op.Error() {
		return op.Err
	}
	return err
}

// nameOf names the broker at an address, if the cluster has told us of one.
func (c *Client) nameOf(address string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.brokers, func(b offsets.Broker) bool { return b.Address() == address }); i >= 0 {
		return fmt.Sprintf("broker %d at %s", c.brokers[i].ID, address)
	}
	return address
}

// brokerError is a Kafka error code in the operator's words.
type brokerError struct {
	text   string
	causes []error
}

func (e *brokerError) Error() string   { return e.text }
func (e *brokerError) Unwrap() []error { return e.causes }

func worded(text string, causes ...error) error { return &brokerError{text: text, causes: causes} }

// denied names the ACL that is missing.
func denied(cause error, operation, resource, name string) error {
	return worded(fmt.Sprintf("not authorized: the ACL %s on %s %q is missing", operation, resource, name), offsets.ErrDenied, cause)
}

// groupError turns the code of a request that needs the given operation on a group into an error.
func groupError(code int16, operation, group string) error {
	err := kerr.ErrorForCode(code)
	switch code {
	case kerr.GroupAuthorizationFailed.Code:
		return denied(err, operation, "group", group)
	case kerr.TopicAuthorizationFailed.Code:
		return worded(fmt.Sprintf("not authorized: the ACL %s on a topic of this group is missing", operation), offsets.ErrDenied, err)
	case kerr.GroupIDNotFound.Code:
		return offsets.ErrGroupNotFound
	case kerr.CoordinatorNotAvailable.Code:
		return worded("the group's coordinator is not available; check for a broker that is down", err)
	case kerr.NotCoordinator.Code:
		return worded("the group is moving to another coordinator, or its own is waiting for a replica; try again shortly", err)
	case kerr.RequestTimedOut.Code:
		return worded("the coordinator timed out waiting for its replicas; check for a broker that is down", err)
	case kerr.CoordinatorLoadInProgress.Code:
		return worded("the coordinator is still loading its groups; try again shortly", err)
	case kerr.UnsupportedVersion.Code:
		return worded(err.Error(), errUnsupported)
	}
	return err
}

// topicError does the same for a topic or one of its partitions.
func topicError(code int16, operation, topic string) error {
	err := kerr.ErrorForCode(code)
	switch code {
	case kerr.TopicAuthorizationFailed.Code:
		return denied(err, operation, "topic", topic)
	case kerr.UnknownTopicOrPartition.Code, kerr.UnknownTopicID.Code, kerr.InvalidTopicException.Code:
		return worded(offsets.ErrTopicMissing.Error(), offsets.ErrTopicMissing, err)
	case kerr.LeaderNotAvailable.Code, kerr.NotLeaderForPartition.Code:
		return worded(offsets.ErrNoLeader.Error()+"; check for a broker that is down", offsets.ErrNoLeader, err)
	case kerr.UnstableOffsetCommit.Code:
		return offsets.ErrPending
	}
	return err
}

// leaderError is topicError for the answer of a partition's leader. Only metadata
// says that a partition is gone: a broker that has just started may not know it yet.
func leaderError(code int16, operation, topic string) error {
	if code == kerr.UnknownTopicOrPartition.Code {
		return worded("the partition's leader does not serve it; check that broker's log", offsets.ErrNoLeader, kerr.UnknownTopicOrPartition)
	}
	return topicError(code, operation, topic)
}

// retriable reports whether asking again, with fresh routing, may succeed.
// A refused login or certificate never is: retries could lock an account.
func retriable(err error) bool {
	if err == nil || errors.Is(err, ErrTimeout) || errors.Is(err, context.Canceled) {
		return false
	}
	if unreachable, ok := errors.AsType[*unreachableError](err); ok {
		return !unreachable.neverReached && slices.ContainsFunc(unreachable.causes, retriable)
	}
	if _, noAnswer := errors.AsType[*linkError](err); !noAnswer {
		return kerr.IsRetriable(err)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op != "remote error" // a TLS alert
	}
	return errors.Is(err, errSilent) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || kgo.IsRetryableBrokerErr(err)
}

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

// unreachableError says what went wrong at each address.
type unreachableError struct {
	causes []error

	// neverReached makes the error final: the addresses are most likely wrong.
	neverReached bool
}

func (e *unreachableError) Unwrap() []error { return e.causes }

func (e *unreachableError) Error() string {
	if len(e.causes) == 0 {
		return "no broker address was given"
	}
	text := "cannot reach the cluster: " + e.causes[0].Error()
	if len(e.causes) > 1 {
		text = "cannot reach the cluster:\n  " + strings.ReplaceAll(errors.Join(e.causes...).Error(), "\n", "\n  ")
	}
	if e.neverReached && !slices.ContainsFunc(e.causes, func(err error) bool { return !outOfReach(err) }) {
		text += "\nCheck the host and port, and that the brokers are up."
	}
	return text
}
