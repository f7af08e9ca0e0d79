package forward

import (
	"context"
	"crypto/ed25519"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/farspan-hpc/farspan/relay/carrier"
)

const (
	// waiters is how many connections a gateway keeps waiting at its forwarder.
	waiters = 2

	minRedial = 50 * time.Millisecond
	maxRedial = 2 * time.Second
)

// A Client is a gateway's use of one forwarder. Its errors are of type *[carrier.DialError].
type Client struct {
	Identity *carrier.Identity
	Address  string         // the forwarder's
	Reach    carrier.Dialer // how to get there
}

// Check returns nil if the forwarder is there and serves this gateway.
func (c Client) Check(ctx context.Context) error {
	talk, err := c.ask(ctx, request{Verb: check})
	if err == nil {
		_ = talk.Close()
	}
	return err
}

// Call returns a connection to whoever waits at the forwarder with key.
func (c Client) Call(ctx context.Context, key ed25519.PublicKey) (net.Conn, error) {
	return c.join(ctx, request{Verb: call, Key: key})
}

// Dial is a [carrier.Dialer] that has the forwarder connect.
func (c Client) Dial(ctx context.Context, address string) (net.Conn, error) {
	return c.join(ctx, request{Verb: dial, Address: address})
}

func (c Client) join(ctx context.Context, r request) (net.Conn, error) {
	talk, err := c.ask(ctx, r)
	if err != nil {
		return nil, err
	}
	return talk.Conn(), nil
}

func (c Client) ask(ctx context.Context, r request) (conversation, error) {
	stream, err := c.Identity.Dial(ctx, c.Reach, c.Address, nil, carrier.ForForward)
	if err != nil {
		return conversation{}, c.explain(err)
	}
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	talk := newConversation(stream)
	r.Version = Version
	_ = say(talk, r) // if it has refused our key, it is the read that hears why
	answer, err := hear[reply](talk, callTimeout+turnTimeout)
	if err == nil && answer.Refusal == nil {
		return talk, nil
	}
	_ = stream.Close()
	if err == nil {
		err = answer.Refusal
	}
	return conversation{}, c.explain(err)
}

// explain says that an error is the forwarder's. None is final, as a gateway's
// verdict on a key would be: the link may have other ways, and anyone may pose as a forwarder.
func (c Client) explain(err error) error {
	failure := carrier.Explain(err, "TCP", c.Address)
	fault := carrier.Forwarder
	if slices.Contains(passedOn, failure.Fault) {
		fault = failure.Fault
	}
	return carrier.Errorf(fault, "forwarder %s: %s", c.Address, failure.Text)
}

// passedOn are the faults for which we take a forwarder's word.
var passedOn = []carrier.Fault{
	carrier.BadName, carrier.NoRoute, carrier.ClosedPort, carrier.Silent, carrier.Stalled, carrier.HungUp,
	carrier.Foreign, carrier.Proxy, carrier.Absent, carrier.Version, carrier.Other,
}

// Wait hands answer each connection that another gateway makes to this one at the
// forwarder, on a goroutine of its own, until ctx ends. It gives report the outcome
// of each attempt to get there.
func (c Client) Wait(ctx context.Context, answer func(net.Conn), report func(error)) {
	var running sync.WaitGroup
	defer running.Wait()
	for range waiters {
		running.Go(func() {
			for backoff := minRedial; ctx.Err() == nil; {
				conn, err := c.awaitCall(ctx, func() { report(nil); backoff = minRedial })
				if err == nil {
					running.Go(func() { answer(conn) })
					continue
				}
				select {
				case <-ctx.Done():
				case <-time.After(backoff):
					report(err)
					backoff = min(2*backoff, maxRedial)
				}
			}
		})
	}
}

func (c Client) awaitCall(ctx context.Context, arrived func()) (net.Conn, error) {
	talk, err := c.ask(ctx, request{Verb: wait})
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = talk.Close() })()
	arrived()
	for news := (reply{}); ; {
		if err = say(talk, reply{}); err == nil && news.Called {
			return talk.Conn(), nil
		}
		if err == nil {
			news, err = hear[reply](talk, beat+turnTimeout)
		}
		if err != nil {
			_ = talk.Close()
			return nil, c.explain(err)
		}
	}
}
