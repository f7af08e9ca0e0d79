package insite

import (
	"net"
	"syscall"
)

// A socket is a connection that can also be written to without waiting.
type socket struct {
	net.Conn
	raw syscall.RawConn // nil if the connection is not the system's

	// The arguments and the result of write, which as a closure would be allocated at each call.
	data    []byte
	written int
	write   func(fd uintptr) bool
}

func newSocket(conn net.Conn) *socket {
	s := &socket{Conn: conn}
	if system, ok := conn.(syscall.Conn); ok {
		s.raw, _ = system.SyscallConn() // without it, every write is the writer's
	}
	s.write = func(fd uintptr) bool {
		s.written, _ = syscall.Write(int(fd), s.data)
		return true
	}
	return s
}

// tryWrite writes as much as the system takes at once. An error is left for the next Write to find.
func (s *socket) tryWrite(data []byte) int {
	s.data, s.written = data, 0
	if s.raw != nil {
		_ = s.raw.Write(s.write)
	}
	return max(s.written, 0)
}
