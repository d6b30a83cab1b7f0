package cmd

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A new leader of the offsets log lists no group, and gives no error, until its coordinator has taken over.
func TestListWaitsForACoordinatorThatIsTakingOver(t *testing.T) {
	t.Parallel()
	for listings, code := range map[int32]int{1: exitOK, 4: exitOK, 1 << 30: exitFailed} {
		f := startFake(t, kfake.NumBrokers(1))
		f.topic("__consumer_offsets", 0, 0, 0)
		f.topic("t", 5)
		f.commit("billing", "t", 1)
		var listed atomic.Int32
		f.ControlKey(kmsg.ListGroups.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			f.KeepControl()
			return request.ResponseKind(), nil, listed.Add(1) <= listings
		})
		f.ControlKey(kmsg.DescribeGroups.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			f.KeepControl()
			response := kmsg.NewPtrDescribeGroupsResponse()
			response.Version = request.GetVersion()
			response.Groups = []kmsg.DescribeGroupsResponseGroup{{Group: "kgroups-probe-0", ErrorCode: kerr.NotCoordinator.Code}}
			return response, nil, listed.Load() < listings
		})
		r := f.kgroups("list", "--timeout", "6s").wantExit(code)
		if code == exitOK && r.stdout != "billing\n" || code != exitOK && !strings.Contains(r.stderr, "groups are moving") {
			t.Errorf("after %d empty listings: %v", listings, r)
		}
	}
}
