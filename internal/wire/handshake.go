package wire

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

// The handshake proves a secret both ways without sending it:
//
//	client:  "farspan" | version u8 | job u64 | nonce
//	gateway: "farspan" | version u8 | nonce
//	client:  HMAC(secret, "client" | both of the above)
//	gateway: HMAC(secret, "gateway" | the same), or zeroes to refuse
const (
	magic            = "farspan"
	nonceSize        = 32
	handshakeTimeout = 10 * time.Second
)

// ErrRefused means that the two ends of a connection do not hold the same secret.
var ErrRefused = errors.New("the secret is wrong, or its job is over")

// A Ticket says where a gateway is and what to prove to it.
type Ticket struct {
	Network string `json:"network"` // "unix" or "tcp"
	Address string `json:"address"`
	Job     uint64 `json:"job"` // for a launcher, 0 with the gateway's own secret, or a [UserNumber]
	Secret  string `json:"secret"`
}

// NewSecret returns a fresh random secret.
func NewSecret() string { return rand.Text() }

// Dial connects to the gateway that t names.
func Dial(ctx context.Context, t Ticket) (*Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, t.Network, t.Address)
	if err != nil {
		return nil, err
	}
	return Greet(ctx, conn, t)
}

// Greet performs the client's handshake on conn, which it takes over even on error.
func Greet(ctx context.Context, conn net.Conn, t Ticket) (*Conn, error) {
	if err := Prove(ctx, conn, t); err != nil {
		return nil, err
	}
	return NewConn(conn), nil
}

// Prove is Greet for a connection that will carry something other than frames.
func Prove(ctx context.Context, conn net.Conn, t Ticket) error {
	return handshake(ctx, conn, func() error {
		mine := appendNonce(binary.LittleEndian.AppendUint64(greeting(), t.Job))
		if _, err := conn.Write(mine); err != nil {
			return err
		}
		theirs, err := readGreeting(conn, nonceSize)
		if err != nil {
			return err
		}
		if v := theirs[len(magic)]; v != Version {
			return fmt.Errorf("the gateway speaks version %d of the rank protocol and this program version %d: use one release of farspan for both", v, Version)
		}
		if _, err := conn.Write(proof(t.Secret, "client", mine, theirs)); err != nil {
			return err
		}
		return expectProof(conn, proof(t.Secret, "gateway", mine, theirs))
	})
}

// Admit performs the gateway's handshake on conn, which it takes over even on
// error. secretOf returns the secret of a job, or "" if there is no such job.
func Admit(ctx context.Context, conn net.Conn, secretOf func(job uint64) string) (c *Conn, job uint64, err error) {
	if job, err = Verify(ctx, conn, secretOf); err != nil {
		return nil, job, err
	}
	return NewConn(conn), job, nil
}

// Verify is Admit for a connection that will carry something other than frames.
func Verify(ctx context.Context, conn net.Conn, secretOf func(job uint64) string) (job uint64, err error) {
	err = handshake(ctx, conn, func() error {
		theirs, err := readGreeting(conn, 8+nonceSize)
		if err != nil {
			return err
		}
		mine := appendNonce(greeting())
		if _, err := conn.Write(mine); err != nil {
			return err
		}
		if v := theirs[len(magic)]; v != Version {
			return fmt.Errorf("the client speaks version %d of the rank protocol, not %d", v, Version)
		}
		job = binary.LittleEndian.Uint64(theirs[len(magic)+1:])
		secret := secretOf(job)
		if secret == "" {
			secret = NewSecret() // refuse exactly as for a wrong secret
		}
		if err := expectProof(conn, proof(secret, "client", theirs, mine)); err != nil {
			_, _ = conn.Write(make([]byte, sha256.Size))
			return err
		}
		_, err = conn.Write(proof(secret, "gateway", theirs, mine))
		return err
	})
	return job, err
}

// handshake runs exchange under a time limit, and closes conn unless it succeeds.
func handshake(ctx context.Context, conn net.Conn, exchange func() error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, handshakeTimeout, fmt.Errorf("no answer within %v", handshakeTimeout))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err := exchange()
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		_ = conn.Close()
		return fmt.Errorf("handshake: %w", err)
	}
	return nil
}

func greeting() []byte { return append([]byte(magic), Version) }

func appendNonce(b []byte) []byte {
	var nonce [nonceSize]byte
	rand.Read(nonce[:])
	return append(b, nonce[:]...)
}

// readGreeting reads the magic, the version and rest more bytes.
func readGreeting(r io.Reader, rest int) ([]byte, error) {
	b := make([]byte, len(magic)+1+rest)
	if _, err := io.ReadFull(r, b); err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(b, []byte(magic)) {
		return nil, errors.New("the other end is not farspan")
	}
	return b, nil
}

func proof(secret, role string, client, gateway []byte) []byte {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(role))
	mac.Write(client)
	mac.Write(gateway)
	return mac.Sum(nil)
}

func expectProof(r io.Reader, want []byte) error {
	got := make([]byte, len(want))
	if _, err := io.ReadFull(r, got); err != nil {
		return err
	}
	if !hmac.Equal(got, want) {
		return ErrRefused
	}
	return nil
}
