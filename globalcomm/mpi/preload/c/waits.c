/* For the run's record: the time that a program waits in calls that the core never sees. */
#include "real.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>

enum { DENSE_NS = 1500, COPY_NS = 4 * 1000 * 1000, MAX_CREDIT_NS = 50 * 1000 * 1000 };

struct fs_clock fs_clock;

int64_t fs_kernel_now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &t);
  return t.tv_sec * 1000000000 + t.tv_nsec;
}

/* Even the kernel's coarse clock takes some 7 ns, which is too much for calls that come under DENSE_NS apart.
 * While they do, a thread keeps a copy of it. That would not do at other times: a thread that shares the
 * rank's core tends to run when the rank sleeps or yields, so its ticks would favour the waits. */
static void *keep_copy(void *unused) {
  for (;;) {
    uint32_t before = fs_calls();
    nanosleep(&(struct timespec){.tv_nsec = COPY_NS}, NULL);
    int64_t copy = fs_calls() - before > COPY_NS / DENSE_NS / 2 ? fs_kernel_now() : 0;
    __atomic_store_n(&fs_clock.copy, copy, __ATOMIC_RELAXED);
    if (!copy) return unused;
  }
}

static void start_copy(int64_t now) {
  if (!__sync_bool_compare_and_swap(&fs_clock.copy, 0, now)) return;
  sigset_t all, before; /* the program's signals go to its own threads */
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread;
  if (pthread_create(&thread, NULL, keep_copy, NULL) == 0)
    pthread_detach(thread);
  else
    __atomic_store_n(&fs_clock.copy, 0, __ATOMIC_RELAXED);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void fs_charge(int64_t nanoseconds) {
  static __thread struct { int64_t time; uint32_t calls; } last;
  int64_t now = fs_now();
  if ((int64_t)(fs_calls() - last.calls) * DENSE_NS > now - last.time) start_copy(now);
  last.time = now, last.calls = fs_calls();
  fs_report_wait(nanoseconds);
}

/* A thread that spins on a poll waits between the calls too, but one that polls between pieces of
 * work does not. So in a run of polls that find nothing, the gaps count up to as much as the calls. */
static __thread __attribute__((tls_model("initial-exec"))) struct {
  int64_t last; /* when the last poll ended; 0 if it found something */
  int64_t credit;
} polls;

int fs_polled(int64_t began, int code, const int *found) {
  int64_t now = fs_now(), waited = now - began, gap = began - polls.last;
  if (gap > polls.credit) {
    polls.credit = 0;
  } else {
    polls.credit -= gap;
    waited += gap;
  }
  if (polls.credit < MAX_CREDIT_NS) polls.credit += now - began;
  polls.last = code == MPI_SUCCESS && !*found ? now : 0;
  if (waited > 0) fs_charge(waited);
  return code;
}
