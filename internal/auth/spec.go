package auth

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/charmap"
)

// spec is the properties file with the flags laid over it.
type spec struct {
	file     string
	seeds    []string
	clientID string
	timeout  time.Duration
	useTLS   bool
	useSASL  bool
	tls      tlsSpec
	sasl     saslSpec
}

func newSpec(settings Settings) (*spec, error) {
	var properties []property
	if settings.CommandConfig != "" {
		var err error
		if properties, err = readProperties(settings.CommandConfig, charmap.ISO8859_1); err != nil {
			return nil, fmt.Errorf("--command-config: %w", err)
		}
	}
	c := newClientConfig(properties)
	protocol := c.choice("security.protocol", "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	s := &spec{
		file:     settings.CommandConfig,
		seeds:    readSeeds(c),
		clientID: c.get("client.id"),
		timeout:  readTimeout(c),
		useTLS:   strings.HasSuffix(protocol, "SSL") || settings.asksForTLS(),
		useSASL:  strings.HasPrefix(protocol, "SASL") || settings.asksForSASL(),
	}
	c.refuse("kgroups cannot load Java security providers", "security.providers")
	if s.useTLS {
		s.tls = readTLS(c)
	}
	if s.useSASL {
		s.sasl = readSASL(c)
	}
	if c.err != nil {
		return nil, fmt.Errorf("%s: %w", shown(s.file), c.err)
	}
	s.tls.override(settings)
	if s.useSASL {
		return s, s.sasl.complete(settings)
	}
	return s, nil
}

func (s Settings) asksForTLS() bool {
	return s.TLS || s.TLSInsecure || cmp.Or(s.TLSCA, s.TLSCert, s.TLSKey) != ""
}

func (s Settings) asksForSASL() bool {
	return cmp.Or(s.Mechanism, s.User, s.PasswordFile, s.PasswordEnv, s.TokenURL, s.TokenScope, s.TokenFile, s.Keytab) != ""
}

func readSeeds(c *clientConfig) []string {
	key, list := c.find("bootstrap.servers", "metadata.broker.list")
	if strings.ContainsAny(list, "=@") {
		c.fail(key, `it must be a list of host:port; is there a stray \ at the end of the line?`)
		return nil
	}
	return splitList(list)
}

func readTimeout(c *clientConfig) time.Duration {
	key, value := c.find("default.api.timeout.ms", "request.timeout.ms", "socket.timeout.ms")
	if value == "" {
		return 0
	}
	millis, err := strconv.ParseInt(value, 10, 32)
	if err != nil || millis < 0 {
		c.fail(key, "%s is not a number of milliseconds", shown(value))
	}
	return time.Duration(millis) * time.Millisecond
}

func (s *spec) summary() Summary {
	protocol := "PLAINTEXT"
	if s.useTLS {
		protocol = "SSL"
	}
	if s.useSASL {
		protocol = "SASL_" + protocol
	}
	return Summary{
		Seeds: s.seeds, ClientID: s.clientID, Timeout: s.timeout,
		Protocol: protocol, Mechanism: s.sasl.mechanism, User: s.sasl.user,
	}
}
