package mpilayer

import (
	"debug/elf"
	"io"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/farspan-hpc/farspan/globalcomm/mpi"
	"github.com/farspan-hpc/farspan/internal/home"
)

func exportedFunctions(t *testing.T, path string) (names []string) {
	t.Helper()
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	symbols, err := file.DynamicSymbols()
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range symbols {
		if s.Section != elf.SHN_UNDEF && elf.ST_TYPE(s.Info) == elf.STT_FUNC {
			names = append(names, s.Name)
		}
	}
	return names
}

// A function that is given a communicator or a group, and that the layer does not wrap, would act on one site in silence.
func TestEveryExportedFunctionIsWrappedOrLocal(t *testing.T) {
	t.Setenv(home.Variable, t.TempDir())
	function := regexp.MustCompile(`^P?(MPIX?_[A-Z][a-z0-9_]+)$`)
	handle := regexp.MustCompile(`\bMPI_(Comm|Group)\b *\w* *[,)]`)
	for _, compiler := range []string{"mpicc.openmpi", "mpicc.mpich"} {
		t.Run(compiler, func(t *testing.T) {
			if _, err := exec.LookPath(compiler); err != nil || runtime.GOOS != "linux" {
				t.Skipf("needs Linux and %s", compiler)
			}
			m, err := OfCompiler(t.Context(), compiler)
			if err != nil {
				t.Fatal(err)
			}
			layer, err := Build(t.Context(), m, io.Discard)
			if err != nil {
				t.Fatal(err)
			}
			preprocess := exec.Command(compiler, "-E", "-x", "c", "-")
			preprocess.Stdin = strings.NewReader("#include <mpi.h>\n#ifdef OPEN_MPI\n#include <mpi-ext.h>\n#endif\n")
			header, err := run(preprocess, t.TempDir())
			if err != nil {
				t.Fatal(err)
			}

			header = strings.ReplaceAll(header, " (", "(")
			wrapped, checked := exportedFunctions(t, layer.Path), 0
			for _, symbol := range exportedFunctions(t, m.Library) {
				name := function.FindStringSubmatch(symbol)
				if name == nil || slices.Contains(mpi.Local(), name[1]) {
					continue
				}
				_, rest, declared := strings.Cut(header, " "+name[1]+"(")
				params, _, _ := strings.Cut(rest, ";")
				switch {
				case slices.Contains(wrapped, symbol):
					checked++
				case !declared && !slices.Contains(removedFromMPI3(), name[1]):
					t.Errorf("%s is exported and not declared, so nothing is known of it", symbol)
				case handle.MatchString(params):
					t.Errorf("%s takes a communicator or a group, and is not wrapped", symbol)
				}
			}
			if checked < 300 {
				t.Errorf("only %d functions are wrapped", checked)
			}
		})
	}
}

// removedFromMPI3 names the functions that libraries keep for old programs. None takes a communicator or a group.
func removedFromMPI3() []string {
	return []string{
		"MPI_Address", "MPI_Errhandler_create", "MPI_Type_extent", "MPI_Type_hindexed", "MPI_Type_hvector",
		"MPI_Type_lb", "MPI_Type_struct", "MPI_Type_ub",
	}
}

func TestTheLayerIsPreloadedAfterTheUsersOwn(t *testing.T) {
	t.Setenv("LD_PRELOAD", "/opt/profiler.so")
	if env := (Layer{Path: "/cache/libfarspan.so"}).Env(); !slices.Contains(env, "LD_PRELOAD=/opt/profiler.so:/cache/libfarspan.so") {
		t.Errorf("got %q", env)
	}
}

func TestOnlyTheLaunchersOptionsAreExtended(t *testing.T) {
	args, _ := Layer{Path: "/cache/libfarspan.so"}.Load(strings.Fields("mpirun --mca plm_rsh_agent sh --tune mine env --tune fast"))
	if got := strings.Join(args, " "); got != "mpirun --mca plm_rsh_agent sh --tune mine,/cache/forward.conf env --tune fast" {
		t.Errorf("got %s", got)
	}
}

func TestSrunPassesOnTheJobsVariables(t *testing.T) {
	const ours = "FARSPAN_SEAT,FARSPAN_SITE,FARSPAN_JOB"
	for theirs, want := range map[string]string{"NONE": ours, "ALL": "ALL", "all,A=1": "all,A=1", "A,B=2": "A,B=2," + ours} {
		t.Setenv("SLURM_EXPORT_ENV", theirs)
		args, env, err := Forward([]string{"srun", "--export", theirs, "--export=" + theirs, "env", "--export=NONE"})
		if got := strings.Join(args, " "); err != nil || got != "srun --export "+want+" --export="+want+" env --export=NONE" {
			t.Errorf("%s: got %s, %v", theirs, got, err)
		}
		if got := strings.Join(env, " "); got != "SLURM_EXPORT_ENV="+want {
			t.Errorf("%s: set %s", theirs, got)
		}
	}
}
