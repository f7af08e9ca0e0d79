package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	readBufferSize   = 256 << 10
	socketBufferSize = 512 << 10
	// closeGrace is how long Close waits for the other end to take what is queued.
	closeGrace = 2 * time.Second
	// keptBufferSize is the largest send buffer that is kept for reuse.
	keptBufferSize = 16 << 20
	// maxQueued is far more than credit and room allow.
	maxQueued = 2 << 30
)

// A Conn carries frames. One goroutine may call Next while any number call Send.
type Conn struct {
	conn net.Conn

	// Touched by the caller of Next alone.
	in       *bufio.Reader
	lastSize int // bytes of the frame last returned that are still in the buffer

	reading atomic.Int64 // bytes set aside for a frame that the buffer cannot hold

	mu      sync.Mutex
	changed sync.Cond // queued has grown from nothing or been taken, or the Conn has stopped
	queued  []byte
	writing int // bytes taken from queued
	closing bool
	failure error
	stopped chan struct{}
}

// NewConn takes over conn, on which the handshake is done. The caller must call Close.
func NewConn(conn net.Conn) *Conn {
	c := &Conn{conn: conn, in: bufio.NewReaderSize(conn, readBufferSize), stopped: make(chan struct{})}
	c.changed.L = &c.mu
	if unix, ok := conn.(*net.UnixConn); ok {
		// Unlike TCP's, its buffer does not grow, and a small one costs a wake-up for each fill.
		_ = unix.SetWriteBuffer(socketBufferSize)
	}
	go c.writeLoop()
	return c
}

// Next reads a frame into f. The payload is valid until the next call.
// The error is io.EOF if the other end hung up between frames.
func (c *Conn) Next(f *Frame) error {
	_, _ = c.in.Discard(c.lastSize) // cannot fail: the bytes are buffered
	c.lastSize = 0
	prefix, err := c.in.Peek(prefixSize)
	if err != nil {
		return c.readError(err, len(prefix) > 0)
	}
	size, headerSize := binary.LittleEndian.Uint32(prefix), uint32(prefix[17])
	if headerSize > size || size-headerSize > MaxControl {
		return fmt.Errorf("%w: length %d, of which header %d", ErrMalformed, size, headerSize)
	}
	var whole []byte
	if n := prefixSize + int(size); n <= readBufferSize {
		whole, err = c.in.Peek(n)
		c.lastSize = len(whole)
	} else {
		whole = make([]byte, n)
		c.reading.Store(int64(n))
		_, err = io.ReadFull(c.in, whole)
		c.reading.Store(0)
	}
	if err != nil {
		return c.readError(err, true)
	}
	if err := f.Parse(whole[prefixSize:][:headerSize], whole[prefixSize+headerSize:]); err != nil {
		return err
	}
	src, dst := binary.LittleEndian.Uint32(whole[4:]), binary.LittleEndian.Uint32(whole[8:])
	if src >= MaxRanks || dst >= MaxRanks {
		return fmt.Errorf("%w: %v from rank %d to rank %d", ErrMalformed, f.Kind, src, dst)
	}
	f.Src, f.Dst = int(src), int(dst)
	f.Hint, f.Elem = binary.LittleEndian.Uint32(whole[12:]), whole[16]
	return nil
}

// readError prefers the error that made fail close the connection to the read's own.
func (c *Conn) readError(err error, midFrame bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.failure != nil:
		return c.failure
	case midFrame && errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return err
}

// Send queues a copy of f and returns at once. Whatever is queued by the time the
// connection can take it leaves in one write. Once the connection is broken or
// closed, frames are dropped: the reader learns of that from Next.
// Send returns the bytes queued.
func (c *Conn) Send(f *Frame) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queued) > maxQueued {
		c.fail(fmt.Errorf("over %d MiB were left unread", maxQueued>>20))
	}
	if c.closing {
		return 0
	}
	if len(c.queued) == 0 {
		c.changed.Broadcast()
	}
	c.queued = f.Append(c.queued)
	return len(c.queued)
}

// Held returns the bytes of frames that are yet to be written, or to be read to their end.
func (c *Conn) Held() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return int64(len(c.queued)+c.writing) + c.reading.Load()
}

// WaitBelow blocks while limit bytes or more are queued. Close ends the wait.
func (c *Conn) WaitBelow(limit int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.queued) >= limit && !c.closing {
		c.changed.Wait()
	}
}

func (c *Conn) writeLoop() {
	defer close(c.stopped)
	var batch []byte
	for {
		c.mu.Lock()
		c.writing = 0
		for len(c.queued) == 0 && !c.closing {
			c.changed.Wait()
		}
		batch, c.queued, c.writing = c.queued, batch[:0], len(c.queued)
		c.changed.Broadcast()
		c.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		if _, err := c.conn.Write(batch); err != nil {
			// The reader keeps going: the other end's last frame may say why it left.
			c.mu.Lock()
			defer c.mu.Unlock()
			c.stopSending()
			return
		}
		if cap(batch) > keptBufferSize {
			batch = nil
		}
	}
}

// stopSending drops what is queued. The caller holds mu.
func (c *Conn) stopSending() {
	c.closing, c.queued = true, nil
	c.changed.Broadcast()
}

// fail breaks the connection, and has Next return err. The caller holds mu.
func (c *Conn) fail(err error) {
	c.failure = err
	c.stopSending()
	_ = c.conn.Close()
}

// Close sends what is queued, waiting briefly for the other end to take it, and hangs up.
// It may be called more than once, and while Next is blocked.
func (c *Conn) Close() {
	c.mu.Lock()
	c.closing = true
	c.changed.Broadcast()
	c.mu.Unlock()
	_ = c.conn.SetWriteDeadline(time.Now().Add(closeGrace))
	<-c.stopped
	_ = c.conn.Close()
}
