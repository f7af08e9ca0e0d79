package relay_test

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/relay"
)

func TestAFailingTunnelIsTriedSeldomUntilHurried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logins atomic.Int32
		link := relay.New(relay.Config{})
		link.Dial(relay.Way{Carrier: relay.Tunnel, Dial: func(context.Context) (relay.Lane, error) {
			logins.Add(1)
			return nil, io.EOF
		}})
		go func() { _ = link.Run(t.Context()) }()
		time.Sleep(time.Hour)
		if n := logins.Swap(0); n > 25 {
			t.Errorf("%d logins in an hour", n)
		}
		link.Hurry()
		if synctest.Wait(); logins.Load() != 1 {
			t.Errorf("%d logins on being hurried", logins.Load())
		}
	})
}
