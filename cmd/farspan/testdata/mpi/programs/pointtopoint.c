#include "check.h"

enum { LARGE = 100000 };

static void fill(int *data, int count, int seed) {
  for (int i = 0; i < count; i++) data[i] = seed * 7919 + i;
}

static int holds(const int *data, int count, int seed) {
  for (int i = 0; i < count; i++)
    if (data[i] != seed * 7919 + i) return 0;
  return 1;
}

static void every_mode(void) {
  int (*blocking[])(const void *, int, MPI_Datatype, int, int, MPI_Comm) = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
  int (*started[])(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *) = {MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend};
  int *out = ints(LARGE), *in = ints(LARGE), counts[] = {0, 3, LARGE}, space = 4 * LARGE * sizeof(int);
  void *attached = malloc(space);
  MPI_Buffer_attach(attached, space);
  for (int mode = 0; mode < 8; mode++)
    for (int c = 0; c < 3; c++) {
      MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
      MPI_Status statuses[2];
      fill(out, counts[c], me + mode);
      MPI_Irecv(in, LARGE, MPI_INT, left, MPI_ANY_TAG, comm, &requests[0]);
      MPI_Barrier(comm);
      if (mode < 4) blocking[mode](out, counts[c], MPI_INT, right, mode, comm);
      else started[mode - 4](out, counts[c], MPI_INT, right, mode, comm, &requests[1]);
      MPI_Waitall(2, requests, statuses);
      CHECK(requests[0] == MPI_REQUEST_NULL && requests[1] == MPI_REQUEST_NULL);
      CHECK(statuses[0].MPI_SOURCE == left && statuses[0].MPI_TAG == mode && count_of(statuses, MPI_INT) == counts[c]);
      CHECK(holds(in, counts[c], left + mode));
    }
  MPI_Buffer_detach(&attached, &space);
}

static void synchronous_waits_for_the_receive(void) {
  MPI_Request request;
  int in, done;
  MPI_Issend(&me, 1, MPI_INT, right, 0, comm, &request);
  for (int i = 0; i < 3; i++) MPI_Barrier(comm);
  MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  CHECK(!done);
  MPI_Barrier(comm);
  MPI_Recv(&in, 1, MPI_INT, left, 0, comm, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(in == left);
}

/* Wildcards that were posted early and late get each sender's messages once, in order. */
static void wildcards(void) {
  enum { EACH = 200 };
  int total = EACH * size, *next = ints(size), *in = ints(total), *out = ints(EACH);
  MPI_Request *receives = malloc(total * sizeof *receives), sends[EACH];
  MPI_Status *statuses = malloc(total * sizeof *statuses);
  for (int i = 0; me == 0 && i < total / 2; i++) MPI_Irecv(&in[i], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &receives[i]);
  for (int i = 0; i < EACH; i++) out[i] = i, MPI_Isend(&out[i], 1, MPI_INT, 0, me, comm, &sends[i]);
  if (me == 0) {
    for (int i = total / 2; i < total; i++) MPI_Recv(&in[i], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &statuses[i]);
    MPI_Waitall(total / 2, receives, statuses);
    for (int i = 0; i < total; i++) CHECK(statuses[i].MPI_SOURCE == statuses[i].MPI_TAG && in[i] == next[statuses[i].MPI_SOURCE]++);
  }
  MPI_Waitall(EACH, sends, MPI_STATUSES_IGNORE);
}

/* Every rank keeps asking, so the near ones could keep rank 0 from ever hearing the far ones. */
static void a_server_hears_everyone(void) {
  int *served = ints(size), more = 1, asker;
  MPI_Status status;
  for (int unheard = size - 1, asking = size - 1; me == 0 && asking > 0; asking -= !more) {
    MPI_Recv(&asker, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &status);
    CHECK(status.MPI_SOURCE == asker && count_of(&status, MPI_INT) == 1);
    unheard -= ++served[asker] == 20;
    more = unheard > 0;
    MPI_Send(&more, 1, MPI_INT, asker, 0, comm);
  }
  while (me > 0 && more) MPI_Sendrecv(&me, 1, MPI_INT, 0, 0, &more, 1, MPI_INT, 0, 0, comm, &status);
}

static void probes(void) {
  int *out = ints(size + 1), *in = ints(size + 1), found;
  MPI_Request sends[2];
  MPI_Status status;
  MPI_Message message;
  fill(out, me + 1, me);
  for (int tag = 0; tag < 2; tag++) MPI_Isend(out, me + 1, MPI_INT, right, tag, comm, &sends[tag]);
  MPI_Probe(MPI_ANY_SOURCE, 1, comm, &status);
  CHECK(status.MPI_SOURCE == left && status.MPI_TAG == 1 && count_of(&status, MPI_INT) == left + 1);
  MPI_Mprobe(left, MPI_ANY_TAG, comm, &message, &status);
  MPI_Iprobe(left, 0, comm, &found, MPI_STATUS_IGNORE);
  CHECK(status.MPI_TAG == 0 && !found);
  MPI_Mrecv(in, size, MPI_INT, &message, &status);
  CHECK(message == MPI_MESSAGE_NULL && status.MPI_SOURCE == left && holds(in, left + 1, left));

  MPI_Request receive;
  MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &found, &message, &status);
  CHECK(found && status.MPI_SOURCE == left);
  MPI_Imrecv(in, size, MPI_INT, &message, &receive);
  MPI_Wait(&receive, &status);
  CHECK(status.MPI_SOURCE == left && status.MPI_TAG == 1);
  MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
}

