/* The requests that are under way. Sends that end at once all get the same handle from the library,
 * so those are told apart by where the program keeps them, or else taken in order. */
#include <stdlib.h>

#include "runtimes/mpi/mpi.h"

enum {
    BUCKETS = 4093,
    MOST_NAMESAKES = 256, /* that are searched for the place */
};

static struct bucket {
    struct gsm_request *first, *last;
} buckets[BUCKETS];

void gsm_add_request(const struct gsm_request *request)
{
    struct bucket *bucket = &buckets[request->handle % BUCKETS];
    struct gsm_request *added = malloc(sizeof(*added));

    if (!added)
        return;
    *added = *request;
    added->next = NULL;
    gsm_hold(added->message.communicator);
    *(bucket->last ? &bucket->last->next : &bucket->first) = added;
    bucket->last = added;
}

struct gsm_request *gsm_find_request(gsr_word handle, gsr_word place, bool is_matched_message)
{
    struct gsm_request *oldest = NULL;
    size_t namesakes = 0;

    for (struct gsm_request *each = buckets[handle % BUCKETS].first;
         each && namesakes < MOST_NAMESAKES; each = each->next) {
        if (each->handle != handle || (each->sort == GSM_PROBE) != is_matched_message)
            continue;
        if (each->place == place)
            return each;
        oldest = namesakes++ ? oldest : each;
    }
    return oldest;
}

void gsm_remove_request(struct gsm_request *request)
{
    struct bucket *bucket = &buckets[request->handle % BUCKETS];
    struct gsm_request *before = NULL;

    for (struct gsm_request *each = bucket->first; each != request; each = each->next)
        before = each;
    *(before ? &before->next : &bucket->first) = request->next;
    if (bucket->last == request)
        bucket->last = before;
    gsm_release(request->message.communicator);
    free(request);
}
