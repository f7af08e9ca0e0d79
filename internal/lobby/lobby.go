// Package lobby accepts connections, and bounds those that have proved nothing yet.
package lobby

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// acceptRetry is the pause after a failure to accept, such as a lack of descriptors.
const acceptRetry = 100 * time.Millisecond

// Accept calls serve for each connection to l, on a goroutine of its own, until l is
// closed. It then waits for those.
//
// Until serve calls admitted or returns, the connection is a stranger's. Past
// maxStrangers of them, each newcomer costs the host with the most its oldest, so
// idle connections can neither use up the descriptors nor keep anyone out.
func Accept(l net.Listener, maxStrangers int, serve func(conn net.Conn, admitted func())) {
	var serving sync.WaitGroup
	defer serving.Wait()
	waiting := lobby{capacity: maxStrangers, byHost: map[netip.Prefix][]net.Conn{}}
	for {
		conn, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(acceptRetry)
			continue
		}
		leave := waiting.enter(conn)
		serving.Go(func() {
			defer leave()
			serve(conn, leave)
		})
	}
}

type lobby struct {
	capacity int

	mu     sync.Mutex
	size   int
	byHost map[netip.Prefix][]net.Conn // the oldest first
}

func (l *lobby) enter(conn net.Conn) (leave func()) {
	host := hostOf(conn.RemoteAddr())
	l.mu.Lock()
	defer l.mu.Unlock()
	l.byHost[host] = append(l.byHost[host], conn)
	if l.size++; l.size > l.capacity {
		l.evict(conn)
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.remove(host, conn)
	}
}

func (l *lobby) evict(newcomer net.Conn) {
	var greediest netip.Prefix
	most := 0
	for host, conns := range l.byHost {
		if len(conns) > most && conns[0] != newcomer {
			greediest, most = host, len(conns)
		}
	}
	oldest := l.byHost[greediest][0]
	l.remove(greediest, oldest)
	_ = oldest.Close()
}

func (l *lobby) remove(host netip.Prefix, conn net.Conn) {
	before := len(l.byHost[host])
	l.byHost[host] = slices.DeleteFunc(l.byHost[host], func(other net.Conn) bool { return other == conn })
	if l.size -= before - len(l.byHost[host]); len(l.byHost[host]) == 0 {
		delete(l.byHost, host)
	}
}

// hostOf counts an IPv6 network as one host, since one host may use it all.
func hostOf(addr net.Addr) netip.Prefix {
	tcp, ok := addr.(*net.TCPAddr)
	if !ok {
		return netip.Prefix{}
	}
	ip := tcp.AddrPort().Addr().Unmap()
	host, _ := ip.Prefix(min(ip.BitLen(), 64))
	return host
}
