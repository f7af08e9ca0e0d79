package sites

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/farspan-hpc/farspan/sites/tomlfile"
)

// Fingerprint returns a key's "SHA256:...", as ssh-keygen -l prints it, or ""
// for no key.
func Fingerprint(key ed25519.PublicKey) string {
	public, err := ssh.NewPublicKey(key)
	if err != nil {
		return ""
	}
	return ssh.FingerprintSHA256(public)
}

// PublicKey returns the public half of a key.
func PublicKey(key ed25519.PrivateKey) ed25519.PublicKey {
	return key.Public().(ed25519.PublicKey)
}

// FormatKey returns a key as the site file has it, "ssh-ed25519 AAAA...", or
// "" for no key.
func FormatKey(key ed25519.PublicKey) string {
	public, err := ssh.NewPublicKey(key)
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public)))
}

// parseKey reads the line of an OpenSSH .pub file. Its errors never repeat the
// text, which may be a secret pasted by mistake.
func parseKey(text string) (ed25519.PublicKey, error) {
	if strings.Contains(text, "PRIVATE KEY") {
		return nil, errors.New(`this is a private key, which must stay at its site; give the public one, "ssh-ed25519 AAAA..."`)
	}
	public, _, options, _, err := ssh.ParseAuthorizedKey([]byte(text))
	if err != nil || len(options) > 0 || strings.Contains(text, "\n") {
		return nil, errors.New(`not one whole public key; paste the "ssh-ed25519 AAAA..." that "farspan init" prints at that site, or leave the line out`)
	}
	if plain, ok := public.(ssh.CryptoPublicKey); ok && public.Type() == ssh.KeyAlgoED25519 {
		if key, ok := plain.CryptoPublicKey().(ed25519.PublicKey); ok {
			return key, nil
		}
	}
	return nil, fmt.Errorf(`an %s key will not do; "farspan init" makes an ssh-ed25519 one`, public.Type())
}

// LoadKey reads a site's private key: Ed25519, in OpenSSH's format, with no
// passphrase. Like ssh, it refuses a file that other users can reach. If there
// is no file the error matches [fs.ErrNotExist].
func LoadKey(path string) (ed25519.PrivateKey, error) {
	text, mode, err := tomlfile.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf(`no private key: %w; "farspan init" makes one`, err)
	}
	if err != nil {
		return nil, err
	}
	if mode&0o077 != 0 {
		return nil, fmt.Errorf("private key %s is open to other users (mode %04o); chmod it to 600", path, mode)
	}
	raw, err := ssh.ParseRawPrivateKey(text)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return nil, fmt.Errorf(`private key %s has a passphrase, which a gateway cannot ask for; remove it with "ssh-keygen -p"`, path)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a private key in OpenSSH's format: %w", path, err)
	}
	key, ok := raw.(*ed25519.PrivateKey)
	if !ok {
		return nil, fmt.Errorf("%s is not an Ed25519 key in OpenSSH's format", path)
	}
	return *key, nil
}

// saveKey writes a private key that only its owner can read. It never replaces a file.
func saveKey(path string, key ed25519.PrivateKey, site string) error {
	block, err := ssh.MarshalPrivateKey(key, "farspan "+site)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(pem.Encode(f, block), f.Sync(), f.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
