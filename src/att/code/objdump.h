/* Disassembles code objects with whichever installed llvm-objdump knows their processor. */
#ifndef GS_ATT_CODE_OBJDUMP_H
#define GS_ATT_CODE_OBJDUMP_H

#include "att/code/object.h"
#include "base/string_set.h"

/* A zeroed one is ready. */
struct gs_att_objdump {
    struct gs_string_set programs; /* the likeliest first */
    bool has_searched;
    size_t chosen; /* the one that worked last */
    struct gs_buffer output;
};

/* An instruction, or a symbol. */
struct gs_att_disassembled {
    struct gs_slice text;
    uint64_t address;
    uint32_t first_word;
    bool is_symbol;
};

/* Gives the text of one function, or of the whole object for NULL. It lasts until the next call. */
int gs_att_disassemble(struct gs_att_objdump *objdump, const struct gs_att_object *object,
                       const struct gs_att_function *function, struct gs_slice *listing,
                       struct gs_error *err);
/* Takes the next row of that text. False after the last. */
bool gs_att_next_disassembled(struct gs_slice *listing, struct gs_att_disassembled *row);

void gs_att_objdump_free(struct gs_att_objdump *objdump);

#endif
