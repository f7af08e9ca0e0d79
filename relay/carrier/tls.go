package carrier

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math/big"
)

// protocol names us in the TLS handshake. The version is in the link's hello,
// where a difference can be explained.
const protocol = "farspan"

// errUntrusted is the verdict on a key that is not pinned.
var errUntrusted = errors.New("untrusted key")

// certificate wraps a key as TLS needs it. Nothing but the key is ever looked at.
func certificate(key ed25519.PrivateKey) (tls.Certificate, error) {
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

// pinnedTLS is mutual TLS 1.3 in which trusted, and no certificate authority, judges the other end's key.
func pinnedTLS(own tls.Certificate, trusted func(ed25519.PublicKey) bool) *tls.Config {
	return &tls.Config{
		Certificates:           []tls.Certificate{own},
		MinVersion:             tls.VersionTLS13,
		NextProtos:             []string{protocol},
		ClientAuth:             tls.RequireAnyClientCert,
		InsecureSkipVerify:     true, // skips the chain and the name; VerifyConnection still runs
		SessionTicketsDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if key := peerKey(state); key == nil || !trusted(key) {
				return errUntrusted
			}
			return nil
		},
	}
}

// peerKey returns the key that the other end has proved, if it is of our kind.
func peerKey(state tls.ConnectionState) ed25519.PublicKey {
	if len(state.PeerCertificates) == 0 {
		return nil
	}
	key, _ := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey)
	return key
}
