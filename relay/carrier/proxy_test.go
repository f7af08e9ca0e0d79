package carrier

import (
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/http/httpproxy"
)

// serveEcho echoes over TLS on a loopback port, and returns its address.
func serveEcho(t *testing.T, id *Identity) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	serving.Go(func() {
		id.Serve(t.Context(), l, func(call Call) {
			_, _ = io.Copy(call, call)
			_ = call.Close()
		})
	})
	return l.Addr().String()
}

func pingStream(ctx context.Context, id *Identity, dial Dialer, address string, key ed25519.PublicKey) error {
	stream, err := id.Dial(ctx, dial, address, key, ForLane)
	if err != nil {
		return err
	}
	return ping(stream)
}

func TestLanesPassAProxyThatWantsAPassword(t *testing.T) {
	public, private := newKey()
	id := newIdentity(t, private, public)
	gateway := serveEcho(t, id)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic bWU6c2VzQG1l": // me:ses@me
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method != http.MethodConnect || r.Host != "gw.example:443":
			w.WriteHeader(http.StatusForbidden)
		default:
			far, _ := net.Dial("tcp", gateway)
			near, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n")
			go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
			_, _ = io.Copy(near, far)
			_ = near.Close()
		}
	}))
	defer proxy.Close()
	at := proxy.Listener.Addr().String()
	onlyTheProxy := TCP(func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != at {
			return nil, errors.New("went round the proxy")
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	})

	for _, c := range []struct{ variable, address, want string }{
		{"http://me:ses%40me@" + at, "gw.example:443", ""},
		{"me:ses%40me@" + at, "gw.example:443", ""},
		{"http://me:ses%40me@" + at, "gw.example:7447", "answers 403 (Forbidden) for gw.example:7447"},
		{"http://me:sesame@" + at, "gw.example:443", "answers 407"},
		{"socks5://me:sesame@" + at, "gw.example:443", "not an http:// or https:// URL"},
		{"http://me:sesame%@" + at, "gw.example:443", "not an http:// or https:// URL"},
		{"http://" + at, "near.example:443", "went round the proxy"},
	} {
		dial := Proxied(onlyTheProxy, &httpproxy.Config{HTTPSProxy: c.variable, NoProxy: "near.example"})
		switch err := pingStream(t.Context(), id, dial, c.address, public); {
		case err == nil && c.want == "":
		case err == nil || c.want == "" || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "sesame"):
			t.Errorf("%s by %s: got %v, want %q", c.address, c.variable, err, c.want)
		}
	}
}
