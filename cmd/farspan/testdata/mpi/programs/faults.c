/* The last rank does what the argument says, and the others wait for it. Each notes its process in a file. */
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  enter(MPI_COMM_WORLD);
  char name[32], *fault = argv[1];
  snprintf(name, sizeof name, "rank%d.pid", me);
  FILE *file = fopen(name, "w");
  fprintf(file, "%d\n", getpid());
  fclose(file);
  MPI_Barrier(comm);

  if (me == 0) pause(); /* outside MPI, as if computing */
  if (me == size - 1) {
    MPI_Win window;
    void *unreadable = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); /* as a GPU's memory is */
    if (!strcmp(fault, "abort")) MPI_Abort(comm, 42);
    if (!strcmp(fault, "crash")) *(volatile int *)unreadable = 1;
    if (!strcmp(fault, "kill")) raise(SIGKILL);
    if (!strcmp(fault, "exit")) exit(0);
    if (!strcmp(fault, "window")) MPI_Win_create(name, 1, 1, MPI_INFO_NULL, comm, &window);
    if (!strcmp(fault, "gpu")) MPI_Send(unreadable, 8, MPI_INT, 0, 0, comm);
    if (!strcmp(fault, "rank")) MPI_Send(name, 1, MPI_INT, size, 0, comm);
  }
  return finish();
}
