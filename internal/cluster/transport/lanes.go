package transport

import "github.com/kgroups/kgroups/internal/offsets"

// ReadyLane returns one of several connections to a broker, for many requests that need no order. Lane 0 is the usual
// connection. Another lane is opened at most once, and the usual connection takes its requests while it is not ready.
// So a broker that refuses more connections costs only speed.
func (p *Pool) ReadyLane(broker offsets.Broker, lane int) *Conn {
	if lane == 0 || p.config.LoginsRateLimited {
		return p.Conn(broker)
	}
	key := connKey{address: broker.Address(), lane: lane}
	p.mu.Lock()
	c := p.conns[key]
	p.mu.Unlock()
	if c == nil {
		c = p.conn(key, p.deadBrokerTimeout())
	}
	if c.alive() && isClosed(c.connected) && (c.verified == nil || isClosed(c.verified)) {
		return c
	}
	return p.Conn(broker)
}
