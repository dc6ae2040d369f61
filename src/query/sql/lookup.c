#include "query/sql/lookup.h"

#include <stdlib.h>

#include "base/hash.h"

/* Of a row with a null, which equals nothing, and of a position with no row. */
#define NO_BUCKET UINT32_MAX

uint64_t gs_lookup_hash_integer(size_t column, int64_t value)
{
    return gs_hash_integer((uint64_t)value + gs_hash_integer(column));
}

uint64_t gs_lookup_hash_text(size_t column, struct gs_slice text)
{
    return gs_hash_bytes(text.data, text.size, column);
}

struct hasher {
    uint64_t hashes[GS_BLOCK_ROWS];
    bool has_null[GS_BLOCK_ROWS];
    int64_t integers[GS_BLOCK_ROWS];
    struct gs_slice texts[GS_BLOCK_ROWS];
    struct gs_arena arena;
};

static void hash_column(struct hasher *hasher, const struct gs_relation_rows *rows,
                        const struct gs_relation *table, size_t column)
{
    if (table->columns[column]->type == GS_RELATION_INTEGER) {
        gs_relation_read_integers(rows, table->columns[column], hasher->integers);
        for (size_t i = 0; i < rows->count; i++) {
            hasher->hashes[i] += gs_lookup_hash_integer(column, hasher->integers[i]);
            hasher->has_null[i] |= hasher->integers[i] == GS_NONE;
        }
        return;
    }
    gs_relation_read_texts(rows, table->columns[column], hasher->texts, &hasher->arena);
    for (size_t i = 0; i < rows->count; i++) {
        hasher->hashes[i] += gs_lookup_hash_text(column, hasher->texts[i]);
        hasher->has_null[i] |= !hasher->texts[i].data;
    }
}

static bool find_buckets(const struct gs_lookup *lookup, const struct gs_relation *table,
                         struct gs_relation_rows rows, size_t blocks, uint32_t *bucket_of)
{
    struct hasher *hasher = calloc(1, sizeof(*hasher));
    bool ok = hasher;

    for (rows.block = 0; ok && rows.block < blocks; rows.block++) {
        rows.count = gs_relation_block_rows(&rows);
        for (size_t column = 0; column < table->column_count; column++) {
            if (lookup->columns >> column & 1)
                hash_column(hasher, &rows, table, column);
        }
        for (size_t i = 0; i < GS_BLOCK_ROWS; i++) {
            *bucket_of++ = i < rows.count && !hasher->has_null[i]
                               ? (uint32_t)(hasher->hashes[i] & lookup->bucket_mask)
                               : NO_BUCKET;
            hasher->hashes[i] = 0;
            hasher->has_null[i] = false;
        }
        ok = !hasher->arena.failed;
        gs_arena_reset(&hasher->arena);
    }
    if (hasher)
        gs_arena_free(&hasher->arena);
    free(hasher);
    return ok;
}

/* A counting sort. Filling each bucket from its end leaves its positions rising. */
static void file_positions(struct gs_lookup *lookup, const uint32_t *bucket_of, size_t count)
{
    for (size_t position = 0; position < count; position++) {
        if (bucket_of[position] != NO_BUCKET)
            lookup->buckets[bucket_of[position]]++;
    }
    for (size_t bucket = 0; bucket <= lookup->bucket_mask; bucket++)
        lookup->buckets[bucket + 1] += lookup->buckets[bucket];
    for (size_t position = count; position-- > 0;) {
        if (bucket_of[position] != NO_BUCKET)
            lookup->positions[--lookup->buckets[bucket_of[position]]] = (uint32_t)position;
    }
}

bool gs_lookup_build(struct gs_lookup *lookup, const struct gs_relation *table,
                     struct gs_relation_rows source)
{
    size_t blocks = gs_relation_block_count(&source);
    size_t count = blocks * GS_BLOCK_ROWS, buckets = 1;

    if (!count || count >= NO_BUCKET)
        return true;
    while (buckets * 2 <= count)
        buckets *= 2;

    uint32_t *bucket_of = calloc(count, sizeof(*bucket_of));
    struct gs_relation_rows rows = { source.trace, source.links, lookup->relation };

    lookup->bucket_mask = buckets - 1;
    lookup->buckets = calloc(buckets + 1, sizeof(*lookup->buckets));
    lookup->positions = calloc(count, sizeof(*lookup->positions));

    bool ok = bucket_of && lookup->buckets && lookup->positions &&
              find_buckets(lookup, table, rows, blocks, bucket_of);

    if (ok)
        file_positions(lookup, bucket_of, count);
    else
        gs_lookup_free(lookup);
    free(bucket_of);
    return ok;
}

struct gs_candidates gs_lookup_find(const struct gs_lookup *lookup, uint64_t hash)
{
    const uint32_t *bucket = &lookup->buckets[hash & lookup->bucket_mask];

    return (struct gs_candidates){ lookup->positions + bucket[0], lookup->positions + bucket[1] };
}

void gs_candidates_skip(struct gs_candidates *candidates, int64_t position)
{
    for (const uint32_t *end = candidates->end; candidates->next < end;) {
        const uint32_t *middle = candidates->next + (end - candidates->next) / 2;

        if (*middle < position)
            candidates->next = middle + 1;
        else
            end = middle;
    }
}

void gs_lookup_free(struct gs_lookup *lookup)
{
    free(lookup->buckets);
    free(lookup->positions);
    lookup->buckets = lookup->positions = NULL;
}
