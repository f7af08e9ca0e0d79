#include "check.h"

static int sum_of(int value, MPI_Comm c) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, c);
  return value;
}

static int compared(MPI_Comm a, MPI_Comm b) {
  int result;
  MPI_Comm_compare(a, b, &result);
  return result;
}

static void groups(void) {
  MPI_Group all, even, odd, both, none;
  int result, rank, ranks[3] = {0, MPI_PROC_NULL, 1}, translated[3];
  MPI_Comm_group(comm, &all);
  MPI_Group_range_incl(all, 1, (int[][3]){{0, size - 1, 2}}, &even);
  MPI_Group_difference(all, even, &odd);
  MPI_Group_rank(odd, &rank);
  CHECK(rank == (me % 2 ? me / 2 : MPI_UNDEFINED));
  MPI_Group_union(odd, even, &both);
  MPI_Group_compare(all, both, &result);
  CHECK(result == MPI_SIMILAR);
  MPI_Group_intersection(odd, even, &none);
  MPI_Group_size(none, &result);
  CHECK(result == 0);
  MPI_Group_translate_ranks(all, 3, ranks, odd, translated);
  CHECK(translated[0] == MPI_UNDEFINED && translated[1] == MPI_PROC_NULL && translated[2] == 0);

  MPI_Comm part;
  MPI_Comm_create(comm, odd, &part);
  CHECK(me % 2 ? sum_of(1, part) == size / 2 : part == MPI_COMM_NULL);
  if (me % 2 == 0) MPI_Comm_create_group(comm, even, 7, &part);
  CHECK(sum_of(me % 2, part) == me % 2 * (size / 2));
  MPI_Comm_free(&part);
  MPI_Group_free(&all), MPI_Group_free(&even), MPI_Group_free(&odd), MPI_Group_free(&both);
  CHECK(part == MPI_COMM_NULL && all == MPI_GROUP_NULL);
}

static int deletions;

static int copy_attribute(MPI_Comm c, int key, void *state, void *in, void *out, int *copied) {
  *(char **)out = (char *)in + 1, *copied = 1;
  return MPI_SUCCESS;
}

static int delete_attribute(MPI_Comm c, int key, void *value, void *state) {
  deletions += sum_of(1, c) == size; /* a callback may still communicate */
  return MPI_SUCCESS;
}

