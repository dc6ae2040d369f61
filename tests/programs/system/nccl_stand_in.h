/* The part of NCCL's interface that its stand-in has. */
#ifndef GS_TESTS_NCCL_STAND_IN_H
#define GS_TESTS_NCCL_STAND_IN_H

#include <stddef.h>

typedef struct communicator *ncclComm_t;
typedef struct {
    char internal[128];
} ncclUniqueId;

enum {
    ncclInt64 = 4,
    ncclFloat32 = 7,
    ncclBfloat16 = 9
};

int ncclCommInitRank(ncclComm_t *comm, int size, ncclUniqueId id, int rank);
int ncclCommSplit(ncclComm_t comm, int colour, int key, ncclComm_t *out, void *config);
int ncclCommDestroy(ncclComm_t comm);
int ncclCommCount(ncclComm_t comm, int *size);
int ncclCommUserRank(ncclComm_t comm, int *rank);
int ncclAllReduce(const void *in, void *out, size_t count, int type, int operation, ncclComm_t comm,
                  void *stream);
int ncclBroadcast(const void *in, void *out, size_t count, int type, int root, ncclComm_t comm,
                  void *stream);
int ncclSend(const void *in, size_t count, int type, int peer, ncclComm_t comm, void *stream);
int ncclRecv(void *out, size_t count, int type, int peer, ncclComm_t comm, void *stream);
int ncclGroupStart(void);
int ncclGroupEnd(void);

#endif
