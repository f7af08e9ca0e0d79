package forward

import (
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"unicode"

	"github.com/farspan-hpc/farspan/relay"
	"github.com/farspan-hpc/farspan/relay/carrier"
)

var memberKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

// clientOf returns a client whose connections lead to answer.
func clientOf(t *testing.T, answer func(carrier.Call)) Client {
	id, err := carrier.NewIdentity(memberKey, func(ed25519.PublicKey) bool { return true })
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	return Client{Identity: id, Address: "meet.example:7447", Reach: func(context.Context, string) (net.Conn, error) {
		near, far := net.Pipe()
		serving.Go(func() {
			if call, err := id.Admit(t.Context(), far); err == nil {
				answer(call)
			}
		})
		return near, nil
	}}
}

func TestAReloadCutsOffWhatIsNoLongerListed(t *testing.T) {
	members, destinations := []Member{{"a", memberKey.Public().(ed25519.PublicKey), false, true}}, []string{"gw.example:7447"}
	for name, remove := range map[string]func(*Forwarder){
		"member":      func(f *Forwarder) { f.Admit(nil, destinations) },
		"destination": func(f *Forwarder) { f.Admit(members, nil) },
	} {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			go func() { _, _ = io.Copy(far, far) }()
			forwarder := New(Config{Log: slog.New(slog.DiscardHandler), Dial: func(context.Context, string) (net.Conn, error) { return near, nil }})
			forwarder.Admit(members, destinations)
			conn, err := clientOf(t, func(call carrier.Call) { forwarder.Serve(t.Context(), call) }).Dial(t.Context(), destinations[0])
			if err != nil {
				t.Fatal(err)
			}
			echoes := func() bool {
				synctest.Wait()
				_, _ = conn.Write([]byte{1})
				_, err := conn.Read(make([]byte, 1))
				return err == nil
			}
			if forwarder.Admit(members, destinations); !echoes() {
				t.Error("a reload that changed nothing cut it off")
			}
			if remove(forwarder); echoes() {
				t.Errorf("it outlived its %s", name)
			}
		})
	}
}

// FuzzReply poses as a forwarder, as anyone may.
func FuzzReply(f *testing.F) {
	f.Add("{}\n")
	f.Add(`{"refusal":{"fault":"wrong_key","text":"\u001b[2J"}}` + "\n")
	f.Add(`{"refusal":{"fault":"\u001b[2J"}}` + "\n")
	f.Add(`{"refusal":{}}` + "\n")
	f.Add(strings.Repeat("[", 2*maxLine))
	f.Fuzz(func(t *testing.T, answer string) {
		synctest.Test(t, func(t *testing.T) {
			err := clientOf(t, func(call carrier.Call) {
				_, _ = call.Read(make([]byte, maxLine))
				_, _ = io.WriteString(call, answer)
				_ = call.Close()
			}).Check(t.Context())
			if err == nil {
				return
			}
			failure, _ := errors.AsType[*carrier.DialError](err)
			_, final := errors.AsType[*relay.RefusalError](err)
			known := failure.Fault == carrier.Forwarder || slices.Contains(passedOn, failure.Fault)
			if final || !known || strings.ContainsFunc(failure.Text, unicode.IsControl) {
				t.Errorf("got %q", *failure)
			}
		})
	})
}

// FuzzRequest has a member say anything. It is hung up on in the end, and no other address is dialled.
func FuzzRequest(f *testing.F) {
	const listed = "gw.example:7447"
	f.Add(`{"version":1,"verb":"check"}` + "\n")
	f.Add(`{"version":1,"verb":"wait"}` + "\n{}\n{}\n")
	f.Add(`{"version":1,"verb":"call","key":"AA=="}` + "\n")
	f.Add(`{"version":1,"verb":"dial","address":"` + listed + `"}` + "\n")
	f.Add(`{"version":1,"verb":"dial","address":"other.example:22"}` + "\n")
	f.Add(strings.Repeat("[", 2*maxLine))
	f.Fuzz(func(t *testing.T, request string) {
		synctest.Test(t, func(t *testing.T) {
			forwarder := New(Config{
				Address: "meet.example:7447", Again: func(conn net.Conn) { _ = conn.Close() }, Log: slog.New(slog.DiscardHandler),
				Dial: func(_ context.Context, address string) (net.Conn, error) {
					if address != listed {
						t.Errorf("it dialled %q", address)
					}
					return nil, io.EOF
				},
			})
			forwarder.Admit([]Member{{"a", memberKey.Public().(ed25519.PublicKey), true, true}}, []string{listed})
			c := clientOf(t, func(call carrier.Call) { forwarder.Serve(t.Context(), call) })
			stream, err := c.Identity.Dial(t.Context(), c.Reach, c.Address, nil, carrier.ForForward)
			if err != nil {
				t.Fatal(err)
			}
			go func() { _, _ = io.WriteString(stream, request) }()
			_, _ = io.Copy(io.Discard, stream) // were it kept open, synctest would report a deadlock
		})
	})
}
