/* A library for plugin_host, which acts as the rank of two that RANK names. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "nccl_stand_in.h"

const int may_be_unloaded = 1;
static char stream[] = "stream";

__attribute__((noinline)) static int average_gradients(ncclComm_t comm)
{
    return ncclAllReduce(NULL, NULL, 1000, ncclFloat32, 0, comm, stream) != 0;
}

int main(void)
{
    const char *variable = getenv("RANK");
    int rank = variable && *variable == '1', failures = 0;
    ncclComm_t world, alone;
    ncclUniqueId id;

    memset(&id, 'z', sizeof(id));
    if (ncclCommInitRank(&world, 2, id, rank))
        return 1;
    failures += average_gradients(world);

    /* As Python's ctypes would find it. */
    __typeof__(&ncclBroadcast) broadcast = (__typeof__(broadcast))dlsym(RTLD_NEXT, "ncclBroadcast");

    failures += broadcast(NULL, NULL, 5, ncclInt64, 1, world, stream);
    failures += ncclGroupStart();
    failures += ncclSend(NULL, 30, ncclBfloat16, 1 - rank, world, stream);
    failures += ncclRecv(NULL, 30, ncclBfloat16, 1 - rank, world, stream);
    failures += ncclGroupEnd();

    failures += ncclGroupStart();
    failures += ncclCommSplit(world, rank, 0, &alone, NULL);
    failures += ncclGroupEnd();
    failures += average_gradients(alone);
    failures += ncclCommDestroy(alone);
    return failures + ncclCommDestroy(world);
}
