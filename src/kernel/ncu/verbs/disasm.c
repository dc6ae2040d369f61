#include <inttypes.h>

#include "base/text.h"
#include "kernel/ncu/cubin.h"
#include "kernel/ncu/sass.h"
#include "kernel/ncu/verbs/request.h"

struct instruction {
    int64_t address;
    const char *opcode, *operands, *predicate;
    int64_t control_flow;
    const struct ncu_line *source;
    int64_t samples;
    const char *offset;
};

#define INSTRUCTION(...) GS_FIELD(struct instruction, __VA_ARGS__)
static const struct gs_field instruction_fields[] = {
    INSTRUCTION(address, GS_INTEGER, GS_ALWAYS, "Its offset in the kernel"),
    INSTRUCTION(opcode, GS_TEXT, GS_ALWAYS, "With its modifiers"),
    INSTRUCTION(operands, GS_TEXT, GS_ALWAYS, "As nvdisasm writes them"),
    INSTRUCTION(predicate, GS_TEXT, GS_OPTIONAL, "Such as @!P0"),
    INSTRUCTION(control_flow, GS_BOOLEAN, GS_ALWAYS,
                "Whether it branches, calls, returns or exits"),
    INSTRUCTION(source, GS_OBJECT, GS_OPTIONAL, "Its line", &ncu_line_shape),
    INSTRUCTION(samples, GS_QUANTITY, GS_OPTIONAL, "The samples at it, if there are any"),
    INSTRUCTION(offset, GS_TEXT, GS_UNLISTED, "The address in hexadecimal"),
};
static const struct gs_shape instruction_shape = GS_SHAPE(struct instruction, instruction_fields);

struct row {
    const char *key, *function_name;
    struct gs_list instructions;
};

