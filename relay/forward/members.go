package forward

import (
	"context"
	"crypto/ed25519"
	"slices"
)

// A Member is a site that a forwarder serves. Any member may call one that waits.
type Member struct {
	Name             string
	Key              ed25519.PublicKey
	MayWait, MayDial bool
}

// A listing lasts for as long as a member or an address is in the site file.
type listing struct {
	listed context.Context
	expel  context.CancelFunc
}

func newListing() (l listing) {
	l.listed, l.expel = context.WithCancel(context.Background())
	return l
}

type member struct {
	Member
	listing
	slots chan struct{} // has an element for each of its connections
	calls chan ring     // taken by its waiting connections
}

// Admit sets who is served, and which addresses may be dialled. It cuts off whatever
// is no longer listed just as before.
func (f *Forwarder) Admit(members []Member, destinations []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	former := f.members
	f.members = map[string]*member{}
	for _, m := range members {
		key := string(m.Key)
		if old := former[key]; old != nil && old.Name == m.Name && old.MayWait == m.MayWait && old.MayDial == m.MayDial {
			f.members[key] = old
			delete(former, key)
			continue
		}
		f.members[key] = &member{m, newListing(), make(chan struct{}, maxConnections), make(chan ring)}
	}
	for _, m := range former {
		m.expel()
	}
	for address, d := range f.destinations {
		if !slices.Contains(destinations, address) {
			d.expel()
			delete(f.destinations, address)
		}
	}
	for _, address := range destinations {
		if _, known := f.destinations[address]; !known {
			f.destinations[address] = newListing()
		}
	}
}

func (f *Forwarder) member(key ed25519.PublicKey) *member {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.members[string(key)]
}

// Trusts reports whether key is a member's.
func (f *Forwarder) Trusts(key ed25519.PublicKey) bool { return f.member(key) != nil }
