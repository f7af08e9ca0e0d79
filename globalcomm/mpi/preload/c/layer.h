/* What the hand-written and the generated parts of the layer share. */
#define _GNU_SOURCE
#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include <float.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef MPICH
#define FS_MPICH 1
#else
#define FS_MPICH 0
#endif
#ifndef MPIX_COMM_TYPE_NEIGHBORHOOD
#define MPIX_COMM_TYPE_NEIGHBORHOOD INT32_MIN
#endif

#define FS_EXPORT __attribute__((visibility("default")))

_Static_assert(sizeof(intptr_t) == 8, "the layer needs a 64-bit machine");
_Static_assert(MPI_VERSION >= 3, "the layer needs MPI 3 or later");
_Static_assert(sizeof(MPI_Status) <= 64, "a status does not fit the core's frame");
_Static_assert(sizeof(MPI_Comm) == sizeof(MPI_Request) && sizeof(MPI_Comm) == sizeof(MPI_Datatype), "handles differ in size");

#pragma GCC visibility push(hidden)

/* Written by the core. */
extern struct fs_shared {
  const uint32_t *rings;         /* of the rank's bell */
  volatile uint32_t quiet_rings; /* when no message from another site was waiting */
  volatile int32_t busy;         /* work that advances only within the core's calls */
  int32_t tag_ub, appnum, world_ranks, recording;
} fs_shared;

extern int fs_joined;

/* Notes map handles to words, and are read without a lock. An entry is never removed:
 * vendors reuse handles, so there are only as many as were ever in use at once.
 *
 *   fs_comms     0 within one site; otherwise an array: the number of peers, each one's native rank or -1,
 *                and then each native rank's number as a peer
 *   fs_groups    FS_TOKEN if it has a rank at another site
 *   fs_requests  FS_TOKEN if it is the core's; or 1 + the source, for a receive whose native source differs
 *   fs_messages  the same */
enum { FS_TOKEN = -1, FS_BUCKET_BITS = 16 };

struct fs_entry {
  intptr_t handle, value;
  struct fs_entry *next;
};

typedef struct fs_entry *fs_notes[1 << FS_BUCKET_BITS];
extern fs_notes fs_comms, fs_groups, fs_requests, fs_messages;

static inline struct fs_entry **fs_bucket(struct fs_entry **notes, intptr_t handle) {
  return &notes[(uint64_t)handle * 0x9e3779b97f4a7c15u >> (64 - FS_BUCKET_BITS)];
}

static inline struct fs_entry *fs_find(struct fs_entry **notes, intptr_t handle) {
  struct fs_entry *e = __atomic_load_n(fs_bucket(notes, handle), __ATOMIC_ACQUIRE);
  while (e && e->handle != handle) e = e->next;
  return e;
}

static inline intptr_t fs_noted(struct fs_entry **notes, intptr_t handle) {
  struct fs_entry *e = fs_find(notes, handle);
  return e ? __atomic_load_n(&e->value, __ATOMIC_ACQUIRE) : 0;
}

void fs_note(struct fs_entry **notes, intptr_t handle, intptr_t value);

static inline const int32_t *fs_ranks(MPI_Comm comm) { return (const int32_t *)fs_noted(fs_comms, (intptr_t)comm); }
static inline int fs_spans(MPI_Comm comm) { return fs_ranks(comm) != NULL; }
static inline int fs_group_spans(MPI_Group group) { return fs_noted(fs_groups, (intptr_t)group) != 0; }
static inline int fs_busy(void) { return fs_shared.busy != 0; }

/* Whether a peer is for the core to reach. */
static inline int fs_far(MPI_Comm comm, int peer) {
  const int32_t *ranks = fs_ranks(comm);
  return ranks && (peer == MPI_ANY_SOURCE || peer >= ranks[0] || (peer >= 0 && ranks[1 + peer] < 0));
}

/* The native rank of any other peer. */
static inline int fs_native(MPI_Comm comm, int peer) {
  const int32_t *ranks = fs_ranks(comm);
  return ranks && peer >= 0 ? ranks[1 + peer] : peer;
}

/* The note for a receive. */
static inline intptr_t fs_source(int source, int native) { return source == native ? 0 : source + 1; }

/* Corrects a native status by such a note. An empty status has no source. */
static inline void fs_restore(MPI_Status *status, intptr_t note) {
  if (note > 0 && status != MPI_STATUS_IGNORE && status->MPI_SOURCE >= 0) status->MPI_SOURCE = (int)note - 1;
}

