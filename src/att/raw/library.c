/* It uses only rocprof_trace_decoder_parse_data, which every version of the library has. */
#include "att/raw/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"

#define PREFIX "rocprof_trace_decoder_"

enum status {
    SUCCESS,
    FAILURE,
    OUT_OF_RESOURCES,
    BAD_ARGUMENT,
};

enum record_type {
    GFXIP,
    OCCUPANCY,
    COUNTERS,
    WAVE,
    INFO,
    SHADERDATA = 6,
    REALTIME,
    FREQUENCY,
    OTHER_SIMD,
};

enum info {
    DATA_LOST = 1,
    WAVE_INCOMPLETE = 3
};

struct their_pc {
    uint64_t address, code_object;
};

struct their_occupancy {
    struct their_pc pc;
    uint64_t time;
    uint8_t reserved, cu, simd, slot;
    uint32_t flags;
};

struct their_counters {
    int64_t time;
    uint16_t values[GS_ATT_BANK_COUNTERS];
    uint8_t cu, bank;
};

struct their_state {
    int32_t state, cycles;
};

struct their_instruction {
    uint32_t category_and_stall;
    int32_t duration;
    int64_t time;
    struct their_pc pc;
};

struct their_wave {
    uint8_t cu, simd, slot, context_switches;
    uint32_t reserved[3];
    int64_t begin, end;
    uint64_t state_count, instruction_count;
    const struct their_state *states;
    const struct their_instruction *instructions;
};

struct their_shaderdata {
    int64_t time;
    uint64_t value;
    uint8_t cu, simd, slot, flags;
    uint32_t reserved;
};

struct their_realtime {
    int64_t clock;
    uint64_t ticks, reserved;
};

struct their_other_simd {
    uint64_t size;
    int64_t time;
    uint16_t cycles;
    uint8_t wgp, category;
};

typedef uint64_t data_fn(uint8_t **data, uint64_t *size, void *user);
typedef int trace_fn(int type, void *records, uint64_t count, void *user);
typedef int isa_fn(char *text, uint64_t *bytes, uint64_t *size, struct their_pc pc, void *user);
typedef int parse_fn(data_fn *give, trace_fn *take, isa_fn *disassemble, void *user);
typedef const char *describe_fn(int status);

struct session {
    struct raw_stream *stream;
    struct gs_slice unread;
};

int raw_library_open(struct raw_library *library, const char *path, struct gs_error *err)
{
    char file[PATH_MAX + 64];

    /* A bare name would be looked for among the system's libraries. */
    snprintf(file, sizeof(file), "%s%s%s", *path == '/' ? "" : "./", path,
             gs_is_folder(path) ? "/librocprof-trace-decoder.so" : "");
    *library = (struct raw_library){ path, dlopen(file, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE) };
    if (library->handle) {
        library->describe_status = dlsym(library->handle, PREFIX "get_status_string");
        library->parse = dlsym(library->handle, PREFIX "parse_data");
    }
    if (library->parse)
        return 0;
    gs_error_set(err, 0, "att.bad-decoder", "cannot use %s as a decoder: %s", path,
                 library->handle ? "it has no " PREFIX "parse_data" : dlerror());
    return gs_hint(err, "Name a librocprof-trace-decoder.so, or leave out --decoder to use ours.");
}

void raw_library_close(struct raw_library *library)
{
    if (library->handle)
        dlclose(library->handle);
}

static uint64_t give_data(uint8_t **data, uint64_t *size, void *user)
{
    struct session *session = user;

    *data = (uint8_t *)session->unread.data;
    *size = session->unread.size;
    session->unread.size = 0;
    return *size;
}

static struct gs_att_pc pc_of(struct their_pc pc)
{
    return (struct gs_att_pc){ (int64_t)pc.code_object, (int64_t)pc.address };
}

static uint32_t line_at(struct raw_stream *stream, struct their_pc pc)
{
    uint32_t line = gs_att_line_at(&stream->program->listing, pc_of(pc));

    if (line != GS_ATT_NO_LINE || stream->has_failed || (!pc.code_object && !pc.address))
        return line;
    stream->has_failed = raw_program_load(stream->program, pc_of(pc), stream->err);
    return gs_att_line_at(&stream->program->listing, pc_of(pc));
}

static int give_instruction(char *text, uint64_t *bytes, uint64_t *size, struct their_pc pc,
                            void *user)
{
    struct raw_stream *stream = ((struct session *)user)->stream;
    const struct gs_att_listing *listing = &stream->program->listing;
    uint32_t line = line_at(stream, pc);

    if (line == GS_ATT_NO_LINE)
        return BAD_ARGUMENT;

    struct gs_slice own = gs_string_at(&listing->texts, listing->lines.items[line].text);
    uint64_t room = *size;

    *size = own.size;
    if (own.size > room)
        return OUT_OF_RESOURCES;
    memcpy(text, own.data, own.size + (own.size < room));
    *bytes = (uint64_t)gs_att_line_size(listing, line);
    return SUCCESS;
}

