/* Prints the microseconds that a message takes between ranks 0 and 1, in the fastest of many rounds.
 *
 * usage: pingpong BYTES TRIPS     (the round trips in each round) */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 100 };

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    int rank, size = atoi(argv[1]), trips = atoi(argv[2]);
    char *ball = calloc(size, 1);
    double best = 3600;
    MPI_Status status;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int round = 0; rank < 2 && round < ROUNDS; round++) {
        double start = MPI_Wtime();
        for (int i = 0; i < 2 * trips; i++) {
            if (i % 2 == rank)
                MPI_Send(ball, size, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
            else
                MPI_Recv(ball, size, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, &status);
        }
        double each = (MPI_Wtime() - start) / (2 * trips);
        best = each < best ? each : best;
    }
    if (rank == 0)
        printf("%.4f\n", best * 1e6);
    free(ball);
    return MPI_Finalize();
}
