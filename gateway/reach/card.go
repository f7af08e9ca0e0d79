package reach

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/farspan-hpc/farspan/relay"
	"github.com/farspan-hpc/farspan/relay/carrier"
	"github.com/farspan-hpc/farspan/sites"
)

const (
	maxCard     = 4 << 20 // bytes: twice what the largest site file needs
	cardTimeout = 10 * time.Second
)

// A card is what a gateway shows a site that checks it. The caller sends one byte,
// gets the card as JSON, and hangs up. Every release must be able to read its Version.
type card struct {
	Version int        `json:"version"` // of the link protocol
	Sites   []cardSite `json:"sites"`
}

type cardSite struct {
	Name string `json:"name"`
	Key  string `json:"key"` // fingerprint
}

func cardOf(file *sites.File) card {
	c := card{Version: relay.Version}
	for _, s := range file.Sites {
		c.Sites = append(c.Sites, cardSite{s.Name, sites.Fingerprint(s.Key)})
	}
	return c
}

// AnswerCheck shows a caller what a gateway that runs on file must agree on with it, and hangs up.
func AnswerCheck(ctx context.Context, lane relay.Lane, file *sites.File) {
	defer closeAfter(ctx, lane)()
	first := make([]byte, 1)
	if _, err := lane.Read(first); err == nil && json.NewEncoder(lane).Encode(cardOf(file)) == nil {
		_, _ = lane.Read(first) // were we to hang up first, QUIC would drop the card
	}
}

// askForCard returns the other end's card, and the time that it took to come. It hangs up.
func askForCard(ctx context.Context, lane relay.Lane) (c card, rtt time.Duration, err error) {
	defer closeAfter(ctx, lane)()
	began := time.Now()
	_, _ = lane.Write([]byte{'?'}) // if it has refused our key, it is the read that hears why
	err = json.NewDecoder(io.LimitReader(lane, maxCard)).Decode(&c)
	if rtt = time.Since(began); rtt >= cardTimeout {
		err = context.DeadlineExceeded
	}
	return c, rtt, err
}

// closeAfter closes a lane when ctx ends, when its time is up, or on a call of the result.
func closeAfter(ctx context.Context, lane relay.Lane) func() {
	ctx, cancel := context.WithTimeout(ctx, cardTimeout)
	stop := context.AfterFunc(ctx, func() { _ = lane.Close() })
	return func() {
		stop()
		cancel()
		_ = lane.Close()
	}
}

// disagreement returns why the holders of two cards cannot run a job of all their sites, or nil.
func (c card) disagreement(theirs card) *carrier.DialError {
	if theirs.Version != c.Version {
		return carrier.Errorf(carrier.Version, "it speaks version %d of the link protocol, and this program version %d", theirs.Version, c.Version)
	}
	var differences []string
	for _, s := range c.Sites {
		switch other, ok := theirs.find(s.Name); {
		case !ok:
			differences = append(differences, fmt.Sprintf("lacks %q", s.Name))
		case other.Key != s.Key:
			differences = append(differences, fmt.Sprintf("has another key for %q", s.Name))
		}
	}
	for _, s := range theirs.Sites {
		if _, ok := c.find(s.Name); !ok {
			differences = append(differences, fmt.Sprintf("also has %q", s.Name))
		}
	}
	if len(differences) == 0 && !slices.Equal(c.Sites, theirs.Sites) {
		differences = []string{"has the sites in another order"}
	}
	if len(differences) == 0 {
		return nil
	}
	const most = 5
	if len(differences) > most {
		differences = append(differences[:most], "more")
	}
	return carrier.Errorf(FilesDiffer, "its site file %s", strings.Join(differences, ", and "))
}

func (c card) find(name string) (cardSite, bool) {
	if i := slices.IndexFunc(c.Sites, func(s cardSite) bool { return s.Name == name }); i >= 0 {
		return c.Sites[i], true
	}
	return cardSite{}, false
}
