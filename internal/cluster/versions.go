package cluster

import (
	"context"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// versionCaps are the highest request versions that we send.
var versionCaps = sync.OnceValue(func() *kversion.Versions {
	var caps kversion.Versions
	for key := range int16(kmsg.MaxKey + 1) {
		if request := kmsg.RequestForKey(key); request != nil {
			caps.SetMaxKeyVersion(key, request.MaxVersion())
		}
	}
	// A version that the broker lacks costs a round trip on each connection.
	caps.SetMaxKeyVersion(kmsg.ApiVersions.Int16(), 3)
	// Later versions carry topic ids instead of names.
	caps.SetMaxKeyVersion(kmsg.OffsetFetch.Int16(), 9)
	caps.SetMaxKeyVersion(kmsg.OffsetCommit.Int16(), 9)
	caps.SetMaxKeyVersion(kmsg.Fetch.Int16(), 12)
	caps.SetMaxKeyVersion(unsendable().Key(), -1)
	return &caps
})

// unsendable is a request that kgo connects for and then drops, since the caps
// leave it out. kgo has no other way to connect without troubling the broker.
func unsendable() kmsg.Request { return kmsg.NewPtrVoteRequest() }

func versionsRequest() *kmsg.ApiVersionsRequest {
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "kgroups", "1"
	return request
}

// knownRequests returns the keys of the requests that the cluster takes. kgo has
// asked for them, but does not share them.
func (c *Client) knownRequests(ctx context.Context) (*kversion.Versions, error) {
	c.known.Lock()
	defer c.known.Unlock()
	if c.known.versions == nil {
		response, err := versionsRequest().RequestWith(ctx, anyBroker{c})
		if err != nil {
			return nil, err
		}
		c.known.versions = kversion.FromApiVersionsResponse(response)
	}
	return c.known.versions, nil
}

type knownVersions struct {
	sync.Mutex
	versions *kversion.Versions
}
