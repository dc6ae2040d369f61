/* Moves no data. It refuses a stream or id other than the user's, so that spoilt arguments show. */
#include "nccl_stand_in.h"

#include <stdlib.h>
#include <string.h>

enum {
    INVALID_ARGUMENT = 4
};

struct communicator {
    int size, rank;
};

/* As in NCCL, a split inside a group gives its handle when the group ends. */
static ncclComm_t *awaited;

static int make(ncclComm_t *comm, int size, int rank)
{
    *comm = malloc(sizeof(**comm));
    if (*comm)
        **comm = (struct communicator){ size, rank };
    return !*comm;
}

static int check(const void *stream)
{
    return strcmp(stream, "stream") == 0 ? 0 : INVALID_ARGUMENT;
}

int ncclCommInitRank(ncclComm_t *comm, int size, ncclUniqueId id, int rank)
{
    return id.internal[127] == 'z' ? make(comm, size, rank) : INVALID_ARGUMENT;
}

int ncclCommSplit(ncclComm_t comm, int colour, int key, ncclComm_t *out, void *config)
{
    (void)comm, (void)colour, (void)key, (void)config;
    *out = NULL;
    awaited = out;
    return 0;
}

int ncclCommDestroy(ncclComm_t comm)
{
    free(comm);
    return 0;
}

int ncclCommCount(ncclComm_t comm, int *size)
{
    *size = comm->size;
    return 0;
}

int ncclCommUserRank(ncclComm_t comm, int *rank)
{
    *rank = comm->rank;
    return 0;
}

int ncclAllReduce(const void *in, void *out, size_t count, int type, int operation, ncclComm_t comm,
                  void *stream)
{
    (void)in, (void)out, (void)count, (void)type, (void)operation, (void)comm;
    return ncclGroupStart() + ncclGroupEnd() + check(stream);
}

int ncclBroadcast(const void *in, void *out, size_t count, int type, int root, ncclComm_t comm,
                  void *stream)
{
    (void)in, (void)out, (void)count, (void)type, (void)root, (void)comm;
    return check(stream);
}

int ncclSend(const void *in, size_t count, int type, int peer, ncclComm_t comm, void *stream)
{
    (void)in, (void)count, (void)type, (void)peer, (void)comm;
    return check(stream);
}

int ncclRecv(void *out, size_t count, int type, int peer, ncclComm_t comm, void *stream)
{
    (void)out, (void)count, (void)type, (void)peer, (void)comm;
    return check(stream);
}

int ncclGroupStart(void)
{
    return 0;
}

int ncclGroupEnd(void)
{
    ncclComm_t *out = awaited;

    awaited = NULL;
    return out ? make(out, 1, 0) : 0;
}
