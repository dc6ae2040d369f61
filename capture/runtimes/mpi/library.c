/* Tells the MPI library's ABI, and asks the library about its handles. Nothing here communicates,
 * since other ranks may not be recorded. */
#include <stdlib.h>
#include <string.h>

#include "runtimes/mpi/mpi.h"

/* clang-format off */
#define HELPERS(X) \
    X(Initialized) X(Finalized) X(Get_library_version) X(Comm_f2c) X(Type_f2c) X(Type_size_x) \
    X(Get_elements_x) X(Test_cancelled) X(Comm_rank) X(Comm_size) X(Comm_test_inter) \
    X(Comm_group) X(Comm_remote_group) X(Group_size) X(Group_translate_ranks) X(Group_free)
/* clang-format on */

#define NUMBER(name) name,
enum helper {
    HELPERS(NUMBER) HELPER_COUNT
};

static const struct gsm_abi mpich_abi = {
    4, 20, 8, 1, UINTPTR_MAX, -1, 0x44000000, 0x44000001, 0x04000000, 0x4C00010D,
};
static const struct gsm_abi standard_abi = { 8, 32, 0, 0, 1, -3, 0x101, 0x102, 0x100, 0x247 };
static struct gsm_abi open_mpi_abi = { 8, 24, 0, 0, 1, -2 };

const struct gsm_abi *_Atomic gsm_abi;
static gsr_function helpers[HELPER_COUNT];
static bool is_standard, is_foreign;

#define ASK(helper, ...) gsr_call(helpers[helper], (gsr_word[GSR_MOST_ARGUMENTS]){ __VA_ARGS__ })
#define SUCCEEDS(helper, ...) ((int)ASK(helper, __VA_ARGS__) == 0)
#define TO(variable) ((gsr_word) & (variable))

void gsm_adopt_library(const struct gsr_object *library)
{
#define NAME(name) "PMPI_" #name,
    static const char *const names[] = { HELPERS(NAME) };

    for (size_t i = 0; i < HELPER_COUNT; i++)
        helpers[i] = gsr_object_function(library, names[i]);
    is_standard = strstr(library->soname, "mpi_abi");
    is_foreign = false;
    gsm_abi = NULL;
}

static const struct gsm_abi *identify(void)
{
    static char version[8192];
    int size;

    for (enum helper helper = 0; helper < HELPER_COUNT; helper++) {
        if (!helpers[helper] && helper != Comm_f2c && helper != Type_f2c)
            return NULL;
    }
    if (is_standard)
        return &standard_abi;
    if (!SUCCEEDS(Get_library_version, TO(version), TO(size)))
        return NULL;
    if (strstr(version, "MPICH") || strstr(version, "MVAPICH") || strstr(version, "Intel(R) MPI"))
        return &mpich_abi;
    if (!strstr(version, "Open MPI") || !helpers[Comm_f2c] || !helpers[Type_f2c])
        return NULL;
    /* Its handles are addresses of objects, which a program may have copies of. */
    open_mpi_abi.world = ASK(Comm_f2c, 0);
    open_mpi_abi.self = ASK(Comm_f2c, 1);
    open_mpi_abi.no_communicator = ASK(Comm_f2c, 2);
    open_mpi_abi.byte = ASK(Type_f2c, 1);
    return &open_mpi_abi;
}

void gsm_learn_abi(struct gsc_thread *thread)
{
    int has_begun = 0, has_ended = 0, rank;

    if (gsm_abi || is_foreign || !helpers[Initialized] || !helpers[Finalized] ||
        !SUCCEEDS(Initialized, TO(has_begun)) || !SUCCEEDS(Finalized, TO(has_ended)) ||
        !has_begun || has_ended)
        return;
    gsm_abi = identify();
    is_foreign = !gsm_abi;
    if (is_foreign)
        gsc_remark(thread, GS_REC_WARNING, GS_REC_KIND_TEXT, "mpi-abi-unknown", GS_REC_NONE,
                   "The MPI library is of neither MPICH's nor Open MPI's family, so its calls have "
                   "times alone.");
    else if (SUCCEEDS(Comm_rank, gsm_abi->world, TO(rank)))
        gsc_set_rank(thread, rank);
}

gsr_word gsm_handle(gsr_word argument)
{
    return gsm_abi->handle_bytes == sizeof(uint32_t) ? (uint32_t)argument : argument;
}

gsr_word gsm_handle_at(gsr_word array, size_t index)
{
    return gsm_abi->handle_bytes == sizeof(uint32_t)
               ? ((const uint32_t *)gsr_pointer(array))[index]
               : ((const gsr_word *)gsr_pointer(array))[index];
}

/* With a count of 0 the type may be null, and asking about it would be fatal. */
int64_t gsm_bytes_of(int64_t count, gsr_word type)
{
    int64_t size = 0, bytes;

    if (count && !SUCCEEDS(Type_size_x, type, TO(size)))
        return GS_REC_NONE;
    return __builtin_mul_overflow(count, size, &bytes) || bytes < 0 ? GS_REC_NONE : bytes;
}

struct gsm_status gsm_read_status(const void *status)
{
    const int *envelope = (const int *)status + gsm_abi->source_offset / sizeof(int);
    int is_cancelled = 0;
    int64_t bytes;

    ASK(Test_cancelled, (gsr_word)status, TO(is_cancelled));
    if (is_cancelled || !SUCCEEDS(Get_elements_x, (gsr_word)status, gsm_abi->byte, TO(bytes)) ||
        bytes < 0)
        bytes = GS_REC_NONE;
    return (struct gsm_status){ envelope[0], envelope[1], bytes, is_cancelled };
}

static bool translate(gsr_word group, gsr_word world, struct gsm_ranks *ranks)
{
    if (!SUCCEEDS(Group_size, group, TO(ranks->count)))
        return false;

    size_t bytes = (size_t)ranks->count * sizeof(int);
    int *own = malloc(bytes);

    ranks->in_world = malloc(bytes);
    for (int i = 0; own && i < ranks->count; i++)
        own[i] = i;

    bool ok = own && ranks->in_world &&
              SUCCEEDS(Group_translate_ranks, group, (gsr_word)ranks->count, (gsr_word)own, world,
                       (gsr_word)ranks->in_world);

    free(own);
    return ok;
}

static bool read_ranks(enum helper getter, gsr_word communicator, struct gsm_ranks *ranks)
{
    gsr_word group = 0, world = 0;

    if (communicator == gsm_abi->world)
        return SUCCEEDS(Comm_size, communicator, TO(ranks->count));
    if (!SUCCEEDS(Comm_group, gsm_abi->world, TO(world)))
        return false;

    bool ok = SUCCEEDS(getter, communicator, TO(group));

    if (ok) {
        ok = translate(group, world, ranks);
        ASK(Group_free, TO(group));
    }
    ASK(Group_free, TO(world));
    return ok;
}

bool gsm_read_members(gsr_word communicator, struct gsm_members *members)
{
    int has_two_groups = 0;

    *members = (struct gsm_members){ 0 };
    if (SUCCEEDS(Comm_rank, communicator, TO(members->rank)) &&
        SUCCEEDS(Comm_test_inter, communicator, TO(has_two_groups)) &&
        read_ranks(Comm_group, communicator, &members->own) &&
        (!has_two_groups || read_ranks(Comm_remote_group, communicator, &members->peers))) {
        members->has_two_groups = has_two_groups;
        return true;
    }
    free(members->own.in_world);
    free(members->peers.in_world);
    return false;
}
