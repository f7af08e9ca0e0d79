package preload

import (
	"strings"
	"testing"
)

// header has the forms in which vendors declare their functions.
const header = `# 1 "mpi.h"
typedef int (MPI_Copy_function)(MPI_Comm, int);
__attribute__((visibility("default"))) int MPI_Init(int *argc, char ***argv);
extern int MPI_Ssend(const void *buf, int count, MPI_Datatype datatype,
    int dest, int tag, MPI_Comm comm) __attribute__((deprecated("use; something (else)")));
int PMPI_Ssend(const void *, int, MPI_Datatype, int, int, MPI_Comm);
int MPIX_Novelty(int ranges[][3], MPI_Comm, const MPI_Group group);
int MPI_Comm_set_name(MPI_Comm comm, const char *name);
double MPI_Wtime(void);
`

func TestWrappers(t *testing.T) {
	files, err := Generate(header)
	if err != nil {
		t.Fatal(err)
	}
	code := files["wrappers.c"]
	for _, want := range []string{
		"if (fs_far(a5, a3) || fs_busy()) return fs_core(",
		`PMPI_Ssend __attribute__((alias("MPI_Ssend")))`,
		"int (MPIX_Novelty)(int a0[][3], MPI_Comm a1, const MPI_Group a2)",
		`if (fs_spans(a1) || fs_group_spans(a2)) fs_unsupported("MPIX_Novelty");`,
	} {
		if !strings.Contains(code, want) {
			t.Errorf("the wrappers lack %s", want)
		}
	}
	for _, local := range []string{"(MPI_Comm_set_name)(", "(MPI_Wtime)("} {
		if strings.Contains(code, local) {
			t.Errorf("%s is wrapped", local)
		}
	}
}

func TestAStrangeHeaderIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"int main(void);": "does not declare MPI_Init",
		header + "int MPI_Barrier(MPI_Comm comm, int more);": "gives MPI_Barrier 2 parameters, not 1",
	} {
		if _, err := Generate(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
