package reach

import (
	"fmt"
	"net"

	"github.com/farspan-hpc/farspan/relay"
	"github.com/farspan-hpc/farspan/relay/carrier"
	"github.com/farspan-hpc/farspan/sites"
)

// advise says how to put right a hop's fault, on the way to site.
func (m Map) advise(h *Hop, site sites.Site) {
	host, port, _ := net.SplitHostPort(h.Address) // a tunnel has neither
	gateway := fmt.Sprintf(`"farspan gateway --site %s"`, site.Name)
	daemon := gateway
	if met := h.Kind == "via" || h.Kind == relay.Forwarded.String(); h.Kind == "exit" || met && h.Address == site.Via {
		daemon = `"farspan forward"`
	} else if met {
		daemon = fmt.Sprintf(`"farspan gateway --site %s"`, site.Via)
	}
	switch h.Fault {
	case "":
	case carrier.BadName:
		h.Fix = "correct the name in the site file, or give the host's IP address"
	case carrier.NoRoute:
		h.Fix = `if this host has no way out, give this site an "exit" or set HTTPS_PROXY; if it has, check the address`
	case carrier.ClosedPort:
		h.Fix = fmt.Sprintf("start %s on %s, and check that it listens on port %s", daemon, host, port)
	case carrier.Silent:
		h.Fix = fmt.Sprintf(`a firewall drops the packets, or %s is down: ask to have port %s opened, or use a forwarder ("via", "exit") or a tunnel`, host, port)
	case UDPBlocked:
		h.Fix = fmt.Sprintf("jobs will use TCP, which is slower on long or lossy paths: ask to have UDP port %s opened", port)
	case TCPBlocked:
		h.Fix = fmt.Sprintf("jobs will have nothing to fall back on if UDP fails: ask to have TCP port %s opened", port)
	case SmallMTU:
		h.Fix = "ask to have the path's MTU raised, or TCP's segment size clamped to it"
		if h.Connects {
			h.Fix = "none is needed: lanes find the size that fits, and lose a few percent"
		}
	case carrier.Stalled:
		h.Fix = fmt.Sprintf("check that %s is what listens there; if so, large packets are lost, so ask to have TCP's segment size clamped", daemon)
		if h.Kind == relay.Tunnel.String() {
			h.Fix = "run the command by hand to see what it waits for"
		}
	case carrier.Foreign, carrier.HungUp:
		h.Fix = fmt.Sprintf("check that %s is what listens there, and that nothing on the way opens TLS", daemon)
		if h.Kind == relay.Tunnel.String() {
			h.Fix = "check that the command leads to the gateway, and that it uses no terminal for that (ssh -T)"
		}
	case carrier.WrongKey:
		h.Fix = fmt.Sprintf(`this file gives %s the key %s: compare it with what "farspan check --site %[1]s" shows there`, site.Name, sites.Fingerprint(site.Key))
	case carrier.KeyRefused:
		h.Fix = fmt.Sprintf("put the key of %s (%s) in the site file at %s, and send its gateway SIGHUP", m.Own.Name, sites.Fingerprint(m.Own.Key), site.Name)
	case FilesDiffer, carrier.Forwarder:
		h.Fix = "use one site file everywhere, and send SIGHUP to the gateways and forwarders that read another"
	case carrier.Version:
		h.Fix = "install one release of farspan at both ends, and restart what runs"
	case carrier.Absent:
		h.Fix = fmt.Sprintf(`start %s; if it is up, run "farspan check --connect" there`, gateway)
	case carrier.Proxy:
		h.Fix = "check HTTPS_PROXY; many proxies allow port 443 alone, and NO_PROXY names the hosts that need none"
	case carrier.Command:
		h.Fix = fmt.Sprintf("run the command by hand to see why, and check that %s is up", gateway)
	default:
		h.Fix = "ask whoever runs this host's network"
	}
}
