#include "import/memo.h"

#include <string.h>

#include "base/cpu.h"

/* Past this a memo starts again, so that ids that never repeat are not held once for each worker.
 */
enum {
    MOST_REMEMBERED = 1 << 16
};

GS_ALWAYS_INLINE bool translate(struct gs_tuple_map *memo, size_t width,
                                const int64_t *const *columns, size_t count, gs_memo_fn *resolve,
                                void *user, int64_t *out)
{
    for (size_t i = 0; i < count; i++) {
        int64_t key[GS_MEMO_MAX_WIDTH] = { 0 };

        for (size_t c = 0; c < width; c++)
            key[c] = columns[c][i];

        int64_t known = gs_tuple_find_fixed(&memo->keys, key, width);

        if (GS_UNLIKELY(known < 0)) {
            out[i] = resolve(user, key);
            if (!gs_tuple_map_at(memo, key, out[i]))
                return false;
        } else {
            out[i] = memo->values.items[known];
        }
    }
    return true;
}

static bool is_one_key(const int64_t *const *columns, size_t width, size_t count)
{
    for (size_t c = 0; c < width; c++) {
        if (memcmp(columns[c], columns[c] + 1, (count - 1) * sizeof(int64_t)) != 0)
            return false;
    }
    return true;
}

static bool translate_any(struct gs_tuple_map *memo, const int64_t *const *columns, size_t count,
                          gs_memo_fn *resolve, void *user, int64_t *out)
{
    if (memo->keys.count > MOST_REMEMBERED)
        gs_tuple_map_free(memo);
    switch (memo->keys.width) {
    case 1:
        return translate(memo, 1, columns, count, resolve, user, out);
    case 2:
        return translate(memo, 2, columns, count, resolve, user, out);
    case 3:
        return translate(memo, 3, columns, count, resolve, user, out);
    default:
        return translate(memo, GS_MEMO_MAX_WIDTH, columns, count, resolve, user, out);
    }
}

bool gs_memo_translate(struct gs_tuple_map *memo, const int64_t *const *columns, size_t count,
                       gs_memo_fn *resolve, void *user, int64_t *out)
{
    /* A whole batch on one lane is the usual case. */
    if (count < 2 || !is_one_key(columns, memo->keys.width, count))
        return translate_any(memo, columns, count, resolve, user, out);
    if (!translate_any(memo, columns, 1, resolve, user, out))
        return false;
    for (size_t i = 1; i < count; i++)
        out[i] = out[0];
    return true;
}

int64_t gs_memo_string(struct gs_string_memo *memo, struct gs_builder *builder,
                       struct gs_slice text)
{
    if (!text.data)
        return GS_NONE;

    int64_t known = gs_string_find(&memo->texts, text);

    if (known >= 0)
        return memo->strings.items[known];
    if (memo->strings.count > MOST_REMEMBERED)
        gs_string_memo_free(memo);

    int64_t string = gs_builder_string(builder, text);

    if (!gs_vector_push(&memo->strings, string) || gs_string_add(&memo->texts, text) < 0) {
        gs_string_memo_free(memo);
        gs_builder_fail_memory(builder);
    }
    return string;
}

void gs_string_memo_free(struct gs_string_memo *memo)
{
    gs_string_set_free(&memo->texts);
    gs_vector_free(&memo->strings);
}
