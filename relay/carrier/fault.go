package carrier

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"unicode"

	"github.com/quic-go/quic-go"

	"github.com/farspan-hpc/farspan/relay"
)

// A Fault is a kind of failure to connect. Scripts see these names.
type Fault string

// The faults.
const (
	BadName    Fault = "bad_name"
	NoRoute    Fault = "no_route"
	ClosedPort Fault = "closed_port"
	Silent     Fault = "silent_drops"
	Stalled    Fault = "stalled"     // TCP connected, and the handshake got no answer
	HungUp     Fault = "hung_up"     // the other end, or something on the way, did
	Foreign    Fault = "not_farspan" // something else answers
	WrongKey   Fault = "wrong_key"
	KeyRefused Fault = "key_refused"
	Proxy      Fault = "proxy"
	Forwarder  Fault = "forwarder" // it refused
	Absent     Fault = "absent"    // from its forwarder
	Command    Fault = "command"
	Version    Fault = "version"
	Other      Fault = "other"
)

// A DialError says why there is no connection. Its text is the same each time that
// the cause is, so that a caller who keeps trying can tell what is news.
type DialError struct {
	Fault Fault  `json:"fault"`
	Text  string `json:"text"`
}

// Errorf returns a DialError that is fit for a terminal, even if it quotes the other end.
func Errorf(fault Fault, format string, args ...any) *DialError {
	return &DialError{fault, strings.Map(printable, fmt.Sprintf(format, args...))}
}

func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return -1
}

func (e *DialError) Error() string { return e.Text }

// Unwrap tells a link when dialling again cannot help.
func (e *DialError) Unwrap() error {
	if e.Fault == WrongKey || e.Fault == KeyRefused {
		return &relay.RefusalError{Reason: e.Text}
	}
	return nil
}

// Explain puts into words an error from connecting to address by a protocol, "UDP" or "TCP".
func Explain(err error, protocol, address string) *DialError {
	if known, ok := errors.AsType[*DialError](explainRefusal(err)); ok {
		return known
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		reason := "no such host"
		if !lookup.IsNotFound {
			reason = "the name server gives no answer"
		}
		return Errorf(BadName, "cannot look up %s: %s", lookup.Name, reason)
	}
	if header, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return Errorf(Foreign, "%s is not farspan: it says %q...", address, header.RecordHeader[:])
	}
	timeout, _ := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, errUntrusted):
		return Errorf(WrongKey, "the gateway at %s holds another key than the site file here gives it", address)
	case errors.Is(err, errForeign), remoteAlert(err) != "":
		return Errorf(Foreign, "%s speaks TLS, but is not farspan", address)
	case errors.Is(err, syscall.ECONNREFUSED):
		return Errorf(ClosedPort, "%s refuses %s connections", address, protocol)
	case errors.Is(err, syscall.ENETUNREACH), errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.EADDRNOTAVAIL):
		return Errorf(NoRoute, "no route to %s", address)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return Errorf(HungUp, "%s hung up", address)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, syscall.EPERM), timeout != nil && timeout.Timeout():
		// EPERM is this host's own firewall, dropping the packet.
		return Errorf(Silent, "no answer from %s by %s", address, protocol)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err // without our own port, which is new each time
	}
	return Errorf(Other, "%s to %s: %v", protocol, address, err)
}

const errBadCertificate = tls.AlertError(42)

// explainRefusal turns the other end's refusal of our key into words. In TLS 1.3 a client
// is done before the server has judged it, so any later call may be the one to hear.
func explainRefusal(err error) error {
	if err != nil && remoteAlert(err) == errBadCertificate.Error() {
		return Errorf(KeyRefused, "it refused our key, which its site file does not list")
	}
	return err
}

// remoteAlert returns the text of the TLS alert with which the other end gave up, if any.
func remoteAlert(err error) string {
	if t, ok := errors.AsType[*quic.TransportError](err); ok && t.Remote && t.ErrorCode.IsCryptoError() {
		return tls.AlertError(t.ErrorCode).Error() // its low byte: RFC 9001, section 4.8
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return op.Err.Error()
	}
	return ""
}
