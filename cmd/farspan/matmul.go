package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/apps/matmul"
	"github.com/farspan-hpc/farspan/apps/matmul/npy"
	"github.com/farspan-hpc/farspan/globalcomm"
)

type matmulFlags struct {
	request matmul.Request
	out     string
}

func newMatmulCommand() *cobra.Command {
	var m matmulFlags
	cmd := &cobra.Command{
		Use:   "matmul (A.npy B.npy --out C.npy | --n ORDER)",
		Short: "Multiply two matrices, and set the speed-up beside its models",
		Long: `Multiply two NumPy files, or generated matrices, and check the product.

With no placement flags it runs on this machine's cores. Across sites, each gets
rows in proportion to its speed in the site file, and B is broadcast in turns.
The files and flags are needed at the job's first site only, which prints the result.`,
		Example: `  farspan matmul A.npy B.npy --out C.npy
  farspan matmul --n 2048 --json
  farspan matmul --n 4096 --form both --sites sites.toml --local --slow`,
		Args: cobra.MaximumNArgs(2),
	}
	flags := cmd.Flags()
	flags.StringVar(&m.out, "out", "", "write the product of the files into this .npy `file`")
	flags.IntVar(&m.request.Order, "n", 0, "generate square matrices of this `order`")
	flags.BoolVar(&m.request.Float64, "float64", false, "generate float64, not float32")
	flags.Var(&m.request.Form, "form", "overlapped, sequential, or both to test which sites can compute while they communicate")
	flags.BoolVar(&m.request.Trials, "trials", false, "time trial broadcasts first, for closer models; they take seconds for each site")
	place, asJSON := addPlacementFlags(cmd), addJSONFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var result *matmul.Result
		err := place.runLed(cmd, func(ctx context.Context, world *globalcomm.Comm) (err error) {
			if err := m.check(cmd, args); err != nil {
				return err
			}
			result, err = m.multiply(ctx, world, args)
			return err
		}, func(ctx context.Context, world *globalcomm.Comm) error {
			_, err := matmul.Multiply(ctx, world, matmul.Request{})
			return err
		})
		if result == nil {
			return err
		}
		// A checked product is kept even if another site has failed since.
		report := &matmulReport{Result: result, Emulated: place.emulated()}
		return errors.Join(err, report.save(cmd.Context(), m.out), report.deliver(cmd, *asJSON))
	}
	return cmd
}

func (m *matmulFlags) check(cmd *cobra.Command, paths []string) error {
	given := cmd.Flags().Changed
	switch generated := len(paths) == 0; {
	case len(paths) == 1, generated && !given("n"):
		return errors.New("a product needs two .npy files or --n ORDER, at its first site (see farspan matmul --help)")
	case generated && given("out"):
		return errors.New("--out saves the product of two files; generated matrices are checked and dropped")
	case !generated && (given("n") || given("float64")):
		return errors.New("--n and --float64 describe generated matrices, and cannot go with files")
	case !given("out"):
		return nil
	case !strings.EqualFold(filepath.Ext(m.out), ".npy"):
		return fmt.Errorf("--out writes a NumPy file, so its name must end in .npy, unlike %q", m.out)
	}
	if output, err := os.Stat(m.out); err == nil {
		for _, path := range paths {
			if input, err := os.Stat(path); err == nil && os.SameFile(input, output) {
				return fmt.Errorf("%s is an input; choose another name for the output", m.out)
			}
		}
	}
	return checkWritable(m.out)
}

func (m *matmulFlags) multiply(ctx context.Context, world *globalcomm.Comm, paths []string) (*matmul.Result, error) {
	var files [2]*matmul.File
	for i, path := range paths {
		file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe is refused, not waited for
		if err != nil {
			return nil, err
		}
		defer file.Close() //nolint:errcheck // it is only read
		array, err := openArray(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		files[i] = &matmul.File{Name: path, Array: array}
	}
	m.request.A, m.request.B = files[0], files[1]
	return matmul.Multiply(ctx, world, m.request)
}

func openArray(file *os.File) (*npy.Array, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("this is not a regular file")
	}
	return npy.Open(file, info.Size())
}

func (r *matmulReport) save(ctx context.Context, path string) error {
	if path == "" {
		return nil
	}
	err := writeWhole(ctx, path, func(_ context.Context, w io.Writer) error { return r.WriteProduct(w) })
	if err == nil {
		r.Out = path
	}
	return err
}
