package sites

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
)

// An Enrolment is the outcome of [Enrol].
type Enrolment struct {
	Site    Site   // as the file now has it
	Entry   string // the site's [[site]] table, for pasting into other copies of the file
	NewKey  bool
	Changed bool // whether the site file was written
}

// Enrol gives a site a key and an entry in the site file at path.
//
// It uses the private key in keyFile, or else makes one there. It creates the
// file or the entry if need be, and writes into the entry the key and whichever
// of want's addresses, Via, Ranks and Speed are not zero. The rest of the file
// stays as it was typed. A key, private or public, is never replaced, and
// nothing is written unless the outcome is a valid site file. Several
// processes may enrol sites in one file at once.
func Enrol(path, keyFile string, want Site) (Enrolment, error) {
	var outcome Enrolment
	var key ed25519.PrivateKey
	edit := func(text []byte) (edited []byte, err error) {
		if key, outcome.NewKey, err = loadOrMakeKey(keyFile); err != nil {
			return nil, err
		}
		want.Key = PublicKey(key)
		edited, err = outcome.edit(path, text, want)
		if errors.Is(err, errOtherKey) {
			return nil, otherKeyError(path, keyFile, want.Name, outcome.NewKey)
		}
		return edited, err
	}
	// The key is saved before the file lists it, so a crash between the two loses nothing.
	saveNewKey := func() error {
		if !outcome.NewKey {
			return nil
		}
		return saveKey(keyFile, key, outcome.Site.Name)
	}
	var err error
	if outcome.Changed, err = rewrite(path, edit, saveNewKey); err != nil {
		return Enrolment{}, err
	}
	return outcome, nil
}

// edit returns text with want written into it, or nil if it is there already,
// and notes the site as it then stands.
func (e *Enrolment) edit(path string, text []byte, want Site) ([]byte, error) {
	edited, changed, err := withSite(path, text, want)
	if err != nil {
		return nil, err
	}
	f, err := Parse(path, edited)
	if err != nil {
		// A fault that was there before is best told by the lines that the user can see.
		if _, before := Parse(path, text); before != nil && !errors.Is(before, errNoSites) {
			return nil, before
		}
		return nil, fmt.Errorf("the new entry would leave a fault: %w", err)
	}
	if e.Site, err = f.Site(want.Name); err != nil {
		return nil, err
	}
	if e.Entry, err = entryText(path, edited, e.Site.Name); err != nil || !changed {
		return nil, err
	}
	return edited, nil
}

// loadOrMakeKey returns the key in a file, or else a new one that is not yet saved.
func loadOrMakeKey(path string) (key ed25519.PrivateKey, isNew bool, err error) {
	key, err = LoadKey(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, false, err
	}
	_, key, err = ed25519.GenerateKey(nil)
	return key, true, err
}

func otherKeyError(path, keyFile, site string, missing bool) error {
	state := "is a different one"
	if missing {
		state = "does not exist"
	}
	return fmt.Errorf("%s already lists a key for site %q, and %s %s; copy that site's private key there, or delete its key line to give it another",
		path, site, keyFile, state)
}
