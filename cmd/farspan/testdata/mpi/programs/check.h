/* What the test programs share. Each passes under a plain MPI too, unless it says otherwise. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition)                                                    \
  do {                                                                      \
    if (!(condition)) {                                                     \
      fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);       \
      MPI_Abort(MPI_COMM_WORLD, 2);                                         \
    }                                                                       \
  } while (0)

/* The communicator under test, and this rank's place in its ring. */
static MPI_Comm comm;
static int me, size, left, right;

static inline void enter(MPI_Comm c) {
  comm = c;
  MPI_Comm_rank(comm, &me);
  MPI_Comm_size(comm, &size);
  left = (me + size - 1) % size, right = (me + 1) % size;
}

static inline int count_of(MPI_Status *status, MPI_Datatype type) {
  int count;
  MPI_Get_count(status, type, &count);
  return count;
}

static inline int class_of(int code) {
  int kind;
  MPI_Error_class(code, &kind);
  return kind;
}

static inline int *ints(int count) { return (int *)calloc(count + 1, sizeof(int)); }

static inline int finish(void) {
  enter(MPI_COMM_WORLD);
  MPI_Barrier(comm);
  if (me == 0) printf("%d ranks passed\n", size);
  return MPI_Finalize();
}

/* Runs each test on the world, and on a communicator that shuffles the sites' ranks together. */
static inline int run(void (*tests[])(void)) {
  MPI_Comm orders[2] = {MPI_COMM_WORLD};
  MPI_Init(NULL, NULL);
  enter(MPI_COMM_WORLD);
  MPI_Comm_split(comm, 0, me % 2 * size - me, &orders[1]);
  for (int order = 0; order < 2; order++)
    for (int i = 0; tests[i]; i++) {
      enter(orders[order]);
      tests[i]();
      MPI_Barrier(orders[order]);
    }
  MPI_Comm_free(&orders[1]);
  return finish();
}
