package main

import (
	"fmt"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgroups/kgroups/internal/testing/kafkatest"
)

const (
	farLatency      = 20 * time.Millisecond
	membersPerGroup = 5
)

func fixtureBuilders() map[string]func(kafkatest.T) variables {
	standard := standardWorkload()
	oneCommit := standard
	oneCommit.commits = 1
	builders := map[string]func(kafkatest.T) variables{
		"base": func(t kafkatest.T) variables {
			cluster, fixture := startKafka(t, standard, kafkatest.Options{})
			maps.Copy(fixture, copyLog(t, cluster))
			fixture["snapshot"] = standard.writeSnapshot(t)
			return fixture
		},
		"crowded": func(t kafkatest.T) variables {
			cluster, fixture := startKafka(t, oneCommit, kafkatest.Options{})
			workload{topics: 3000, partitions: 1}.createTopics(t, cluster.Client, "other-")
			return fixture
		},
		"uncrowded": func(t kafkatest.T) variables {
			_, fixture := startKafka(t, oneCommit, kafkatest.Options{})
			return fixture
		},
		"heavy": func(t kafkatest.T) variables {
			heavy := oneCommit
			heavy.recordBytes = 10_000
			_, fixture := startKafka(t, heavy, kafkatest.Options{})
			return fixture
		},
		"tenfold": func(t kafkatest.T) variables {
			tenfold := standard
			tenfold.groups *= 10
			return tenfold.writeLog(t, standard.partitions, kgo.NoCompression())
		},
		"secured":   startSecured,
		"longlog":   startLongLog,
		"searched":  startSearched,
		"mirrored":  startMirrored,
		"zookeeper": startZooKeeper,
		"mysql":     startMySQL,
		"live": func(t kafkatest.T) variables {
			cluster, fixture := startKafka(t, oneCommit, kafkatest.Options{})
			oneCommit.joinClassic(t, cluster.Client, membersPerGroup)
			return fixture
		},
		"kip848": func(t kafkatest.T) variables {
			cluster, fixture := startKafka(t, oneCommit, kafkatest.Options{})
			oneCommit.joinKIP848(t, cluster.Client, membersPerGroup)
			return fixture
		},
		"unbatched":  func(t kafkatest.T) variables { return standard.writeLog(t, 1, kgo.NoCompression()) },
		"compressed": func(t kafkatest.T) variables { return standard.writeLog(t, standard.partitions, kgo.ZstdCompression()) },
	}
	maps.Copy(builders, scaleFixtures())
	maps.Copy(builders, bulkFixtures())
	return builders
}

// startKafka fills three real brokers with a workload. Their address is "near" on loopback, and "far" through the
// proxy.
func startKafka(t kafkatest.T, w workload, options kafkatest.Options) (*kafkatest.Cluster, variables) {
	options.Brokers, options.Proxied, options.FullSpeed = 3, true, true
	for _, limit := range []string{"group.max.session", "group.consumer.max.session", "group.consumer.session"} {
		options.Properties = append(options.Properties, fmt.Sprint(limit, ".timeout.ms=", memberSession.Milliseconds()))
	}
	options.Properties = append(options.Properties, "group.consumer.assignment.interval.ms=0", "broker.session.timeout.ms=60000")
	cluster := kafkatest.Start(t, options)
	cluster.Proxy.SetLatency(farLatency)
	w.seed(t, cluster.Client)
	seed := seedBroker(t, cluster)
	return cluster, variables{"near": seed.Addr(kafkatest.Plain), "far": seed.Addr(kafkatest.Proxied)}
}

// seedBroker is never the coordinator of the first group. That would save kgroups a round trip in some runs by chance.
func seedBroker(t kafkatest.T, cluster *kafkatest.Cluster) *kafkatest.Broker {
	coordinator := cluster.Client.Coordinator(t, groupName(0))
	return cluster.Broker(coordinator%int32(len(cluster.Brokers)) + 1)
}
