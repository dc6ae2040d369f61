/* Call stacks that are taken on the spot. Each is logged once, for the launcher to name. */
#include "core/stacks.h"
#include "record/raw_stacks.h"

enum {
    SETS = 1 << 13,
    WAYS = 4,
};

/* The stacks that were logged lately. One that is pushed out is logged again, under a new id. There
 * is no lock: `check` is the hash with the id mixed in, so a pair that is half written fails. */
static struct {
    _Atomic uint64_t check;
    _Atomic uint32_t id;
} known[SETS][WAYS];

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 29;
}

static uint32_t find_known(uint64_t hash)
{
    for (size_t way = 0; way < WAYS; way++) {
        uint32_t id = known[hash % SETS][way].id;

        if (id && known[hash % SETS][way].check == mix(hash, id))
            return id;
    }
    return 0;
}

static void remember(uint64_t hash, uint32_t id)
{
    size_t way = 0;

    while (way < WAYS && known[hash % SETS][way].id)
        way++;
    if (way == WAYS)
        way = mix(id, id) % WAYS;
    known[hash % SETS][way].id = id;
    known[hash % SETS][way].check = mix(hash, id);
}

static bool are_stacks_wanted(void)
{
    static _Atomic int answer; /* 0 until it is known */

    if (!answer)
        answer = gsc_setting("stacks") ? 1 : -1;
    return answer > 0;
}

int64_t gsc_stack(struct gsc_thread *thread)
{
    union {
        struct gs_raw_stack stack;
        void *words[sizeof(struct gs_raw_stack) / sizeof(void *) + GS_RAW_DEEPEST];
    } record;
    void **addresses = record.words + sizeof(record.stack) / sizeof(void *);
    size_t count = are_stacks_wanted() ? gsc_unwind(addresses, GS_RAW_DEEPEST) : 0;
    uint64_t hash = mix(count, (uint64_t)gsc_module_epoch() << 32);

    if (!count)
        return GS_REC_NONE;
    for (size_t i = 0; i < count; i++)
        hash = mix(hash, (uintptr_t)addresses[i]);

    uint32_t id = find_known(hash);

    if (id)
        return id;
    gsc_note_stack(thread, addresses, count);
    id = gsc_new_id();
    record.stack.head = (struct gs_rec_head){ GS_RAW_STACK, .id = id };
    record.stack.time = gsc_now();
    record.stack.is_cut = count == GS_RAW_DEEPEST;
    gsc_define(thread, &record.stack.head, sizeof(record.stack) + count * sizeof(void *), NULL, 0);
    remember(hash, id);
    return id;
}
