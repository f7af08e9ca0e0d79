package barequic

import (
	"context"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quic-go/quic-go"

	"github.com/farspan-hpc/farspan/relay/emulate"
)

// overLink calls client, on virtual time, with a server at the far end of a link.
func overLink(t *testing.T, shape emulate.Shape, client func(*testing.T, *quic.Transport, net.Addr)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		network := emulate.NewNetwork(1)
		defer network.Close()
		near, far := network.Listen(), network.Listen()
		network.Shape(near.LocalAddr(), far.LocalAddr(), shape)
		ctx, cancel := context.WithCancel(t.Context())
		var serving sync.WaitGroup
		defer serving.Wait()
		defer cancel()
		serving.Go(func() { _ = Serve(ctx, far) })
		transport := &quic.Transport{Conn: near}
		defer func() { _ = transport.Close() }()
		client(t, transport, far.LocalAddr())
	})
}

func TestStreamMeasuresTheLink(t *testing.T) {
	shape := emulate.Shape{Delay: 5 * time.Millisecond, BytesPerSecond: 1e6}
	overLink(t, shape, func(t *testing.T, transport *quic.Transport, server net.Addr) {
		rate, err := Stream(t.Context(), transport, server, 3, time.Second, 3*time.Second)
		if err != nil || rate < 0.85e6 || rate > 1.02e6 {
			t.Errorf("%.0f bytes a second on a link of a million: %v", rate, err)
		}
	})
}

func TestRoundTripsMeasureTheLink(t *testing.T) {
	overLink(t, emulate.Shape{Delay: 10 * time.Millisecond}, func(t *testing.T, transport *quic.Transport, server net.Addr) {
		times, err := RoundTrips(t.Context(), transport, server, 512, time.Second, 2*time.Second)
		if err != nil || len(times) < 45 || len(times) > 50 || times[0] != 20*time.Millisecond {
			t.Errorf("a second of 20 ms round trips gave %v, %v", times, err)
		}
	})
}