static void take_wave(struct raw_stream *stream, const struct their_wave *given)
{
    struct gs_att_content *content = &stream->stitched;
    uint32_t *number =
        &stream->waves[given->simd % RAW_SIMDS][given->slot % RAW_SLOTS].facts.number;
    bool is_lost = false;

    if (!given->instruction_count ||
        !raw_check(stream, gs_vector_reserve(&content->records, given->instruction_count) &&
                               gs_vector_reserve(&content->runs, given->state_count)))
        return;
    content->records.count = given->instruction_count;
    content->runs.count = given->state_count;
    for (size_t i = 0; i < given->instruction_count; i++) {
        const struct their_instruction *from = &given->instructions[i];
        struct gs_att_record *record = &content->records.items[i];

        *record = (struct gs_att_record){ from->time, (uint32_t)gs_max(from->duration, 0),
                                          from->category_and_stall >> 8, line_at(stream, from->pc),
                                          from->category_and_stall & UINT8_MAX };
        is_lost |= record->line == GS_ATT_NO_LINE && record->category != GS_ATT_TRAP;
    }
    for (size_t i = 0; i < given->state_count; i++)
        content->runs.items[i] =
            (struct gs_att_run){ (uint32_t)given->states[i].state,
                                 (uint32_t)gs_max(given->states[i].cycles, 0) };

    struct gs_att_wave wave = { { stream->target.se, given->cu, given->simd, given->slot },
                                (*number)++,
                                given->begin,
                                given->end,
                                GS_NONE };

    stream->tallies[RAW_UNSTITCHED] += is_lost;
    stream->has_failed =
        stream->has_failed ||
        gs_att_add_wave(stream->import->builder, stream->worker, &wave, content, stream->err);
}

static void take_occupancy(struct raw_stream *stream, const struct their_occupancy *given)
{
    struct gs_att_occupancy row = { (int64_t)given->time,
                                    { stream->target.se, given->cu, given->simd, given->slot },
                                    raw_kernel_at(stream, pc_of(given->pc)),
                                    given->flags & 1 };

    raw_check(stream, gs_vector_push(&stream->findings->occupancy, row));
}

static void take_counters(struct raw_stream *stream, const struct their_counters *given)
{
    const uint16_t *values = given->values;

    stream->findings->counter_banks = gs_max(stream->findings->counter_banks, given->bank + 1);
    gs_att_add(stream->import->builder, GS_ATT_COUNTER_SAMPLES,
               &(struct gs_att_counter_sample){ given->time,
                                                { stream->target.se, given->cu },
                                                given->bank,
                                                { values[0], values[1], values[2], values[3] } },
               1);
}

static void take_shaderdata(struct raw_stream *stream, const struct their_shaderdata *given)
{
    gs_att_add(
        stream->import->builder, GS_ATT_SHADERDATA,
        &(struct gs_att_shaderdata){ given->time,
                                     { stream->target.se, given->cu, given->simd, given->slot },
                                     (uint32_t)given->value,
                                     given->flags },
        1);
}

static void take_realtime(struct raw_stream *stream, const struct their_realtime *given)
{
    gs_att_add(stream->import->builder, GS_ATT_CLOCK_SAMPLES,
               &(struct gs_att_clock_sample){ stream->target.se, given->clock,
                                              (int64_t)(given->ticks & INT64_MAX) },
               1);
}

/* Each says how large they are, since later versions may add to them. */
static void take_other_simd(struct raw_stream *stream, const char *records, uint64_t count)
{
    for (const struct their_other_simd *given; count--; records += given->size) {
        given = (const struct their_other_simd *)records;
        gs_att_add(
            stream->import->builder, GS_ATT_NEIGHBOURS,
            &(struct gs_att_neighbour){
                given->time, { stream->target.se, given->wgp }, given->cycles, given->category },
            1);
    }
}

static void take_record(struct raw_stream *stream, int type, const void *records, size_t index)
{
    switch (type) {
    case OCCUPANCY:
        take_occupancy(stream, (const struct their_occupancy *)records + index);
        break;
    case COUNTERS:
        take_counters(stream, (const struct their_counters *)records + index);
        break;
    case WAVE:
        take_wave(stream, (const struct their_wave *)records + index);
        break;
    case INFO: /* a stitch that failed shows in its wave */
        stream->tallies[RAW_LOSSES] += ((const int *)records)[index] == DATA_LOST;
        stream->tallies[RAW_UNFINISHED] += ((const int *)records)[index] == WAVE_INCOMPLETE;
        break;
    case SHADERDATA:
        take_shaderdata(stream, (const struct their_shaderdata *)records + index);
        break;
    case REALTIME:
        take_realtime(stream, (const struct their_realtime *)records + index);
        break;
    case FREQUENCY:
        stream->findings->realtime_hz = ((const int64_t *)records)[index];
        break;
    default:
        break;
    }
}

static int take_records(int type, void *records, uint64_t count, void *user)
{
    struct raw_stream *stream = ((struct session *)user)->stream;

    if (type == GFXIP) {
        stream->findings->gfxip = (int64_t)(uintptr_t)records;
    } else if (type == OTHER_SIMD) {
        take_other_simd(stream, records, count);
    } else {
        for (size_t i = 0; i < count && !stream->has_failed; i++)
            take_record(stream, type, records, i);
    }
    return stream->has_failed ? FAILURE : SUCCESS;
}

void raw_library_decode(const struct raw_library *library, struct raw_stream *stream,
                        struct gs_slice bytes)
{
    struct session session = { stream, bytes };
    parse_fn *parse;
    describe_fn *describe;

    memcpy(&parse, &library->parse, sizeof(parse));
    memcpy(&describe, &library->describe_status, sizeof(describe));

    int status = parse(give_data, take_records, give_instruction, &session);
    const char *reason = status != SUCCESS && describe ? describe(status) : NULL;

    gs_att_remark(stream->import->builder, true, "decoder-failed", status != SUCCESS,
                  "%s gave up on %s with status %d%s%s.", library->path, stream->name, status,
                  reason ? ": " : "", reason ? reason : "");
}
