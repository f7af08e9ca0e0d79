package main

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"github.com/farspan-hpc/farspan/gateway/reach"
	"github.com/farspan-hpc/farspan/relay/carrier"
	"github.com/farspan-hpc/farspan/sites"
)

// tryConnections tries every hop from the site here, whose key is the listed one.
func tryConnections(ctx context.Context, file *sites.File, here *checkedKey, tunnels tunnelFlags) (_ []reach.Verdict, err error) {
	m := reach.Map{Sites: file}
	m.Own, _ = file.Site(here.Site) // here was made from it
	if m.Means, err = tunnels.means(file, here.Site); err != nil {
		return nil, err
	}
	key, err := sites.LoadKey(here.KeyFile)
	if err != nil {
		return nil, err
	}
	if m.Identity, err = carrier.NewIdentity(key, func(ed25519.PublicKey) bool { return false }); err != nil {
		return nil, err
	}
	socket, err := net.ListenPacket("udp", "")
	if err != nil {
		return nil, err
	}
	defer func() { _ = socket.Close() }()
	// A few handshakes need no large buffers.
	if err := os.Setenv("QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING", "true"); err != nil {
		return nil, err
	}
	if m.QUIC, err = carrier.ListenQUIC(socket, m.Identity); err != nil {
		return nil, err
	}
	return m.Check(ctx), m.QUIC.Close()
}

func printVerdicts(w io.Writer, verdicts []reach.Verdict, own string) {
	for _, v := range verdicts {
		switch {
		case len(v.Hops) == 0 && v.Site == own:
			continue
		case v.Site == own:
			fmt.Fprintf(w, "\n%s (this site)\n", v.Site)
		case len(v.Hops) == 0:
			fmt.Fprintf(w, "\n%s\n  not tried: it dials this site or needs a --tunnel, so run the check there\n", v.Site)
		default:
			fmt.Fprintf(w, "\n%s\n", v.Site)
		}
		for i, h := range v.Hops {
			outcome := "ok"
			if h.RTTSeconds > 0 {
				outcome += fmt.Sprintf(", %.3g ms there and back", 1000*h.RTTSeconds)
			}
			if h.Fault != "" {
				outcome = fmt.Sprintf("%s: %s", strings.ReplaceAll(string(h.Fault), "_", " "), h.Detail)
			}
			fmt.Fprintf(w, "  %-9s  %s  %s\n", h.Kind, cmp.Or(h.Address, "-"), outcome)
			if h.Fix != "" && (i+1 == len(v.Hops) || v.Hops[i+1].Fix != h.Fix) {
				fmt.Fprintf(w, "    fix: %s\n", h.Fix)
			}
		}
	}
}

// unusable returns an error that names the sites to which a job would not get through.
func unusable(verdicts []reach.Verdict) error {
	var names []string
	for _, v := range verdicts {
		if !v.Usable {
			names = append(names, v.Site)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return errors.New("a job would not get through to " + strings.Join(names, ", "))
}
