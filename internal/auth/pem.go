package auth

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"strings"
)

func (c *contents) addPEM(text, password string, use purpose) error {
	blocks, err := scanPEM(text)
	if err != nil {
		return err
	}
	for _, block := range blocks {
		switch {
		case strings.HasSuffix(block.Type, "CERTIFICATE"):
			c.addCertificate(block.Bytes)
		case strings.HasSuffix(block.Type, "PRIVATE KEY") && use == forIdentity:
			if err := c.addPEMKey(block, password); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *contents) addPEMKey(block *pem.Block, password string) error {
	var der []byte
	var err error
	switch {
	case block.Type == "ENCRYPTED PRIVATE KEY":
		if der, err = decryptPKCS8(block.Bytes, password); err != nil {
			return err
		}
	case x509.IsEncryptedPEMBlock(block): //nolint:staticcheck // weak, but librdkafka reads such keys
		der, _ = x509.DecryptPEMBlock(block, []byte(password)) //nolint:staticcheck // as above
	default:
		return c.addKey(block.Bytes)
	}
	// Neither cipher is authenticated, so a wrong password shows as a key that does not parse.
	if c.addKey(der) != nil {
		return passwordError{ofKey: true}
	}
	return nil
}

// scanPEM is more lenient than encoding/pem, since a value continued over
// several lines of a properties file arrives without its line breaks.
func scanPEM(text string) ([]*pem.Block, error) {
	const begin, dashes = "-----BEGIN ", "-----"
	pieces := strings.Split(text, begin)[1:]
	if len(pieces) == 0 {
		return nil, errors.New("it is not JKS, PKCS12 or PEM")
	}
	blocks := make([]*pem.Block, 0, len(pieces))
	for _, piece := range pieces {
		kind, rest, _ := strings.Cut(piece, dashes)
		body, _, ended := strings.Cut(rest, "-----END ")
		if !ended {
			return nil, errors.New(`a PEM block has no END line; in a properties file, end each line before the last with \`)
		}
		if block, _ := pem.Decode([]byte(begin + piece)); block != nil {
			blocks = append(blocks, block)
			continue
		}
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(body), ""))
		if err != nil {
			return nil, errors.New("a PEM block is not valid base64")
		}
		blocks = append(blocks, &pem.Block{Type: kind, Bytes: der})
	}
	return blocks, nil
}
