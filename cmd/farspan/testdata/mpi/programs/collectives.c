#include "check.h"

static int n; /* elements in a block */
static int nonblocking;

/* Calls a collective, in its nonblocking form if that is under test. */
#define CALL(name, started, ...)                 \
  do {                                           \
    MPI_Request request = MPI_REQUEST_NULL;      \
    if (nonblocking) started(__VA_ARGS__, &request); \
    else name(__VA_ARGS__);                      \
    MPI_Wait(&request, MPI_STATUS_IGNORE);       \
  } while (0)

static int value(int from, int to, int i) { return from * 1000003 + to * 1009 + i; }

static int *block(int *at, int count, int from, int to) {
  for (int i = 0; i < count; i++) at[i] = value(from, to, i);
  return at;
}

static int holds(const int *at, int count, int from, int to) {
  for (int i = 0; i < count; i++)
    if (at[i] != value(from, to, i)) return 0;
  return 1;
}

/* Blocks of unequal sizes, some empty, in reverse order and with gaps. */
static int *counts, *displs, *own, *all, *other;

static void lay_out(void) {
  counts = ints(size), displs = ints(size), own = ints(n), all = ints(size * (n + 1)), other = ints(size * (n + 1));
  for (int rank = 0; rank < size; rank++) counts[rank] = rank % 3 == 1 ? 0 : n - rank % 2, displs[rank] = (size - 1 - rank) * (n + 1);
}

static void rooted(int root) {
  CALL(MPI_Bcast, MPI_Ibcast, block(own, n, me, 0), n, MPI_INT, root, comm);
  CHECK(holds(own, n, root, 0));

  block(own, n, me, 1);
  CALL(MPI_Gather, MPI_Igather, own, n, MPI_INT, all, n, MPI_INT, root, comm);
  for (int rank = 0; me == root && rank < size; rank++) CHECK(holds(all + rank * n, n, rank, 1));
  memset(own, 0, n * sizeof *own);
  CALL(MPI_Scatter, MPI_Iscatter, all, n, MPI_INT, me == root ? MPI_IN_PLACE : own, n, MPI_INT, root, comm);
  CHECK(me == root || holds(own, n, me, 1));

  block(own, n, me, 2), block(all + displs[me], counts[me], me, 2);
  CALL(MPI_Gatherv, MPI_Igatherv, me == root ? MPI_IN_PLACE : own, counts[me], MPI_INT, all, counts, displs, MPI_INT, root, comm);
  for (int rank = 0; me == root && rank < size; rank++) CHECK(holds(all + displs[rank], counts[rank], rank, 2));
  memset(own, 0, n * sizeof *own);
  CALL(MPI_Scatterv, MPI_Iscatterv, all, counts, displs, MPI_INT, own, counts[me], MPI_INT, root, comm);
  CHECK(holds(own, counts[me], me, 2));

  CALL(MPI_Reduce, MPI_Ireduce, block(own, n, me, 3), all, n, MPI_INT, MPI_MAX, root, comm);
  CHECK(me != root || holds(all, n, size - 1, 3));
}

static void all_to_all(void) {
  CALL(MPI_Allgather, MPI_Iallgather, block(own, n, me, 4), n, MPI_INT, all, n, MPI_INT, comm);
  for (int rank = 0; rank < size; rank++) CHECK(holds(all + rank * n, n, rank, 4));
  block(all + displs[me], counts[me], me, 5);
  CALL(MPI_Allgatherv, MPI_Iallgatherv, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, counts, displs, MPI_INT, comm);
  for (int rank = 0; rank < size; rank++) CHECK(holds(all + displs[rank], counts[rank], rank, 5));

  for (int rank = 0; rank < size; rank++) block(all + rank * n, n, me, rank);
  CALL(MPI_Alltoall, MPI_Ialltoall, MPI_IN_PLACE, 0, MPI_INT, all, n, MPI_INT, comm);
  for (int rank = 0; rank < size; rank++) CHECK(holds(all + rank * n, n, rank, me));

  int *coming = ints(size), *offsets = ints(size);
  MPI_Datatype *types = malloc(size * sizeof *types);
  for (int rank = 0; rank < size; rank++) {
    block(all + displs[rank], counts[rank], me, rank);
    coming[rank] = counts[me], offsets[rank] = displs[rank] * sizeof(int), types[rank] = MPI_INT;
  }
  CALL(MPI_Alltoallv, MPI_Ialltoallv, all, counts, displs, MPI_INT, other, coming, displs, MPI_INT, comm);
  for (int rank = 0; rank < size; rank++) CHECK(holds(other + displs[rank], counts[me], rank, me));
  memset(all, 0, size * (n + 1) * sizeof *all);
  CALL(MPI_Alltoallw, MPI_Ialltoallw, other, coming, offsets, types, all, counts, offsets, types, comm);
  for (int rank = 0; rank < size; rank++) CHECK(holds(all + displs[rank], counts[rank], me, rank));
}

