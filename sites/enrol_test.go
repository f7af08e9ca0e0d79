package sites

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"

	"golang.org/x/crypto/ssh"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inFolderWith moves the test to a new folder whose site file, "f", holds text.
func inFolderWith(t *testing.T, text string) {
	t.Helper()
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("f", []byte(text), 0o600))
}

func wantFiles(t *testing.T, want ...string) {
	t.Helper()
	if got, err := filepath.Glob("*"); err != nil || !slices.Equal(got, want) {
		t.Errorf("files %v, %v; want %v", got, err, want)
	}
}

func TestEnrolChangesOnlyWhatItMust(t *testing.T) {
	for name, c := range map[string]struct{ before, after string }{
		"empty": {"", "[[site]]\nname = \"a\"\nkey = KEY\nranks = 4\n"},
		"new site": {
			"# ours\n[[site]]\nname = 'b'\n[[link]]\nbetween = ['a', 'b'] # last",
			"# ours\n[[site]]\nname = 'b'\n[[link]]\nbetween = ['a', 'b'] # last\n\n[[site]]\nname = \"a\"\nkey = KEY\nranks = 4\n",
		},
		"keyless entry": {
			"[[site]]\r\n  ranks=2 # few\r\n  name='a' # us\r\n\r\n# them\r\n[[site]]\r\nname='b'\r\n",
			"[[site]]\r\n  ranks=4 # few\r\n  name='a' # us\r\n  key = KEY\r\n\r\n# them\r\n[[site]]\r\nname='b'\r\n",
		},
		"blank key": {"[[site]]\nname = 'a'\nranks = 4.0\nkey = '' # later", "[[site]]\nname = 'a'\nranks = 4.0\nkey = KEY # later"},
	} {
		t.Run(name, func(t *testing.T) {
			inFolderWith(t, c.before)
			for _, first := range []bool{true, false} {
				e, err := Enrol("f", "key", Site{Name: "a", Ranks: 4})
				must(t, err)
				must(t, e.Site.CheckKey("key"))
				if e.NewKey != first || e.Changed != first {
					t.Errorf("first run %v: %+v", first, e)
				}
				if got, want := readText(t, "f"), strings.Replace(c.after, "KEY", `"`+FormatKey(e.Site.Key)+`"`, 1); got != want {
					t.Errorf("got  %q\nwant %q", got, want)
				}
				if pasted := mustParse(t, e.Entry).Sites[0]; fmt.Sprint(pasted) != fmt.Sprint(e.Site) {
					t.Errorf("the entry gives %v, not %v", pasted, e.Site)
				}
				wantFiles(t, "f", "key")
			}
		})
	}
}

func TestRefusedEnrolmentWritesNothing(t *testing.T) {
	for want, c := range map[string]struct {
		text string
		site Site
	}{
		`already lists a key for site "manchester"`: {readText(t, "testdata/v1.toml"), Site{Name: "manchester"}},
		`line 3: unknown key "rank"`:                {"[[site]]\nname = 'b'\nrank = 1", Site{Name: "a"}},
		`already has a site "A"`:                    {"[[site]]\nname = 'a'", Site{Name: "A"}},
		"can read but not edit":                     {"site = [{name = 'a'}]", Site{Name: "a"}},
		"line 1: not valid TOML":                    {"my notes", Site{Name: "a"}},
		"is not HOST:PORT":                          {"", Site{Name: "a", Address: "x\"\nranks = \"1:1"}},
		"name cannot be empty":                      {"", Site{}},
		"speed: 1e+30 is not between":               {"", Site{Name: "a", Speed: 1e30}},
	} {
		inFolderWith(t, c.text)
		_, err := Enrol("f", "key", c.site)
		wantError(t, err, want)
		wantFiles(t, "f")
		if got := readText(t, "f"); got != c.text {
			t.Errorf("%s: the file became %q", want, got)
		}
	}
}

func TestEnrolKeepsLinkAndMode(t *testing.T) {
	inFolderWith(t, "")
	must(t, os.Chmod("f", 0o664))
	must(t, os.Symlink("f", "link"))
	_, err := Enrol("link", "keys/a", Site{Name: "a"})
	must(t, err)
	mustParse(t, readText(t, "f"))
	for path, want := range map[string]fs.FileMode{"f": 0o664, "keys": 0o700, "keys/a": 0o600} {
		info, err := os.Stat(path)
		must(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v, want %v", path, info.Mode(), want)
		}
	}
}

func TestEnrolReplacesOnlyOrdinaryFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, errors.Join(syscall.Mkfifo("pipe", 0o600), os.Symlink("absent", "link")))
	for path, want := range map[string]string{"pipe": "not an ordinary file", "link": "is a link to absent"} {
		_, err := Enrol(path, "key", Site{Name: "a"})
		wantError(t, err, want)
	}
	wantFiles(t, "link", "pipe")
}

func TestEnrolAtOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		const sites = 8
		var wg sync.WaitGroup
		for i := range 2 * sites { // each site twice
			wg.Go(func() {
				name := fmt.Sprint("s", i%sites)
				if _, err := Enrol("f", name, Site{Name: name}); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		f := mustParse(t, readText(t, "f"))
		if len(f.Sites) != sites {
			t.Errorf("sites %v", f.Names())
		}
		for _, s := range f.Sites {
			must(t, s.CheckKey(s.Name))
		}
	})
}

func TestEnrolNamesAStaleLock(t *testing.T) {
	inFolderWith(t, "")
	must(t, os.WriteFile("f.lock", nil, 0o600))
	synctest.Test(t, func(t *testing.T) {
		_, err := Enrol("f", "key", Site{Name: "a"})
		wantError(t, err, "f.lock is in the way")
	})
	wantFiles(t, "f", "f.lock")
}

func TestUnusableKeysAreRefusedAndKept(t *testing.T) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	other, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	encode := func(block *pem.Block, err error) string {
		must(t, err)
		return string(pem.EncodeToMemory(block))
	}
	for want, c := range map[string]struct {
		text string
		mode fs.FileMode
	}{
		"open to other users": {encode(ssh.MarshalPrivateKey(key, "")), 0o640},
		"has a passphrase":    {encode(ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("x"))), 0o600},
		"not an Ed25519 key":  {encode(ssh.MarshalPrivateKey(other, "")), 0o600},
		"not a private key":   {"", 0o600},
	} {
		inFolderWith(t, "")
		must(t, errors.Join(os.WriteFile("key", []byte(c.text), 0o600), os.Chmod("key", c.mode)))
		_, err := Enrol("f", "key", Site{Name: "a"})
		wantError(t, err, want)
		if err := saveKey("key", key, "a"); !errors.Is(err, fs.ErrExist) || readText(t, "key") != c.text {
			t.Errorf("%s: the key was replaced (%v)", want, err)
		}
	}
	if _, err := LoadKey("absent"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("no file gives %v", err)
	}
}
