/* The twin of "farspan bench ops" for any MPI: the same operations, method and JSON.
 *
 * usage: ops REPETITIONS TEXT     (runs the operations whose names contain TEXT)
 *
 * An operation's time runs from a common start until the last rank is done, and
 * is the median of its repetitions. All ranks must be on one machine, whose clock
 * they share. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WARM_UPS = 2, CHECK_EVERY = 61 };
static const int64_t MILLISECOND = 1000000;

/* One rank's part in one repetition. */
struct trial {
    int rank, size;
    int words; /* the size in the operation's name */
    int salt;  /* differs at each repetition, so that no message repeats */
    uint64_t *in, *out;
};

static int64_t now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000 * MILLISECOND + t.tv_nsec;
}

static void sleep_until(int64_t when) {
    struct timespec t = {when / (1000 * MILLISECOND), when % (1000 * MILLISECOND)};
    while (now() < when)
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &t, NULL);
}

static int64_t latest(int64_t mine) {
    MPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
    return mine;
}

/* Word i of what a rank contributes. */
static uint64_t noise(const struct trial *t, int rank, int i) {
    uint64_t stream = (uint64_t)t->salt * t->size + rank;
    uint64_t z = ((stream << 32) + i + 1) * 0x9e3779b97f4a7c15;
    z = (z ^ z >> 31) * 0xbf58476d1ce4e5b9;
    return z ^ z >> 29;
}

/* Sends from the first rank to the last, which both stay out of MPI for a while. */
static void send_behind(struct trial *t, int64_t work) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (t->rank == 0)
        MPI_Isend(t->in, t->words, MPI_UINT64_T, t->size - 1, 0, MPI_COMM_WORLD, &request);
    else if (t->rank == t->size - 1)
        MPI_Irecv(t->out, t->words, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD, &request);
    sleep_until(now() + work);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void send_now(struct trial *t) { send_behind(t, 0); }
static void overlap(struct trial *t) { send_behind(t, 100 * MILLISECOND); }
static void barrier(struct trial *t) { (void)t, MPI_Barrier(MPI_COMM_WORLD); }
static void bcast(struct trial *t) { MPI_Bcast(t->in, t->words, MPI_UINT64_T, 0, MPI_COMM_WORLD); }

static void allreduce(struct trial *t) {
    MPI_Allreduce(t->in, t->out, t->words, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
}

static void allgather(struct trial *t) {
    MPI_Allgather(t->in, t->words, MPI_UINT64_T, t->out, t->words, MPI_UINT64_T, MPI_COMM_WORLD);
}

static void alltoall(struct trial *t) {
    MPI_Alltoall(t->in, t->words, MPI_UINT64_T, t->out, t->words, MPI_UINT64_T, MPI_COMM_WORLD);
}

/* Each of these says whether word i of the result is right. */
static int sent(const struct trial *t, int i) { return t->rank != t->size - 1 || t->out[i] == noise(t, 0, i); }
static int spread(const struct trial *t, int i) { return t->in[i] == noise(t, 0, i); }
static int gathered(const struct trial *t, int i) { return t->out[i] == noise(t, i / t->words, i % t->words); }

static int exchanged(const struct trial *t, int i) {
    return t->out[i] == noise(t, i / t->words, t->rank * t->words + i % t->words);
}

static int summed(const struct trial *t, int i) {
    uint64_t sum = 0;
    for (int rank = 0; rank < t->size; rank++)
        sum += noise(t, rank, i);
    return t->out[i] == sum;
}

static const struct operation {
    const char *name;
    int words;
    int for_each_rank; /* the buffers hold that many words for each rank */
    void (*run)(struct trial *);
    int (*right)(const struct trial *, int i);
} operations[] = {
    {"send-8B", 1, 0, send_now, sent},
    {"send-256KiB", 1 << 15, 0, send_now, sent},
    {"overlap-1MiB", 1 << 17, 0, overlap, sent},
    {"barrier", 0, 0, barrier, NULL},
    {"allreduce-8B", 1, 0, allreduce, summed},
    {"allreduce-1MiB", 1 << 17, 0, allreduce, summed},
    {"bcast-1MiB", 1 << 17, 0, bcast, spread},
    {"bcast-8MiB", 1 << 20, 0, bcast, spread}, /* only if named in full */
    {"allgather-32KiB", 1 << 12, 1, allgather, gathered},
    {"alltoall-1KiB", 1 << 7, 1, alltoall, exchanged},
};

static void fail(const char *name, const char *why) {
    fprintf(stderr, "%s: %s\n", name, why);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static int by_time(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

static int64_t median_time(const struct operation *op, struct trial *t, int repetitions) {
    const int64_t least_lead = 150 * MILLISECOND;
    int64_t lead = least_lead, times[WARM_UPS + repetitions];
    int length = op->words * (op->for_each_rank ? t->size : 1);
    t->words = op->words;
    t->in = calloc(2 * length + 1, sizeof *t->in);
    if (!t->in)
        fail(op->name, "out of memory");
    t->out = t->in + length;

    for (int n = 0; n < WARM_UPS + repetitions; n++, t->salt++) {
        for (int i = 0; i < length; i++)
            t->in[i] = noise(t, t->rank, i);
        int64_t start = latest(now() + lead);
        int64_t agreeing = now() - (start - lead);
        sleep_until(start);
        op->run(t);
        times[n] = latest(now() - start);
        for (int i = length - 1; i >= 0; i -= CHECK_EVERY)
            if (!op->right(t, i))
                fail(op->name, "wrong data arrived");
        /* A rank that heard of the start too late would count against the operation. */
        lead = latest(2 * agreeing > least_lead ? 2 * agreeing : least_lead);
    }
    free(t->in);
    qsort(times + WARM_UPS, repetitions, sizeof *times, by_time);
    return times[WARM_UPS + repetitions / 2];
}

int main(int argc, char **argv) {
    struct trial t = {0};
    const char *comma = "";
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &t.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &t.size);
    if (argc != 3 || atoi(argv[1]) < 1 || t.size < 2)
        fail("usage", "ops REPETITIONS TEXT, on at least two ranks");

    if (t.rank == 0)
        printf("{\"ms\": {");
    for (size_t i = 0; i < sizeof operations / sizeof *operations; i++) {
        if (!strstr(operations[i].name, argv[2]) || (operations[i].words > 1 << 17 && strcmp(operations[i].name, argv[2])))
            continue;
        int64_t took = median_time(&operations[i], &t, atoi(argv[1]));
        if (t.rank == 0)
            printf("%s\"%s\": %.3f", comma, operations[i].name, (double)took / MILLISECOND);
        comma = ", ";
    }
    if (t.rank == 0)
        printf("}}\n");
    return MPI_Finalize();
}
