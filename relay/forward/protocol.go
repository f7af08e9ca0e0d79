// Package forward joins gateways that cannot dial each other, through a [Forwarder]
// on a host that both can reach.
//
// A connection to a forwarder begins with TLS, in which the gateway proves its key,
// and one request. Once that is granted, both leave the TLS, and the forwarder only
// copies bytes between two sockets, which on Linux never leave the kernel. Over those
// bytes the two gateways run TLS of their own. So a forwarder can read nothing and
// pose as nobody, and needs neither a key nor any state that outlives it.
//
// Requests and replies are JSON, one a line, and strictly take turns:
//
//	check:  the forwarder replies, and hangs up
//	call:   it joins the connection to one that waits for the key given, and replies
//	dial:   it joins the connection to a new one to the address given, and replies
//	wait:   it replies at once, then every few seconds, and at last with Called;
//	        the gateway answers each reply with an empty one
package forward

import (
	"bufio"
	"crypto/ed25519"
	"encoding/json"
	"time"

	"github.com/farspan-hpc/farspan/relay/carrier"
)

// Version changes whenever the conversation does.
const Version = 1

const (
	maxLine = 4 << 10
	// turnTimeout is how long either end may take over its turn, unless it must dial first.
	turnTimeout = 5 * time.Second
	// callTimeout is how long a call may wait to be answered, or a dial to connect.
	callTimeout = 8 * time.Second
	// beat keeps a waiting connection known to the NATs and proxies on its way.
	beat = 10 * time.Second
)

type verb string

const (
	check verb = "check"
	call  verb = "call"
	dial  verb = "dial"
	wait  verb = "wait"
)

type request struct {
	Version int               `json:"version"`
	Verb    verb              `json:"verb"`
	Key     ed25519.PublicKey `json:"key,omitempty"`
	Address string            `json:"address,omitempty"`
}

type reply struct {
	Refusal *carrier.DialError `json:"refusal,omitempty"`
	Called  bool               `json:"called,omitempty"`
}

// A conversation is a connection for as long as it is under TLS.
type conversation struct {
	*carrier.Stream
	in *bufio.Reader
}

func newConversation(s *carrier.Stream) conversation {
	return conversation{s, bufio.NewReaderSize(s, maxLine)}
}

func say[T request | reply](c conversation, message T) error {
	_ = c.Conn().SetWriteDeadline(time.Now().Add(turnTimeout))
	defer func() { _ = c.Conn().SetWriteDeadline(time.Time{}) }()
	return json.NewEncoder(c).Encode(message)
}

func hear[T request | reply](c conversation, timeout time.Duration) (message T, err error) {
	_ = c.Conn().SetReadDeadline(time.Now().Add(timeout))
	defer func() { _ = c.Conn().SetReadDeadline(time.Time{}) }()
	line, err := c.in.ReadSlice('\n')
	if err != nil {
		return message, err
	}
	err = json.Unmarshal(line, &message)
	return message, err
}
