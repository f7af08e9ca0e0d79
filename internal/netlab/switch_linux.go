package netlab

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/farspan-hpc/farspan/internal/netns"
)

// A Switch is one network, whose hosts know each other's names and those of the internet.
type Switch struct {
	t        testing.TB
	bridge   *netns.Namespace
	last     addresses // that was given to a host
	ports    int
	router   netip.Addr // the way out, if there is one
	names    string     // its hosts' /etc/hosts
	home     string     // that its hosts share, if they do
	children []*Switch
}

// addresses are a host's on one network. Only the internet has IPv6.
type addresses struct{ v4, v6 netip.Addr }

// New returns the internet of a new lab. Its addresses are those set aside for benchmarks and documentation.
func New(t testing.TB) *Switch {
	t.Helper()
	for _, tool := range []string{"ip", "tc", "nft", "conntrack", "nsenter", "unshare"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("needs root and the Debian packages iproute2, nftables and conntrack: %v", err)
		}
	}
	return newSwitch(t, addresses{netip.MustParseAddr("198.18.0.0"), netip.MustParseAddr("2001:db8::")}, "127.0.0.1 localhost\n")
}

func newSwitch(t testing.TB, network addresses, names string) *Switch {
	s := &Switch{t: t, bridge: newNamespace(t, "switch"), last: network, names: filepath.Join(t.TempDir(), "hosts")}
	s.learn(names)
	configure(t, s.bridge, "ip -batch -", "link add name switch up type bridge mcast_snooping 0")
	return s
}

// Host adds a host. Behind a router it has a route out, as a login node does.
func (s *Switch) Host(name string) *Host {
	h := s.Node(name)
	if s.router.IsValid() {
		h.configure("ip -batch -", fmt.Sprint("route add default via ", s.router))
	}
	return h
}

// Node adds a host that reaches only the others on this switch, as a compute node does.
func (s *Switch) Node(name string) *Host {
	h := newHost(s, name)
	h.port = s.plug(h, Device)
	h.Address, h.Address6 = s.last.v4, s.last.v6
	s.learn(fmt.Sprintln(h.Address, name))
	return h
}

// plug gives h a device with the network's next addresses, and returns the switch's end of the cable.
func (s *Switch) plug(h *Host, device string) (port string) {
	s.last, s.ports = addresses{s.last.v4.Next(), s.last.v6.Next()}, s.ports+1
	port = fmt.Sprint("port", s.ports)
	// Packets are cut up before they leave a host. A train of them would pass for one at an MTU or a filter.
	configure(s.t, s.bridge, "ip -batch -",
		fmt.Sprintf("link add %s master switch up type veth peer name %s netns %s gso_max_segs 1", port, device, h.namespace.Path()))
	steps := []string{fmt.Sprintf("address add %v/24 dev %s", s.last.v4, device), "link set up dev " + device, "link set up dev lo"}
	if s.last.v6.IsValid() {
		steps = append(steps, fmt.Sprintf("address add %v/64 dev %s nodad", s.last.v6, device))
	}
	h.configure("ip -batch -", steps...)
	return port
}

// learn adds lines to the names that this network knows, and those behind its routers.
func (s *Switch) learn(lines string) {
	file, err := os.OpenFile(s.names, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	check(s.t, err)
	_, err = file.WriteString(lines)
	check(s.t, errors.Join(err, file.Close()))
	for _, child := range s.children {
		child.learn(lines)
	}
}

func newNamespace(t testing.TB, name string) *netns.Namespace {
	namespace, err := netns.NewNamespace(name)
	if errors.Is(err, os.ErrPermission) {
		t.Skip(err)
	}
	check(t, err)
	t.Cleanup(namespace.Close)
	return namespace
}

// configure runs a tool in a namespace, with lines as its input.
func configure(t testing.TB, namespace *netns.Namespace, tool string, lines ...string) {
	t.Helper()
	cmd := namespace.Command(t.Context(), strings.Fields(tool)...)
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s on %s, given %q: %v\n%s", tool, namespace.Name, lines, err, output)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
