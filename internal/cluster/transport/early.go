package transport

import (
	"context"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/background"
	"github.com/kgroups/kgroups/internal/kgoquirks"
)

// Waiting for ApiVersions would cost a round trip on each connection. So a new connection sends its first reads right
// behind ApiVersions, in versions that it assumes. Their responses are used only if ApiVersions confirms the assumption.
// Otherwise the Conn connects again in the usual way and repeats them. Writes are never sent early.

// A Conn that has no other broker to go by assumes these versions, which Kafka has had since 0.11.
const oldMetadata, oldFindCoordinator, oldAPIVersions = 4, 1, 0

// earlyStart is a Conn's attempt to send requests before it knows the broker's versions.
type earlyStart struct {
	assumed apiVersions // those of another broker; nil for a seed

	open   chan struct{} // closed when ApiVersions is on its way
	broker *kgo.Broker
}

// earlyStartFor returns nil for a connection that must wait for ApiVersions. The caller holds the lock.
func (p *Pool) earlyStartFor(key connKey) *earlyStart {
	if key.forFetch || p.neverEarly.Load() { // kgo sends only Fetch requests on a Fetch connection.
		return nil
	}
	early := &earlyStart{open: make(chan struct{})}
	if p.metadataConn != nil {
		early.assumed = p.metadataConn.versions
	}
	return early
}

// A pendingResponse waits for the response to a request that has been started.
type pendingResponse = func() (kmsg.Response, error)

func earlyKeys() []kmsg.Key {
	return []kmsg.Key{kmsg.Metadata, kmsg.ListGroups, kmsg.DescribeGroups, kmsg.ConsumerGroupDescribe, kmsg.OffsetFetch, kmsg.ListOffsets}
}

// version returns the version in which a request may be sent early.
func (e *earlyStart) version(request kmsg.Request) (version int16, ok bool) {
	if e.assumed == nil {
		return oldFindCoordinator, findsOneCoordinator(request)
	}
	version = e.assumed.choose(request.Key())
	return version, version >= 0 && slices.Contains(earlyKeys(), kmsg.Key(request.Key()))
}

// findsOneCoordinator reports whether a request means the same in oldFindCoordinator.
func findsOneCoordinator(request kmsg.Request) bool {
	find, ok := request.(*kmsg.FindCoordinatorRequest)
	return ok && len(find.CoordinatorKeys) == 1
}

// confirmedBy also rejects a broker with newer versions, because an older version can leave out a part of the answer.
func (e *earlyStart) confirmedBy(actual apiVersions) bool {
	if e.assumed == nil {
		return actual.has(kmsg.Metadata, oldMetadata) && actual.has(kmsg.FindCoordinator, oldFindCoordinator)
	}
	return !slices.ContainsFunc(earlyKeys(), func(key kmsg.Key) bool {
		return e.assumed.choose(key.Int16()) != actual.choose(key.Int16())
	})
}

// openEarly reports false if the Conn must connect again in the usual way.
func (c *Conn) openEarly() (done bool) {
	ctx, discard := context.WithCancel(c.ctx)
	defer func() {
		if !done {
			discard()
		}
	}()
	// If the broker closes the connection during the login, kgo dials again. It then asks for the versions itself.
	var dialled atomic.Bool
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := c.pool.dial(ctx, network, address)
		if err != nil || dialled.Swap(true) {
			return conn, err
		}
		return kgoquirks.SkipAPIVersions(conn), nil
	}
	e := c.early
	if !c.logIn(ctx, dial, func(broker *kgo.Broker) { e.broker = broker }) {
		return true
	}

	opened := sync.OnceFunc(func() { close(e.open) })
	var metadata pendingResponse
	if e.assumed == nil { // This also shows whether the broker accepts us without a login.
		metadata = background.Start(func() (kmsg.Response, error) {
			<-e.open
			request, sent := MetadataRequest(nil), c.pool.now()
			response, err := e.broker.Request(ctx, kgoquirks.AtVersion(request, oldMetadata))
			c.debug(request, response, sent, err)
			return response, err
		})
	}
	response, err := e.broker.Request(ctx, kgoquirks.OnSend(kgoquirks.AtVersion(apiVersionsRequest(), oldAPIVersions), opened))
	opened()
	actual := versionsOf(response)
	var first kmsg.Response
	if err == nil && metadata != nil {
		first, err = metadata()
	}
	if err != nil || actual == nil || !e.confirmedBy(actual) {
		c.pool.neverEarly.Store(true) // Each wrong assumption leaves an error in the broker's log.
		return !c.alive()
	}
	c.versions = actual
	c.firstMetadata, _ = first.(*kmsg.MetadataResponse)
	c.setConnected(e.broker)
	return true
}

// sendEarly returns nil if the request has to wait until the Conn is connected.
func (c *Conn) sendEarly(ctx context.Context, request kmsg.Request) pendingResponse {
	if c.early == nil || isClosed(c.connected) {
		return nil
	}
	version, ok := c.early.version(request)
	if !ok || c.await(ctx, c.early.open) != nil {
		return nil
	}
	return background.Start(func() (kmsg.Response, error) {
		return c.early.broker.Request(ctx, kgoquirks.AtVersion(request, version))
	})
}

// askSeeds sends a request to every seed while it is not yet known which of them will answer first.
func (p *Pool) askSeeds(ctx context.Context, request kmsg.Request) map[*Conn]pendingResponse {
	find, _ := request.(*kmsg.FindCoordinatorRequest)
	if !findsOneCoordinator(request) || isClosed(p.bootstrapped) || p.neverEarly.Load() {
		return nil
	}
	responses := map[*Conn]pendingResponse{}
	for _, seed := range p.config.Seeds {
		conn, own := p.conn(connKey{address: seed}, p.bootstrapTimeout()), *find // Sending sets the version in the request.
		responses[conn] = background.Start(func() (kmsg.Response, error) { return conn.Request(ctx, &own) })
	}
	return responses
}
