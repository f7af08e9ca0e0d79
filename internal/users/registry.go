package users

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/farspan-hpc/farspan/gateway"
	"github.com/farspan-hpc/farspan/internal/home"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// A Registry is the credentials that a site's owner has issued: a folder with a file for each user.
type Registry struct{ site, dir string }

// An Entry is one user in a registry.
type Entry struct {
	Name   string    `json:"name"`
	Issued time.Time `json:"issued"`
}

// RegistryOf returns a site's registry, which need not exist yet.
func RegistryOf(site string) (Registry, error) {
	dir, err := home.UsersDir(site)
	return Registry{site: site, dir: dir}, err
}

func (r Registry) path(name string) string { return filepath.Join(r.dir, name+home.CredentialSuffix) }

// Issue makes a credential for a user who has none. The name is one that [ParseName] returned.
func (r Registry) Issue(name string) (Credential, error) {
	c := Credential{Version: version, Site: r.site, User: name, Secret: wire.NewSecret()}
	err := save(r.path(name), c)
	if errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("user %q already has a credential for site %q: revoke it to issue another", name, r.site)
	}
	return c, err
}

// Revoke withdraws a user's credential. The name is one that [ParseName] returned.
func (r Registry) Revoke(name string) error {
	err := os.Remove(r.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("site %q has no user %q: \"farspan user list\" shows those that it has", r.site, name)
	}
	return err
}

// List returns the users in the order of their names.
func (r Registry) List() ([]Entry, error) {
	names, err := r.names()
	if err != nil {
		return nil, err
	}
	entries := []Entry{}
	for _, name := range names {
		info, err := os.Stat(r.path(name))
		if err != nil {
			return nil, err
		}
		entries = append(entries, Entry{Name: name, Issued: info.ModTime().Truncate(time.Second)})
	}
	return entries, nil
}

func (r Registry) names() (names []string, err error) {
	files, err := os.ReadDir(r.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, file := range files {
		if name, ok := strings.CutSuffix(file.Name(), home.CredentialSuffix); ok {
			names = append(names, name)
		}
	}
	return names, err
}

// Find is for [gateway.Config.Users].
func (r Registry) Find(number uint64) (gateway.User, error) {
	names, err := r.names()
	if err != nil {
		return gateway.User{}, err
	}
	for _, name := range names {
		if wire.UserNumber(name) == number {
			c, err := ReadFile(r.path(name))
			return gateway.User{Name: name, Secret: c.Secret}, err
		}
	}
	return gateway.User{}, fs.ErrNotExist
}
