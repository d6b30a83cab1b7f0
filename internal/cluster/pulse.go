package cluster

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// A broker that owes an answer for this long is asked whether it is alive.
	quietLimit    = 250 * time.Millisecond
	pulseInterval = 100 * time.Millisecond
)

// pulse times how long a link has been waiting without any answer.
type pulse struct {
	mu      sync.Mutex
	waiting int
	since   time.Time
	gaveUp  time.Time
}

func (p *pulse) expect() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting++; p.waiting == 1 {
		p.since = time.Now()
	}
}

func (p *pulse) settle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting--
	p.since = time.Now()
}

func (p *pulse) quiet() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting == 0 {
		return 0
	}
	return time.Since(p.since)
}

// worthWaitingFor is true of a Fetch that is meant to wait, and of a write: giving
// up during a broker's pause would leave its fate unknown.
func worthWaitingFor(request kmsg.Request) bool {
	switch request := request.(type) {
	case *kmsg.FetchRequest:
		return request.MaxWaitMillis > 0
	case *kmsg.OffsetCommitRequest, *kmsg.OffsetDeleteRequest, *kmsg.DeleteGroupsRequest,
		*kmsg.AlterShareGroupOffsetsRequest, *kmsg.DeleteShareGroupOffsetsRequest:
		return true
	}
	return false
}

// watchPulse ends the link when its broker freezes. A slow request looks the
// same, and a broker answers a connection's requests in order, so a second
// connection tells the two apart.
func (l *link) watchPulse() {
	if l.await(l.life) != nil {
		return
	}
	var spare *link
	ticker := time.NewTicker(pulseInterval)
	defer ticker.Stop()
	for ; l.alive(); <-ticker.C {
		if l.pulse.quiet() < quietLimit+l.handshake {
			continue
		}
		if spare == nil {
			spare = l.client.newLink(l.life, l.address, false)
		}
		patience := l.client.patience()
		rest := patience * 9 / 10 // The quiet so far took the remainder.
		switch err := spare.ping(rest); {
		case err == nil:
		case !errors.Is(err, errSilent):
			return // It shows nothing, and is not worth another login.
		case l.pulse.quiet() >= rest:
			l.giveUp(patience)
		default: // The first connection got an answer meanwhile.
			spare = nil
		}
	}
}

func (l *link) ping(patience time.Duration) error {
	defer time.AfterFunc(patience, func() { l.giveUp(patience) }).Stop()
	_, err := l.exchange(l.life, versionsRequest())
	return err
}

func (l *link) giveUp(waited time.Duration) {
	l.pulse.mu.Lock()
	defer l.pulse.mu.Unlock()
	if l.alive() {
		l.pulse.gaveUp = time.Now()
		l.kill(fmt.Errorf("%w within %v", errSilent, waited.Round(100*time.Millisecond)))
	}
}

func (l *link) fellSilentWithin(span time.Duration) bool {
	l.pulse.mu.Lock()
	defer l.pulse.mu.Unlock()
	return time.Since(l.pulse.gaveUp) < span
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
