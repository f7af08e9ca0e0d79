/* Splits the world by program, and has each program's first rank say what it sees. */
#include <mpi.h>
#include <stdio.h>

static int model(const char *name) {
  int *program, *tag_ub, found, rank, size, dims[2] = {0, 0};
  MPI_Comm own;
  MPI_Init(NULL, NULL);
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &program, &found);
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &tag_ub, &found);
  MPI_Comm_split(MPI_COMM_WORLD, *program, 0, &own);
  MPI_Comm_rank(own, &rank);
  MPI_Comm_size(own, &size);
  MPI_Dims_create(72, 2, dims);
  double heat = *program + 0.5;
  MPI_Allreduce(MPI_IN_PLACE, &heat, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("%s: program %d of %d ranks, heat %g, tags to %d, grid %dx%d\n", name, *program, size, heat, *tag_ub, dims[0], dims[1]);
  return MPI_Finalize();
}
