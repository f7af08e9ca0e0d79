/* Prints the microseconds that 8 bytes take between ranks 0 and 1, in the fastest of many rounds. */
#include <mpi.h>
#include <stdio.h>

enum { ROUNDS = 100, TRIPS = 5000 };

int main(void) {
    int rank;
    double word = 0, best = 1;
    MPI_Status status;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; rank < 2 && round < ROUNDS; round++) {
        double start = MPI_Wtime();
        for (int i = 0; i < 2 * TRIPS; i++) {
            if (i % 2 == rank)
                MPI_Send(&word, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
            else
                MPI_Recv(&word, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, &status);
        }
        double each = (MPI_Wtime() - start) / (2 * TRIPS);
        best = each < best ? each : best;
    }
    if (rank == 0)
        printf("%.4f\n", best * 1e6);
    return MPI_Finalize();
}
