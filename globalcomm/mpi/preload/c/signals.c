/* A thread that is in the core runs on a small Go stack, which a signal handler would
 * overflow. So once the core is loaded, every handler uses the alternate stack. */
#include "layer.h"

#include <dlfcn.h>
#include <signal.h>

enum { STACK_SIZE = 1 << 20 };

static int guarding;

FS_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  static int (*next)(int, const struct sigaction *, struct sigaction *);
  if (!next) next = dlsym(RTLD_NEXT, "sigaction");
  if (!guarding || !action) return next(number, action, old);
  struct sigaction guarded = *action;
  guarded.sa_flags |= SA_ONSTACK;
  return next(number, &guarded, old);
}

/* The C library's signal does not call the sigaction above. */
FS_EXPORT sighandler_t signal(int number, sighandler_t handler) {
  static sighandler_t (*next)(int, sighandler_t);
  if (!next) next = dlsym(RTLD_NEXT, "signal");
  sighandler_t old = next(number, handler);
  struct sigaction action;
  if (guarding && old != SIG_ERR && sigaction(number, NULL, &action) == 0) sigaction(number, &action, NULL);
  return old;
}

/* Go would give the thread a stack of only 32 KiB. */
void fs_guard_signals(void) {
  stack_t stack;
  if (sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE) {
    stack = (stack_t){.ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE};
    if (stack.ss_sp) sigaltstack(&stack, NULL);
  }
  guarding = 1;
}
