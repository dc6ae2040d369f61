/* The verb `doctor`: what can be recorded on this machine. */
#include <errno.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "output/units.h"
#include "query/common/query.h"
#include "record/backend.h"
#include "record/failures.h"
#include "record/record.h"

enum {
    AMPLE_SCRATCH_BYTES = 512 << 20
};

struct data {
    int64_t count, total_matched;
    struct gs_list rows;
};

static const struct gs_field check_fields[] = {
    GS_FIELD(struct gs_check, key, GS_TEXT, GS_ALWAYS, "What was checked, such as cpu.perf-events"),
    GS_FIELD(struct gs_check, status, GS_TEXT, GS_ALWAYS, "ready, limited or off"),
    GS_FIELD(struct gs_check, detail, GS_TEXT, GS_ALWAYS, "What was found"),
    GS_FIELD(struct gs_check, remedy, GS_TEXT, GS_ALWAYS,
             "How to get the rest; null if nothing is to do"),
};
static const struct gs_shape check_shape = GS_SHAPE(struct gs_check, check_fields);

static const struct gs_field data_fields[] = {
    GS_LIST_FIELDS(struct data),
    GS_FIELD(struct data, rows, GS_OBJECTS, GS_ALWAYS, "The checks", &check_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct data, data_fields);

static struct gs_check examine_libraries(struct gs_arena *arena)
{
    const char *core = gs_capture_library("core", arena);

    if (!core)
        return (struct gs_check){ "record.libraries", "off", "libgpuscope-core.so was not found",
                                  "Keep capture/ beside gpuscope, or run make again." };
    if (strpbrk(core, ": "))
        return (struct gs_check){ "record.libraries", "off", "Their path has a space or a colon",
                                  "Move gpuscope to a folder whose path has neither." };
    return (struct gs_check){ "record.libraries", "ready",
                              gs_arena_copy(arena, core, (size_t)(gs_base_name(core) - core)) };
}

static bool is_on_network(const struct statfs *disk)
{
    /* NFS, Lustre, GPFS, BeeGFS, Ceph and CIFS. */
    static const uint32_t types[] = { 0x6969,     0x0BD00BD0, 0x47504653,
                                      0x19830326, 0x00C36400, 0xFF534D42 };

    for (size_t i = 0; i < GS_COUNT(types); i++) {
        if ((uint32_t)disk->f_type == types[i])
            return true;
    }
    return false;
}

static struct gs_check examine_scratch(struct gs_arena *arena)
{
    const char *folder = gs_scratch_folder();
    struct gs_check check = { "record.scratch", "off", NULL,
                              "Point TMPDIR at a folder on a local disk that has room." };
    struct statfs disk;

    if (access(folder, W_OK | X_OK) != 0 || statfs(folder, &disk) != 0) {
        check.detail = gs_arena_printf(arena, "%s: %s", folder, strerror(errno));
        return check;
    }

    int64_t room = (int64_t)(disk.f_bavail * (uint64_t)disk.f_bsize);
    bool is_fit = room >= AMPLE_SCRATCH_BYTES && !is_on_network(&disk);

    check.status = is_fit ? "ready" : "limited";
    check.remedy = is_fit ? NULL : check.remedy;
    check.detail = gs_arena_printf(arena, "%s has %s free%s", folder, gs_human_bytes(room).text,
                                   is_on_network(&disk) ? ", but is on the network" : "");
    return check;
}

static bool examine_all(gs_checks *checks, struct gs_arena *arena)
{
    bool has_all = gs_vector_push(checks, examine_libraries(arena)) &&
                   gs_vector_push(checks, examine_scratch(arena));

    for (size_t i = 0; has_all && gs_backends[i]; i++)
        has_all = !gs_backends[i]->examine || gs_backends[i]->examine(checks, arena);
    return has_all;
}

static bool explain(const char *message, gs_checks *checks, struct gs_result *result)
{
    for (const struct gs_known_failure *failure = gs_known_failures; failure->sign; failure++) {
        if (strcasestr(message, failure->sign) &&
            !gs_vector_push(
                checks, (struct gs_check){ failure->sign, "off", failure->cause, failure->remedy }))
            return false;
    }
    if (!checks->count)
        gs_result_warn(result, "info", "failure-unknown",
                       "That is no failure that gpuscope knows. Without --explain, doctor checks "
                       "the machine.");
    return true;
}

static void show(struct gs_result *result, const struct gs_check *rows, size_t count)
{
    static const struct gs_view_column columns[] = {
        { "key", "Check" }, { "status", "Status" }, { "detail", "Found" }, { NULL }
    };

    gs_result_add_view(
        result, (struct gs_view){ GS_VIEW_TABLE, NULL, &check_shape, { count, rows }, columns });
    for (size_t i = 0; i < count; i++) {
        if (rows[i].remedy)
            gs_result_add_view(
                result,
                (struct gs_view){ .title = rows[i].key, &check_shape, .footer = rows[i].remedy });
    }
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    gs_checks checks = { 0 };
    const char *message = gs_call_text(call, "explain");
    bool has_all =
        message ? explain(message, &checks, result) : examine_all(&checks, &result->arena);
    struct gs_check *rows = gs_shape_new(&check_shape, checks.count, &result->arena);
    struct data *data = gs_shape_new(&data_shape, 1, &result->arena);
    size_t count = checks.count;

    for (size_t i = 0; rows && i < count; i++)
        rows[i] = checks.items[i];
    gs_vector_free(&checks);
    if (!has_all || !rows || !data)
        return gs_fail_memory(err);
    *data = (struct data){ (int64_t)count, (int64_t)count, { count, rows } };
    result->data = data;
    show(result, rows, count);
    return 0;
}

static const struct gs_flag explain_flag = {
    "explain", "MESSAGE",
    "In place of the checks, say what an error of a driver or a vendor's tool means"
};
static const struct gs_flag *const flags[] = { &explain_flag, NULL };

static const struct gs_example examples[] = {
    { "What can be recorded here", "doctor" },
    { "Why a thread trace failed", "doctor --explain 'error 7: INVALID_SHADER_DATA'" },
    { NULL },
};

const struct gs_verb gs_verb_doctor = {
    .name = "doctor",
    .command = "doctor",
    .summary = "Say what can be recorded on this machine, and how to enable the rest",
    .description = "Looks for the drivers, libraries and permissions that each part of `record` "
                   "needs. It changes nothing.",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS | GS_EXECUTES,
    .data_shape = &data_shape,
    .run = run,
};
