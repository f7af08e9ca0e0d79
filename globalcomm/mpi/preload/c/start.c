/* Loading the core, and joining and leaving the job. */
#include "real.h"

#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

struct fs_shared fs_shared;
int fs_joined;

static struct {
  void (*join)(const char *seat, intptr_t constants, intptr_t call_native);
  int (*call)(int function, intptr_t *args, intptr_t *comm);
  void (*waited)(int64_t nanoseconds);
  void (*leave)(void);
  void (*fail)(const char *seat, const char *cause);
} core;

static const char *seat(void) { return getenv("FARSPAN_SEAT"); }

static const char *file_of(const void *code) {
  Dl_info info;
  return dladdr(code, &info) && info.dli_fname ? info.dli_fname : "?";
}

/* The core lies beside the layer. It is loaded late, because Go does not survive a fork. */
static void load_core(void) {
  if (core.join) return;
  const char *layer = file_of(&fs_joined), *name = strrchr(layer, '/');
  char path[4096];
  snprintf(path, sizeof path, "%.*s/libfarspan-core.so", name ? (int)(name - layer) : 0, layer);

  /* Go's threads inherit this mask, so the program's signals go to its own. */
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (!library) {
    fprintf(stderr, "farspan: %s\n", dlerror());
    _exit(1);
  }
  fs_guard_signals();
  core.join = dlsym(library, "farspan_join");
  core.call = dlsym(library, "farspan_call");
  core.waited = dlsym(library, "farspan_waited");
  core.leave = dlsym(library, "farspan_leave");
  core.fail = dlsym(library, "farspan_fail");
}

void fs_fail(const char *format, ...) {
  char cause[2048];
  va_list args;
  va_start(args, format);
  vsnprintf(cause, sizeof cause, format, args);
  va_end(args);
  load_core();
  core.fail(seat(), cause);
  abort();
}

void fs_unsupported(const char *function) {
  fs_fail("%s: it is not supported on a communicator or group that spans sites", function);
}

int fs_core(int function, MPI_Comm comm, intptr_t *args) {
  intptr_t blamed = (intptr_t)comm;
  int code = core.call(function, args, &blamed);
  if ((MPI_Comm)blamed != MPI_COMM_NULL) real_MPI_Comm_call_errhandler((MPI_Comm)blamed, code);
  return code;
}

void fs_report_wait(int64_t nanoseconds) { core.waited(nanoseconds); }

/* Looks a symbol up in a loaded file and in what it depends on. */
static void *symbol_of(const char *file, const char *symbol) {
  void *library = *file ? dlopen(file, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (!library) return NULL;
  void *found = dlsym(library, symbol);
  dlclose(library);
  return found;
}

void *fs_next(const char *symbol, const void *caller) {
  void *found = dlsym(RTLD_NEXT, symbol);
  return found ? found : symbol_of(file_of(caller), symbol); /* which was loaded privately, as Python does */
}

static int list_file(struct dl_phdr_info *info, size_t size, void *list) {
  (void)size;
  if (strstr(info->dlpi_name, "mpi")) fprintf(list, "%s%c", info->dlpi_name, 0);
  return 0;
}

/* The layer brings its own MPI along, so a program that uses another has two. Its handles would crash ours. */
static void check_vendor(void) {
  char *files;
  size_t size;
  FILE *list = open_memstream(&files, &size);
  dl_iterate_phdr(list_file, list);
  fclose(list);
  const char *layer = file_of(&fs_joined), *first = NULL;
  for (const char *file = files; file < files + size; file += strlen(file) + 1) {
    const void *init = symbol_of(file, "PMPI_Init");
    const char *owner = init ? file_of(init) : layer;
    if (strcmp(owner, layer) == 0) continue;
    if (first && strcmp(first, owner) != 0)
      fs_fail("farspan's layer was built for another MPI than the program uses (both %s and %s are loaded): "
              "name the program's compiler wrapper with --mpicc", first, owner);
    first = owner;
  }
  free(files);
}

static int leave(MPI_Comm comm, int key, void *value, void *state) {
  (void)comm, (void)key, (void)value, (void)state;
  core.leave();
  return MPI_SUCCESS;
}

static int join(int code) {
  if (code != MPI_SUCCESS || !seat()) return code;
  MPI_Comm parent;
  real_MPI_Comm_get_parent(&parent);
  if (parent != MPI_COMM_NULL) return code; /* a spawned process belongs to its site alone */

  load_core();
  core.join(seat(), (intptr_t)fs_constants(), (intptr_t)fs_call_native);
  fs_joined = 1;
  unsetenv("FARSPAN_SEAT"); /* nor does a program that this one starts belong to the job */

  /* MPI_Finalize first deletes the attributes of MPI_COMM_SELF, the oldest last. The program's own may still communicate. */
  int key;
  real_MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leave, &key, NULL);
  real_MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  return real_MPI_Comm_free_keyval(&key);
}

int site_Init(int *argc, char ***argv) {
  if (seat()) check_vendor();
  return join(real_MPI_Init(argc, argv));
}

int site_Init_thread(int *argc, char ***argv, int required, int *provided) {
  if (seat()) check_vendor();
  return join(real_MPI_Init_thread(argc, argv, required, provided));
}

#if MPI_VERSION >= 4
/* A session's world would be this site alone. */
int site_Group_from_session_pset(MPI_Session session, const char *name, MPI_Group *group) {
  if ((fs_joined ? fs_spans(MPI_COMM_WORLD) : seat() != NULL) && name && strcasecmp(name, "mpi://SELF") != 0)
    fs_unsupported("MPI_Group_from_session_pset");
  return real_MPI_Group_from_session_pset(session, name, group);
}
#endif
