/* What a program sees of its sites, of which there must be two with four ranks each. It needs farspan. */
#include "check.h"

static void windows_and_files(MPI_Comm site) {
  int rank, *cell, numbers[4];
  MPI_Win window;
  MPI_File file;
  MPI_Comm_rank(site, &rank);
  MPI_Win_allocate(64, 1, MPI_INFO_NULL, site, &cell, &window);
  MPI_Win_fence(0, window);
  MPI_Put(&me, 1, MPI_INT, rank ^ 1, 0, 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  CHECK(*cell == (me ^ 1));
  MPI_Win_free(&window);

  MPI_File_open(site, me < 4 ? "first.dat" : "second.dat", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
  MPI_File_write_at_all(file, rank * sizeof me, &me, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_sync(file), MPI_Barrier(site), MPI_File_sync(file);
  MPI_File_read_at_all(file, 0, numbers, 4, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  CHECK(numbers[0] == me - rank && numbers[3] == me - rank + 3);
}

/* In rank order the cut between the sites would be the long one. */
static void grids_are_cut_where_they_are_narrow(void) {
  MPI_Comm grid;
  int site = me / 4, cuts = 0;
  MPI_Cart_create(comm, 2, (int[]){2, 4}, (int[]){0, 0}, 1, &grid);
  for (int dim = 0; dim < 2; dim++) {
    int from, to, theirs = site;
    MPI_Cart_shift(grid, dim, 1, &from, &to);
    MPI_Sendrecv(&site, 1, MPI_INT, to, 0, &theirs, 1, MPI_INT, from, 0, grid, MPI_STATUS_IGNORE);
    cuts += theirs != site;
  }
  MPI_Allreduce(MPI_IN_PLACE, &cuts, 1, MPI_INT, MPI_SUM, grid);
  CHECK(cuts == 2);
}

/* Vendors do not cancel sends within a site. */
static void sends_can_be_cancelled(void) {
  MPI_Request request;
  MPI_Status status;
  int flag;
  MPI_Issend(&me, 1, MPI_INT, me ^ 4, 0, comm, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &flag);
  CHECK(flag);
  MPI_Barrier(comm);
  MPI_Iprobe(MPI_ANY_SOURCE, 0, comm, &flag, &status);
  CHECK(!flag);
}

int main(void) {
  MPI_Comm site, node;
  MPI_Info info;
  char name[MPI_MAX_PROCESSOR_NAME];
  int n;
  MPI_Init(NULL, NULL);
  enter(MPI_COMM_WORLD);
  MPI_Info_create(&info);
  MPI_Info_set(info, "farspan_split", "site");
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, info, &site);
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_compare(site, node, &n);
  CHECK(n == MPI_CONGRUENT);
  MPI_Comm_size(site, &n);
  CHECK(n == 4 && size == 8);
  MPI_Get_processor_name(name, &n);
  CHECK(n == (int)strlen(name) && strcmp(strchr(name, '@') + 1, getenv("FARSPAN_SITE")) == 0);

  MPI_Status status = {.MPI_ERROR = MPI_ERR_OTHER};
  MPI_Request_get_status(MPI_REQUEST_NULL, &n, &status);
  CHECK(n && status.MPI_ERROR == MPI_SUCCESS);

  windows_and_files(site);
  grids_are_cut_where_they_are_narrow();
  sends_can_be_cancelled();
  return finish();
}