static void cancelled_receives(void) {
  int sources[] = {left, MPI_ANY_SOURCE}, in = -1, cancelled;
  for (int i = 0; i < 2; i++) {
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv(&in, 1, MPI_INT, sources[i], 0, comm, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);
  }
  MPI_Barrier(comm);
  MPI_Sendrecv(&me, 1, MPI_INT, right, 0, &in, 1, MPI_INT, left, 0, comm, MPI_STATUS_IGNORE);
  CHECK(in == left);
}

static void persistent(void) {
  int out, in;
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Recv_init(&in, 1, MPI_INT, left, 0, comm, &requests[0]);
  MPI_Ssend_init(&out, 1, MPI_INT, right, 0, comm, &requests[1]);
  for (int round = 0; round < 3; round++) {
    out = 100 * round + me;
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, statuses);
    CHECK(in == 100 * round + left && statuses[0].MPI_SOURCE == left && requests[0] != MPI_REQUEST_NULL);
  }
  MPI_Wait(&requests[0], statuses);
  CHECK(statuses[0].MPI_SOURCE == MPI_ANY_SOURCE && count_of(statuses, MPI_INT) == 0);
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
}

/* One list holds requests within the site and beyond it. */
static void mixed_completion(void) {
  int *in = ints(size), *indices = ints(size);
  MPI_Request *requests = malloc(size * sizeof *requests);
  MPI_Status *statuses = malloc(size * sizeof *statuses);
  for (int way = 0; way < 4; way++) {
    for (int rank = 0; rank < size; rank++) MPI_Irecv(&in[rank], 1, MPI_INT, rank, way, comm, &requests[rank]);
    for (int rank = 0; rank < size; rank++) {
      MPI_Request send;
      MPI_Isend(&me, 1, MPI_INT, rank, way, comm, &send);
      MPI_Request_free(&send);
    }
    for (int remaining = size, n; remaining > 0; remaining -= n) {
      if (n = 1, way == 0) MPI_Waitany(size, requests, indices, statuses);
      if (way == 1) MPI_Testany(size, requests, indices, &n, statuses);
      if (way == 2) MPI_Waitsome(size, requests, &n, indices, statuses);
      if (way == 3) MPI_Testsome(size, requests, &n, indices, statuses);
      for (int i = 0; i < n; i++) CHECK(statuses[i].MPI_SOURCE == indices[i] && in[indices[i]] == indices[i]);
    }
    MPI_Waitany(size, requests, indices, statuses);
    CHECK(indices[0] == MPI_UNDEFINED);
  }
}

