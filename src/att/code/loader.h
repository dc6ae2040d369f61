/* Fills a listing from code objects: their instructions, each with its place in the source. */
#ifndef GS_ATT_CODE_LOADER_H
#define GS_ATT_CODE_LOADER_H

#include "att/code/listing.h"
#include "att/code/objdump.h"
#include "codec/elf/elf.h"

/* Set `listing` in a zeroed one. */
struct gs_att_loader {
    struct gs_att_listing *listing;
    struct gs_att_objdump objdump;
    struct gs_string_set source_paths; /* all that the lines name */
    int64_t instruction_count, located_count;

    struct gs_elf_reader *reader;
    bool has_sought_reader;
    const struct gs_att_object *object; /* the one that `elf` is of */
    struct gs_elf *elf;
    struct gs_buffer text, source;
};

/* Adds one function, or the whole object for NULL. */
int gs_att_load(struct gs_att_loader *loader, const struct gs_att_object *object,
                const struct gs_att_function *function, struct gs_error *err);
/* Due before another object takes the memory of the last one. */
void gs_att_loader_forget(struct gs_att_loader *loader);
void gs_att_loader_free(struct gs_att_loader *loader);

#endif
