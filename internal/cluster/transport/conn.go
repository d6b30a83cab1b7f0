package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/auth"
	"github.com/kgroups/kgroups/internal/kgoquirks"
	"github.com/kgroups/kgroups/internal/offsets"
)

// Conn is a connection to one address. Concurrent requests are pipelined on it.
//
// Each Conn has its own kgo client. A single client would try the seeds one at a
// time, and would connect again to a broker that it has already reached as a seed.
type Conn struct {
	connKey
	pool   *Pool
	opened time.Time

	connectTimeout time.Duration // guarded by the pool's lock
	activity       activity

	ctx  context.Context // Its cause is why the connection was closed.
	fail context.CancelCauseFunc

	early       *earlyStart // nil if the Conn waits for ApiVersions before it sends a request
	rateLimited atomic.Bool // the broker is alive, but has asked us to log in later

	// These are set before connected is closed.
	connected     chan struct{} // closed after TCP, TLS, SASL and ApiVersions
	connectTime   time.Duration // how long those took
	broker        *kgo.Broker
	versions      apiVersions            // nil unless the early start has worked
	firstMetadata *kmsg.MetadataResponse // from the early start of a seed; it has no topics

	verified chan struct{} // closed when the broker has reported its cluster id; nil if no check is needed
}

type connKey struct {
	address  string
	forFetch bool // the connection carries Fetch requests, and no others
	lane     int  // tells a broker's connections of one kind apart
}

// Conn returns the connection to a broker, and starts to connect if there is none.
func (p *Pool) Conn(broker offsets.Broker) *Conn {
	return p.conn(connKey{address: broker.Address()}, p.deadBrokerTimeout())
}

// FetchConn is Conn for Fetch requests. kgo opens a separate connection for them,
// and would delay the client's other requests while it does.
func (p *Pool) FetchConn(broker offsets.Broker) *Conn { return p.FetchLane(broker, 0) }

// FetchLane returns one of several Fetch connections, for slow requests that the broker can serve in parallel.
func (p *Pool) FetchLane(broker offsets.Broker, lane int) *Conn {
	return p.conn(connKey{address: broker.Address(), forFetch: true, lane: lane}, p.deadBrokerTimeout())
}

// conn replaces a closed connection. One that timed out is kept for a while, so
// that the later steps of a command fail at once and do not wait for it again.
func (p *Pool) conn(key connKey, connectTimeout time.Duration) *Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if refused := p.refused[key.address]; refused != nil && p.since(refused.at) < refusalLifetime {
		if c := p.conns[key]; c == nil || !c.alive() {
			return refused.conn
		}
	}
	c := p.conns[key]
	if c == nil || !c.alive() && !c.timedOutWithin(2*connectTimeout) {
		c = p.newConn(p.ctx, key, p.earlyStartFor(key))
		p.conns[key] = c
		go c.monitorLiveness()
		if !key.forFetch && p.needsClusterIDCheck(key.address) {
			c.verified = make(chan struct{})
			go c.verifyClusterID()
		}
	}
	if c.connectTimeout == 0 || connectTimeout < c.connectTimeout { // A seed gets less time once another has answered.
		c.connectTimeout = connectTimeout
		go func() {
			if p.sleep(c.ctx.Done(), connectTimeout-p.since(c.opened)) && !isClosed(c.connected) && !c.rateLimited.Load() {
				c.timeOut(connectTimeout)
			}
		}()
	}
	return c
}

func (p *Pool) newConn(ctx context.Context, key connKey, early *earlyStart) *Conn {
	c := &Conn{connKey: key, pool: p, opened: p.now(), early: early, connected: make(chan struct{})}
	c.ctx, c.fail = context.WithCancelCause(ctx)
	go c.open() //nolint:contextcheck // c.ctx is derived from ctx.
	return c
}

// Name names the broker in messages.
func (c *Conn) Name() string { return c.pool.nameOf(c.address) }

func (c *Conn) alive() bool { return c.ctx.Err() == nil }

// open connects, or closes the Conn with the reason why it could not.
func (c *Conn) open() {
	if c.early == nil || !c.openEarly() {
		c.logIn(c.ctx, c.pool.config.Dial, c.setConnected)
	}
}

func (c *Conn) setConnected(broker *kgo.Broker) {
	c.broker, c.connectTime = broker, c.pool.since(c.opened)
	c.debug(nil, nil, c.opened, nil)
	close(c.connected)
}

// logIn starts a kgo client that lives as long as ctx, and calls ready as soon as it can send requests. If that
// fails, it closes the Conn and reports false.
func (c *Conn) logIn(ctx context.Context, dial DialFunc, ready func(*kgo.Broker)) bool {
	var broker *kgo.Broker
	var loggedIn atomic.Bool
	config := c.pool.config
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.WithContext(ctx),
		kgo.SeedBrokers(c.address),
		kgo.ClientID(config.ClientID),
		kgo.MaxVersions(maxVersions()),
		kgo.Dialer(dial),
		kgo.RequestTimeoutOverhead(kgoquirks.MaxRequestTimeout), // limitWait has the real limit, which allows for throttling.
		kgo.ConnIdleTimeout(5 * time.Minute),
		kgo.DisableClientMetrics(),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.WithHooks(c, onConnect(func() {
			if !loggedIn.Swap(true) {
				ready(broker)
			}
		})),
	}, config.Options...)...)
	if err != nil {
		c.fail(err)
		return false
	}
	context.AfterFunc(ctx, client.Close)
	broker = client.SeedBrokers()[0]

	first := kgoquirks.ConnectRequest()
	if c.forFetch {
		first = kgoquirks.FetchConnectRequest()
	}
	for {
		started := c.pool.now()
		if _, err = broker.Request(ctx, first); loggedIn.Load() {
			return c.alive()
		}
		c.debug(nil, nil, started, err)
		if !auth.TooManyConnects(err) || !c.awaitNextLogin() {
			break
		}
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.timeOut(c.pool.since(c.opened))
	}
	c.failWith(err)
	return false
}

