/* Turns columns of a source's ids into labels or lanes, asking about each distinct set only once.
 * Each worker keeps its own memos. */
#ifndef GS_IMPORT_MEMO_H
#define GS_IMPORT_MEMO_H

#include "base/string_set.h"
#include "base/tuple_set.h"
#include "trace/builder.h"

enum {
    GS_MEMO_MAX_WIDTH = 4
};

typedef int64_t gs_memo_fn(void *user, const int64_t *key);

/* Sets out[i] to what `resolve` says of row i of the first memo->keys.width columns. False when
 * memory runs out. */
bool gs_memo_translate(struct gs_tuple_map *memo, const int64_t *const *columns, size_t count,
                       gs_memo_fn *resolve, void *user, int64_t *out);

/* A zeroed one is empty. */
struct gs_string_memo {
    struct gs_string_set texts;
    GS_VECTOR(int64_t) strings;
};

/* gs_builder_string, mostly without its lock. */
int64_t gs_memo_string(struct gs_string_memo *memo, struct gs_builder *builder,
                       struct gs_slice text);
void gs_string_memo_free(struct gs_string_memo *memo);

#endif
