package sites

import (
	"fmt"
	"net"
	"net/netip"
)

// Missing says what must still be put right before f's sites can run a job
// for real, rather than emulated. It goes by the file alone.
func (f *File) Missing() []string {
	var missing, keyless, hidden []string
	listener := make(map[string]string) // the first site at each address
	for _, s := range f.Sites {
		if s.Key == nil {
			keyless = append(keyless, s.Name)
		}
		if s.Address == "" {
			hidden = append(hidden, s.Name)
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
		missing = append(missing, fmt.Sprintf(`no key for %s: run "farspan init" at each site, and copy the key that it prints into this file`, listNames(keyless)))
	}
	if len(hidden) > 1 {
		missing = append(missing, fmt.Sprintf("no address for %s: of any two sites, one needs an address that the other can dial", listNames(hidden)))
	}
	return missing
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
