package insite

import (
	"net"
	"runtime"
	"syscall"
	"time"
)

// Waking a core takes longer than a message does, so a reader polls for a moment before it sleeps.
const (
	// frameSpin is how long it polls for a frame: long enough for a sleeping peer to wake and answer.
	frameSpin = 100 * time.Microsecond
	// dataSpin is how long it polls within one, which pays only on a fast network.
	dataSpin = 20 * time.Microsecond
	// longTurn is how long the rank may keep the core before it counts as computing.
	longTurn = time.Millisecond
	// maxRest is the most reads that sleep at once, after polling has been in vain.
	maxRest = 64
)

// A socket is a connection that is read and written without sleeping, where that is possible.
type socket struct {
	net.Conn
	reading, writing attempt

	// The reader's.
	spin           time.Duration
	rest, restLeft int // reads
}

func newSocket(conn net.Conn) *socket {
	s := &socket{Conn: conn}
	if system, ok := conn.(syscall.Conn); ok {
		if raw, err := system.SyscallConn(); err == nil {
			s.reading.init(raw.Read, syscall.Read)
			s.writing.init(raw.Write, syscall.Write)
		}
	}
	return s
}

// Read polls only while that pays: not where data comes seldom, nor where
// the rank or the other end needs this core. After each miss it rests twice as long.
func (s *socket) Read(buf []byte) (int, error) {
	if s.restLeft > 0 || s.reading.enter == nil {
		s.restLeft--
		return s.Conn.Read(buf)
	}
	for start := time.Now(); time.Since(start) < s.spin; {
		runtime.Gosched() // the rank has first call on the core
		if time.Since(start) > longTurn {
			break
		}
		if n := s.reading.try(buf); n > 0 {
			s.rest /= 2
			return n, nil
		}
	}
	s.rest = min(2*s.rest+1, maxRest)
	s.restLeft = s.rest
	return s.Conn.Read(buf)
}

// An attempt is a system call that does not wait. It keeps its argument and
// result here, since a closure over them would be allocated each time.
type attempt struct {
	enter func(func(fd uintptr) bool) error // nil if the connection is not the system's
	call  func(fd uintptr) bool
	data  []byte
	moved int
}

func (a *attempt) init(enter func(func(fd uintptr) bool) error, call func(fd int, data []byte) (int, error)) {
	a.enter = enter
	a.call = func(fd uintptr) bool {
		a.moved, _ = call(int(fd), a.data)
		return true
	}
}

// try moves as much as the system does at once. An error is left for the next Read or Write to find.
func (a *attempt) try(data []byte) int {
	a.data, a.moved = data, 0
	if a.enter != nil {
		_ = a.enter(a.call)
	}
	a.data = nil
	return max(a.moved, 0)
}
