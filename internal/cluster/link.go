package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A link is a kgo client pinned to one address. With one for each address, seeds
// can race and a seed's connection serves its broker too; a single kgo client
// does neither. Concurrent requests are pipelined on the connection.
type link struct {
	client  *Client
	address string
	records bool // it carries Fetch requests, and no others
	opened  time.Time

	patience time.Duration // how long it may take to connect; under the client's lock
	pulse    pulse

	life context.Context // Its cause is why the link died.
	kill context.CancelCauseFunc

	connect   sync.Once
	connected chan struct{} // closed after TCP, TLS, ApiVersions and SASL
	handshake time.Duration // how long those took
	broker    *kgo.Broker

	vouched chan struct{} // closed when the address has named its cluster; nil if it need not
}

// link returns the link to an address, and dials it if there is none. One that
// never answered stays dead for a while, so that each step of a command does
// not wait for it again.
func (c *Client) link(address string, patience time.Duration) *link {
	return c.linkFor(address, false, patience)
}

func (c *Client) linkFor(address string, records bool, patience time.Duration) *link {
	key := address
	if records {
		key += " records"
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.links[key]
	if l == nil || !l.alive() && !l.fellSilentWithin(2*patience) {
		l = c.newLink(c.life, address, records)
		c.links[key] = l
		go l.watchPulse()
		if !records && c.doubts(address) {
			l.vouched = make(chan struct{})
			go l.vouch()
		}
	}
	if l.patience == 0 || patience < l.patience { // A seed gets less once another has answered.
		l.patience = patience
		time.AfterFunc(time.Until(l.opened.Add(patience)), func() {
			if !isClosed(l.connected) {
				l.giveUp(patience)
			}
		})
	}
	return l
}

func (c *Client) newLink(ctx context.Context, address string, records bool) *link {
	l := &link{client: c, address: address, records: records, opened: time.Now(), connected: make(chan struct{})}
	l.life, l.kill = context.WithCancelCause(ctx)
	go l.open()
	return l
}

func (l *link) alive() bool { return l.life.Err() == nil }

// open connects, or ends the link with the reason why it could not.
func (l *link) open() {
	config := l.client.config
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.WithContext(l.life),
		kgo.SeedBrokers(l.address),
		kgo.ClientID(config.ClientID),
		kgo.MaxVersions(versionCaps()),
		kgo.DialTimeout(config.Timeout),
		kgo.RequestTimeoutOverhead(l.client.stallLimit()),
		kgo.ConnIdleTimeout(5 * time.Minute),
		kgo.DisableClientMetrics(),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.WithHooks(l),
	}, config.Options...)...)
	if err != nil {
		l.kill(err)
		return
	}
	context.AfterFunc(l.life, client.Close)
	l.broker = client.SeedBrokers()[0]

	opener := unsendable()
	if l.records { // Only a Fetch makes kgo dial the connection that it keeps for them.
		opener = fetchRequest(nil, FetchOptions{})
	}
	if _, err = l.broker.Request(l.life, opener); isClosed(l.connected) {
		return
	}
	l.client.trace(l.address, nil, l.opened, err)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		l.giveUp(time.Since(l.opened))
	}
	l.kill(err)
}

// OnBrokerConnect implements kgo.HookBrokerConnect.
func (l *link) OnBrokerConnect(_ kgo.BrokerMetadata, took time.Duration, _ net.Conn, err error) {
	if err == nil {
		l.connect.Do(func() {
			l.handshake = took
			l.client.trace(l.address, nil, l.opened, nil)
			close(l.connected)
		})
	}
}

// await blocks until the link is connected, or returns why it never will be.
func (l *link) await(ctx context.Context) error {
	select {
	case <-l.connected:
		return nil
	case <-l.life.Done():
		return l.death()
	case <-ctx.Done():
		return l.failure(context.Cause(ctx))
	}
}

// Request implements kmsg.Requestor, so a request's RequestWith gives a typed
// response. It does not retry.
func (l *link) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	if err := l.client.mixUp(); err != nil {
		return nil, err
	}
	response, err := l.exchange(ctx, request)
	if err == nil {
		err = l.trust(ctx, response)
	}
	if err != nil {
		return nil, err
	}
	return response, nil
}

// exchange makes a request, and ends the link if that fails.
func (l *link) exchange(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	if err := l.await(ctx); err != nil {
		return nil, err
	}
	if !worthWaitingFor(request) {
		l.pulse.expect()
		defer l.pulse.settle()
	}
	response, err := l.roundTrip(ctx, request)
	if err == nil {
		return response, nil
	}
	if ctx.Err() != nil {
		return nil, l.failure(context.Cause(ctx))
	}
	if strings.HasPrefix(err.Error(), kgoTooOld) {
		return nil, fmt.Errorf("%w: %s has no %s request", errUnsupported, l.address, kmsg.NameForKey(request.Key()))
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = worded(fmt.Sprintf("no answer to %s within %v (a longer --timeout allows more)", kmsg.NameForKey(request.Key()), l.client.stallLimit().Round(100*time.Millisecond)), err)
	}
	if strings.HasPrefix(err.Error(), kgoCollateral) {
		select { // The request ahead of this one knows the cause.
		case <-l.life.Done():
		case <-time.After(firstBackoff):
		}
		err = worded("the connection was lost", err)
	}
	l.kill(err)
	return nil, l.death()
}

// How two of kgo's unexported errors start.
const (
	kgoCollateral = "the broker connection has died" // for the requests behind one that failed
	kgoTooOld     = "broker is too old"
)

func (l *link) roundTrip(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	sent := time.Now()
	response, err := l.broker.Request(ctx, request)
	l.client.trace(l.address, request, sent, err)
	return response, err
}

// death is why a link that is no longer alive ended.
func (l *link) death() error { return l.failure(context.Cause(l.life)) }

func (l *link) failure(cause error) error {
	return &linkError{client: l.client, address: l.address, cause: cause}
}
