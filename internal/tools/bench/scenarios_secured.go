package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/kgroups/kgroups/internal/testing/kafkatest"
)

const (
	securedListener = "SASL_SSL"
	scramMechanism  = "SCRAM-SHA-512"
)

// startSecured starts a cluster with SASL_SSL and SCRAM behind the proxy, and writes each tool's settings for it.
func startSecured(t kafkatest.T) variables {
	w := standardWorkload()
	w.commits = 1
	authority := kafkatest.NewAuthority(t, "bench")
	cluster, _ := startKafka(t, w, kafkatest.Options{
		Listeners:  []kafkatest.Listener{{Name: securedListener, Host: "localhost", Proxied: true}},
		FormatArgs: kafkatest.SCRAMUser(scramMechanism, "alice", "secret"),
		Properties: append(authority.BrokerProperties(t), "ssl.client.auth=none", "sasl.enabled.mechanisms="+scramMechanism,
			kafkatest.SASLModule(securedListener, scramMechanism, kafkatest.SCRAMModule)),
	})
	address, ca := seedBroker(t, cluster).Addr(securedListener), authority.File("ca.crt")
	fixture := variables{"far": address, "ca": ca}
	for name, content := range map[string]string{
		"properties": fmt.Sprintf("security.protocol=SASL_SSL\nsasl.mechanism=%s\nssl.truststore.type=PEM\nssl.truststore.location=%s\n"+
			"sasl.jaas.config=%s username=alice password=secret;\n", scramMechanism, ca, kafkatest.SCRAMModule),
		"kaf": fmt.Sprintf("current-cluster: bench\nclusters:\n- {name: bench, brokers: [%q], security-protocol: SASL_SSL, TLS: {cafile: %q},\n"+
			"   SASL: {mechanism: %s, username: alice, password: secret, version: 1}}\n", address, ca, scramMechanism),
	} {
		fixture[name] = filepath.Join(t.TempDir(), name)
		must(t, os.WriteFile(fixture[name], []byte(content), 0o600))
	}
	return fixture
}

func securedScenario() scenario {
	return scenario{
		name: "describe-one-scram", title: "Describe one group over SASL_SSL with SCRAM, 20 ms away", want: standardWorkload().lags(1),
		candidates: withAddress("secured.far",
			candidate{name: kgroups, command: "kgroups describe group-00000 -b ADDR --command-config ${secured.properties}", row: lagInTable},
			candidate{name: kgroupsRepeated, command: "kgroups describe group-00000 -b ADDR --command-config ${secured.properties}", row: lagInTable, repeated: true},
			candidate{name: "kaf", command: "kaf --config ${secured.kaf} group describe group-00000", row: lagInKaf},
			candidate{name: "kcl", row: lagInKcl, command: "kcl --no-config-file -B ADDR group describe group-00000 " +
				"-X tls_ca_cert_path=${secured.ca} -X sasl_method=scram-sha-512 -X sasl_user=alice -X sasl_pass=secret"},
			candidate{name: "kafkactl", row: lagInKafkactl, command: "BROKERS=ADDR TLS_ENABLED=true TLS_CA=${secured.ca} SASL_ENABLED=true " +
				"SASL_MECHANISM=scram-sha512 SASL_USERNAME=alice SASL_PASSWORD=secret kafkactl describe consumer-group group-00000"},
			candidate{name: "rpk", row: lagInRpk, command: "rpk group describe group-00000 -X brokers=ADDR " +
				"-X tls.ca=${secured.ca} -X sasl.mechanism=SCRAM-SHA-512 -X user=alice -X pass=secret"},
			candidate{name: reference, row: lagInTable, command: "kafka consumer-groups --bootstrap-server ADDR " +
				"--command-config ${secured.properties} --describe --group group-00000"},
		),
		targets: []target{faster(kgroups, 2.5, goPeers()...), faster(kgroupsRepeated, 2.5, goPeers()...)},
	}
}
