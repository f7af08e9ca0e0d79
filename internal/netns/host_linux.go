package netns

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Device is the name, on every host, of the device that leads to the others.
const Device = "wan"

const (
	mtu = 1500
	// deviceQueue is so long that packets are dropped by the link's model alone.
	deviceQueue = 1 << 14
)

// A Host is a network namespace with a host name of its own.
type Host struct {
	Name    string
	Address netip.Addr

	namespaces namespaces
	tun        int
}

// Enter returns the words that, put before a command, run it on the host.
func (h *Host) Enter() []string {
	path := func(f *os.File) string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), f.Fd()) }
	return []string{"nsenter", "--net=" + path(h.namespaces.net), "--uts=" + path(h.namespaces.uts), "--"}
}

// Command prepares a command to run on the host. It is the first process of a
// PID namespace, so all that it starts ends with it, daemons included; and it
// is killed when ctx or this process ends.
func (h *Host) Command(ctx context.Context, command ...string) *exec.Cmd {
	words := slices.Concat(h.Enter(), command)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID, Pdeathsig: unix.SIGKILL}
	return cmd
}

func newHost(name string, address netip.Addr) (*Host, error) {
	h := &Host{Name: name, Address: address, tun: -1}
	done := make(chan error)
	go func() { done <- inNewNamespaces(h.configure) }()
	if err := <-done; err != nil {
		h.close()
		return nil, fmt.Errorf("making host %s: %w", name, err)
	}
	return h, nil
}

// configure makes the calling thread's namespaces the host's.
func (h *Host) configure() (err error) {
	if h.namespaces, err = threadNamespaces(); err != nil {
		return err
	}
	if err := unix.Sethostname([]byte(h.Name)); err != nil {
		return os.NewSyscallError("sethostname", err)
	}
	if h.tun, err = unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err != nil {
		return fmt.Errorf("/dev/net/tun: %w", err)
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer func() { _ = unix.Close(socket) }()

	flags := func(f uint16) func(*unix.Ifreq) { return func(r *unix.Ifreq) { r.SetUint16(f) } }
	number := func(n uint32) func(*unix.Ifreq) { return func(r *unix.Ifreq) { r.SetUint32(n) } }
	inet := func(a [4]byte) func(*unix.Ifreq) { return func(r *unix.Ifreq) { _ = r.SetInet4Addr(a[:]) } }
	for _, step := range []struct {
		fd      int
		device  string
		request uint
		fill    func(*unix.Ifreq)
	}{
		{h.tun, Device, unix.TUNSETIFF, flags(unix.IFF_TUN | unix.IFF_NO_PI | unix.IFF_VNET_HDR)},
		{socket, Device, unix.SIOCSIFMTU, number(mtu)},
		{socket, Device, unix.SIOCSIFTXQLEN, number(deviceQueue)},
		{socket, Device, unix.SIOCSIFADDR, inet(h.Address.As4())},
		{socket, Device, unix.SIOCSIFNETMASK, inet([4]byte{255, 255, 255, 0})},
		{socket, Device, unix.SIOCSIFFLAGS, flags(unix.IFF_UP)},
		{socket, "lo", unix.SIOCSIFFLAGS, flags(unix.IFF_UP)},
	} {
		request, err := unix.NewIfreq(step.device)
		if err != nil {
			return err
		}
		step.fill(request)
		if err := unix.IoctlIfreq(step.fd, step.request, request); err != nil {
			return fmt.Errorf("ioctl %#x on %s: %w", step.request, step.device, err)
		}
	}
	// As with a real network card, checksums then cost neither end any time.
	return os.NewSyscallError("TUNSETOFFLOAD", unix.IoctlSetInt(h.tun, unix.TUNSETOFFLOAD, unix.TUN_F_CSUM))
}

func (h *Host) close() {
	if h.tun >= 0 {
		_ = unix.Close(h.tun)
	}
	h.namespaces.close()
}

type namespaces struct{ net, uts *os.File }

func threadNamespaces() (namespaces, error) {
	net, netErr := os.Open("/proc/thread-self/ns/net")
	uts, utsErr := os.Open("/proc/thread-self/ns/uts")
	return namespaces{net, uts}, errors.Join(netErr, utsErr)
}

func (n namespaces) close() { _, _ = n.net.Close(), n.uts.Close() }

// inNewNamespaces calls f on a thread in fresh namespaces. It needs a goroutine
// of its own, since a thread that cannot return must end with its goroutine.
func inNewNamespaces(f func() error) error {
	runtime.LockOSThread()
	home, err := threadNamespaces()
	defer home.close()
	if err != nil {
		return err
	}
	if err := unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWUTS); err != nil {
		return fmt.Errorf("a network namespace needs root: %w", err)
	}
	result := f()
	if err := errors.Join(unix.Setns(int(home.net.Fd()), 0), unix.Setns(int(home.uts.Fd()), 0)); err != nil {
		return os.NewSyscallError("setns", err)
	}
	runtime.UnlockOSThread()
	return result
}
