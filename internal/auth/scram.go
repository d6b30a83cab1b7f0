package auth

import (
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"hash"
	"strconv"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/sasl"
)

// scram is the client side of RFC 5802. franz-go's derives the key anew for
// each connection, which is milliseconds of CPU for every broker. All brokers
// of a cluster send the same salt, so this one derives it once.
type scram struct {
	name           string
	hash           func() hash.Hash
	user, password string
	isToken        bool // a delegation token
	nonce          func() string

	mu         sync.Mutex
	derivedFor string // the salt and the iteration count
	derived    []byte
}

func newSCRAM(name, user, password string, isToken bool) *scram {
	s := &scram{name: name, hash: sha512.New, user: user, password: password, isToken: isToken, nonce: rand.Text}
	if name == mechanismSCRAM256 {
		s.hash = sha256.New
	}
	return s
}

func (s *scram) Name() string { return s.name }

func (s *scram) Authenticate(context.Context, string) (sasl.Session, []byte, error) {
	session := &scramSession{scram: s, clientNonce: s.nonce()}
	session.first = "n=" + strings.NewReplacer("=", "=3D", ",", "=2C").Replace(s.user) + ",r=" + session.clientNonce
	if s.isToken {
		session.first += ",tokenauth=true"
	}
	return session, []byte("n,," + session.first), nil
}

func (s *scram) saltedPassword(encodedSalt, count string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.derivedFor == encodedSalt+","+count {
		return s.derived, nil
	}
	salt, err := base64.StdEncoding.DecodeString(encodedSalt)
	if err != nil {
		return nil, errors.New("the broker's SCRAM salt is not base64")
	}
	// Fewer would make the proof cheap to crack, and more would hang us.
	iterations, err := strconv.Atoi(count)
	if err != nil || iterations < 4096 || iterations > 1<<20 {
		return nil, errors.New("the broker's SCRAM iteration count is outside 4096 to 1048576")
	}
	derived, err := pbkdf2.Key(s.hash, s.password, salt, iterations, s.hash().Size())
	if err == nil {
		s.derivedFor, s.derived = encodedSalt+","+count, derived
	}
	return derived, err
}

func (s *scram) sign(key []byte, message string) []byte {
	mac := hmac.New(s.hash, key)
	mac.Write([]byte(message))
	return mac.Sum(nil)
}

type scramSession struct {
	*scram
	clientNonce string
	first       string
	expected    string // the server's last message, known once we have sent our proof
}

func (s *scramSession) Challenge(message []byte) (done bool, reply []byte, err error) {
	if s.expected == "" {
		reply, err = s.prove(string(message))
		return false, reply, err
	}
	signature, _, _ := strings.Cut(string(message), ",")
	if !hmac.Equal([]byte(signature), []byte(s.expected)) {
		return false, nil, errors.New("the broker could not prove that it knows the SCRAM password")
	}
	return true, nil, nil
}

func (s *scramSession) prove(serverFirst string) ([]byte, error) {
	fields := strings.Split(serverFirst, ",")
	if len(fields) < 3 || !strings.HasPrefix(fields[0], "r="+s.clientNonce) ||
		!strings.HasPrefix(fields[1], "s=") || !strings.HasPrefix(fields[2], "i=") {
		return nil, errors.New("the broker's SCRAM challenge is malformed")
	}
	salted, err := s.saltedPassword(fields[1][2:], fields[2][2:])
	if err != nil {
		return nil, err
	}
	final := "c=biws," + fields[0] // biws is "n,,": no channel binding
	transcript := s.first + "," + serverFirst + "," + final

	proof := s.sign(salted, "Client Key")
	stored := s.hash()
	stored.Write(proof)
	subtle.XORBytes(proof, proof, s.sign(stored.Sum(nil), transcript))
	s.expected = "v=" + base64.StdEncoding.EncodeToString(s.sign(s.sign(salted, "Server Key"), transcript))
	return []byte(final + ",p=" + base64.StdEncoding.EncodeToString(proof)), nil
}
