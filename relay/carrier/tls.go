// Package carrier makes the lanes of a link: QUIC connections, and TLS over TCP, a
// proxy or a command. All use mutual TLS 1.3, pinned to the sites' Ed25519 keys.
package carrier

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math/big"
	"time"

	"github.com/farspan-hpc/farspan/relay"
)

// A Purpose says what a connection is for. It is TLS's application protocol.
// Versions come later in each conversation, where a difference can be explained.
type Purpose string

// The purposes.
const (
	ForLane    Purpose = "farspan"
	ForCheck   Purpose = "farspan-check"
	ForForward Purpose = "farspan-forward"
)

// handshakeTimeout is how long either end of a connection may take to prove its key.
const handshakeTimeout = 10 * time.Second

// A Call is an incoming connection, whose other end has proved a trusted key.
type Call struct {
	relay.Lane
	Key     ed25519.PublicKey
	Purpose Purpose
}

// An Identity is a key to prove, and a judge of the keys that callers prove.
type Identity struct {
	key         ed25519.PrivateKey
	certificate tls.Certificate
	trusts      func(ed25519.PublicKey) bool
	terminal    chan struct{} // has an element while a tunnel logs in
}

// NewIdentity returns an identity. One that only dials needs no trusts.
func NewIdentity(key ed25519.PrivateKey, trusts func(ed25519.PublicKey) bool) (*Identity, error) {
	// TLS needs the key wrapped, but nothing else in the certificate is ever looked at.
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return &Identity{key, tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, trusts, make(chan struct{}, 1)}, err
}

var (
	errUntrusted = errors.New("untrusted key")
	errForeign   = errors.New("not farspan")
)

func (id *Identity) answering() *tls.Config {
	return id.pinned(id.trusts, ForLane, ForCheck, ForForward)
}

// calling accepts the holder of key, or anyone if that is nil.
func (id *Identity) calling(key ed25519.PublicKey, purpose Purpose) *tls.Config {
	return id.pinned(func(shown ed25519.PublicKey) bool { return key == nil || shown.Equal(key) }, purpose)
}

// pinned is mutual TLS 1.3 in which trusts, and no certificate authority, judges the other end's key.
func (id *Identity) pinned(trusts func(ed25519.PublicKey) bool, purposes ...Purpose) *tls.Config {
	config := &tls.Config{
		Certificates:           []tls.Certificate{id.certificate},
		MinVersion:             tls.VersionTLS13,
		ClientAuth:             tls.RequireAnyClientCert,
		InsecureSkipVerify:     true, // skips the chain and the name; VerifyConnection still runs
		SessionTicketsDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			switch key := peerKey(state); {
			case key == nil || state.NegotiatedProtocol == "":
				return errForeign
			case !trusts(key):
				return errUntrusted
			}
			return nil
		},
	}
	for _, purpose := range purposes {
		config.NextProtos = append(config.NextProtos, string(purpose))
	}
	return config
}

func newCall(lane relay.Lane, state tls.ConnectionState) Call {
	return Call{lane, peerKey(state), Purpose(state.NegotiatedProtocol)}
}

// peerKey returns the key that the other end has proved, if it is of our kind.
func peerKey(state tls.ConnectionState) ed25519.PublicKey {
	if len(state.PeerCertificates) == 0 {
		return nil
	}
	key, _ := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey)
	return key
}
