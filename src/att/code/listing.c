#include "att/code/listing.h"

#include "base/text.h"

enum {
    WORD_BYTES = 4,
    LONGEST_INSTRUCTION = 32
};

void gs_att_listing_init(struct gs_att_listing *listing, struct gs_att_builder *builder)
{
    *listing =
        (struct gs_att_listing){ builder, .instructions.keys.width = 2, .labels.keys.width = 2 };
}

void gs_att_listing_free(struct gs_att_listing *listing)
{
    gs_vector_free(&listing->lines);
    gs_vector_free(&listing->steps);
    gs_string_set_free(&listing->texts);
    gs_tuple_map_free(&listing->instructions);
    gs_tuple_map_free(&listing->labels);
}

static bool is_branch(const char *text)
{
    return gs_starts_with(text, "s_branch") || gs_starts_with(text, "s_cbranch");
}

static const char *last_operand(const char *text)
{
    const char *space = strrchr(text, ' ');

    return space ? space + 1 : "";
}

/* GS_NONE where the operand is a label. */
static int64_t target_of(const char *text, int64_t address, int64_t encoding)
{
    const char *operand = last_operand(text);
    char *end;

    if (encoding == GS_NONE) {
        encoding = strtoll(operand, &end, 0);
        if (end == operand || *end)
            return GS_NONE;
    }
    return gs_wrapping_add(address, WORD_BYTES + WORD_BYTES * (int16_t)encoding);
}

static bool index_line(struct gs_att_listing *listing, struct gs_att_listed line, int64_t index)
{
    const int64_t key[] = { line.pc.code_object, line.is_label ? line.text : line.pc.address };
    int64_t *known =
        gs_tuple_map_at(line.is_label ? &listing->labels : &listing->instructions, key, index);

    if (known && line.is_label && *known != index)
        *known = -1;
    return known;
}

bool gs_att_listing_add(struct gs_att_listing *listing, struct gs_slice text,
                        struct gs_slice source, struct gs_att_pc pc, int64_t encoding)
{
    bool is_label = text.size && text.data[0] == ';';

    /* Wave files give line 0 to what was not stitched, so that must be no instruction. */
    if (!listing->lines.count && !is_label &&
        !gs_att_listing_add(listing, gs_slice_of("; "), (struct gs_slice){ 0 }, pc, GS_NONE))
        return false;

    int64_t number = gs_string_add(&listing->texts, text);

    if (number < 0 || listing->lines.count >= INT32_MAX)
        return false;

    struct gs_att_builder *builder = listing->builder;
    const char *copy = gs_string_at(&listing->texts, (size_t)number).data;
    struct gs_att_listed line = { pc,
                                  is_branch(copy) ? target_of(copy, pc.address, encoding) : GS_NONE,
                                  (uint32_t)number, is_label };

    gs_att_add(builder, GS_ATT_LINES,
               &(struct gs_att_line){ gs_att_add_text(builder, text),
                                      source.size ? gs_att_add_text(builder, source) : 0,
                                      pc.code_object, pc.address },
               1);
    return index_line(listing, line, (int64_t)listing->lines.count) &&
           gs_vector_push(&listing->lines, line);
}

uint32_t gs_att_line_at(const struct gs_att_listing *listing, struct gs_att_pc pc)
{
    int64_t line =
        gs_tuple_map_get(&listing->instructions, (int64_t[]){ pc.code_object, pc.address });

    return line == GS_NONE ? GS_ATT_NO_LINE : (uint32_t)line;
}

static uint32_t first_heard(const struct gs_att_listing *listing, uint32_t line)
{
    return line != GS_ATT_NO_LINE && listing->steps.items[line].role == GS_ATT_ROLE_SILENT
               ? listing->steps.items[line].next
               : line;
}

uint32_t gs_att_step_at(const struct gs_att_listing *listing, struct gs_att_pc pc)
{
    return first_heard(listing, gs_att_line_at(listing, pc));
}

/* The bytes up to the next row; -1 if that is somewhere else. */
static int64_t distance_after(const struct gs_att_listing *listing, size_t line)
{
    const struct gs_att_listed *here = &listing->lines.items[line];

    if (line + 1 == listing->lines.count || here[1].pc.code_object != here->pc.code_object)
        return -1;

    uint64_t distance = (uint64_t)here[1].pc.address - (uint64_t)here->pc.address;

    return distance <= LONGEST_INSTRUCTION ? (int64_t)distance : -1;
}

int64_t gs_att_line_size(const struct gs_att_listing *listing, uint32_t line)
{
    return gs_max(distance_after(listing, line), WORD_BYTES);
}

struct gs_slice gs_att_symbol_at(const struct gs_att_listing *listing, struct gs_att_pc pc)
{
    struct gs_slice symbol = { 0 };

    /* Of several labels, the first is the function's. */
    for (uint32_t line = gs_att_line_at(listing, pc);
         line != GS_ATT_NO_LINE && line && listing->lines.items[line - 1].is_label; line--) {
        struct gs_slice text = gs_string_at(&listing->texts, listing->lines.items[line - 1].text);

        if (text.size > 2)
            symbol = (struct gs_slice){ text.data + 2, text.size - 2 };
    }
    return symbol;
}

static uint32_t target_line(const struct gs_att_listing *listing, const struct gs_att_listed *line,
                            struct gs_buffer *label)
{
    if (line->target != GS_NONE)
        return gs_att_line_at(listing, (struct gs_att_pc){ line->pc.code_object, line->target });
    gs_buffer_clear(label);
    gs_buffer_printf(label, "; %s", last_operand(gs_string_at(&listing->texts, line->text).data));

    const int64_t key[] = { line->pc.code_object,
                            gs_string_find(&listing->texts, gs_slice_of(gs_buffer_text(label))) };
    int64_t found = gs_tuple_map_get(&listing->labels, key);

    return found < 0 ? GS_ATT_NO_LINE : (uint32_t)found;
}

bool gs_att_listing_link(struct gs_att_listing *listing)
{
    struct gs_buffer label = { 0 };

    if (!gs_vector_extend(&listing->steps, listing->lines.count))
        return false;
    for (size_t i = listing->lines.count; i--;) {
        struct gs_att_step *step = &listing->steps.items[i];

        *step = gs_att_classify(gs_string_at(&listing->texts, listing->lines.items[i].text).data);
        step->next = step->role == GS_ATT_ROLE_END || distance_after(listing, i) < 0
                         ? GS_ATT_NO_LINE
                         : first_heard(listing, (uint32_t)i + 1);
    }
    for (size_t i = 0; i < listing->lines.count; i++) {
        if (listing->steps.items[i].role == GS_ATT_ROLE_BRANCH)
            listing->steps.items[i].target =
                first_heard(listing, target_line(listing, &listing->lines.items[i], &label));
    }

    bool is_done = !label.failed;

    gs_buffer_free(&label);
    return is_done;
}
