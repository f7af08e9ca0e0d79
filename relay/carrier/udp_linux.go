package carrier

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

const socketsOnPort = 8

// steering is a classic BPF program that returns the socket for a QUIC packet.
// The connection ID starts at byte 1, or at byte 6 after a long header.
var steering = []unix.SockFilter{
	{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: 0},
	{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: 0x80, Jt: 2},
	{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: 1},
	{Code: unix.BPF_JMP | unix.BPF_JA, K: 1},
	{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: 6},
	{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: socketsOnPort - 1},
	{Code: unix.BPF_RET | unix.BPF_A},
}

// ListenUDP opens a UDP port for [ListenQUIC].
func ListenUDP(address string) (net.PacketConn, error) {
	// A plain socket first: it fails if the port is in use, where a shared one might join in.
	plain, err := net.ListenPacket("udp", address)
	if err != nil {
		return nil, err
	}
	address = plain.LocalAddr().String()
	_ = plain.Close()

	p := new(port)
	shared := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		return control(raw, func(fd int) error { return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1) })
	}}
	for range socketsOnPort {
		socket, err := shared.ListenPacket(context.Background(), "udp", address)
		if err != nil {
			_ = p.Close()
			return nil, err
		}
		p.sockets = append(p.sockets, socket)
	}
	p.PacketConn = p.sockets[0]
	if err := steer(p.PacketConn.(*net.UDPConn)); err != nil {
		_ = p.Close()
		return nil, fmt.Errorf("sharing UDP port %s among sockets: %w", address, err)
	}
	return p, nil
}

func steer(socket *net.UDPConn) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	program := &unix.SockFprog{Len: uint16(len(steering)), Filter: &steering[0]}
	return control(raw, func(fd int) error {
		return unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_REUSEPORT_CBPF, program)
	})
}

func control(raw syscall.RawConn, set func(fd int) error) error {
	var setErr error
	err := raw.Control(func(fd uintptr) { setErr = set(int(fd)) })
	return cmp.Or(err, setErr)
}

// forbidFragments has a packet that is too large for the path lost, as QUIC's are.
func forbidFragments(socket *net.UDPConn) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	level, option := unix.IPPROTO_IP, unix.IP_MTU_DISCOVER
	if socket.RemoteAddr().(*net.UDPAddr).IP.To4() == nil {
		level, option = unix.IPPROTO_IPV6, unix.IPV6_MTU_DISCOVER
	}
	return control(raw, func(fd int) error { return unix.SetsockoptInt(fd, level, option, unix.IP_PMTUDISC_PROBE) })
}
