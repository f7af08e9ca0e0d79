// Package netns joins Linux network namespaces by emulated wide-area links.
//
// The links carry IP packets, so the kernel's TCP and a program's QUIC meet the
// same delay, queue and loss, those of an [emulate.Path]. A host has a loopback
// device and one tun device, and so can reach nothing but the other hosts.
//
// The namespaces have no names. They are held by this process's descriptors, so
// they clash with nobody's and are gone when it ends, however it ends.
//
// The package needs root and util-linux's nsenter.
package netns
