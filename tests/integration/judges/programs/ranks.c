/* Usage: ranks sum | abort | hang. Each rank first notes its pid in the file rank.N. */

#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void introduce(int rank)
{
    char name[32];
    snprintf(name, sizeof name, "rank.%d", rank);
    FILE *file = fopen(name, "w");
    fprintf(file, "%d\n", (int)getpid());
    fclose(file);
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    introduce(rank);

    long own = 0, total = 0;
    for (long n = rank; n < 1000; n += size)
        own += n * n;
    MPI_Allreduce(&own, &total, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    printf("rank %d of %d has %ld\n", rank, size, total);
    fflush(stdout);

    if (strcmp(argv[1], "abort") == 0 && rank == size - 1)
        MPI_Abort(MPI_COMM_WORLD, 7);
    if (strcmp(argv[1], "sum") != 0)
        sleep(600);
    return MPI_Finalize();
}
