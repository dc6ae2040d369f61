/* Turns the names in a file of folded stacks into frames. */
#ifndef GS_STACKS_FOLDED_NAMES_H
#define GS_STACKS_FOLDED_NAMES_H

#include "stacks/tree.h"

enum {
    GS_NAME_PADDING = 32 /* bytes that must be readable after a name */
};

/* Set `tree` in a zeroed one. */
struct gs_folded_names {
    struct gs_tree *tree;
    struct gs_string_set spellings;
    GS_VECTOR(struct gs_frame) frames; /* by spelling */
    struct gs_short_name *recent;
    struct gs_buffer name, repaired;
    int64_t repaired_count;
};

/* Takes the names from `at` to the end of the stack. Each frame goes to `frames`, and the place
 * where its name ends to `ends`. Returns their number. */
size_t gs_folded_frames(struct gs_folded_names *names, struct gs_slice stack, size_t at,
                        struct gs_frame *frames, uint32_t *ends);
void gs_folded_names_free(struct gs_folded_names *names);

#endif
