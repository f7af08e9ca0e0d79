/* Ranks 0 to 4 are at one site and the others at a second. Rank 0 computes, and each other rank waits for it in a way of its own. */
#include "check.h"

int main(void) {
  MPI_Init(NULL, NULL);
  enter(MPI_COMM_WORLD);
  MPI_Comm near, far; /* each of rank 0 and those that wait in a collective */
  MPI_Comm_split(comm, me == 0 || me == 3 ? 0 : MPI_UNDEFINED, me, &near);
  MPI_Comm_split(comm, me == 0 || me >= 6 ? 0 : MPI_UNDEFINED, me, &far);
  int word = 0, done = 0;
  MPI_Request request;
  switch (me) {
  case 0:
    sleep(1);
    for (int rank = 1; rank <= 5; rank++)
      if (rank != 3) MPI_Send(&word, 1, MPI_INT, rank, 0, comm);
    break;
  case 1:
    MPI_Recv(&word, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
    break;
  case 2:
  case 5:
    MPI_Irecv(&word, 1, MPI_INT, 0, 0, comm, &request);
    while (!done) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    break;
  case 4:
    MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
    MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
  }
  if (near != MPI_COMM_NULL) MPI_Barrier(near);
  if (far != MPI_COMM_NULL) MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, far);
  return MPI_Finalize();
}
