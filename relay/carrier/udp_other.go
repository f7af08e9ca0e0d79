//go:build !linux

package carrier

import "net"

// ListenUDP opens a UDP port for [ListenQUIC].
func ListenUDP(address string) (net.PacketConn, error) { return net.ListenPacket("udp", address) }
