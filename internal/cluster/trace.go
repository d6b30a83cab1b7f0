package cluster

import (
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

var traceLock sync.Mutex

// trace writes the --debug line of a request, or without one of a new connection.
// It shows none of its content.
func (c *Client) trace(address string, request kmsg.Request, sent time.Time, err error) {
	if c.config.Debug == nil || c.life.Err() != nil {
		return
	}
	what, outcome := "Connect", "ok"
	if request != nil {
		what = fmt.Sprintf("%s v%d", kmsg.NameForKey(request.Key()), request.GetVersion())
	}
	if err != nil {
		outcome = fmt.Sprintf("failed: %q", c.explain(err))
	}
	milliseconds := func(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
	broker := c.nameOf(address)
	traceLock.Lock()
	defer traceLock.Unlock()
	_, _ = fmt.Fprintf(c.config.Debug, "debug: at %.1f ms %s to %s took %.1f ms, %s\n", milliseconds(sent.Sub(c.started)),
		what, broker, milliseconds(time.Since(sent)), outcome)
}
