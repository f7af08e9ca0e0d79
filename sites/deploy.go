package sites

import (
	"fmt"
	"net"
	"net/netip"

	"github.com/farspan-hpc/farspan/sites/tomlfile"
)

// Missing says what must still be put right before f's sites can run a job
// for real, rather than emulated. It goes by the file alone.
func (f *File) Missing() []string {
	var missing, keyless, hidden []string
	listener := make(map[string]string) // the first site at each address
	dialOnly := make(map[string]bool)
	for _, s := range f.Sites {
		dialOnly[s.Name] = s.Address == ""
	}
	for _, s := range f.Sites {
		if s.Key == nil {
			keyless = append(keyless, s.Name)
		}
		if !s.Reachable() {
			hidden = append(hidden, s.Name)
		}
		if namesSite(s.Via) && dialOnly[s.Via] {
			missing = append(missing, fmt.Sprintf("%s is met via %s, which has no address", s.Name, s.Via))
		}
		if s.Address == "" {
			continue
		}
		if other, taken := listener[s.Address]; taken {
			missing = append(missing, fmt.Sprintf("%s and %s have the same address, %s: each gateway needs its own", other, s.Name, s.Address))
		} else {
			listener[s.Address] = s.Name
		}
		if isWildcard(s.Address) {
			missing = append(missing, fmt.Sprintf("%s has the address %s, which nobody can dial: give the host that other sites reach it by", s.Name, s.Address))
		}
	}
	if len(keyless) > 0 {
		missing = append(missing, fmt.Sprintf(`no key for %s: run "farspan init" at each site, and copy the key that it prints into this file`, tomlfile.List(keyless)))
	}
	if len(hidden) > 1 {
		missing = append(missing, fmt.Sprintf(`no address for %s: of any two sites, one needs an "address", a forwarder to be met "via", or a "tunnel"`, tomlfile.List(hidden)))
	}
	return missing
}

// Reachable reports whether other sites have a way to s. One that is not can still dial them.
func (s Site) Reachable() bool { return s.Address != "" || s.Via != "" || s.Tunnel }

// InsideHost returns the host in s's inside address. With none, or one such as 0.0.0.0, the gateway may run on any of the site's.
func (s Site) InsideHost() string {
	if isWildcard(s.Inside) {
		return ""
	}
	host, _, _ := net.SplitHostPort(s.Inside)
	return host
}

// MeetingPoint returns the address of the forwarder at which s is met, or "" if it has none.
func (f *File) MeetingPoint(s Site) string {
	if !namesSite(s.Via) {
		return s.Via
	}
	host, _ := f.Site(s.Via) // a selection may lack it
	return host.Address
}

func isWildcard(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsUnspecified()
}

// CheckKey returns an error unless the private key in keyFile is the one whose
// public half s lists.
func (s Site) CheckKey(keyFile string) error {
	key, err := LoadKey(keyFile)
	switch {
	case err != nil:
		return err
	case s.Key == nil:
		return fmt.Errorf(`the key in %s is not in the site file; "farspan init" adds it`, keyFile)
	case !s.Key.Equal(PublicKey(key)):
		return fmt.Errorf("the key in %s is %s, but the site file has %s", keyFile, Fingerprint(PublicKey(key)), Fingerprint(s.Key))
	}
	return nil
}
