/* A receive from any source stays within the site if a message comes soon, and nothing from other sites is waiting. */
#include "real.h"

enum { TESTS = 300 }; /* some 10 microseconds */

static int quiet(void) { return !fs_busy() && __atomic_load_n(fs_shared.rings, __ATOMIC_ACQUIRE) == fs_shared.quiet_rings; }

int quick_Recv(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm, MPI_Status *status, int *code) {
  const int32_t *ranks = fs_ranks(comm);
  if (source != MPI_ANY_SOURCE || !ranks || !quiet()) return 0;

  MPI_Request request;
  MPI_Status found;
  int done = 0, cancelled = 0;
  int64_t began = fs_shared.recording ? fs_now() : 0;
  if ((*code = real_MPI_Irecv(buffer, count, type, source, tag, comm, &request)) != MPI_SUCCESS) return 1;
  for (int i = 0; i < TESTS && !done && *code == MPI_SUCCESS && quiet(); i++) *code = real_MPI_Test(&request, &done, &found);
  if (!done && *code == MPI_SUCCESS) {
    real_MPI_Cancel(&request);
    *code = real_MPI_Wait(&request, &found);
    real_MPI_Test_cancelled(&found, &cancelled);
  }
  if (!cancelled && status != MPI_STATUS_IGNORE) {
    found.MPI_SOURCE = ranks[1 + ranks[0] + found.MPI_SOURCE];
    found.MPI_ERROR = status->MPI_ERROR;
    *status = found;
  }
  return began && !cancelled ? fs_waited(began, 1) : !cancelled;
}
