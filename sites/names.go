package sites

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/farspan-hpc/farspan/sites/tomlfile"
)

const (
	maxNameBytes = 64
	maxHostBytes = 253
)

// normalName gives an accented letter one spelling, however it was typed.
func normalName(name string) string { return norm.NFC.String(strings.TrimSpace(name)) }

// ParseName returns a site's name in its normal form. Names go into file
// names, logs and comma-separated lists, so they are letters, digits and
// "-_." only, and begin with a letter or a digit.
func ParseName(name string) (string, error) {
	name = normalName(name)
	if name == "" {
		return "", errors.New("a site's name cannot be empty")
	}
	if len(name) > maxNameBytes {
		return "", fmt.Errorf("%s is longer than %d bytes", tomlfile.Quote(name), maxNameBytes)
	}
	for i, r := range name {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && (i == 0 || !isNameJoiner(r)) {
			return "", fmt.Errorf(`%s cannot have %q there; a name is letters, digits and "-_.", and begins with a letter or digit`, tomlfile.Quote(name), r)
		}
	}
	return name, nil
}

func isNameJoiner(r rune) bool { return unicode.IsMark(r) || strings.ContainsRune("-_.", r) }

// parseAddress checks the form of HOST:PORT. It looks nothing up: a site's
// inside address means nothing at the other sites.
func parseAddress(address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil || !isHost(host) {
		return "", fmt.Errorf(`%s is not HOST:PORT, such as "gw.example.org:7447" or "[2001:db8::1]:7447"`, tomlfile.Quote(address))
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return "", fmt.Errorf("%s needs a port from 1 to 65535", tomlfile.Quote(address))
	}
	return address, nil
}

// parseListen is parseAddress with the host optional.
func parseListen(address string) (string, error) {
	if port, bare := strings.CutPrefix(address, ":"); bare {
		if n, err := strconv.ParseUint(port, 10, 16); err == nil && n > 0 {
			return address, nil
		}
	}
	return parseAddress(address)
}

func parseVia(via string) (string, error) {
	if namesSite(via) {
		return ParseName(via)
	}
	return parseAddress(via)
}

// namesSite tells the two forms of [Site.Via] apart.
func namesSite(via string) bool { return via != "" && !strings.Contains(via, ":") }

func isHost(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		host = "ip" + ip.Zone() // the zone is free text, so it is checked as a name is
	}
	return host != "" && host[0] != '-' && len(host) <= maxHostBytes &&
		!strings.ContainsFunc(host, func(r rune) bool {
			return r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !isNameJoiner(r)
		})
}