static const struct gs_field row_fields[] = {
    GS_FIELD(struct row, key, GS_TEXT, GS_ALWAYS, "kernel|SYMBOL"),
    GS_FIELD(struct row, function_name, GS_TEXT, GS_ALWAYS, "The kernel's symbol"),
    GS_FIELD(struct row, instructions, GS_OBJECTS, GS_ALWAYS, "In order", &instruction_shape),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

struct auxiliary {
    const char *row_id, *sm;
    int64_t source_lineinfo_present;
};

#define AUXILIARY(...) GS_FIELD(struct auxiliary, __VA_ARGS__)
static const struct gs_field auxiliary_fields[] = {
    AUXILIARY(row_id, GS_TEXT, GS_ALWAYS, "The launch"),
    AUXILIARY(sm, GS_TEXT, GS_OPTIONAL, "The GPU's compute capability, such as sm_90"),
    AUXILIARY(source_lineinfo_present, GS_BOOLEAN, GS_ALWAYS, "Whether the kernel has lines"),
};
static const struct gs_shape auxiliary_shape = GS_SHAPE(struct auxiliary, auxiliary_fields);

static const struct gs_field data_fields[] = {
    NCU_ROWS("The launch's kernel, if its binary is in the report", &row_shape),
    NCU_AUXILIARY("The launch", &auxiliary_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct ncu_data, data_fields);

static struct instruction describe(const struct gs_sass_instruction *one,
                                   const gs_cubin_lines *lines, struct gs_arena *arena)
{
    const struct gs_cubin_line *line = gs_cubin_line_at(lines, one->offset);
    struct ncu_line *source = line ? gs_arena_new(arena, struct ncu_line, 1) : NULL;
    struct gs_slice bare = { one->opcode, strcspn(one->opcode, ".") };

    if (source)
        *source = (struct ncu_line){ line->file, line->line };
    return (
        struct instruction){ one->offset,
                             one->opcode,
                             one->operands,
                             one->predicate,
                             gs_is_one_of(bare, "BRA,BRX,BRXU,JMP,JMX,JMXU,CAL,CALL,JCAL,RET,EXIT"),
                             source,
                             GS_NONE,
                             gs_arena_printf(arena, "0x%04" PRIx64, one->offset) };
}

static int compare_addresses(const void *a, const void *b)
{
    return gs_compare(((const struct instruction *)a)->address,
                      ((const struct instruction *)b)->address);
}

static int add_samples(const struct ncu_request *request, struct instruction *instructions,
                       size_t count, struct gs_error *err)
{
    struct gs_ncu_stalls stalls = gs_ncu_find_stalls(request->launch, request->arena);
    struct gs_ncu_places places;

    if (gs_ncu_find_places(request->launch, stalls.metrics, stalls.count, GS_NCU_BY_INSTRUCTION,
                           request->arena, &places, err))
        return -1;
    for (const struct gs_ncu_place *place = places.items; place < places.items + places.count;
         place++) {
        struct instruction *found =
            bsearch(&(struct instruction){ place->offsets[0] }, instructions, count,
                    sizeof(*instructions), compare_addresses);

        for (size_t i = 0; found && i < stalls.count; i++) {
            int64_t samples = gs_ncu_count(place->values[i]);

            if (samples > 0)
                found->samples = gs_add_total(gs_or(found->samples, 0), samples);
        }
    }
    return 0;
}

static int list_instructions(const struct ncu_request *request, struct row *row,
                             struct auxiliary *auxiliary, struct gs_error *err)
{
    const struct gs_ncu_launch *launch = request->launch;
    gs_cubin_lines lines = gs_cubin_read_lines(launch->binary, launch->mangled, request->arena);
    gs_sass sass = { 0 };
    int rc = gs_disassemble_launch(launch, request->arena, &sass, err);
    struct instruction *instructions = gs_shape_new(&instruction_shape, sass.count, request->arena);

    for (size_t i = 0; instructions && i < sass.count; i++)
        instructions[i] = describe(&sass.items[i], &lines, request->arena);
    *row = (struct row){ gs_arena_printf(request->arena, "kernel|%s", launch->mangled),
                         launch->mangled,
                         { sass.count, instructions } };
    auxiliary->source_lineinfo_present = lines.count > 0;
    gs_vector_free(&lines);
    gs_vector_free(&sass);
    if (rc || !instructions)
        return rc ? -1 : gs_fail_memory(err);
    return add_samples(request, instructions, row->instructions.count, err);
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    static const struct gs_view_column columns[] = {
        { "offset", "Offset" },     { "samples", "Samples" },
        { "predicate", "If" },      { "opcode", "Opcode" },
        { "operands", "Operands" }, { "source.line", "Line" },
        { "source.file", "File" },  { NULL },
    };
    static const struct gs_view_column heading[] = { { "function_name", "Kernel" }, { NULL } };
    struct auxiliary *auxiliary = gs_arena_new(&result->arena, struct auxiliary, 1);
    struct row *row = gs_arena_new(&result->arena, struct row, 1);
    struct ncu_request request;

    if (!auxiliary || !row)
        return gs_fail_memory(err);
    if (ncu_open_launch(call, result, &request, err))
        return -1;
    *auxiliary =
        (struct auxiliary){ request.row_id, gs_ncu_architecture(request.launch, request.arena) };
    if (request.launch->binary.size && request.launch->mangled &&
        list_instructions(&request, row, auxiliary, err))
        return -1;
    if (!row->instructions.count)
        gs_result_warn(result, "warn", "no-binary", "The kernel's GPU binary is not in this file.");
    if (ncu_answer(&request,
                   (struct ncu_data){ .rows = { row->instructions.count > 0, row },
                                      .auxiliary = auxiliary },
                   (struct gs_view){ GS_VIEW_RECORDS, NULL, &row_shape, .columns = heading },
                   "kernels", err))
        return -1;
    if (row->instructions.count)
        gs_result_add_view(result, (struct gs_view){ GS_VIEW_TABLE, NULL, &instruction_shape,
                                                     row->instructions, columns });
    return 0;
}

static const struct gs_flag *const flags[] = { &ncu_flag_row_id, &gs_flag_strict, NULL };

static const struct gs_example examples[] = {
    { "The instructions of the second launch", "ncu disasm profile.ncu-rep --row-id launch:1" },
    { NULL },
};

const struct gs_verb gs_verb_ncu_disasm = {
    .name = "ncu disasm",
    .command = "ncu.disasm",
    .summary = "A launch's instructions, with their lines and samples",
    .description =
        "Runs the CUDA toolkit's nvdisasm, which must be on PATH, on the GPU binary in the "
        "report.",
    .input = "REPORT",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS | GS_EXECUTES,
    .data_shape = &data_shape,
    .run = run,
};
