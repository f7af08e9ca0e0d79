/* The predefined attributes that must describe the whole job. */
#include "real.h"

static int32_t *global_attribute(int key) {
  static int32_t no;
  if (!fs_joined || !fs_spans(MPI_COMM_WORLD)) return NULL;
  if (key == MPI_TAG_UB) return &fs_shared.tag_ub;
  if (key == MPI_APPNUM) return &fs_shared.appnum;
  if (key == MPI_UNIVERSE_SIZE) return &fs_shared.world_ranks;
  return key == MPI_WTIME_IS_GLOBAL ? &no : NULL;
}

int site_Comm_get_attr(MPI_Comm comm, int key, void *value, int *found) {
  int code = real_MPI_Comm_get_attr(comm, key, value, found);
  int32_t *global = global_attribute(key);
  if (code == MPI_SUCCESS && global && (*found || comm == MPI_COMM_WORLD)) *(int32_t **)value = global, *found = 1;
  return code;
}

int site_Attr_get(MPI_Comm comm, int key, void *value, int *found) { return site_Comm_get_attr(comm, key, value, found); }

/* Fortran's bindings pass by C's for attributes. MPICH's predefined keys are one higher there. */
enum { FORTRAN_KEY_OFFSET = FS_MPICH };

#define FORTRAN_GET_ATTR(name, value_type)                                                                \
  FS_EXPORT void name(MPI_Fint *comm, MPI_Fint *key, value_type *value, MPI_Fint *found, MPI_Fint *error) { \
    static __typeof__(name) *next;                                                                        \
    if (!next) next = fs_next(#name, __builtin_return_address(0));                                        \
    next(comm, key, value, found, error);                                                                 \
    int32_t *global = global_attribute(*key - FORTRAN_KEY_OFFSET);                                        \
    if (global && *found) *value = *global;                                                               \
  }

FORTRAN_GET_ATTR(mpi_comm_get_attr_, MPI_Aint)
FORTRAN_GET_ATTR(pmpi_comm_get_attr_, MPI_Aint)
FORTRAN_GET_ATTR(mpi_comm_get_attr_f08_, MPI_Aint)
FORTRAN_GET_ATTR(mpi_attr_get_, MPI_Fint)
FORTRAN_GET_ATTR(pmpi_attr_get_, MPI_Fint)
