/* NCCL's and RCCL's calls, which have the same names and arguments. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runtimes/redirect.h"

/* A letter for each argument: `n` a count of `t`, a type; `p` the peer or root; `C` the
 * communicator, which is `X` if the call ends it, `S` if it splits it by `c`, a colour, and `K` if
 * it shrinks it; `O` where the new one goes; `A` an array of `l` new ones; `I` unique ids. */
/* clang-format off */
#define FUNCTIONS(X) \
    X(AllReduce, "--nt-C") X(Reduce, "--nt-pC") X(Bcast, "-ntpC") X(Broadcast, "--ntpC") \
    X(ReduceScatter, "--nt-C") X(AllGather, "--ntC") X(AlltoAll, "--ntC") X(AllToAll, "--ntC") \
    X(AllToAllv, "-------C") X(Gather, "--ntpC") X(Scatter, "--ntpC") X(Send, "-ntpC") \
    X(Recv, "-ntpC") X(GroupStart, "") X(GroupEnd, "") X(CommInitAll, "Al") \
    X(CommInitRankScalable, "O---I") X(CommSplit, "Sc-O") X(CommShrink, "K--O") \
    X(CommFinalize, "") X(CommDestroy, "X") X(CommAbort, "X")
/* clang-format on */

#define NUMBER(name, letters) name,
enum function {
    FUNCTIONS(NUMBER) CommInitRank,
    CommInitRankConfig,
    FUNCTION_COUNT
};

enum {
    IN_PROGRESS = 7, /* no failure, on a communicator that does not block */
    BIRTHS = 256,
};

struct unique_id {
    uint64_t words[16];
};

struct communicator {
    struct communicator *next;
    gsr_word handle;
    int64_t id, size, rank;
    uint64_t splits, shrinks;
};

static struct gsr_hook hooks[FUNCTION_COUNT];
static int (*count_ranks)(gsr_word, int *), (*own_rank)(gsr_word, int *);
static const char *api;
static uint32_t track, group_track;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct communicator *communicators;
/* In a group, or without blocking, a handle is stored some time after the call that makes it. */
static struct birth {
    gsr_word place;
    int64_t id;
} births[BIRTHS];
static size_t birth_count;

static struct communicator **link_to(gsr_word handle)
{
    struct communicator **link = &communicators;

    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

/* The place may be gone by now, so the kernel reads it. */
static int64_t id_at_birth(gsr_word handle)
{
    for (size_t age = 1; age <= BIRTHS; age++) {
        struct birth *birth = &births[(birth_count - age) % BIRTHS];
        gsr_word found = 0;
        struct iovec to = { &found, sizeof(found) };
        struct iovec from = { gsr_pointer(birth->place), sizeof(found) };

        if (birth->place && process_vm_readv(getpid(), &to, 1, &from, 1, 0) > 0 &&
            found == handle) {
            birth->place = 0;
            return birth->id;
        }
    }
    return GS_REC_NONE;
}

static struct communicator *find_or_add(gsr_word handle)
{
    struct communicator **link = link_to(handle);

