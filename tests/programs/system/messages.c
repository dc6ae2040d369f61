/* For two ranks. With the word "hang", rank 1 waits for a message that never comes. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* GCC takes MPICH's MPI_STATUSES_IGNORE for an array that is too small. */
static MPI_Status *volatile ignored = MPI_STATUSES_IGNORE;
static int rank, other;
static double in[100], out[100];

static void blocking(void)
{
    MPI_Status status;
    MPI_Message matched;

    if (rank == 0) {
        MPI_Send(out, 10, MPI_DOUBLE, 1, 7, MPI_COMM_WORLD);
        MPI_Send(out, 3, MPI_INT, 1, 8, MPI_COMM_WORLD);
    } else {
        MPI_Recv(in, 100, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, ignored);
        MPI_Mprobe(MPI_ANY_SOURCE, 8, MPI_COMM_WORLD, &matched, &status);
        MPI_Mrecv(in, 50, MPI_INT, &matched, &status);
        printf("tag %d from %d\n", status.MPI_TAG, status.MPI_SOURCE);
    }
    MPI_Sendrecv(out, 1 + rank, MPI_INT, other, 9, in, 9, MPI_INT, MPI_ANY_SOURCE, 9,
                 MPI_COMM_WORLD, ignored);
}

/* Each rank's number there is the other's in the world. */
static void nonblocking(MPI_Comm reversed)
{
    MPI_Request requests[40];
    int index, is_done = 0;

    for (int i = 0; i < 20; i++) {
        MPI_Irecv(in + 4 * i, 32, MPI_BYTE, MPI_ANY_SOURCE, 100 + i, reversed, &requests[i]);
        MPI_Isend(out, i, MPI_BYTE, rank, 100 + i, reversed, &requests[20 + i]);
    }
    MPI_Waitany(1, &requests[39], &index, ignored);
    while (!is_done)
        MPI_Test(&requests[0], &is_done, ignored);
    MPI_Waitall(40, requests, ignored);

    MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 999, reversed, &requests[0]);
    MPI_Test(&requests[0], &is_done, ignored);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], ignored);
}

static void persistent(void)
{
    MPI_Request requests[2];

    MPI_Recv_init(in, 100, MPI_DOUBLE, MPI_ANY_SOURCE, 50, MPI_COMM_WORLD, &requests[0]);
    MPI_Send_init(out, 2, MPI_DOUBLE, other, 50, MPI_COMM_WORLD, &requests[1]);
    for (int i = 0; i < 3; i++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, ignored);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void collectives(MPI_Comm reversed)
{
    const int counts[] = { 1, 3 }, offsets[] = { 0, 1 };
    MPI_Request request;

    MPI_Bcast(out, 5, MPI_INT, 0, reversed);
    MPI_Allreduce(out, in, 4, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, offsets, MPI_INT,
                   MPI_COMM_WORLD);
    MPI_Gather(out, 2, MPI_INT, in, 2, rank == 0 ? MPI_INT : MPI_DATATYPE_NULL, 0, MPI_COMM_WORLD);
    MPI_Ialltoall(out, 3, MPI_INT, in, 3, MPI_INT, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, ignored);
}

static void communicators(void)
{
    MPI_Comm made[4];

    MPI_Comm_dup(MPI_COMM_WORLD, &made[0]);
    MPI_Comm_dup(MPI_COMM_WORLD, &made[1]);
    MPI_Comm_split(MPI_COMM_WORLD, rank, 0, &made[2]);
    MPI_Intercomm_create(made[2], 0, MPI_COMM_WORLD, other, 77, &made[3]);
    for (int i = 0; i < 4; i++) {
        MPI_Barrier(made[i]);
        MPI_Comm_free(&made[i]);
    }
}

int main(int count, char **words)
{
    MPI_Comm reversed;

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    other = 1 - rank;
    if (count > 1 && strcmp(words[1], "hang") == 0 && rank == 1) {
        alarm(1);
        MPI_Recv(in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, ignored);
    }
    MPI_Comm_split(MPI_COMM_WORLD, 0, other, &reversed);
    blocking();
    nonblocking(reversed);
    persistent();
    collectives(reversed);
    communicators();
    MPI_Comm_free(&reversed);
    return MPI_Finalize();
}
