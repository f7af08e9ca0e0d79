/* A message of over 2 GiB, from the first rank to a wildcard at the last. */
#include "check.h"

int main(void) {
  const int count = (1 << 28) + 5, step = 1 << 20;
  MPI_Status status;
  MPI_Init(NULL, NULL);
  enter(MPI_COMM_WORLD);
  long *data = calloc(count, sizeof *data);
  if (me == 0) {
    for (int i = count - 1; i > 0; i -= step) data[i] = i;
    MPI_Send(data, count, MPI_LONG, size - 1, 0, comm);
  } else if (me == size - 1) {
    MPI_Recv(data, count, MPI_LONG, MPI_ANY_SOURCE, 0, comm, &status);
    CHECK(count_of(&status, MPI_LONG) == count);
    for (int i = count - 1; i > 0; i -= step) CHECK(data[i] == i && data[i - 1] == 0);
  }
  return finish();
}