    if (!*link && (*link = malloc(sizeof(**link))))
        **link =
            (struct communicator){ NULL, handle, id_at_birth(handle), GS_REC_NONE, GS_REC_NONE };
    return *link;
}

static void forget(gsr_word handle)
{
    struct communicator **link = link_to(handle), *gone = *link;

    if (gone)
        *link = gone->next;
    free(gone);
}

static void note_birth(gsr_word place, int64_t id)
{
    gsr_word handle = place ? *(const gsr_word *)gsr_pointer(place) : 0;

    for (size_t i = 0; i < BIRTHS; i++)
        births[i].place = births[i].place == place ? 0 : births[i].place;
    if (!handle) {
        births[birth_count++ % BIRTHS] = (struct birth){ place, id };
        return;
    }
    forget(handle);

    struct communicator *born = find_or_add(handle);

    if (born)
        born->id = id;
}

static int64_t id_of(const struct unique_id *unique)
{
    int64_t id = 0;

    for (size_t i = 0; unique && i < GSC_COUNT(unique->words); i++) {
        uint64_t word;

        memcpy(&word, (const char *)unique + i * sizeof(word), sizeof(word));
        id = gsr_mix_id(id, word);
    }
    return id;
}

/* Asking one that is not ready would spoil it, so this waits for its first use. */
static void describe(struct communicator *communicator, struct gs_rec_fields *fields)
{
    int size, rank;

    if (communicator->size == GS_REC_NONE && count_ranks && own_rank &&
        count_ranks(communicator->handle, &size) == 0 &&
        own_rank(communicator->handle, &rank) == 0) {
        communicator->size = size;
        communicator->rank = rank;
    }
    gs_rec_set(fields, GS_REC_COMMUNICATOR, communicator->id);
    gs_rec_set(fields, GS_REC_COMMUNICATOR_SIZE, communicator->size);
    gs_rec_set(fields, GS_REC_COMMUNICATOR_RANK, communicator->rank);
}

struct call {
    enum function function;
    gsr_word by_letter[128];
    int64_t new_id;
    struct gs_rec_fields fields;
};

/* Every rank makes the same splits of a communicator in the same order. */
static void read_communicator(struct call *call)
{
    const gsr_word *word = call->by_letter;
    gsr_word handle = word['C'] | word['S'] | word['K'];
    struct communicator *used = handle ? find_or_add(handle) : NULL;

    if (used && word['C'])
        describe(used, &call->fields);
    if (used && word['S'])
        call->new_id = gsr_mix_id(gsr_mix_id(used->id, ++used->splits), (uint32_t)word['c']);
    if (used && word['K'])
        call->new_id = gsr_mix_id(used->id, -++used->shrinks);
    if (word['I'])
        call->new_id = id_of(gsr_pointer(word['I']));
    if (word['A'])
        call->new_id = gsr_mix_id(getpid(), (uint64_t)gsc_now());
    if (word['X'])
        forget(word['X']);
}

static void read_message(struct call *call, const char *letters)
{
    static const uint8_t type_sizes[] = { 1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1 };
    uint32_t type = (uint32_t)call->by_letter['t'];

    if (strchr(letters, 'n') && type < GSC_COUNT(type_sizes))
        gs_rec_set(&call->fields, GS_REC_BYTES, (int64_t)(call->by_letter['n'] * type_sizes[type]));
    if (strchr(letters, 'p'))
        gs_rec_set(&call->fields, GS_REC_PEER, (int32_t)call->by_letter['p']);
}

/* A group's calls launch nothing until it ends, so a range holds them and that launch together. */
static bool begin(struct call *call, const char *letters, const gsr_word *arguments)
{
    gsc_load_unwinders();

    struct gsc_thread *thread = gsc_enter();

    if (!thread)
        return false;
    for (size_t i = 0; letters[i]; i++)
        call->by_letter[(size_t)letters[i]] = arguments[i];
    pthread_mutex_lock(&lock);
    read_communicator(call);
    pthread_mutex_unlock(&lock);
    read_message(call, letters);
    gs_rec_set(&call->fields, GS_REC_CORRELATION, gsc_new_correlation());
    if (call->by_letter['C'] && gsc_capturing())
        gs_rec_set(&call->fields, GS_REC_STACK_ID, gsc_stack(thread));
    if (call->function == GroupStart)
        gsc_begin(thread, group_track,
                  gsc_label(thread, &(struct gsc_label){ GS_REC_KIND_RANGE, GS_REC_PUSH_POP,
                                                         .name = "ncclGroup" }));
    gsc_begin(
        thread, track,
        gsc_label(thread, &(struct gsc_label){ GS_REC_KIND_CALL, .name = hooks[call->function].name,
                                               .variant = api }));
    gsc_leave(thread);
    return true;
}

static int end(struct call *call, bool has_begun, int result)
{
    struct gsc_thread *thread = has_begun ? gsc_enter() : NULL;
    const gsr_word *word = call->by_letter;
    bool has_failed = result != 0 && result != IN_PROGRESS;

    if (!thread)
        return result;
    if (has_failed)
        gs_rec_set(&call->fields, GS_REC_BYTES, GS_REC_NONE);
    gsc_end(thread, track, &call->fields);
    if (call->function == GroupEnd)
        gsc_end(thread, group_track, NULL);
    if (!has_failed && (word['O'] || word['A'])) {
        pthread_mutex_lock(&lock);
        for (int i = 0; i < (word['A'] ? (int)word['l'] : 1); i++)
            note_birth((word['O'] | word['A']) + (size_t)i * sizeof(gsr_word), call->new_id);
        pthread_mutex_unlock(&lock);
    }
    gsc_leave(thread);
    return result;
}

/* The library calls some of its own functions. */
static GSC_THREAD_LOCAL bool is_in_call;

static int trace(enum function function, const char *letters, const gsr_word *arguments)
{
    struct call call = { function, .new_id = GS_REC_NONE };
    bool is_inner = is_in_call, has_begun = !is_inner && begin(&call, letters, arguments);

    is_in_call = true;

    int result = (int)gsr_call(hooks[function].original, arguments);

    is_in_call = is_inner;
    return end(&call, has_begun, result);
}

static int trace_init(enum function function, gsr_word *place, int size, const struct unique_id *id,
                      int rank, void *config)
{
    typedef int (*init)(gsr_word *, int, struct unique_id, int, void *);
    struct call call = { function };
    bool is_inner = is_in_call;
    bool has_begun = !is_inner && begin(&call, "OI", (gsr_word[]){ (gsr_word)place, (gsr_word)id });

    is_in_call = true;

    int result = ((init)hooks[function].original)(place, size, *id, rank, config);

    is_in_call = is_inner;
    return end(&call, has_begun, result);
}

static int init_rank(gsr_word *place, int size, struct unique_id id, int rank)
{
    return trace_init(CommInitRank, place, size, &id, rank, NULL);
}

static int init_rank_config(gsr_word *place, int size, struct unique_id id, int rank, void *config)
{
    return trace_init(CommInitRankConfig, place, size, &id, rank, config);
}

#define DEFINE(name, letters)                       \
    static int hook_##name(GSR_PARAMETERS)          \
    {                                               \
        return trace(name, letters, GSR_ARGUMENTS); \
    }
FUNCTIONS(DEFINE)

#define HOOK(name, letters) { "nccl" #name, (gsr_function)hook_##name },
static struct gsr_hook hooks[FUNCTION_COUNT] = {
    FUNCTIONS(HOOK) /* and the two that take an id by value: */
    { "ncclCommInitRank", (gsr_function)init_rank },
    { "ncclCommInitRankConfig", (gsr_function)init_rank_config },
};

static bool recognise(const struct gsr_object *object)
{
    return gsr_object_symbol(object, "ncclAllReduce") && gsr_object_symbol(object, "ncclCommCount");
}

static void adopt(const struct gsr_object *library)
{
    count_ranks = (int (*)(gsr_word, int *))gsr_object_function(library, "ncclCommCount");
    own_rank = (int (*)(gsr_word, int *))gsr_object_function(library, "ncclCommUserRank");
    api = strstr(library->soname, "rccl") ? "rccl" : "nccl";
    track = gsc_new_id();
    group_track = gsc_new_id();
}

const struct gsr_runtime gsr_nccl = {
    "nccl",        "p",
    "second-nccl", "A process loaded a second NCCL or RCCL library, whose calls are not recorded.",
    hooks,         GSC_COUNT(hooks),
    recognise,     adopt,
};