static void reductions(void) {
  CALL(MPI_Allreduce, MPI_Iallreduce, MPI_IN_PLACE, block(own, n, me, 6), n, MPI_INT, MPI_SUM, comm);
  CHECK(own[n - 1] == size * value(0, 6, n - 1) + size * (size - 1) / 2 * value(1, 0, 0));

  for (int rank = 0; rank < size; rank++) block(all + rank * n, n, me, rank);
  CALL(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, all, own, n, MPI_INT, MPI_MAX, comm);
  CHECK(holds(own, n, size - 1, me));
  for (int rank = 0, at = 0; rank < size; at += counts[rank++]) block(all + at, counts[rank], me, rank);
  CALL(MPI_Reduce_scatter, MPI_Ireduce_scatter, MPI_IN_PLACE, all, counts, MPI_INT, MPI_MIN, comm);
  CHECK(holds(all, counts[me], 0, me));

  CALL(MPI_Scan, MPI_Iscan, block(own, n, me, 7), all, n, MPI_INT, MPI_MAX, comm);
  CHECK(holds(all, n, me, 7));
  CALL(MPI_Exscan, MPI_Iexscan, MPI_IN_PLACE, own, n, MPI_INT, MPI_MAX, comm);
  CHECK(me == 0 || holds(own, n, me - 1, 7));
}

static void every_collective(void) {
  int sizes[] = {2, 30000};
  for (nonblocking = 0; nonblocking < 2; nonblocking++)
    for (int i = 0; i < 2; i++) {
      n = sizes[i];
      lay_out();
      CALL(MPI_Barrier, MPI_Ibarrier, comm);
      rooted(0), rooted(size - 1), all_to_all(), reductions();
    }
}

/* Appending digits is associative and not commutative. The type leaves out the gap. */
struct digits {
  long number, gap, scale;
};

static MPI_Datatype digits_type;

static void append(void *in, void *inout, int *count, MPI_Datatype *type) {
  struct digits *a = in, *b = inout;
  CHECK(*type == digits_type);
  for (int i = 0; i < *count; i++) b[i].number += a[i].number * b[i].scale, b[i].scale *= a[i].scale;
}

static void users_operation(void) {
  MPI_Op op;
  MPI_Request request;
  MPI_Type_vector(2, 1, 2, MPI_LONG, &digits_type);
  MPI_Type_commit(&digits_type);
  MPI_Op_create(append, 0, &op);
  struct digits mine[2] = {{me + 1, 0, 10}, {1, 0, 10}}, result[2] = {{0, 42, 0}};
  long whole = 0, prefix = 0;
  for (int rank = 0; rank < size; rank++)
    if (whole = 10 * whole + rank + 1, rank == me) prefix = whole;
  MPI_Scan(mine, result, 2, digits_type, op, comm);
  CHECK(result[0].number == prefix);
  MPI_Iallreduce(mine, result, 2, digits_type, op, comm, &request);
  MPI_Op_free(&op); /* which the reduction still needs */
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(result[0].number == whole && result[0].gap == 42 && result[1].number == (result[1].scale - 1) / 9);
  MPI_Type_free(&digits_type);

  struct { double value; int rank; } pair = {me == size / 2 ? -1 : me, me};
  MPI_Allreduce(MPI_IN_PLACE, &pair, 1, MPI_DOUBLE_INT, MPI_MINLOC, comm);
  CHECK(pair.value == -1 && pair.rank == size / 2);
}

/* Rank 0 must pass the broadcast on while it waits for a message that depends on it. */
static void progress_in_a_blocking_call(void) {
  int data = me, reply;
  MPI_Request request;
  MPI_Ibcast(&data, 1, MPI_INT, size - 1, comm, &request);
  if (me == 0) MPI_Recv(&reply, 1, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (me == 1) MPI_Send(&data, 1, MPI_INT, 0, 0, comm);
  CHECK(data == size - 1);
}

static void large_count_forms(void) {
#if MPI_VERSION >= 4 && !defined(MPI_3_ONLY)
  MPI_Count *lengths = malloc(size * sizeof *lengths);
  MPI_Aint *offsets = malloc(size * sizeof *offsets);
  MPI_Status status;
  int *gathered = ints(size), in;
  for (int rank = 0; rank < size; rank++) lengths[rank] = 1, offsets[rank] = size - 1 - rank;
  MPI_Allgatherv_c(&me, 1, MPI_INT, gathered, lengths, offsets, MPI_INT, comm);
  CHECK(gathered[0] == size - 1 && gathered[size - 1] == 0);
  MPI_Sendrecv_c(&me, 1, MPI_INT, right, 0, &in, 1, MPI_INT, left, 0, comm, &status);
  CHECK(in == left && status.MPI_SOURCE == left);
#endif
}

int main(void) {
  return run((void (*[])(void)){every_collective, users_operation, progress_in_a_blocking_call, large_count_forms, NULL});
}
