package netns

import (
	"runtime"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// tick is the least time between two rounds of forwarding. A lone packet never
	// waits for it, while a fast link costs one wake-up for many packets.
	tick = 100 * time.Microsecond
	// maxBurst is the most packets read from one host while others may be due.
	maxBurst = 128
	// niceness keeps the links on time while busy programs fill every core.
	niceness = -15

	offloadHeader = 10 // a virtio_net_hdr, which is passed on as it came
	ipHeader      = 20
	udpHeader     = 8
)

type packet struct {
	due  time.Time
	size int
	data [offloadHeader + mtu]byte
}

// A forwarder moves all of a network's packets, on one thread. A packet costs it
// one read and one write, and no copy, lock or allocation of its own.
type forwarder struct {
	*Network
	spare []*packet
}

func (f *forwarder) run() {
	defer hurry()()
	var watched []unix.PollFd
	for _, host := range f.Hosts {
		watched = append(watched, unix.PollFd{Fd: int32(host.tun), Events: unix.POLLIN})
	}
	watched = append(watched, unix.PollFd{Fd: int32(f.stop), Events: unix.POLLIN})
	for watched[len(f.Hosts)].Revents == 0 {
		began := time.Now()
		for from := range f.Hosts {
			if watched[from].Revents != 0 {
				f.collect(from)
			}
		}
		next := f.deliver(time.Now())
		// Both waits fail only if a signal cuts them short, which does no harm.
		if rest := timeUntil(began.Add(tick)); rest.Nano() > 0 {
			_ = unix.Nanosleep(&rest, nil)
		}
		timeout := timeUntil(next)
		_, _ = unix.Ppoll(watched, &timeout, nil)
	}
}

func timeUntil(t time.Time) unix.Timespec {
	return unix.NsecToTimespec(max(time.Until(t), 0).Nanoseconds())
}

// hurry gives the goroutine a thread that wakes on time, as far as the system allows.
// The thread is handed back rather than ended: its end would kill any command that it once started.
func hurry() (restore func()) {
	runtime.LockOSThread()
	priority, _ := unix.Getpriority(unix.PRIO_PROCESS, 0) // the kernel's form: 20 less the niceness
	_ = unix.Setpriority(unix.PRIO_PROCESS, 0, niceness)
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0)
	return func() {
		_ = unix.Setpriority(unix.PRIO_PROCESS, 0, 20-priority)
		_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 0, 0, 0, 0)
		runtime.UnlockOSThread()
	}
}

// collect puts what a host has sent on its paths.
func (f *forwarder) collect(from int) {
	for range maxBurst {
		if len(f.spare) == 0 {
			f.spare = append(f.spare, new(packet))
		}
		last := len(f.spare) - 1
		p := f.spare[last]
		if p.size = transfer(unix.SYS_READ, f.Hosts[from].tun, p.data[:]); p.size < offloadHeader {
			return
		}
		if to, ok := destination(p.data[offloadHeader:p.size], len(f.Hosts)); ok && to != from && f.paths[from][to].admit(p) {
			f.spare = f.spare[:last]
		}
	}
}

// destination returns the host to which an IP packet is addressed, if to any.
func destination(ip []byte, hosts int) (int, bool) {
	if len(ip) < ipHeader || ip[0]>>4 != 4 || [3]byte(ip[16:19]) != subnet {
		return 0, false
	}
	host := int(ip[19]) - 1
	return host, host >= 0 && host < hosts
}

// admit takes the packet, unless the link drops it.
func (pa *path) admit(p *packet) (taken bool) {
	ip := p.data[offloadHeader:p.size]
	// The model adds these two headers to the size that it is given.
	if p.due, taken = pa.model.Admit(time.Now(), len(ip)-ipHeader-udpHeader); !taken {
		pa.dropped.Add(1)
		return false
	}
	switch protocol := ip[9]; protocol {
	case unix.IPPROTO_TCP:
		pa.tcpBytes.Add(int64(len(ip)))
	case unix.IPPROTO_UDP:
		pa.udpBytes.Add(int64(len(ip)))
	}
	place := len(pa.held)
	for place > 0 && pa.held[place-1].due.After(p.due) {
		place--
	}
	pa.held = slices.Insert(pa.held, place, p)
	return true
}

// deliver hands over the packets that are due, and returns when it must next look.
func (f *forwarder) deliver(now time.Time) (next time.Time) {
	next = now.Add(time.Hour)
	for _, paths := range f.paths {
		for i := range paths {
			pa := &paths[i]
			for ; len(pa.held) > 0 && !pa.held[0].due.After(now); pa.held = pa.held[1:] {
				p := pa.held[0]
				transfer(unix.SYS_WRITE, pa.to.tun, p.data[:p.size]) // a host that is down loses it
				f.spare = append(f.spare, p)
			}
			if len(pa.held) > 0 && pa.held[0].due.Before(next) {
				next = pa.held[0].due
			}
		}
	}
	return next
}

// transfer reads or writes one packet and returns its size, or -1. The device
// never blocks, so Go's scheduler need not hear of the call.
func transfer(call uintptr, tun int, b []byte) int {
	n, _, _ := unix.RawSyscall(call, uintptr(tun), uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)))
	return int(n)
}
