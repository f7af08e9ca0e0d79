// Package users keeps the credentials by which a group shares one gateway.
//
// A credential is a secret that the gateway's owner and one user both hold. Each
// keeps it in a file of their own, so that issuing and revoking need no running gateway.
package users

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/farspan-hpc/farspan/internal/home"
	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/sites"
)

// version is that of the credentials that this release issues. Later releases
// read every earlier one, and keys that a release does not know are passed over.
const version = 1

var secretPattern = regexp.MustCompile(`^[A-Z2-7]{26,}$`)

// A Credential admits one user to one site's gateway.
type Credential struct {
	Version int    `toml:"farspan_credential"`
	Site    string `toml:"site"`
	User    string `toml:"user"`
	Secret  string `toml:"secret"`
}

// Text returns the credential as its file has it.
func (c Credential) Text() string {
	text, _ := toml.Marshal(c) // a number and strings always encode
	return "# Keep this secret. \"farspan user accept FILE\" installs it.\n" + string(text)
}

// Ticket returns what admits the user's launcher to the gateway at an inside address.
func (c Credential) Ticket(inside string) wire.Ticket {
	return wire.Ticket{Network: "tcp", Address: inside, Job: wire.UserNumber(c.User), Secret: c.Secret}
}

// Read reads a credential. No error quotes what it has read.
func Read(r io.Reader) (c Credential, err error) {
	text, err := home.ReadSecret(r)
	if err != nil {
		return c, err
	}
	const advice = `copy all that "farspan user add" gave, unchanged`
	if err := toml.Unmarshal([]byte(text), &c); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			return Credential{}, fmt.Errorf("line %d is not part of a credential: %s", line, advice)
		}
		c = Credential{}
	}
	var siteErr, userErr error
	c.Site, siteErr = sites.ParseName(c.Site)
	c.User, userErr = ParseName(c.User)
	switch {
	case c.Version > version:
		return Credential{}, fmt.Errorf("it is a credential of version %d, which needs a later release of farspan", c.Version)
	case c.Version < 1 || siteErr != nil || userErr != nil || !secretPattern.MatchString(c.Secret):
		return Credential{}, errors.New("it is not a whole credential: " + advice)
	}
	return c, nil
}

// ReadFile reads the credential in a file.
func ReadFile(path string) (Credential, error) {
	file, err := os.Open(path)
	if err != nil {
		return Credential{}, err
	}
	defer func() { _ = file.Close() }()
	c, err := Read(file)
	if err != nil {
		return c, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// ParseName returns a user's name in its normal form. The rules are those for a site's.
func ParseName(name string) (string, error) {
	switch strings.TrimSpace(name) {
	case "":
		return "", errors.New("a user's name cannot be empty")
	case wire.Owner:
		return "", fmt.Errorf("the name %q stands for the gateway's owner, who needs no credential", wire.Owner)
	}
	return sites.ParseName(name)
}

// Accept keeps c as this user's credential for its site, in place of any earlier one, and returns where.
func Accept(c Credential) (path string, err error) {
	key, err := home.KeyFile(c.Site)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(key); err == nil {
		return "", fmt.Errorf("you hold the key of site %q (%s), so you are its gateway's owner and need no credential", c.Site, key)
	}
	if path, err = home.CredentialFile(c.Site); err != nil {
		return "", err
	}
	draft := path + "." + wire.NewSecret()
	if err := save(draft, c); err != nil {
		return "", err
	}
	return path, os.Rename(draft, path)
}

// Own returns this user's credential for a site. Without one, the error matches [fs.ErrNotExist].
func Own(site string) (Credential, error) {
	path, err := home.CredentialFile(site)
	if err != nil {
		return Credential{}, err
	}
	return ReadFile(path)
}

func save(path string, c Credential) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return home.WriteSecret(path, c.Text())
}
