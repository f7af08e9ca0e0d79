// Package mpilayer finds a command's MPI, builds the layer for it, and says how to load that.
//
// Builds are cached under the hash of their sources, and then of the MPI library:
//
//	mpi/SOURCES/libfarspan-core.so
//	mpi/SOURCES/LIBRARY/libfarspan.so, with a link to the core beside it
package mpilayer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/farspan-hpc/farspan"
	"github.com/farspan-hpc/farspan/globalcomm/mpi/preload"
	"github.com/farspan-hpc/farspan/internal/home"
)

const (
	coreFile  = "libfarspan-core.so"
	layerFile = "libfarspan.so"
	module    = "github.com/farspan-hpc/farspan"
	goMod     = "module " + module + "\n\ngo 1.26\n"
)

// A Layer has been built for one MPI.
type Layer struct {
	Library string `json:"mpi_library"`
	Path    string `json:"layer"`
}

// Build returns the layer for an MPI, from the cache if it is there. It says on log what it has to build.
func Build(ctx context.Context, m MPI, log io.Writer) (Layer, error) {
	if runtime.GOOS != "linux" {
		return Layer{}, errors.New("MPI programs can be run only on Linux")
	}
	cache, err := home.MPIDir()
	if err != nil {
		return Layer{}, err
	}
	library, err := os.Stat(m.Library)
	if err != nil {
		return Layer{}, err
	}
	sources, err := coreSources()
	if err != nil {
		return Layer{}, err
	}
	release := filepath.Join(cache, digest(fmt.Sprint(runtime.GOARCH, sources)))
	dir := filepath.Join(release, digest(fmt.Sprint(m.Library, library.Size(), library.ModTime().Unix())))
	layer := Layer{Library: m.Library, Path: filepath.Join(dir, layerFile)}

	err = cached(filepath.Join(release, coreFile), func(work string) error {
		fmt.Fprintln(log, "building the core of the MPI layer, once for this release of farspan")
		return buildCore(ctx, sources, work)
	})
	if err != nil {
		return layer, err
	}
	return layer, cached(dir, func(work string) error {
		compiler, err := m.compiler(ctx)
		if err != nil {
			return err
		}
		fmt.Fprintf(log, "building the MPI layer for %s with %s\n", m.Library, compiler)
		return buildLayer(ctx, compiler, work, filepath.Join(work, filepath.Base(dir)))
	})
}

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// cached makes sure that path exists. build makes something of that name in a folder
// of its own, from where it is moved, so that runs at the same time do no harm.
func cached(path string, build func(work string) error) error {
	if exists(path) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return fmt.Errorf("%w; set %s to a folder that you can write to", err, home.Variable)
	}
	work, err := os.MkdirTemp(filepath.Dir(path), "building-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()
	if err := build(work); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(work, filepath.Base(path)), path); err != nil && !exists(path) {
		return err
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// coreSources returns the text of each file that the core and the layer are made from.
func coreSources() (map[string]string, error) {
	files := map[string]string{"go.mod": goMod}
	return files, fs.WalkDir(farspan.Sources, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "/testdata/") {
			return err
		}
		text, err := farspan.Sources.ReadFile(path)
		files[path] = string(text)
		return err
	})
}

func writeFiles(dir string, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func buildCore(ctx context.Context, sources map[string]string, work string) error {
	if _, err := exec.LookPath("go"); err != nil {
		return errors.New("building the MPI layer needs Go, and go is not on PATH: run \"farspan mpi build\" once where it is, with the same FARSPAN_HOME")
	}
	if err := writeFiles(work, sources); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-o", coreFile, "./globalcomm/mpi/libcore")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=1", "GOFLAGS=", "GOWORK=off", "GOOS=linux", "GOARCH="+runtime.GOARCH)
	_, err := run(cmd, work)
	return err
}

func buildLayer(ctx context.Context, compiler, work, result string) error {
	if err := os.CopyFS(work, preload.Sources()); err != nil {
		return err
	}
	header, err := run(exec.CommandContext(ctx, compiler, "-std=gnu11", "-E", "-x", "c", preload.Header), work)
	if err != nil {
		return err
	}
	generated, err := preload.Generate(header)
	if err != nil {
		return err
	}
	if err := errors.Join(writeFiles(work, generated), writeFiles(result, map[string]string{forwardFile: forwarding(forwarded(result))})); err != nil {
		return err
	}
	files, err := fs.Glob(os.DirFS(work), "*.c")
	if err != nil {
		return err
	}
	// The layer must bring the MPI library along, since Python loads it where no other library can see it.
	args := []string{"-std=gnu11", "-O2", "-fPIC", "-shared", "-fvisibility=hidden", "-w", "-Wl,--no-as-needed", "-o", filepath.Join(result, layerFile)}
	if _, err := run(exec.CommandContext(ctx, compiler, append(append(args, files...), "-ldl", "-lpthread")...), work); err != nil {
		return err
	}
	return os.Symlink(filepath.Join("..", coreFile), filepath.Join(result, coreFile))
}

// run returns a command's output, or an error with what it complained of.
func run(cmd *exec.Cmd, dir string) (string, error) {
	var complaints strings.Builder
	cmd.Dir, cmd.Stderr = dir, &complaints
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, strings.TrimSpace(complaints.String()))
	}
	return string(output), nil
}
