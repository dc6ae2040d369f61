/* Remembers what values mean by how they are written, so that each is decoded once. A zeroed one is
 * empty. It keeps only 64-bit hashes, which is quicker than comparing the texts: one full table in
 * some ten billion has two that are alike. */
#ifndef GS_IMPORT_CHROME_SPELLINGS_H
#define GS_IMPORT_CHROME_SPELLINGS_H

#include "base/hash.h"

/* What the events with one name and kind have in common. */
struct chrome_meaning {
    int32_t label;
    int8_t kind;
    int8_t source_memory, target_memory; /* -1 if unknown */
    bool counts_work_items : 1;          /* of a call, in the grid that it launches */
    bool is_launch : 1; /* of the runtime; the driver's launch within it has the same id */
};

struct chrome_spelling {
    uint64_t key; /* 0 in a free slot */
    union {
        int64_t number;
        struct chrome_meaning meaning;
    };
};

struct chrome_spellings {
    struct chrome_spelling *slots;
    size_t slot_mask, count;
};

/* `use` tells apart the things that one text can be. */
static inline uint64_t chrome_spelling_key(struct gs_slice text, unsigned use)
{
    uint64_t key = gs_hash_bytes(text.data ? text.data : "", text.size, 0) + use;

    return key + !key;
}

/* NULL if it is not known. */
static inline const struct chrome_spelling *chrome_recall(const struct chrome_spellings *known,
                                                          uint64_t key)
{
    for (size_t at = key; known->slots; at++) {
        const struct chrome_spelling *slot = &known->slots[at & known->slot_mask];

        if (slot->key == key)
            return slot;
        if (!slot->key)
            break;
    }
    return NULL;
}

/* This only saves work, so all is forgotten when there is much, or when memory is short. */
void chrome_remember(struct chrome_spellings *known, struct chrome_spelling spelling);
void chrome_spellings_free(struct chrome_spellings *known);

#endif
