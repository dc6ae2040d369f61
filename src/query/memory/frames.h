/* Spells the stack of an allocation. Frames are numbered by their text, so equal stacks are equal
 * lists of numbers. */
#ifndef GS_QUERY_MEMORY_FRAMES_H
#define GS_QUERY_MEMORY_FRAMES_H

#include "base/string_set.h"
#include "query/memory/sites.h"
#include "trace/call_stacks.h"

/* Set `query` in a zeroed one. */
struct gs_speller {
    struct gs_query *query;
    struct gs_string_set texts;
    struct gs_tuple_map text_of_label; /* by part and label */
    struct gs_stack_finder finder;
    gs_stack_labels recorded;
    GS_VECTOR(int64_t) stack; /* the last one spelt, outermost first */
    size_t own_frames;        /* at its end: the operators and calls that did the allocating */
};

/* `own_stack` is the allocation's, or GS_NONE. */
int gs_spell_stack(struct gs_speller *speller, const struct gs_open_event *events, size_t count,
                   int64_t own_stack, struct gs_error *err);
void gs_speller_free(struct gs_speller *speller);

#endif
