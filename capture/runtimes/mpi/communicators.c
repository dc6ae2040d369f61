/* Gives each communicator an id on which its ranks agree without a message: the world's is 0, and
 * another's is a hash of its parent's id, its place among that one's children, and its members. */
#include <stdlib.h>
#include <string.h>

#include "runtimes/mpi/mpi.h"

enum {
    BUCKETS = 251
};

static struct gsm_communicator *buckets[BUCKETS];

/* How many communicators of these members were made without all of a parent's ranks. */
static struct assembly {
    struct assembly *next;
    int64_t members;
    uint64_t count;
} * assemblies[BUCKETS];

static struct gsm_communicator **link_to(gsr_word handle)
{
    struct gsm_communicator **link = &buckets[handle % BUCKETS];

    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

static void free_members(struct gsm_members *members)
{
    free(members->own.in_world);
    free(members->peers.in_world);
}

struct gsm_communicator *gsm_hold(struct gsm_communicator *communicator)
{
    if (communicator)
        communicator->references++;
    return communicator;
}

void gsm_release(struct gsm_communicator *communicator)
{
    if (communicator && !--communicator->references) {
        free_members(&communicator->members);
        free(communicator);
    }
}

void gsm_remove_communicator(gsr_word handle)
{
    struct gsm_communicator **link = link_to(handle), *gone = *link;

    if (gone)
        *link = gone->next;
    gsm_release(gone);
}

static struct gsm_communicator *insert(gsr_word handle, int64_t id, struct gsm_members members)
{
    struct gsm_communicator *added = malloc(sizeof(*added));

    if (!added) {
        free_members(&members);
        return NULL;
    }
    *added = (struct gsm_communicator){ NULL, handle, id, members, .references = 1 };
    return *link_to(handle) = added;
}

static int64_t rank_at(const struct gsm_ranks *ranks, int index)
{
    if (index < 0 || index >= ranks->count)
        return GS_REC_NONE;

    int rank = ranks->in_world ? ranks->in_world[index] : index;

    return rank < 0 ? GS_REC_NONE : rank;
}

int64_t gsm_world_rank(const struct gsm_communicator *communicator, int peer)
{
    if (!communicator)
        return GS_REC_NONE;

    const struct gsm_members *members = &communicator->members;

    return rank_at(members->has_two_groups ? &members->peers : &members->own, peer);
}

static int64_t hash_ranks(const struct gsm_ranks *ranks)
{
    int64_t hash = 0;

    for (int i = 0; i < ranks->count; i++)
        hash = rank_at(ranks, i) == GS_REC_NONE ? GS_REC_NONE
                                                : gsr_mix_id(hash, (uint64_t)rank_at(ranks, i));
    return hash;
}

/* The same from both sides of one that has two groups. */
static int64_t mix_members(int64_t id, const struct gsm_members *members)
{
    int64_t own = hash_ranks(&members->own), peers = hash_ranks(&members->peers);

    return own == GS_REC_NONE || peers == GS_REC_NONE ? GS_REC_NONE
                                                      : gsr_mix_id(id, (uint64_t)(own + peers));
}

static int64_t next_assembly(const struct gsm_members *members)
{
    int64_t hash = mix_members(1, members);
    struct assembly **link = &assemblies[(uint64_t)hash % BUCKETS];

    while (*link && (*link)->members != hash)
        link = &(*link)->next;
    if (!*link && (*link = malloc(sizeof(**link))))
        **link = (struct assembly){ NULL, hash };
    return *link ? gsr_mix_id(hash, ++(*link)->count) : GS_REC_NONE;
}

/* One whose making was not seen has no id, since its ranks may first use it in any order. */
struct gsm_communicator *gsm_find_communicator(gsr_word handle)
{
    struct gsm_communicator *found = *link_to(handle);
    struct gsm_members members;

    if (found || handle == gsm_abi->no_communicator || !gsm_read_members(handle, &members))
        return found;
    return insert(handle,
                  handle == gsm_abi->world  ? 0
                  : handle == gsm_abi->self ? mix_members(0, &members)
                                            : GS_REC_NONE,
                  members);
}

static bool copy_ranks(struct gsm_ranks *ranks)
{
    const int *original = ranks->in_world;
    size_t bytes = (size_t)ranks->count * sizeof(int);

    if (original && (ranks->in_world = malloc(bytes)))
        memcpy(ranks->in_world, original, bytes);
    return !original || ranks->in_world;
}

/* MPI_Comm_idup's result may not be asked about yet. */
static bool copy_members(const struct gsm_communicator *parent, struct gsm_members *members)
{
    *members = parent->members;

    bool has_own = copy_ranks(&members->own), has_peers = copy_ranks(&members->peers);

    if (!has_own || !has_peers)
        free_members(members);
    return has_own && has_peers;
}

void gsm_add_communicator(enum gsm_sort sort, struct gsm_communicator *parent, gsr_word handle)
{
    int64_t id = parent ? gsr_mix_id(parent->id, ++parent->children) : GS_REC_NONE;
    struct gsm_members members;

    gsm_remove_communicator(handle);
    if (handle == gsm_abi->no_communicator)
        return;
    if (sort == GSM_DUPLICATE ? parent && copy_members(parent, &members)
                              : gsm_read_members(handle, &members))
        insert(handle, sort == GSM_ASSEMBLE ? next_assembly(&members) : mix_members(id, &members),
               members);
}
