package gateway_test

import (
	"context"
	"crypto/ed25519"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/gateway"
	"github.com/farspan-hpc/farspan/relay/carrier"
)

func TestASiteThatCalledAndLeftIsNotDialledForEver(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		var dials atomic.Int32
		w.start("a", func(cfg *gateway.Config) {
			cfg.Means.TCP = func(context.Context, string) (net.Conn, error) {
				dials.Add(1)
				return nil, io.EOF
			}
			cfg.Means.Proxied = cfg.Means.TCP
		})
		id, _ := carrier.NewIdentity(w.keys["c"], func(ed25519.PublicKey) bool { return true })
		quic, err := carrier.ListenQUIC(w.sockets["c"], id)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = quic.Close() }()
		lane, err := quic.Dial(t.Context(), w.file.Sites[0].Address, w.file.Sites[0].Key, carrier.ForLane)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = lane.Write([]byte{1}) // the start of a hello
		time.Sleep(2 * time.Minute)
		early := dials.Swap(0)
		if time.Sleep(time.Minute); early == 0 || dials.Load() > 0 {
			t.Errorf("%d dials in two minutes, and %d in the third", early, dials.Load())
		}
	})
}
