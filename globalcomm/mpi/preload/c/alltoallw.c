/* Open MPI's Fortran bindings convert as many of Alltoallw's types as the native communicator has ranks, which is too few. */
#include "real.h"

#ifdef OPEN_MPI
extern MPI_Fint mpi_fortran_bottom_, mpi_fortran_in_place_;

static void *c_buffer(void *buffer) {
  return buffer == &mpi_fortran_bottom_ ? MPI_BOTTOM : buffer == &mpi_fortran_in_place_ ? MPI_IN_PLACE : buffer;
}

/* Returns the types to send and then those to receive, which start at *peers, in memory to be freed. */
static MPI_Datatype *c_types(MPI_Comm comm, void *send, const MPI_Fint *send_types, const MPI_Fint *recv_types, int *peers) {
  int inter = 0;
  *peers = 0;
  MPI_Comm_test_inter(comm, &inter);
  (inter ? MPI_Comm_remote_size : MPI_Comm_size)(comm, peers);
  MPI_Datatype *types = fs_allocate(2 * *peers * sizeof *types);
  for (int i = 0; i < *peers; i++) {
    types[i] = c_buffer(send) == MPI_IN_PLACE ? MPI_DATATYPE_NULL : MPI_Type_f2c(send_types[i]);
    types[*peers + i] = MPI_Type_f2c(recv_types[i]);
  }
  return types;
}

#define PARAMETERS                                                                                           \
  void *send, MPI_Fint *send_counts, MPI_Fint *send_displs, MPI_Fint *send_types, void *recv, MPI_Fint *recv_counts, \
      MPI_Fint *recv_displs, MPI_Fint *recv_types, MPI_Fint *comm

#define CALL(function, ...)                                                                                      \
  int peers;                                                                                                     \
  MPI_Datatype *types = c_types(MPI_Comm_f2c(*comm), send, send_types, recv_types, &peers);                      \
  *error = function(c_buffer(send), send_counts, send_displs, types, c_buffer(recv), recv_counts, recv_displs,   \
                    types + peers, MPI_Comm_f2c(*comm), ##__VA_ARGS__);                                          \
  free(types)

#define ALIASES(function, name)                                              \
  FS_EXPORT __typeof__(function) name __attribute__((alias(#function))); \
  FS_EXPORT __typeof__(function) p##name __attribute__((alias(#function)))

FS_EXPORT void ompi_alltoallw_f(PARAMETERS, MPI_Fint *error) { CALL(MPI_Alltoallw); }
ALIASES(ompi_alltoallw_f, mpi_alltoallw_);

FS_EXPORT void ompi_ialltoallw_f(PARAMETERS, MPI_Fint *request, MPI_Fint *error) {
  MPI_Request started = MPI_REQUEST_NULL;
  CALL(MPI_Ialltoallw, &started);
  *request = MPI_Request_c2f(started);
}
ALIASES(ompi_ialltoallw_f, mpi_ialltoallw_);

#define PERSISTENT(function, name, c_function)                                             \
  FS_EXPORT void function(PARAMETERS, MPI_Fint *info, MPI_Fint *request, MPI_Fint *error) { \
    MPI_Request made = MPI_REQUEST_NULL;                                                   \
    CALL(c_function, MPI_Info_f2c(*info), &made);                                          \
    *request = MPI_Request_c2f(made);                                                      \
  }                                                                                        \
  ALIASES(function, name)

#if OMPI_MAJOR_VERSION >= 5
PERSISTENT(ompi_alltoallw_init_f, mpi_alltoallw_init_, MPI_Alltoallw_init);
#elif defined(OMPI_HAVE_MPI_EXT_PCOLLREQ)
PERSISTENT(ompix_alltoallw_init_f, mpix_alltoallw_init_, MPIX_Alltoallw_init);
#endif
#endif
