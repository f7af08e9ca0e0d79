// Package home says where farspan keeps a user's keys, sockets and caches: under
// FARSPAN_HOME if that is set, and otherwise in the user's usual folders.
package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Variable names the environment variable that moves everything to one folder.
const Variable = "FARSPAN_HOME"

// The ends of the names of keys and credentials.
const (
	keySuffix        = ".key"
	CredentialSuffix = ".credential"
)

// KeyFile returns the absolute path of a site's private key, which need not exist.
func KeyFile(site string) (string, error) { return ofSite(site, keySuffix) }

// CredentialFile returns the absolute path of this user's credential for a site, which need not exist.
func CredentialFile(site string) (string, error) { return ofSite(site, CredentialSuffix) }

// UsersDir returns the absolute path of the folder for the credentials issued for a site, which need not exist.
func UsersDir(site string) (string, error) { return ofSite(site, ".users") }

func ofSite(site, suffix string) (string, error) {
	if site == "" || site != filepath.Base(site) {
		return "", fmt.Errorf("%q cannot name a site's key file", site)
	}
	return locate(os.UserConfigDir, "keys", site+suffix)
}

// Sites returns the sites whose key or credential this user holds.
func Sites() (names []string, err error) {
	dir, err := locate(os.UserConfigDir, "keys")
	if err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, file := range files {
		if suffix := filepath.Ext(file.Name()); suffix == keySuffix || suffix == CredentialSuffix {
			names = append(names, strings.TrimSuffix(file.Name(), suffix))
		}
	}
	return names, err
}

// RunDir returns the absolute path of the folder for gateways' sockets,
// secrets and logs, after making sure that it exists and is private.
//
// It is not under XDG_RUNTIME_DIR, which batch jobs lack and which vanishes
// at logout, while a gateway lives on.
func RunDir() (string, error) {
	dir, err := locate(os.UserCacheDir, "run")
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("%w; set %s to a folder that you can write to", err, Variable)
	}
	if err := os.Chmod(dir, 0o700); err != nil {
		return "", fmt.Errorf("%w; set %s to a folder of your own", err, Variable)
	}
	return dir, nil
}

// MPIDir returns the absolute path of the folder for builds of the MPI layer, which need not exist.
func MPIDir() (string, error) { return locate(os.UserCacheDir, "mpi") }

func locate(usual func() (string, error), names ...string) (string, error) {
	root := os.Getenv(Variable)
	if root == "" {
		dir, err := usual()
		if err != nil {
			return "", fmt.Errorf("%w; set %s", err, Variable)
		}
		root = filepath.Join(dir, "farspan")
	}
	return filepath.Abs(filepath.Join(root, filepath.Join(names...)))
}