static void derived_types(void) {
  int matrix[4][4] = {{0}}, row[4] = {me, me + 1, me + 2, me + 3};
  MPI_Datatype column, scattered;
  MPI_Request request;
  MPI_Status status;
  MPI_Type_vector(4, 1, 4, MPI_INT, &column);
  MPI_Type_commit(&column);
  MPI_Irecv(&matrix[0][1], 1, column, left, 0, comm, &request);
  MPI_Type_free(&column); /* which the receive still needs */
  MPI_Send(row, 3, MPI_INT, right, 0, comm);
  MPI_Wait(&request, &status);
  CHECK(matrix[0][1] == left && matrix[2][1] == left + 2 && matrix[3][1] == 0 && matrix[0][2] == 0);

  double real = me / 2.0;
  char letter = 'a' + me;
  MPI_Aint addresses[2];
  MPI_Get_address(&real, &addresses[0]);
  MPI_Get_address(&letter, &addresses[1]);
  MPI_Type_create_struct(2, (int[]){1, 1}, addresses, (MPI_Datatype[]){MPI_DOUBLE, MPI_CHAR}, &scattered);
  MPI_Type_commit(&scattered);
  MPI_Sendrecv_replace(MPI_BOTTOM, 1, scattered, right, 0, left, 0, comm, &status);
  CHECK(real == left / 2.0 && letter == 'a' + left && count_of(&status, scattered) == 1);
  MPI_Type_free(&scattered);
}

/* Only a later message shows that the receive is complete. */
static void freed_receive(void) {
  int out[2] = {me, me}, in[3] = {-1, -1, -1};
  MPI_Datatype gapped;
  MPI_Request request;
  MPI_Type_vector(2, 1, 2, MPI_INT, &gapped);
  MPI_Type_commit(&gapped);
  MPI_Irecv(in, 1, gapped, left, 0, comm, &request);
  MPI_Request_free(&request);
  MPI_Type_free(&gapped);
  MPI_Barrier(comm);
  MPI_Send(out, 2, MPI_INT, right, 0, comm);
  MPI_Send(NULL, 0, MPI_INT, right, 1, comm);
  usleep(20000); /* so that the next call need not wait */
  MPI_Recv(NULL, 0, MPI_INT, left, 1, comm, MPI_STATUS_IGNORE);
  CHECK(in[0] == left && in[2] == left);
}

static void null_peers(void) {
  int in = -1;
  MPI_Status status;
  MPI_Sendrecv(&me, 1, MPI_INT, right ? right : MPI_PROC_NULL, 0, &in, 1, MPI_INT, me ? left : MPI_PROC_NULL, 0, comm, &status);
  CHECK(me ? in == left && status.MPI_SOURCE == left : in == -1 && status.MPI_SOURCE == MPI_PROC_NULL && count_of(&status, MPI_INT) == 0);
}

static void errors(void) {
  int out[2] = {me, me}, in[2] = {-1, -1};
  MPI_Request request;
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  CHECK(class_of(MPI_Send(out, 1, MPI_INT, size, 0, comm)) == MPI_ERR_RANK);
  CHECK(class_of(MPI_Send(out, 1, MPI_INT, right, -5, comm)) == MPI_ERR_TAG);
  CHECK(class_of(MPI_Send(out, -1, MPI_INT, right, 0, comm)) == MPI_ERR_COUNT);
  MPI_Isend(out, 2, MPI_INT, right, 0, comm, &request);
  CHECK(class_of(MPI_Recv(in, 1, MPI_INT, left, 0, comm, MPI_STATUS_IGNORE)) == MPI_ERR_TRUNCATE && in[1] == -1);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
}

int main(void) {
  return run((void (*[])(void)){every_mode, synchronous_waits_for_the_receive, wildcards, a_server_hears_everyone, probes,
                                cancelled_receives, persistent, mixed_completion, derived_types, freed_receive, null_peers, errors, NULL});
}
