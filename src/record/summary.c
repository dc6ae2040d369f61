#include "record/summary.h"

#include <ctype.h>
#include <errno.h>

#include "att/captures.h"
#include "base/text.h"
#include "import/recording/recording.h"
#include "output/units.h"
#include "query/common/query.h"

struct row {
    const char *key, *type;
    int64_t count;
};

struct auxiliary {
    const char *path;
    int64_t rank, exit_status, duration_ns, process_count, size_bytes, rocprof_file_count;
};

struct data {
    int64_t count, total_matched;
    struct gs_list rows;
    const struct auxiliary *auxiliary;
};

static const struct gs_field row_fields[] = {
    GS_FIELD(struct row, key, GS_TEXT, GS_ALWAYS, "recorded|TYPE"),
    GS_FIELD(struct row, type, GS_TEXT, GS_ALWAYS, "The kind of event, or switch or stall"),
    GS_FIELD(struct row, count, GS_QUANTITY, GS_ALWAYS,
             "Records written, before --last gave any up"),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

#define AUXILIARY(...) GS_FIELD(struct auxiliary, __VA_ARGS__)
static const struct gs_field auxiliary_fields[] = {
    AUXILIARY(path, GS_TEXT, GS_ALWAYS, "The recording; null for a rank that --ranks leaves out"),
    AUXILIARY(rank, GS_INTEGER, GS_OPTIONAL, "The rank that gpuscope itself was started as"),
    AUXILIARY(exit_status, GS_INTEGER, GS_ALWAYS, "The program's, or 128 plus its signal"),
    AUXILIARY(duration_ns, GS_DURATION, GS_ALWAYS, "From the program's start to the capture's end"),
    AUXILIARY(process_count, GS_QUANTITY, GS_ALWAYS, "Processes that were recorded"),
    AUXILIARY(size_bytes, GS_BYTES, GS_ALWAYS, "Of the parts that this run wrote"),
    AUXILIARY(rocprof_file_count, GS_QUANTITY, GS_OPTIONAL,
              "Files of rocprofv3, whose events are not in the rows"),
};
static const struct gs_shape auxiliary_shape = GS_SHAPE(struct auxiliary, auxiliary_fields);

static const struct gs_field data_fields[] = {
    GS_LIST_FIELDS(struct data),
    GS_FIELD(struct data, rows, GS_OBJECTS, GS_ALWAYS, "What was recorded", &row_shape),
    GS_FIELD(struct data, auxiliary, GS_OBJECT, GS_ALWAYS, "About the run", &auxiliary_shape),
};
const struct gs_shape gs_record_data_shape = GS_SHAPE(struct data, data_fields);

static const char *name_of(enum gs_rec_kind recorded)
{
    enum gs_kind kind = gs_kind_of_recorded(recorded);

    if (kind != GS_KIND_COUNT)
        return gs_kinds[kind].name;
    return recorded == GS_REC_KIND_SWITCH  ? "switch"
           : recorded == GS_REC_KIND_STALL ? "stall"
                                           : NULL;
}

static void pass_on_remarks(const struct gs_recorder *recorder, struct gs_result *result)
{
    for (size_t i = 0; i < recorder->remarks.count; i++) {
        const struct gs_said_remark *said = &recorder->remarks.items[i];
        int64_t count = said->record.count;
        const char *message = count == GS_NONE
                                  ? said->message
                                  : gs_arena_printf(&result->arena, "%s %s",
                                                    gs_human_count(count).text, said->message);

        gs_result_add_quality(
            result, (struct gs_quality){ said->record.weight == GS_REC_INFO ? "info" : "warn",
                                         said->code, name_of(said->record.kind), count, message });
    }
}

static const char *in_words(const struct data *data, struct gs_arena *arena)
{
    const struct auxiliary *run = data->auxiliary;
    const struct row *rows = data->rows.items;
    struct gs_buffer text = { 0 };

    gs_buffer_printf(&text, "gpuscope recorded %s of ", gs_human_duration(run->duration_ns).text);
    if (run->rank != GS_NONE)
        gs_buffer_printf(&text, "rank %s", gs_human_count(run->rank).text);
    else
        gs_buffer_printf(&text, "%s process%s", gs_human_count(run->process_count).text,
                         run->process_count == 1 ? "" : "es");
    gs_buffer_printf(&text, " in %s (%s): ", run->path, gs_human_bytes(run->size_bytes).text);
    for (size_t i = 0; i < data->rows.count; i++)
        gs_buffer_printf(&text, "%s%s %s", i ? ", " : "", gs_human_count(rows[i].count).text,
                         rows[i].type);
    gs_buffer_add_text(&text, data->rows.count ? "." : "no events.");
    if (run->rocprof_file_count != GS_NONE)
        gs_buffer_add_text(&text, " What rocprofv3 wrote is in it too.");
    if (run->exit_status)
        gs_buffer_printf(&text, " The program's exit status was %d.", (int)run->exit_status);
    return gs_buffer_finish(&text, arena);
}

static void suggest_thread_trace(const char *path, struct gs_result *result)
{
    struct gs_arena *arena = &result->arena;
    gs_att_captures captures = { 0 };
    struct gs_error ignored;

    if (gs_att_find_captures(path, arena, &captures, &ignored) == 0)
        gs_att_keep_captures(&captures, GS_NONE, GS_NONE, false);
    if (captures.count)
        gs_result_next_step(result,
                            captures.count == 1 ? "See what stalls the traced kernel"
                                                : "List the thread traces, for the att verbs",
                            gs_arena_printf(arena, "gpuscope %s %s",
                                            captures.count == 1 ? "att summary" : "info",
                                            gs_shell_quoted(arena, path)));
    gs_vector_free(&captures);
}

int gs_summarise_recording(const struct gs_recorder *recorder, int64_t status,
                           struct gs_result *result, struct gs_error *err)
{
    struct gs_arena *arena = &result->arena;
    struct row *rows = gs_shape_new(&row_shape, GS_REC_KIND_COUNT, arena);
    struct auxiliary *run = gs_shape_new(&auxiliary_shape, 1, arena);
    struct data *data = gs_shape_new(&gs_record_data_shape, 1, arena);
    size_t count = 0;

    if (!rows || !run || !data)
        return gs_fail_memory(err);
    for (enum gs_rec_kind kind = 0; kind < GS_REC_KIND_COUNT; kind++) {
        const char *name = name_of(kind);

        if (name && recorder->event_counts[kind])
            rows[count++] = (struct row){ gs_arena_printf(arena, "recorded|%s", name), name,
                                          recorder->event_counts[kind] };
    }
    *data = (struct data){ (int64_t)count, (int64_t)count, { count, rows }, run };
    result->data = data;
    run->rank = recorder->rank;
    run->exit_status = status;
    if (!recorder->parts.count) {
        gs_result_add_view(result, (struct gs_view){ .shape = &row_shape,
                                                     .footer = "This rank was not recorded." });
        return 0;
    }
    *run = (struct auxiliary){ recorder->path, recorder->rank, status,
                               recorder->end - recorder->start, recorder->process_count };
    run->rocprof_file_count = recorder->companion_files ? recorder->companion_files : GS_NONE;
    for (size_t i = 0; i < recorder->parts.count; i++)
        run->size_bytes += (int64_t)recorder->parts.items[i]->size;
    pass_on_remarks(recorder, result);
    gs_result_add_view(result,
                       (struct gs_view){ .shape = &row_shape, .footer = in_words(data, arena) });
    if ((count || recorder->companion_files) && gs_or(recorder->rank, 0) == 0)
        gs_result_next_step(
            result, "See where the time went",
            gs_arena_printf(arena, "gpuscope %s", gs_shell_quoted(arena, recorder->path)));
    if (recorder->companion_files)
        suggest_thread_trace(recorder->path, result);
    return 0;
}

static int write_text(const void *text, FILE *out, struct gs_error *err)
{
    return fputs(text, out) < 0 || fflush(out) != 0
               ? gs_fail_system(err, errno, "output.unwritable", "cannot write the commands")
               : 0;
}

int gs_show_plan(struct gs_recorder *recorder, struct gs_result *result, struct gs_error *err)
{
    struct gs_buffer text = { 0 };

    for (size_t i = 0; i < recorder->settings.count; i++) {
        const char *setting = recorder->settings.items[i], *value = strchr(setting, '=') + 1;

        if (isupper((unsigned char)*setting)) {
            gs_buffer_add(&text, setting, (size_t)(value - setting));
            gs_shell_quote(&text, value);
            gs_buffer_add_text(&text, " \\\n");
        }
    }
    for (size_t i = 0; i < recorder->command.count; i++) {
        gs_shell_quote(&text, recorder->command.items[i]);
        gs_buffer_add_char(&text, i + 1 < recorder->command.count ? ' ' : '\n');
    }
    pass_on_remarks(recorder, result);
    result->document = (struct gs_document){ write_text, gs_buffer_finish(&text, &result->arena) };
    return result->arena.failed ? gs_fail_memory(err) : 0;
}
