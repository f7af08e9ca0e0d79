//go:build !linux

package carrier

import "net"

// ListenUDP opens a UDP port for [ListenQUIC].
func ListenUDP(address string) (net.PacketConn, error) { return net.ListenPacket("udp", address) }

// forbidFragments does nothing here, so a path that passes fragments seems larger than it is.
func forbidFragments(*net.UDPConn) error { return nil }
