/* Notes on handles, and the statuses that depend on them. */
#include "real.h"

fs_notes fs_comms, fs_groups, fs_requests, fs_messages;

void *fs_allocate(size_t size) {
  void *memory = malloc(size ? size : 1);
  if (!memory) fs_fail("out of memory for %zu bytes", size);
  return memory;
}

/* Only a handle's owner notes it, so two threads never add the same one. */
void fs_note(struct fs_entry **notes, intptr_t handle, intptr_t value) {
  struct fs_entry *e = fs_find(notes, handle);
  if (e) {
    __atomic_store_n(&e->value, value, __ATOMIC_RELEASE);
  } else if (value) {
    struct fs_entry **bucket = fs_bucket(notes, handle);
    e = fs_allocate(sizeof *e);
    *e = (struct fs_entry){handle, value, __atomic_load_n(bucket, __ATOMIC_ACQUIRE)};
    while (!__atomic_compare_exchange_n(bucket, &e->next, e, 1, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE)) {}
  }
}

/* Notes are read before the native call: after it, another thread may have the handle. */
static intptr_t request_note(const MPI_Request *request) { return request ? fs_noted(fs_requests, (intptr_t)*request) : 0; }
static intptr_t message_note(const MPI_Message *message) { return message ? fs_noted(fs_messages, (intptr_t)*message) : 0; }

int site_Wait(MPI_Request *request, MPI_Status *status) {
  intptr_t note = request_note(request);
  int code = real_MPI_Wait(request, status);
  fs_restore(status, note);
  return code;
}

int site_Test(MPI_Request *request, int *done, MPI_Status *status) {
  intptr_t note = request_note(request);
  int code = real_MPI_Test(request, done, status);
  if (note && *done) fs_restore(status, note);
  return code;
}

int site_Request_get_status(MPI_Request request, int *done, MPI_Status *status) {
  intptr_t note = request_note(&request);
  int code = real_MPI_Request_get_status(request, done, status);
  if (request == MPI_REQUEST_NULL && status != MPI_STATUS_IGNORE) status->MPI_ERROR = code; /* Open MPI leaves it unset */
  if (note && *done) fs_restore(status, note);
  return code;
}

/* The notes of several requests. */
struct sources {
  int count; /* 0 if the statuses are ignored */
  intptr_t *notes, few[32];
};

static void recall(struct sources *s, int count, const MPI_Request *requests, const MPI_Status *statuses) {
  s->count = count < 0 || !requests || statuses == MPI_STATUSES_IGNORE || statuses == MPI_STATUS_IGNORE ? 0 : count;
  s->notes = (size_t)s->count <= sizeof s->few / sizeof *s->few ? s->few : fs_allocate(s->count * sizeof *s->notes);
  for (int i = 0; i < s->count; i++) s->notes[i] = request_note(&requests[i]);
}

/* Corrects the statuses of the requests with the given indices or, without any, of all. */
static int restore(struct sources *s, int code, int completed, const int *indices, MPI_Status *statuses) {
  for (int i = 0; i < completed && i < s->count; i++) {
    int index = indices ? indices[i] : i;
    if (index >= 0 && index < s->count) fs_restore(&statuses[i], s->notes[index]);
  }
  if (s->notes != s->few) free(s->notes);
  return code;
}

int site_Waitany(int count, MPI_Request *requests, int *index, MPI_Status *status) {
  struct sources s;
  recall(&s, count, requests, status);
  return restore(&s, real_MPI_Waitany(count, requests, index, status), 1, index, status);
}

int site_Testany(int count, MPI_Request *requests, int *index, int *done, MPI_Status *status) {
  struct sources s;
  recall(&s, count, requests, status);
  return restore(&s, real_MPI_Testany(count, requests, index, done, status), 1, index, status);
}

int site_Waitall(int count, MPI_Request *requests, MPI_Status *statuses) {
  struct sources s;
  recall(&s, count, requests, statuses);
  return restore(&s, real_MPI_Waitall(count, requests, statuses), count, NULL, statuses);
}

int site_Testall(int count, MPI_Request *requests, int *done, MPI_Status *statuses) {
  struct sources s;
  recall(&s, count, requests, statuses);
  int code = real_MPI_Testall(count, requests, done, statuses);
  return restore(&s, code, code != MPI_SUCCESS || *done ? count : 0, NULL, statuses);
}

int site_Waitsome(int count, MPI_Request *requests, int *completed, int *indices, MPI_Status *statuses) {
  struct sources s;
  recall(&s, count, requests, statuses);
  int code = real_MPI_Waitsome(count, requests, completed, indices, statuses);
  return restore(&s, code, completed ? *completed : 0, indices, statuses);
}

int site_Testsome(int count, MPI_Request *requests, int *completed, int *indices, MPI_Status *statuses) {
  struct sources s;
  recall(&s, count, requests, statuses);
  int code = real_MPI_Testsome(count, requests, completed, indices, statuses);
  return restore(&s, code, completed ? *completed : 0, indices, statuses);
}

#define CLAIMED_RECEIVES(suffix, count_type)                                                                        \
  int site_Mrecv##suffix(void *buffer, count_type count, MPI_Datatype type, MPI_Message *message, MPI_Status *status) { \
    intptr_t note = message_note(message);                                                                          \
    int code = real_MPI_Mrecv##suffix(buffer, count, type, message, status);                                        \
    fs_restore(status, note);                                                                                       \
    return code;                                                                                                    \
  }                                                                                                                 \
  int site_Imrecv##suffix(void *buffer, count_type count, MPI_Datatype type, MPI_Message *message, MPI_Request *request) { \
    intptr_t note = message_note(message);                                                                          \
    int code = real_MPI_Imrecv##suffix(buffer, count, type, message, request);                                      \
    if (code == MPI_SUCCESS) fs_note(fs_requests, (intptr_t)*request, note);                                        \
    return code;                                                                                                    \
  }

CLAIMED_RECEIVES(, int)
#if MPI_VERSION >= 4
CLAIMED_RECEIVES(_c, MPI_Count)
#endif

/* From MPI 4 on, only the functions with large counts can take every type apart. */
MPI_Datatype *fs_type_parts(MPI_Datatype type, int *combiner, int *count) {
#if MPI_VERSION >= 4
  MPI_Count ints, addresses, counts, types;
  real_MPI_Type_get_envelope_c(type, &ints, &addresses, &counts, &types, combiner);
#else
  int ints, addresses, counts = 0, types;
  real_MPI_Type_get_envelope(type, &ints, &addresses, &types, combiner);
#endif
  *count = (int)types;
  if (types == 0) return NULL;
  MPI_Datatype *parts = fs_allocate(types * sizeof *parts);
  MPI_Aint *rest = fs_allocate((addresses + counts + ints) * sizeof *rest);
#if MPI_VERSION >= 4
  real_MPI_Type_get_contents_c(type, ints, addresses, counts, types, (int *)(rest + addresses + counts), rest, (MPI_Count *)(rest + addresses), parts);
#else
  real_MPI_Type_get_contents(type, ints, addresses, types, (int *)(rest + addresses), rest, parts);
#endif
  free(rest);
  return parts;
}
