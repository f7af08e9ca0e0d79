package wire

import (
	"bytes"
	"errors"
	"io"
	"net"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// feed returns a Conn that reads stream and then the end.
func feed(t *testing.T, stream []byte) *Conn {
	near, far := net.Pipe()
	go func() {
		_, _ = far.Write(stream)
		_ = far.Close()
	}()
	c := NewConn(near)
	t.Cleanup(c.Close)
	return c
}

func samples() []Frame {
	return []Frame{
		{Kind: KindMessage, Src: 3, Dst: MaxRanks - 1, Context: 1 << 60, Tag: -5, Elem: 8, Hint: 99, Payload: []byte("halo")},
		{Kind: KindOffer, Tag: 1 << 40, ID: 7, Size: MaxSize, Payload: []byte{}},
		{Kind: KindBody, ID: 7, Payload: make([]byte, MaxChunk)},
		{Kind: KindWelcome, Payload: make([]byte, 2*readBufferSize)},
	}
}

func TestFramesRoundTrip(t *testing.T) {
	var stream []byte
	for _, f := range samples() {
		stream = f.Append(stream)
	}
	c := feed(t, stream)
	var got Frame
	for _, want := range samples() {
		if err := c.Next(&got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%v frame: changed, or %v", want.Kind, err)
		}
	}
	if err := c.Next(&got); !errors.Is(err, io.EOF) {
		t.Errorf("at the end: %v", err)
	}
}

func TestBadFramesAreRefused(t *testing.T) {
	for name, c := range map[string]struct {
		stream []byte
		want   error
	}{
		"cut off":      {(&Frame{Kind: KindMessage, Payload: []byte("halo")}).Append(nil)[:20], io.ErrUnexpectedEOF},
		"huge":         {bytes.Repeat([]byte{0xff}, prefixSize), ErrMalformed},
		"no header":    {make([]byte, prefixSize), ErrMalformed},
		"long payload": {(&Frame{Kind: KindMessage, Payload: make([]byte, MaxSmall+1)}).Append(nil), ErrMalformed},
		"long message": {(&Frame{Kind: KindOffer, Size: -1}).Append(nil), ErrMalformed},
		"no such rank": {(&Frame{Kind: KindPull, Dst: MaxRanks}).Append(nil), ErrMalformed},
	} {
		if err := feed(t, c.stream).Next(new(Frame)); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func FuzzNext(f *testing.F) {
	for _, frame := range samples()[:2] {
		f.Add(frame.Append(nil))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		var got, again Frame
		for c := feed(t, stream); c.Next(&got) == nil; {
			if err := feed(t, got.Append(nil)).Next(&again); err != nil || !reflect.DeepEqual(got, again) {
				t.Fatalf("%+v came back as %+v, %v", got, again, err)
			}
		}
	})
}

func TestHandshakeNeedsTheSecret(t *testing.T) {
	for name, c := range map[string]struct {
		ticket Ticket
		want   error
	}{
		"right secret":      {Ticket{Job: 1, Secret: "sesame"}, nil},
		"wrong secret":      {Ticket{Job: 1, Secret: "barley"}, ErrRefused},
		"no job, no secret": {Ticket{Job: 2}, ErrRefused},
	} {
		near, far := net.Pipe()
		admitted := make(chan error)
		go func() {
			conn, _, err := Admit(t.Context(), far, func(job uint64) string { return map[uint64]string{1: "sesame"}[job] })
			if err == nil {
				conn.Close()
			}
			admitted <- err
		}()
		conn, err := Greet(t.Context(), near, c.ticket)
		if err == nil {
			conn.Close()
		}
		if gateway := <-admitted; !errors.Is(err, c.want) || !errors.Is(gateway, c.want) {
			t.Errorf("%s: the client got %v and the gateway %v", name, err, gateway)
		}
	}
}

func TestSilentClientIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, far := net.Pipe()
		start := time.Now()
		if _, _, err := Admit(t.Context(), far, nil); err == nil || time.Since(start) != handshakeTimeout {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
	})
}

func TestWaitBelowWaitsForTheReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		c := NewConn(near)
		defer c.Close()
		for range 2 { // the first is taken to be written, and the second stays queued
			c.Send(&Frame{Kind: KindBody, Payload: make([]byte, 1000)})
			synctest.Wait()
		}
		start := time.Now()
		time.AfterFunc(time.Second, func() { _, _ = io.Copy(io.Discard, far) })
		if c.WaitBelow(1000); time.Since(start) != time.Second {
			t.Errorf("it waited %v for a reader that came after a second", time.Since(start))
		}
	})
}

func TestSeatRoundTrip(t *testing.T) {
	seat := Seat{Ticket: Ticket{Network: "unix", Address: "/a b", Job: 3, Secret: "sesame"}, Ranks: 4}
	text, err := seat.Encode()
	if err != nil {
		t.Fatal(err)
	}
	if got, err := ParseSeat(text); err != nil || !reflect.DeepEqual(got, seat) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := ParseSeat(text[1:]); err == nil || strings.Contains(err.Error(), "sesame") {
		t.Errorf("a damaged seat gave %v", err)
	}
}