type onConnect func()

// OnBrokerConnect implements kgo.HookBrokerConnect.
func (hook onConnect) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err == nil {
		hook()
	}
}

// await blocks until done is closed, or returns why it never will be.
func (c *Conn) await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-c.ctx.Done():
		return c.closedErr()
	case <-ctx.Done():
		return &connError{c, context.Cause(ctx)}
	}
}

// Request implements kmsg.Requestor. It does not retry. It returns a response only
// when the broker is known to belong to the same cluster as the others.
func (c *Conn) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	if err := c.pool.ClusterMismatch(); err != nil {
		return nil, err
	}
	response, err := c.send(ctx, request)
	if err != nil {
		return nil, err
	}
	c.pool.checkClusterID(c.address, response)
	if err := cmp.Or(c.awaitVerified(ctx), c.pool.ClusterMismatch()); err != nil {
		return nil, err
	}
	return response, nil
}

// RequestThen makes a request, and runs next as soon as the request has been sent.
// A broker serves a connection in order, so it answers the requests that next makes
// on this Conn after the first one, but in the same round trip. next may run twice.
func RequestThen[R kmsg.Response](ctx context.Context, c *Conn, request kmsg.Request, next func()) (R, error) {
	mayBeEarly := c.early != nil && !isClosed(c.connected)
	done := make(chan struct{})
	startNext := sync.OnceFunc(func() {
		go func() {
			defer close(done)
			next()
		}()
	})
	response, err := c.Request(ctx, kgoquirks.OnSend(request, startNext))
	startNext() // The request may have failed before it was sent.
	<-done
	if err == nil && mayBeEarly && c.versions == nil { // The requests were repeated on a new connection, in any order.
		return RequestThen[R](ctx, c, request, next)
	}
	typed, _ := response.(R)
	return typed, err
}

// send makes a request, and closes the connection if that fails.
func (c *Conn) send(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	early, sent := c.sendEarly(ctx, request), c.pool.now()
	err := c.await(ctx, c.connected)
	if early != nil && (err != nil || c.versions == nil) {
		_, _ = early() // It has been cancelled, but must let go of the request.
		early = nil
	}
	if err != nil {
		return nil, err
	}
	wait := early
	if early == nil {
		if err := c.refuseLongThrottle(ctx); err != nil {
			return nil, err
		}
		wait, sent = func() (kmsg.Response, error) { return c.exchange(ctx, request) }, c.pool.now()
	}
	defer c.limitWait(request)()
	if !mayTakeLong(request) {
		c.countPending(+1)
		defer c.countPending(-1)
	}
	response, err := wait()
	if err != nil && !c.alive() {
		err = context.Cause(c.ctx) //nolint:contextcheck // This is why the connection was closed.
	}
	c.debug(request, response, sent, err)
	switch {
	case err == nil:
		return response, nil
	case ctx.Err() != nil:
		return nil, &connError{c, context.Cause(ctx)}
	case errors.Is(err, errNoCommonVersion) || kgoquirks.IsUnsupportedRequest(err):
		return nil, fmt.Errorf("%w: %s has no %s request", ErrUnsupported, c.address, kmsg.NameForKey(request.Key()))
	case kgoquirks.IsQueuedBehindFailure(err):
		c.pool.sleep(c.ctx.Done(), firstBackoff) // Let the earlier request report the cause first.
		err = WithMessage("the connection was lost", err)
	}
	c.failWith(err)
	return nil, c.closedErr()
}

// closedErr is why the connection was closed.
func (c *Conn) closedErr() error { return &connError{c, context.Cause(c.ctx)} }

var reportLock sync.Mutex

// report writes to the user, one connection at a time.
func (*Pool) report(write func()) {
	reportLock.Lock()
	defer reportLock.Unlock()
	write()
}

// debug writes the --debug line for a request, or for a new connection if the
// request is nil. It never shows the content of a request.
func (c *Conn) debug(request kmsg.Request, response kmsg.Response, sent time.Time, err error) {
	p := c.pool
	if p.config.Debug == nil || p.ctx.Err() != nil {
		return
	}
	what, outcome := "Connect", "ok"
	if request != nil {
		what = fmt.Sprintf("%s v%d", kmsg.NameForKey(request.Key()), request.GetVersion())
	}
	if err != nil {
		outcome = fmt.Sprintf("failed: %q", p.explain(err))
	} else if throttled, ok := response.(kmsg.ThrottleResponse); ok {
		if millis, _ := throttled.Throttle(); millis > 0 {
			outcome = fmt.Sprintf("throttled for %d ms by a quota", millis)
		}
	}
	milliseconds := func(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
	broker := c.Name()
	p.report(func() {
		_, _ = fmt.Fprintf(p.config.Debug, "debug: at %.1f ms %s to %s took %.1f ms, %s\n", milliseconds(sent.Sub(p.started)),
			what, broker, milliseconds(p.since(sent)), outcome)
	})
}
