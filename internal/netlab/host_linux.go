package netlab

import (
	"fmt"
	"net/netip"
	"os"
	"slices"
	"testing"

	"github.com/farspan-hpc/farspan/internal/netns"
)

// Device is the name of every host's network device, and of a router's outer one.
const Device = "eth0"

// A Host is a machine on a switch. It has its own network, name, /etc/hosts and
// TMPDIR, and otherwise sees this machine's files.
type Host struct {
	Name              string
	Address, Address6 netip.Addr
	Dir               string   // where its commands start
	Env               []string // added to their environment; it starts with FARSPAN_HOME, which is in Dir

	t         testing.TB
	namespace *netns.Namespace
	network   *Switch
	port      string // of the switch
}

func newHost(s *Switch, name string) *Host {
	h := &Host{Name: name, Dir: s.home, t: s.t, namespace: newNamespace(s.t, name), network: s}
	if h.Dir == "" {
		h.Dir = s.t.TempDir()
	}
	h.Env = []string{"FARSPAN_HOME=" + h.Dir + "/farspan", "TMPDIR=" + s.t.TempDir()}
	h.sysctl("ipv6/conf/default/accept_dad", "0") // or IPv6 would take seconds to start
	return h
}

// Enter returns the words that, put before a command, run it on the host. They can stand in for ssh.
func (h *Host) Enter() []string { return slices.Concat(h.namespace.Enter(), h.settle()) }

// settle returns the words that give a command the host's files and variables.
func (h *Host) settle() []string {
	// There is no name server to wait for. MPI names its shared memory after the host, whose name may have a twin.
	const mount = `set -e; mount --bind "$0" /etc/hosts; mount --bind /dev/null /etc/resolv.conf; mount -t tmpfs shm /dev/shm; exec env "$@"`
	return slices.Concat([]string{"unshare", "--mount", "--wd", h.Dir, "sh", "-c", mount, h.network.names}, h.Env)
}

// Do calls f on the host, so that the sockets that it opens are the host's.
func (h *Host) Do(f func() error) error { return h.namespace.Do(f) }

// Filter has the host apply some rules of nftables, such as "udp dport 7447 drop", to every packet
// that reaches it. They replace those of the last call. A router so filters both directions.
func (h *Host) Filter(rules ...string) {
	h.t.Helper()
	h.configure("nft -f -", slices.Concat(
		[]string{"table inet lab", "flush table inet lab", "table inet lab { chain filter {", "type filter hook prerouting priority raw"},
		rules, []string{"}; }"})...)
}

// Shape limits the host's cable to a rate in each direction, in the words of tc: "100mbit".
func (h *Host) Shape(rate string) {
	h.t.Helper()
	const limit = "qdisc replace dev %s root tbf rate %s burst 4k latency 50ms" // a larger burst would hide what each hop costs
	h.configure("tc -batch -", fmt.Sprintf(limit, Device, rate))
	configure(h.t, h.network.bridge, "tc -batch -", fmt.Sprintf(limit, h.port, rate))
}

// Offload lets the host hand TCP's packets to its cable in trains, as fast network cards do.
func (h *Host) Offload() {
	h.t.Helper()
	h.configure("ip -batch -", fmt.Sprintf("link set %s gso_max_segs 65535", Device))
}

// SetMTU sets the size of the largest packet that the host's cable carries.
func (h *Host) SetMTU(bytes int) {
	h.t.Helper()
	h.configure("ip -batch -", fmt.Sprintf("link set %s mtu %d", Device, bytes))
}

func (h *Host) configure(tool string, lines ...string) {
	h.t.Helper()
	configure(h.t, h.namespace, tool, lines...)
}

func (h *Host) sysctl(name, value string) {
	check(h.t, h.Do(func() error { return os.WriteFile("/proc/sys/net/"+name, []byte(value), 0) }))
}
