/* The bytes of sends and collectives. Only arguments that count on this rank are read: the others
 * may be anything. */
#include "runtimes/mpi/mpi.h"

struct side {
    char count, counts, type, types; /* letters */
};

static const struct side sent = { 'n', 'v', 't', 'w' }, received = { 'N', 'V', 'T', 'W' };

static int64_t count_for(const struct gsm_call *call, struct side side, int rank)
{
    const gsr_word *count = gsm_argument(call, side.count);
    bool is_long = call->function->has_long_counts;

    if (count)
        return is_long ? (int64_t)*count : (int32_t)*count;

    const void *counts = gsr_pointer(*gsm_argument(call, side.counts));

    return is_long ? ((const int64_t *)counts)[rank] : ((const int32_t *)counts)[rank];
}

static int64_t block_for(const struct gsm_call *call, struct side side, int rank)
{
    const gsr_word *type = gsm_argument(call, side.type);

    return gsm_bytes_of(count_for(call, side, rank),
                        type ? *type
                             : gsm_handle_at(*gsm_argument(call, side.types), (size_t)rank));
}

static int64_t all_blocks(const struct gsm_call *call, struct side side, int ranks)
{
    const gsr_word *type = gsm_argument(call, side.type);
    int64_t sum = 0;

    if (gsm_argument(call, side.count))
        return gsm_bytes_of(count_for(call, side, 0) * ranks, *type);
    for (int rank = 0; rank < ranks; rank++) {
        int64_t part = type ? count_for(call, side, rank) : block_for(call, side, rank);

        if (part == GS_REC_NONE)
            return part;
        sum += part;
    }
    return type ? gsm_bytes_of(sum, *type) : sum;
}

static bool is_in_place(const struct gsm_call *call, char buffer)
{
    return gsm_argument(call, buffer) && *gsm_argument(call, buffer) == gsm_abi->in_place;
}

int64_t gsm_bytes_moved(const struct gsm_call *call)
{
    const struct gsm_communicator *communicator = call->message.communicator;

    if (call->sort == GSM_SEND || call->sort == GSM_EXCHANGE)
        return (int)*gsm_argument(call, 'p') == gsm_abi->no_process ? 0 : block_for(call, sent, 0);
    if (call->sort == GSM_ONE_BLOCK && !gsm_argument(call, 'C'))
        return block_for(call, sent, 0);
    /* Between two groups, most ranks on the root's side pass nothing that counts. */
    if (!communicator || communicator->members.has_two_groups)
        return GS_REC_NONE;

    const struct gsm_members *members = &communicator->members;
    struct side source = is_in_place(call, 'b') ? received : sent;

    switch (call->sort) {
    case GSM_ONE_BLOCK:
    case GSM_GATHER:
        return block_for(call, source, members->rank);
    case GSM_SCATTER:
        return block_for(call, is_in_place(call, 'B') ? sent : received, members->rank);
    case GSM_BLOCK_FOR_ALL:
        return all_blocks(call, source, members->own.count);
    default:
        return GS_REC_NONE;
    }
}