static void duplicates(void) {
  MPI_Comm first, second;
  MPI_Request request;
  MPI_Info info;
  char text[] = "ab", *value, name[MPI_MAX_OBJECT_NAME];
  int key, found, in;
  MPI_Comm_create_keyval(copy_attribute, delete_attribute, &key, NULL);
  MPI_Info_create(&info);
  MPI_Comm_dup_with_info(comm, info, &first);
  MPI_Comm_set_info(first, info);
  MPI_Info_free(&info);
  MPI_Comm_set_attr(first, key, text);
  MPI_Comm_idup(first, &second, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Comm_get_attr(second, key, &value, &found);
  CHECK(found && *value == 'b' && compared(first, second) == MPI_CONGRUENT && compared(first, first) == MPI_IDENT);
  CHECK(compared(first, MPI_COMM_SELF) == MPI_UNEQUAL);
  MPI_Comm_set_name(second, "twin");
  MPI_Comm_get_name(second, name, &found);
  CHECK(strcmp(name, "twin") == 0);

  MPI_Isend(&size, 1, MPI_INT, right, 0, first, &request);
  MPI_Sendrecv(&me, 1, MPI_INT, right, 0, &in, 1, MPI_INT, MPI_ANY_SOURCE, 0, second, MPI_STATUS_IGNORE);
  CHECK(in == left);
  MPI_Recv(&in, 1, MPI_INT, left, 0, first, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  deletions = 0;
  MPI_Comm_free(&first), MPI_Comm_free(&second), MPI_Comm_free_keyval(&key);
  CHECK(deletions == 2);
}

static void creation_overlaps_a_duplication(void) {
  MPI_Group all;
  MPI_Comm made, twin;
  MPI_Request request;
  MPI_Comm_group(comm, &all);
  if (me % 2) MPI_Comm_idup(comm, &twin, &request);
  MPI_Comm_create_group(comm, all, 0, &made);
  if (me % 2 == 0) MPI_Comm_idup(comm, &twin, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(sum_of(1, made) == size && sum_of(1, twin) == size);
  MPI_Comm_free(&made), MPI_Comm_free(&twin), MPI_Group_free(&all);

  MPI_Comm twins[4];
  MPI_Request requests[4];
  for (int i = 0; i < 4; i++) MPI_Comm_idup(comm, &twins[i], &requests[i]);
  MPI_Comm_dup(comm, &made);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < 4; i++) CHECK(sum_of(1, twins[i]) == size);
}

/* Rank 1 gets to the call only once rank 0's wildcard has matched within it. */
static void creation_advances_a_wildcard(void) {
  for (int way = 0; size > 2 && way < 2; way++) {
    MPI_Comm made;
    MPI_Request request = MPI_REQUEST_NULL;
    if (me == 0) MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
    if (me == 1) MPI_Recv(NULL, 0, MPI_INT, size - 1, 0, comm, MPI_STATUS_IGNORE);
    if (me == size - 1) usleep(20000), MPI_Ssend(NULL, 0, MPI_INT, 0, 0, comm), MPI_Send(NULL, 0, MPI_INT, 1, 0, comm);
    if (way == 0) MPI_Comm_dup(comm, &made);
    else MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(made != MPI_COMM_NULL);
    MPI_Comm_free(&made);
  }
}

static void intercommunicators(void) {
  for (int cut = 1; cut < size; cut++) {
    MPI_Comm local, inter, merged;
    MPI_Status status;
    int high = me >= cut, rank, others, flag, in = -1;
    MPI_Comm_split(comm, high, 0, &local);
    MPI_Intercomm_create(local, 0, comm, high ? 0 : cut, 9, &inter);
    MPI_Comm_rank(inter, &rank), MPI_Comm_remote_size(inter, &others), MPI_Comm_test_inter(inter, &flag);
    CHECK(flag && rank == me - high * cut && others == (high ? cut : size - cut));

    if (rank == 0) {
      MPI_Sendrecv(&me, 1, MPI_INT, 0, 0, &in, 1, MPI_INT, MPI_ANY_SOURCE, 0, inter, &status);
      CHECK(in == (high ? 0 : cut) && status.MPI_SOURCE == 0);
    }
    in = me;
    MPI_Bcast(&in, 1, MPI_INT, high ? cut - 1 : me == cut - 1 ? MPI_ROOT : MPI_PROC_NULL, inter);
    CHECK(in == (high ? cut - 1 : me));
    MPI_Allreduce((int[]){1}, &in, 1, MPI_INT, MPI_SUM, inter);
    CHECK(in == others);

    MPI_Intercomm_merge(inter, !high, &merged);
    MPI_Comm_rank(merged, &rank);
    CHECK(rank == (me + size - cut) % size && compared(merged, comm) == MPI_SIMILAR);
    MPI_Comm_free(&merged), MPI_Comm_free(&inter), MPI_Comm_free(&local);
  }
}

static void cartesian(void) {
  int dims[2] = {0, 2}, periods[2] = {1, 0}, coords[2], kind, rank, from, to, in;
  MPI_Comm grid, row;
  MPI_Dims_create(size / 2 * 2, 2, dims);
  for (int reorder = 0; reorder < 2; reorder++) {
    MPI_Cart_create(comm, 2, dims, periods, reorder, &grid);
    if (grid == MPI_COMM_NULL) continue;
    MPI_Topo_test(grid, &kind), MPI_Comm_rank(grid, &rank), MPI_Cart_get(grid, 2, dims, periods, coords);
    CHECK(kind == MPI_CART && (reorder || rank == me) && coords[0] == rank / 2 && coords[1] == rank % 2);
    MPI_Cart_shift(grid, 1, 1, &from, &to);
    CHECK(coords[1] ? from == rank - 1 && to == MPI_PROC_NULL : from == MPI_PROC_NULL && to == rank + 1);
    MPI_Cart_shift(grid, 0, 1, &from, &to);
    MPI_Sendrecv(&rank, 1, MPI_INT, to, 0, &in, 1, MPI_INT, from, 0, grid, MPI_STATUS_IGNORE);
    MPI_Cart_rank(grid, (int[]){coords[0] - 1, coords[1]}, &from);
    CHECK(in == from);
    MPI_Cart_sub(grid, (int[]){0, 1}, &row);
    MPI_Cartdim_get(row, &kind);
    CHECK(kind == 1 && sum_of(rank, row) == 4 * coords[0] + 1);
    MPI_Comm_free(&row);
    MPI_Cart_sub(grid, (int[]){0, 0}, &row);
#ifdef MPICH
    CHECK((row == MPI_COMM_NULL) == (rank > 0));
#else
    CHECK(sum_of(1, row) == 1);
#endif
    MPI_Comm_free(&grid);
  }
}

static void graph(void) {
  int *index = ints(size), *edges = ints(2 * size), count, neighbours[2];
  MPI_Comm ring;
  for (int rank = 0; rank < size; rank++)
    index[rank] = 2 * rank + 2, edges[2 * rank] = (rank + size - 1) % size, edges[2 * rank + 1] = (rank + 1) % size;
  MPI_Graph_create(comm, size, index, edges, 0, &ring);
  MPI_Graph_neighbors_count(ring, me, &count);
  MPI_Graph_neighbors(ring, me, 2, neighbours);
  CHECK(count == 2 && neighbours[0] == left && neighbours[1] == right);
  MPI_Comm_free(&ring);
}

static int heard;

static void hear(MPI_Comm *c, int *code, ...) { heard = class_of(*code); }

static void handlers_are_inherited(void) {
  MPI_Errhandler handler;
  MPI_Comm parent, child;
  MPI_Comm_dup(comm, &parent);
  MPI_Comm_create_errhandler(hear, &handler);
  MPI_Comm_set_errhandler(parent, handler);
  MPI_Comm_split(parent, 0, -me, &child);
  heard = 0;
  CHECK(MPI_Bcast(&heard, 1, MPI_INT, size, child) != MPI_SUCCESS && heard == MPI_ERR_ROOT);
  MPI_Errhandler_free(&handler), MPI_Comm_free(&child), MPI_Comm_free(&parent);
}

/* More than MPICH can have at once. */
static void handles_are_reused(void) {
  for (int i = 0; comm == MPI_COMM_WORLD && i < 1100; i++) {
    MPI_Comm whole, alone;
    MPI_Comm_dup(comm, &whole);
    MPI_Comm_free(&whole);
    MPI_Comm_dup(MPI_COMM_SELF, &alone);
    CHECK(sum_of(1, alone) == 1);
    MPI_Comm_free(&alone);
  }
}

int main(void) {
  return run((void (*[])(void)){groups, duplicates, creation_overlaps_a_duplication, creation_advances_a_wildcard,
                                intercommunicators, cartesian, graph, handlers_are_inherited, handles_are_reused, NULL});
}
