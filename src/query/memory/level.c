#include "query/memory/level.h"

/* Each bucket begins at the level that the one before it left, and so does the range. */
static void fill_to(struct gs_level *level, const struct gs_level_axis *axis, size_t count)
{
    if (!level->filled && count && level->bytes != GS_NONE) {
        level->start_bytes = level->peak = level->bytes;
        level->peak_time = axis->range.start;
        level->peak_step = level->step;
    }
    while (level->filled < count)
        level->buckets[level->filled++] = (struct gs_level_bucket){ level->bytes, level->bytes };
}

void gs_level_set(struct gs_level *level, const struct gs_level_axis *axis, int64_t time,
                  int64_t bytes, int64_t step)
{
    if (time >= axis->range.end)
        return;
    if (time >= axis->range.start) {
        fill_to(level, axis, (size_t)(gs_bucket_of(axis->buckets, time) - axis->first_bucket) + 1);

        struct gs_level_bucket *bucket = &level->buckets[level->filled - 1];

        *bucket = (struct gs_level_bucket){ gs_max(bucket->peak, bytes), bytes };
        if (bytes > level->peak) {
            level->peak = bytes;
            level->peak_time = time;
            level->peak_step = step;
        }
    }
    level->bytes = bytes;
    level->step = step;
}

static void raise_by(int64_t *bytes, int64_t offset)
{
    if (*bytes != GS_NONE)
        *bytes = gs_wrapping_add(*bytes, offset);
}

void gs_level_finish(struct gs_level *level, const struct gs_level_axis *axis, int64_t offset)
{
    fill_to(level, axis, axis->bucket_count);
    if (!level->filled)
        level->bytes = GS_NONE;
    raise_by(&level->bytes, offset);
    raise_by(&level->start_bytes, offset);
    raise_by(&level->peak, offset);
    for (size_t i = 0; i < level->filled; i++) {
        raise_by(&level->buckets[i].peak, offset);
        raise_by(&level->buckets[i].end, offset);
    }
}
