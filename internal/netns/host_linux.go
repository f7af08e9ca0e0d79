package netns

import (
	"fmt"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

// Device is the name, on every host, of the device that leads to the others.
const Device = "wan"

const (
	mtu = 1500
	// deviceQueue is so long that packets are dropped by the link's model alone.
	deviceQueue = 1 << 14
)

// A Host is a namespace that is joined to a [Network].
type Host struct {
	*Namespace
	Address netip.Addr

	tun int
}

func newHost(name string, address netip.Addr) (*Host, error) {
	namespace, err := NewNamespace(name)
	if err != nil {
		return nil, err
	}
	h := &Host{Namespace: namespace, Address: address, tun: -1}
	if err := h.Do(h.configure); err != nil {
		h.close()
		return nil, fmt.Errorf("making host %s: %w", name, err)
	}
	return h, nil
}

// configure makes the host's device. It runs in the host's namespace.
func (h *Host) configure() (err error) {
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
	h.Close()
}
