package auth

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
	"strings"

	"software.sslmate.com/src/go-pkcs12"
)

// oidJavaTrusted marks a certificate that was imported as trusted.
const oidJavaTrusted = "2.16.840.1.113894.746875.1.1"

func (m material) pkcs12Password() string { return cmp.Or(m.storePassword, m.keyPassword) }

// addPKCS12 reads a store with keys. Each of the library's decoders takes only one shape of store.
func (c *contents) addPKCS12(data []byte, m material, use purpose) error {
	key, first, others, err := pkcs12.DecodeChain(data, m.pkcs12Password())
	if err == nil {
		c.certificates = slices.Concat([]*x509.Certificate{first}, others)
		return c.addParsedKey(key)
	}
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return passwordError{}
	}
	blocks, severalErr := pkcs12.ToPEM(data, m.pkcs12Password()) //nolint:staticcheck // the only decoder for several keys
	if severalErr != nil {
		return pkcs12Error(err, m.path, use)
	}
	for _, block := range blocks {
		if block.Type == "CERTIFICATE" {
			c.addCertificate(block.Bytes)
		} else if err := c.addKey(block.Bytes); err != nil {
			return err
		}
	}
	return nil
}

// addTrustedPKCS12 adds what Java trusts: the marked certificates and each key's own, but not a key's issuers.
func (c *contents) addTrustedPKCS12(data []byte, m material) (err error) {
	if c.certificates, err = pkcs12.DecodeTrustStore(data, m.pkcs12Password()); err == nil {
		return nil
	}
	var all contents
	if err := all.addPKCS12(data, m, forTrust); err != nil {
		return err
	}
	for _, own := range all.pair() {
		c.certificates = append(c.certificates, own.Leaf)
	}
	// Beside a key, the library does not say which certificates are marked. Only this failure says that some are.
	if _, err = pkcs12.ToPEM(data, m.pkcs12Password()); err == nil { //nolint:staticcheck // see above
		return nil
	}
	marked := all.marked()
	if len(marked) == 0 || !strings.Contains(err.Error(), oidJavaTrusted) {
		return fmt.Errorf("it also holds a key, and kgroups cannot tell the trusted certificates from the key's issuers; convert it: %s", toJKS(m.path))
	}
	c.certificates = append(c.certificates, marked...)
	return nil
}

// marked works out the trusted certificates of a store that has one key and some marks, or returns none.
// Java stores each entry whole, so an issuer that is also trusted is still there without the key's chain.
func (c contents) marked() []*x509.Certificate {
	paired := c.pair()
	if len(paired) != 1 {
		return nil
	}
	chain, at := paired[0].Certificate, slices.Index(c.certificates, paired[0].Leaf)
	if len(c.certificates) == 2 { // Only the other one can have the mark.
		return c.certificates
	}
	stored := c.certificates[at:min(at+len(chain), len(c.certificates))]
	if !slices.EqualFunc(stored, chain, func(one *x509.Certificate, link []byte) bool { return bytes.Equal(one.Raw, link) }) {
		return nil // An issuer that stands apart is trusted if Java wrote the store, but need not be otherwise.
	}
	return slices.Concat(c.certificates[:at], c.certificates[at+len(chain):])
}

func toJKS(path string) string {
	return fmt.Sprintf("keytool -importkeystore -srckeystore %s -destkeystore new.jks -deststoretype JKS", shellWord(path))
}

func pkcs12Error(err error, path string, use purpose) error {
	_, malformed := errors.AsType[asn1.SyntaxError](err)
	switch text := err.Error(); {
	case malformed || strings.Contains(text, "error reading P12 data") && !strings.Contains(text, "indefinite length"):
		return errors.New("it is damaged, or is not a JKS, PKCS12 or PEM file")
	case strings.Contains(text, "private key missing") && use == forIdentity:
		return nil // the caller says that there is no key
	case strings.Contains(text, "private key missing"):
		return fmt.Errorf("its certificates are not marked as trusted; convert it: openssl pkcs12 -in %s -nokeys -out ca.pem", shellWord(path))
	case strings.Contains(text, "shrouded key bag"):
		// keytool, too, ignores such a password unless it is told that the store is JKS.
		return fmt.Errorf("its key has a password of its own, which kgroups reads only in JKS; convert it: %s -srcstoretype JKS -srcalias ALIAS -srckeypass:env KEY_PASSWORD", toJKS(path))
	}
	return fmt.Errorf("kgroups cannot read this PKCS12 store (%w); convert it: %s", err, toJKS(path))
}
