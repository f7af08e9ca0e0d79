package home

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestKeyFile(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv(Variable, "relative")
	if got, err := KeyFile("a"); err != nil || got != filepath.Join(dir, "relative", "keys", "a.key") {
		t.Errorf("got %q, %v", got, err)
	}
	for _, name := range []string{"", "../a", "a/b", "/a"} {
		if got, err := KeyFile(name); err == nil {
			t.Errorf("%q gives %q", name, got)
		}
	}

	t.Setenv(Variable, "")
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("HOME", dir)
	if got, err := KeyFile("a"); err != nil || !strings.HasPrefix(got, dir) || !strings.HasSuffix(got, "/farspan/keys/a.key") {
		t.Errorf("by default: %q, %v", got, err)
	}
	t.Setenv("HOME", "")
	if _, err := KeyFile("a"); err == nil || !strings.Contains(err.Error(), Variable) {
		t.Errorf("with no home: %v", err)
	}
}

func TestRunDirIsMadePrivate(t *testing.T) {
	t.Setenv(Variable, filepath.Join(t.TempDir(), "new"))
	for range 2 {
		dir, err := RunDir()
		if err != nil {
			t.Fatal(err)
		}
		if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
			t.Fatalf("%v, %v", info, err)
		}
		if err := os.Chmod(dir, 0o755); err != nil {
			t.Fatal(err)
		}
	}
}
