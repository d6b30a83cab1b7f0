package transport

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kgroups/kgroups/internal/background"
)

// The hint file has the broker addresses of earlier runs. They are dialled together with the seeds, which saves the
// round trips of connecting later. Nothing is sent on such a connection until a Conn asks for its address, and a Conn
// gets its address only from the user or from the cluster. So a wrong hint costs an unused connection and nothing else,
// and errors in reading or writing the file are ignored.

const (
	maxHintedClusters = 32
	maxHintBytes      = 64 << 10
)

// hints are broker addresses by the seeds that led to them.
type hints map[string][]string

func readHints(path string) hints {
	file, err := os.Open(path)
	if err != nil {
		return hints{}
	}
	defer file.Close()
	var known hints
	if json.NewDecoder(io.LimitReader(file, maxHintBytes)).Decode(&known) != nil || known == nil {
		return hints{}
	}
	return known
}

func (h hints) write(path string) {
	content, err := json.Marshal(h)
	if err == nil && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.WriteFile(path, content, 0o600)
	}
}

// useHint dials the brokers of the last run, and saves those of this run once they are known.
func (p *Pool) useHint() {
	key, known := strings.Join(p.config.Seeds, ","), readHints(p.config.HintFile)
	for _, address := range known[key][:min(len(known[key]), FewBrokers)] {
		p.dialAhead(address)
	}
	<-p.bootstrapped
	brokers := p.KnownBrokers()
	var addresses []string
	for _, broker := range brokers {
		if len(brokers) <= FewBrokers && !slices.Contains(p.config.Seeds, broker.Address()) {
			addresses = append(addresses, broker.Address())
		}
	}
	for _, address := range known[key] {
		if !slices.Contains(addresses, address) {
			p.dropDialled(address)
		}
	}
	if brokers == nil || slices.Equal(known[key], addresses) {
		return
	}
	if len(known) >= maxHintedClusters {
		clear(known)
	}
	known[key] = addresses
	known.write(p.config.HintFile)
}

// dialledAhead is a connection on which nothing has been sent.
type dialledAhead struct {
	wait   func() (net.Conn, error)
	cancel context.CancelFunc // closes the connection
	keep   func() bool        // stops cancel from doing that; false if it is too late
}

func (p *Pool) dialAhead(address string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dialled[address] != nil || p.conns[connKey{address: address}] != nil || slices.Contains(p.config.Seeds, address) {
		return
	}
	ctx, cancel := context.WithCancel(p.ctx)
	d := &dialledAhead{cancel: cancel}
	d.wait = background.Start(func() (net.Conn, error) { return p.config.Dial(ctx, "tcp", address) })
	d.keep = context.AfterFunc(ctx, func() {
		if conn, err := d.wait(); err == nil {
			_ = conn.Close()
		}
	})
	p.dialled[address] = d
}

func (p *Pool) takeDialled(address string) *dialledAhead {
	p.mu.Lock()
	defer p.mu.Unlock()
	d := p.dialled[address]
	delete(p.dialled, address)
	return d
}

func (p *Pool) dropDialled(address string) {
	if d := p.takeDialled(address); d != nil {
		d.cancel()
	}
}

// dial returns the connection that was dialled ahead, if that worked, and otherwise a new one.
func (p *Pool) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if d := p.takeDialled(address); d != nil {
		defer d.cancel()
		defer context.AfterFunc(ctx, d.cancel)()
		if conn, err := d.wait(); err == nil && d.keep() {
			return conn, nil
		}
	}
	return p.config.Dial(ctx, network, address)
}
