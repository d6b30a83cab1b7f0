package auth

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
)

// material is a place that holds certificates or keys, in any format.
type material struct {
	setting       string // the key or flag that named it
	path, inline  string
	storePassword string
	keyPassword   string
}

// purpose says what is wanted from a store. Trust needs no private key, and so no key password.
type purpose bool

const (
	forTrust    purpose = false
	forIdentity purpose = true
)

// contents are the certificates and keys of a store, not yet paired.
type contents struct {
	certificates []*x509.Certificate
	keys         []crypto.Signer
}

// passwordError is a password that is wrong or missing.
type passwordError struct{ ofKey bool }

func (passwordError) Error() string { return "wrong password" }

func (m material) given() bool { return m.path != "" || m.inline != "" }

// name is empty for material that is not given.
func (m material) name() string {
	if m.inline != "" {
		return m.setting
	}
	if m.path != "" {
		return m.setting + " " + shown(m.path)
	}
	return ""
}

func (m material) String() string { return m.name() }

func (m material) open(use purpose, secrets Secrets) (contents, error) {
	data := []byte(m.inline)
	if m.path != "" {
		var err error
		if data, err = readFile(m.path); err != nil {
			return contents{}, fmt.Errorf("%s: %w", m.setting, err)
		}
	}
	found, err := m.decode(data, use)
	missing, locked := errors.AsType[passwordError](err)
	if locked && m.storePassword == "" && m.keyPassword == "" {
		m.storePassword, err = secrets.ask(secrets.TLSPassword, "Password for "+m.name(), "it needs a password: set "+m.passwordSetting(use, missing))
		if err == nil {
			found, err = m.decode(data, use)
		}
	}
	if wrong, ok := errors.AsType[passwordError](err); ok {
		err = fmt.Errorf("the password is wrong or the file is damaged: check %s", m.passwordSetting(use, wrong))
	}
	if err != nil {
		return contents{}, fmt.Errorf("%s: %w", m, err)
	}
	return found, nil
}

func (m material) passwordSetting(use purpose, problem passwordError) string {
	switch {
	case strings.HasPrefix(m.setting, "--"):
		return "KGROUPS_TLS_PASSWORD"
	case use == forTrust:
		return "ssl.truststore.password"
	case problem.ofKey:
		return "ssl.key.password"
	}
	return "ssl.keystore.password"
}

// decode tells the format by content: JDKs write PKCS12 into files named .jks.
func (m material) decode(data []byte, use purpose) (found contents, err error) {
	err = withoutPanic(func() error {
		switch {
		case bytes.HasPrefix(data, []byte("\xfe\xed\xfe\xed")):
			return found.addJKS(data, m, use)
		case bytes.HasPrefix(data, []byte("\xce\xce\xce\xce")):
			return fmt.Errorf("it is a JCEKS store; convert it: keytool -importkeystore -srckeystore %s -srcstoretype JCEKS -destkeystore new.p12", shellWord(m.path))
		case len(data) > 1 && data[0] == 0x30 && data[1] >= 0x80: // a long ASN.1 sequence
			if found.addCertificate(data); len(found.certificates) > 0 {
				return nil
			}
			if use == forTrust {
				return found.addTrustedPKCS12(data, m)
			}
			return found.addPKCS12(data, m, use)
		}
		return found.addPEM(decodeText(data, encoding.Nop), cmp.Or(m.keyPassword, m.storePassword), use)
	})
	return found, err
}

// addCertificate passes over what Go cannot parse. A copy of the JDK's trust
// store has a few such certificates, and the rest of it is still good.
func (c *contents) addCertificate(der []byte) {
	if certificate, err := x509.ParseCertificate(der); err == nil {
		c.certificates = append(c.certificates, certificate)
	}
}

