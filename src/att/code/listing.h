/* The instructions that waves are stitched to. Each line is added to the builder too, under the
 * same index, so nothing else may add lines to that. */
#ifndef GS_ATT_CODE_LISTING_H
#define GS_ATT_CODE_LISTING_H

#include "att/model/builder.h"
#include "base/string_set.h"
#include "base/tuple_set.h"

/* An address in a code object, or in the process if that is 0. */
struct gs_att_pc {
    int64_t code_object, address;
};

enum gs_att_role {
    GS_ATT_ROLE_PLAIN,
    GS_ATT_ROLE_SILENT, /* it sends no token, or is a label */
    GS_ATT_ROLE_BRANCH,
    GS_ATT_ROLE_BARRIER,
    GS_ATT_ROLE_BARRIER_WAIT,
    GS_ATT_ROLE_SCALED_MATRIX,
    GS_ATT_ROLE_END,
};

/* What stitching needs of a line. Links pass over silent lines, and may be GS_ATT_NO_LINE. */
struct gs_att_step {
    uint32_t next, target;
    uint16_t categories[2]; /* a bit for each that its records may have: on gfx9, and later */
    uint8_t role;
    bool is_certain; /* to send a token, so a wave that lacks it is not where we think */
};

struct gs_att_listed {
    struct gs_att_pc pc;
    int64_t target; /* the address that a branch leads to, or GS_NONE */
    uint32_t text;
    bool is_label;
};

struct gs_att_listing {
    struct gs_att_builder *builder;
    GS_VECTOR(struct gs_att_listed) lines;
    GS_VECTOR(struct gs_att_step) steps; /* beside the lines, once they are linked */
    struct gs_string_set texts;
    struct gs_tuple_map instructions; /* a pc's line */
    struct gs_tuple_map labels;       /* a code object and text's line; -1 if there are several */
};

void gs_att_listing_init(struct gs_att_listing *listing, struct gs_att_builder *builder);
void gs_att_listing_free(struct gs_att_listing *listing);

/* `encoding` is an instruction's first word, or GS_NONE. These two give false when memory runs
 * out. */
bool gs_att_listing_add(struct gs_att_listing *listing, struct gs_slice text,
                        struct gs_slice source, struct gs_att_pc pc, int64_t encoding);
bool gs_att_listing_link(struct gs_att_listing *listing);

/* The instruction at that address, or GS_ATT_NO_LINE. */
uint32_t gs_att_line_at(const struct gs_att_listing *listing, struct gs_att_pc pc);
/* The same, but a silent one gives way to the next. The listing must be linked. */
uint32_t gs_att_step_at(const struct gs_att_listing *listing, struct gs_att_pc pc);
/* The bytes of an instruction. The last of a function is taken to have 4. */
int64_t gs_att_line_size(const struct gs_att_listing *listing, uint32_t line);
/* The symbol that starts there; without data if there is none. */
struct gs_slice gs_att_symbol_at(const struct gs_att_listing *listing, struct gs_att_pc pc);

/* All but the links of a line's step. */
struct gs_att_step gs_att_classify(const char *text);

#endif
