package carrier

import (
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/farspan-hpc/farspan/relay"
)

// A host echoes on a real loopback port, for the holder of one key.
type host struct {
	*QUIC
	address string
}

func newKey() (ed25519.PublicKey, ed25519.PrivateKey) {
	public, private, _ := ed25519.GenerateKey(nil)
	return public, private
}

func newIdentity(t *testing.T, key ed25519.PrivateKey, trusted ed25519.PublicKey) *Identity {
	id, err := NewIdentity(key, func(k ed25519.PublicKey) bool { return k.Equal(trusted) })
	if err != nil {
		t.Fatal(err)
	}
	return id
}

func newHost(t *testing.T, key ed25519.PrivateKey, trusted ed25519.PublicKey) host {
	socket, err := ListenUDP("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	q, err := ListenQUIC(socket, newIdentity(t, key, trusted))
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		_ = q.Serve(t.Context(), func(lane Call) {
			defer context.AfterFunc(t.Context(), func() { _ = lane.Close() })()
			_, _ = io.Copy(lane, lane)
		})
	})
	t.Cleanup(func() {
		serving.Wait()
		if err := errors.Join(q.Close(), socket.Close()); err != nil {
			t.Error(err)
		}
	})
	return host{q, socket.LocalAddr().String()}
}

func (h host) ping(ctx context.Context, to host, key ed25519.PublicKey) error {
	lane, err := h.Dial(ctx, to.address, key, ForLane)
	if err != nil {
		return err
	}
	return ping(lane)
}

func ping(lane relay.Lane) error {
	defer func() { _ = lane.Close() }()
	_, _ = lane.Write([]byte("ping")) // the read tells of any failure
	_, err := io.ReadFull(lane, make([]byte, 4))
	return err
}

func TestLanesWorkOnEverySocketOfAPort(t *testing.T) {
	public, private := newKey()
	a, b := newHost(t, private, public), newHost(t, private, public)
	for range 4 * len(a.transports) {
		if err := a.ping(t.Context(), b, public); err != nil {
			t.Fatal(err)
		}
	}
	if second, err := ListenUDP(a.address); err == nil {
		_ = second.Close()
		t.Error("a second listener got the same port")
	}
}

func TestBothEndsPinTheKey(t *testing.T) {
	publicA, privateA := newKey()
	publicB, privateB := newKey()
	a, b := newHost(t, privateA, publicB), newHost(t, privateB, publicB)
	tcp := serveEcho(t, b.id)
	for want, expected := range map[string]ed25519.PublicKey{"holds another key": publicA, "refused our key": publicB} {
		for _, err := range []error{a.ping(t.Context(), b, expected), pingStream(t.Context(), a.id, TCP(new(net.Dialer).DialContext), tcp, expected)} {
			if refusal, ok := errors.AsType[*relay.RefusalError](err); !ok || !strings.Contains(refusal.Reason, want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}
