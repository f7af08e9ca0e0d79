// Package barequic measures quic-go with nothing on top, as the peer of farspan's
// link. It shares no code with the link, so that a change there cannot move it.
// It authenticates nobody, and is for closed test networks only.
package barequic

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"
	"golang.org/x/sync/errgroup"
)

const (
	protocol = "barequic"
	window   = 32 << 20
	chunk    = 64 << 10
	// dialsAtOnce stays under the 32 connections that a listener queues.
	dialsAtOnce = 24

	// A stream's first byte asks the server for one of these.
	askStream = 's'
	askEcho   = 'e'
)

func config() *quic.Config {
	return &quic.Config{InitialStreamReceiveWindow: window, MaxStreamReceiveWindow: window,
		InitialConnectionReceiveWindow: window, MaxConnectionReceiveWindow: window}
}

// Serve answers [Stream] and [RoundTrips] until ctx ends.
func Serve(ctx context.Context, socket net.PacketConn) error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	if err != nil {
		return err
	}
	var serving sync.WaitGroup
	defer serving.Wait()
	transport := &quic.Transport{Conn: socket}
	defer func() { _ = transport.Close() }()
	listener, err := transport.Listen(&tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		NextProtos:   []string{protocol},
	}, config())
	if err != nil {
		return err
	}
	for {
		conn, err := listener.Accept(ctx)
		if err != nil {
			return err
		}
		serving.Go(func() { _ = answer(ctx, conn) }) // the client reports what goes wrong
	}
}

func answer(ctx context.Context, conn *quic.Conn) error {
	stream, err := conn.AcceptStream(ctx)
	if err != nil {
		return err
	}
	data := make([]byte, chunk)
	if _, err = io.ReadFull(stream, data[:1]); err == nil && data[0] == askEcho {
		_, err = io.Copy(stream, stream)
		return err
	}
	for err == nil {
		_, err = stream.Write(data)
	}
	return err
}

// open dials connections from one socket, and once all are up asks the same of each.
func open(ctx context.Context, transport *quic.Transport, server net.Addr, connections int, ask byte) ([]*quic.Stream, error) {
	streams := make([]*quic.Stream, connections)
	var dials errgroup.Group
	dials.SetLimit(dialsAtOnce)
	for i := range streams {
		dials.Go(func() error {
			conn, err := transport.Dial(ctx, server, &tls.Config{InsecureSkipVerify: true, NextProtos: []string{protocol}}, config())
			if err == nil {
				streams[i], err = conn.OpenStream()
			}
			return err
		})
	}
	if err := dials.Wait(); err != nil {
		return nil, err
	}
	for _, stream := range streams {
		if _, err := stream.Write([]byte{ask}); err != nil {
			return nil, err
		}
	}
	return streams, nil
}

// Stream returns the bytes a second that the server sends over some connections, from warmUp until duration after their start.
func Stream(ctx context.Context, transport *quic.Transport, server net.Addr, connections int, warmUp, duration time.Duration) (float64, error) {
	streams, err := open(ctx, transport, server, connections, askStream)
	if err != nil {
		return 0, err
	}
	begin, end := time.Now().Add(warmUp), time.Now().Add(duration)
	var received atomic.Int64
	var readers errgroup.Group
	for _, stream := range streams {
		readers.Go(func() error {
			data := make([]byte, chunk)
			err := stream.SetReadDeadline(end)
			for err == nil {
				var n int
				if n, err = stream.Read(data); time.Now().After(begin) {
					received.Add(int64(n))
				}
			}
			if time.Now().Before(end) {
				return err
			}
			return nil
		})
	}
	err = readers.Wait()
	return float64(received.Load()) / (duration - warmUp).Seconds(), err
}

// RoundTrips returns, in ascending order, the times of the echoes of size bytes
// that start from warmUp until duration after their one connection is up.
func RoundTrips(ctx context.Context, transport *quic.Transport, server net.Addr, size int, warmUp, duration time.Duration) ([]time.Duration, error) {
	streams, err := open(ctx, transport, server, 1, askEcho)
	if err != nil {
		return nil, err
	}
	var times []time.Duration
	message := make([]byte, size)
	for start := time.Now(); time.Since(start) < duration; {
		sent := time.Now()
		if _, err := streams[0].Write(message); err != nil {
			return nil, err
		}
		if _, err := io.ReadFull(streams[0], message); err != nil {
			return nil, err
		}
		if sent.Sub(start) >= warmUp {
			times = append(times, time.Since(sent))
		}
	}
	if len(times) == 0 {
		return nil, errors.New("no round trip began in time")
	}
	slices.Sort(times)
	return times, nil
}
