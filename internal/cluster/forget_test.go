package cluster

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
)

func TestAfterForgetOnlyWhatIsUsedAgainIsCached(t *testing.T) {
	fake, err := kfake.NewCluster(kfake.SeedTopics(1, "kept", "gone"))
	if err != nil {
		t.Fatal(err)
	}
	defer fake.Close()
	c := New(t.Context(), Config{Seeds: fake.ListenAddrs()})
	defer c.Close()
	for _, names := range [][]string{{"kept", "gone"}, {"kept"}} {
		c.Forget()
		_, errs := c.Coordinators(t.Context(), names)
		if _, err := c.Topics(t.Context(), names); err != nil || errs[0] != nil {
			t.Fatal(err, errs)
		}
		if len(c.coordinators) != len(names) || len(c.topics) != len(names) {
			t.Errorf("after reading %v, the caches have %v and %v", names, c.coordinators, c.topics)
		}
	}
}
