//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// warmUp is the start of a run that is not measured. It is that of "farspan bench".
const warmUp = 2 * time.Second

// A tool is a program that a Debian package provides.
type tool struct{ program, debian string }

var (
	nsenter = tool{"nsenter", "util-linux"}
	iperf3  = tool{"iperf3", "iperf3"}
	// These names are Open MPI's even where another MPI is the default.
	mpirun = tool{"mpirun.openmpi", "openmpi-bin"}
	mpicc  = tool{"mpicc.openmpi", "libopenmpi-dev"}
	lammps = tool{"lmp", "lammps"}
)

func findTools(tools []tool) error {
	for _, t := range tools {
		if _, err := exec.LookPath(t.program); err != nil {
			return fmt.Errorf("%s is missing: install the Debian package %s", t.program, t.debian)
		}
	}
	return nil
}

// A lab is what all measurements share: the options, and the programs to run.
type lab struct {
	peer, short bool
	operation   string

	dir           string // scratch
	farspan, self string // programs
}

// open checks for tools and builds what is needed. Call close even if it fails.
func (l *lab) open(ctx context.Context, tools []tool) (err error) {
	if err := findTools(append(tools, nsenter)); err != nil {
		return err
	}
	if os.Geteuid() != 0 {
		return errors.New("network namespaces need root: run it with sudo")
	}
	if l.self, err = os.Executable(); err != nil {
		return err
	}
	if l.dir, err = os.MkdirTemp("", "compare"); err != nil {
		return err
	}
	if slices.Contains(tools, mpicc) {
		if err := l.buildMPIPrograms(ctx); err != nil {
			return err
		}
	}
	if l.farspan != "" {
		if l.farspan, err = filepath.Abs(l.farspan); err == nil {
			_, err = exec.LookPath(l.farspan)
		}
		return err
	}
	log.Print("building farspan")
	l.farspan = filepath.Join(l.dir, "farspan")
	_, err = output(exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", l.farspan, module+"/cmd/farspan"))
	return err
}

func (l *lab) close() { _ = os.RemoveAll(l.dir) }

// duration returns how long to run, warm-up included, for a measurement that should take full.
func (l *lab) duration(full time.Duration) time.Duration {
	if l.short {
		return warmUp + 2*time.Second
	}
	return warmUp + full
}

const module = "github.com/farspan-hpc/farspan"

// sourceFile returns the path of a file of the project.
func sourceFile(ctx context.Context, name string) (string, error) {
	root, err := output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module))
	return filepath.Join(strings.TrimSpace(string(root)), name), err
}
