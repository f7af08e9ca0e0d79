package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheSystemdUnit(t *testing.T) {
	unit, err := os.ReadFile(filepath.Join("..", "..", "systemd", "farspan-gateway@.service"))
	if err != nil {
		t.Fatal(err)
	}
	args := regexp.MustCompile(`(?m)^ExecStart=\S+ (.*) \$FLAGS$`).FindSubmatch(unit)[1]
	cmd, flags, err := newRootCommand().Find(strings.Fields(string(args)))
	if err := errors.Join(err, cmd.ParseFlags(flags), cmd.ValidateRequiredFlags()); err != nil || cmd.Name() != "gateway" {
		t.Errorf("it starts %q: %v", cmd.Name(), err)
	}

	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip("needs the Debian package systemd")
	}
	home := t.TempDir()
	bin, instance := filepath.Join(home, "go", "bin"), filepath.Join(home, "farspan-gateway@stuttgart.service")
	if err := errors.Join(os.MkdirAll(bin, 0o700), os.WriteFile(filepath.Join(bin, "farspan"), nil, 0o700), os.WriteFile(instance, unit, 0o600)); err != nil {
		t.Fatal(err)
	}
	verify := exec.Command("systemd-analyze", "--user", "verify", instance)
	verify.Env = append(os.Environ(), "HOME="+home, "XDG_RUNTIME_DIR="+home)
	if output, err := verify.CombinedOutput(); err != nil || strings.Contains(string(output), "farspan") {
		t.Errorf("%v\n%s", err, output)
	}
}