static inline int fs_tokens(int count, const MPI_Request *requests) {
  for (int i = 0; requests && i < count; i++)
    if (fs_noted(fs_requests, (intptr_t)requests[i]) == FS_TOKEN) return 1;
  return 0;
}

/* A call within the site may take less than a true clock takes to read. This one moves in ticks of a few
 * milliseconds. A call is charged the ticks that fall within it, which is right on average. See waits.c. */
extern struct fs_clock {
  _Alignas(64) int64_t copy; /* of the kernel's, or 0 */
  uint32_t calls;            /* timed so far; threads may lose some */
} fs_clock;

int64_t fs_kernel_now(void);

static inline int64_t fs_now(void) {
  int64_t copy = __atomic_load_n(&fs_clock.copy, __ATOMIC_RELAXED);
  return copy ? copy : fs_kernel_now();
}

static inline uint32_t fs_calls(void) { return __atomic_load_n(&fs_clock.calls, __ATOMIC_RELAXED); }
static inline void fs_count_call(void) { __atomic_store_n(&fs_clock.calls, fs_calls() + 1, __ATOMIC_RELAXED); }

/* fs_charge counts a wait, and tells the core by way of fs_report_wait. */
void fs_charge(int64_t nanoseconds);
void fs_report_wait(int64_t nanoseconds);

/* These end a call that blocks, and one that polls. They return its code. */
static inline int fs_waited(int64_t began, int code) {
  int64_t now = fs_now();
  fs_count_call();
  if (__builtin_expect(now > began, 0)) fs_charge(now - began);
  return code;
}

int fs_polled(int64_t began, int code, const int *found);

/* Calls a function of the core's table, and then comm's error handler if need be. */
int fs_core(int function, MPI_Comm comm, intptr_t *args);
_Noreturn void fs_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void fs_unsupported(const char *function);

/* malloc, which ends the job if it fails. */
void *fs_allocate(size_t size);

/* Returns the definition that the layer hides, as the code at caller would otherwise find it. */
void *fs_next(const char *symbol, const void *caller);
void fs_guard_signals(void);

/* Returns the types that one is made of, in memory to be freed. */
MPI_Datatype *fs_type_parts(MPI_Datatype type, int *combiner, int *count);

/* Generated: the core's way to call C, and the values of its constants. */
intptr_t fs_call_native(int function, const intptr_t *args);
const intptr_t *fs_constants(void);

/* quick_X is tried before the core, and reports whether it has done MPI_X. */
int quick_Recv(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm, MPI_Status *status, int *code);

/* site_X is MPI_X within the site. Those that need no more than their peers translated are generated. */
int site_Init(int *argc, char ***argv);
int site_Init_thread(int *argc, char ***argv, int required, int *provided);
int site_Comm_get_attr(MPI_Comm comm, int key, void *value, int *found);
int site_Attr_get(MPI_Comm comm, int key, void *value, int *found);
int site_Wait(MPI_Request *request, MPI_Status *status);
int site_Test(MPI_Request *request, int *done, MPI_Status *status);
int site_Request_get_status(MPI_Request request, int *done, MPI_Status *status);
int site_Waitany(int count, MPI_Request *requests, int *index, MPI_Status *status);
int site_Testany(int count, MPI_Request *requests, int *index, int *done, MPI_Status *status);
int site_Waitall(int count, MPI_Request *requests, MPI_Status *statuses);
int site_Testall(int count, MPI_Request *requests, int *done, MPI_Status *statuses);
int site_Waitsome(int count, MPI_Request *requests, int *completed, int *indices, MPI_Status *statuses);
int site_Testsome(int count, MPI_Request *requests, int *completed, int *indices, MPI_Status *statuses);
int site_Mrecv(void *buffer, int count, MPI_Datatype type, MPI_Message *message, MPI_Status *status);
int site_Imrecv(void *buffer, int count, MPI_Datatype type, MPI_Message *message, MPI_Request *request);
#if MPI_VERSION >= 4
int site_Mrecv_c(void *buffer, MPI_Count count, MPI_Datatype type, MPI_Message *message, MPI_Status *status);
int site_Imrecv_c(void *buffer, MPI_Count count, MPI_Datatype type, MPI_Message *message, MPI_Request *request);
int site_Group_from_session_pset(MPI_Session session, const char *name, MPI_Group *group);
#endif

#pragma GCC visibility pop
