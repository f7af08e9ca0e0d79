/* Threads that send, probe and reduce at once. */
#include <pthread.h>

#include "check.h"

enum { THREADS = 3, ROUNDS = 30 };
static MPI_Comm own[THREADS];

static void *work(void *argument) {
  int thread = (int)(long)argument;
  for (int round = 0; round < ROUNDS; round++) {
    int out[2] = {me, round}, in[2], sum;
    MPI_Request send;
    MPI_Message message;
    MPI_Isend(out, 2, MPI_INT, right, thread, comm, &send);
    if (round % 2) {
      MPI_Mprobe(MPI_ANY_SOURCE, thread, comm, &message, MPI_STATUS_IGNORE);
      MPI_Mrecv(in, 2, MPI_INT, &message, MPI_STATUS_IGNORE);
    } else {
      MPI_Recv(in, 2, MPI_INT, round % 4 ? left : MPI_ANY_SOURCE, thread, comm, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    MPI_Allreduce(&thread, &sum, 1, MPI_INT, MPI_SUM, own[thread]);
    CHECK(in[0] == left && in[1] == round && sum == thread * size);
  }
  return NULL;
}

int main(void) {
  int provided;
  pthread_t threads[THREADS];
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
  CHECK(provided == MPI_THREAD_MULTIPLE);
  enter(MPI_COMM_WORLD);
  for (int i = 0; i < THREADS; i++) MPI_Comm_dup(comm, &own[i]);
  for (long i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, (void *)i);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  return finish();
}
