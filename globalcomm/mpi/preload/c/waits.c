/* For the run's record: the time that a program waits in calls that the core never sees. */
#include "real.h"

enum { MAX_CREDIT_NS = 50 * 1000 * 1000 };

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
  if (waited) fs_report_wait(waited);
  return code;
}