// addKey takes a key in PKCS#8, PKCS#1 or SEC 1.
func (c *contents) addKey(der []byte) error {
	key, err := x509.ParsePKCS8PrivateKey(der)
	if err != nil {
		if rsaKey, rsaErr := x509.ParsePKCS1PrivateKey(der); rsaErr == nil {
			key = rsaKey
		} else if ecKey, ecErr := x509.ParseECPrivateKey(der); ecErr == nil {
			key = ecKey
		}
	}
	return c.addParsedKey(key)
}

func (c *contents) addParsedKey(key any) error {
	signer, ok := key.(crypto.Signer)
	if !ok {
		return errors.New("the private key is damaged, or is not RSA, ECDSA or Ed25519")
	}
	c.keys = append(c.keys, signer)
	return nil
}

func (c *contents) addJKS(data []byte, m material, use purpose) error {
	store := keystore.New(keystore.WithOrderedAliases(), keystore.WithCaseExactAliases())
	if err := store.Load(bytes.NewReader(data), jksPassword(m.storePassword)); err != nil {
		if !strings.Contains(err.Error(), "invalid digest") {
			return fmt.Errorf("the JKS store is damaged: %w", err)
		}
		// The entries are loaded by now. Java, too, reads a trust store without its password.
		if use == forIdentity || m.storePassword != "" {
			return passwordError{}
		}
	}
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			if use == forTrust {
				c.addCertificate(entry.Certificate.Content)
			}
			continue
		}
		chain, _ := store.GetPrivateKeyEntryCertificateChain(alias) // an entry is one or the other
		if use == forTrust {
			chain = chain[:min(1, len(chain))] // Java trusts a key's own certificate, not its issuers
		} else if entry, err := store.GetPrivateKeyEntry(alias, jksPassword(cmp.Or(m.keyPassword, m.storePassword))); err != nil {
			return passwordError{ofKey: true}
		} else if err := c.addKey(entry.PrivateKey); err != nil {
			return err
		}
		for _, certificate := range chain {
			c.addCertificate(certificate.Content)
		}
	}
	return nil
}

// jksPassword gives one byte for each character, which the library widens to Java's two.
func jksPassword(password string) []byte {
	narrow, _ := charmap.ISO8859_1.NewEncoder().Bytes([]byte(password))
	return narrow
}

// shellWord quotes a path for a command that the user may paste.
func shellWord(path string) string {
	return "'" + strings.ReplaceAll(strings.Trim(shown(path), `"`), "'", `'\''`) + "'"
}

// pair finds each key's certificate and that one's issuers. Their order in a
// store means nothing: a CA that was imported first comes first.
func (c contents) pair() []tls.Certificate {
	var paired []tls.Certificate
	for _, key := range c.keys {
		public, _ := key.Public().(interface{ Equal(crypto.PublicKey) bool })
		at := slices.IndexFunc(c.certificates, func(candidate *x509.Certificate) bool {
			return public != nil && public.Equal(candidate.PublicKey)
		})
		if at >= 0 {
			paired = append(paired, tls.Certificate{PrivateKey: key, Leaf: c.certificates[at], Certificate: c.chainOf(c.certificates[at])})
		}
	}
	return paired
}

func (c contents) chainOf(certificate *x509.Certificate) [][]byte {
	const longest = 10 // Java's limit, and the end of a loop of issuers
	chain := [][]byte{certificate.Raw}
	for len(chain) < longest && !bytes.Equal(certificate.RawIssuer, certificate.RawSubject) {
		at := slices.IndexFunc(c.certificates, func(issuer *x509.Certificate) bool {
			return bytes.Equal(issuer.RawSubject, certificate.RawIssuer) &&
				(len(certificate.AuthorityKeyId) == 0 || len(issuer.SubjectKeyId) == 0 || bytes.Equal(issuer.SubjectKeyId, certificate.AuthorityKeyId))
		})
		if at < 0 {
			break
		}
		certificate = c.certificates[at]
		chain = append(chain, certificate.Raw)
	}
	return chain
}
