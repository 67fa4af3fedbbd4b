/* A real MPI program that never joins. It prints its place in the job, and then acts on its
   argument: "abort" has its last rank call MPI_Abort, and "wait" waits for ever. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int rank, size, found, *program;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &program, &found);
    printf("rank %d of %d in program %d\n", rank, size, found ? *program : -1);
    MPI_Barrier(MPI_COMM_WORLD);
    if (argc > 1 && strcmp(argv[1], "abort") == 0 && rank == size - 1) {
        printf("negative density\n");
        MPI_Abort(MPI_COMM_WORLD, 3);
    }
    if (argc > 1) pause();
    MPI_Finalize();
    return 0;
}
