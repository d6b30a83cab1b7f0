package transport

import (
	"testing"
	"time"
)

func TestALaneIsUsedOnlyWhileItIsReady(t *testing.T) {
	withCluster(t, func(t *testing.T, f *fixture) {
		p, brokers := f.connected()
		usual := p.Conn(brokers[1])
		f.want(usual, 0, 0, "")

		f.network.Freeze(f.addresses[1], true)
		if p.ReadyLane(brokers[1], 1) != usual {
			t.Error("a lane was used before it was connected")
		}
		time.Sleep(time.Minute)
		f.network.Freeze(f.addresses[1], false)
		dials := f.network.Dials(f.addresses[1])
		for range 2 {
			if p.ReadyLane(brokers[1], 1) != usual || f.network.Dials(f.addresses[1]) != dials {
				t.Error("a lane that failed was tried again")
			}
			time.Sleep(time.Second)
		}

		p.ReadyLane(brokers[1], 2)
		time.Sleep(time.Second)
		lane := p.ReadyLane(brokers[1], 2)
		if f.want(lane, 0, 0, ""); lane == usual {
			t.Error("a lane that is ready was not used")
		}
	})
}
