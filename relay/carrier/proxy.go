package carrier

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/http/httpproxy"
)

// maxProxyReply bounds the headers with which a proxy may answer.
const maxProxyReply = 64 << 10

// Proxied returns a Dialer that goes through the HTTP proxy that the environment
// names for an address, if any, as HTTPS would: see [httpproxy.Config].
func Proxied(dial Dialer, env *httpproxy.Config) Dialer {
	proxyFor := env.ProxyFunc()
	// The library takes a URL that it cannot parse for none, and would have us go round the proxy.
	named, _ := (&httpproxy.Config{HTTPSProxy: env.HTTPSProxy}).ProxyFunc()(&url.URL{Scheme: "https", Host: "any.example"})
	garbled := env.HTTPSProxy != "" && named == nil
	return func(ctx context.Context, address string) (net.Conn, error) {
		// No error quotes the variable, which may hold a password.
		proxy, err := proxyFor(&url.URL{Scheme: "https", Host: address})
		if err != nil || garbled || proxy != nil && proxy.Scheme != "http" && proxy.Scheme != "https" {
			return nil, Errorf(Proxy, "HTTPS_PROXY is not an http:// or https:// URL")
		}
		if proxy == nil {
			return dial(ctx, address)
		}
		at := net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), map[string]string{"http": "80", "https": "443"}[proxy.Scheme]))
		conn, err := dial(ctx, at)
		if err != nil {
			return nil, Errorf(Proxy, "cannot reach the proxy: %v", err)
		}
		if proxy.Scheme == "https" {
			conn = tls.Client(conn, &tls.Config{ServerName: proxy.Hostname()})
		}
		status, err := connect(ctx, conn, proxy.User, address)
		if err == nil && status/100 == 2 {
			return conn, nil
		}
		_ = conn.Close()
		if err != nil {
			return nil, Errorf(Proxy, "cannot ask the proxy for %s: %v", address, Explain(err, "TCP", at))
		}
		return nil, Errorf(Proxy, "the proxy at %s answers %d (%s) for %s", at, status, http.StatusText(status), address)
	}
}

// connect asks a proxy for a connection, and returns the status of its answer. Nothing
// can follow that and be lost in the buffer, since it is the caller who speaks first.
func connect(ctx context.Context, conn net.Conn, user *url.Userinfo, address string) (status int, err error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{"User-Agent": {"farspan"}}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return 0, cmp.Or(ctx.Err(), err)
	}
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxProxyReply)), request) //nolint:bodyclose // its body is the connection
	if err != nil {
		return 0, cmp.Or(ctx.Err(), err)
	}
	return response.StatusCode, nil
}
