/* Remembers which labels have been logged. The table has a fixed size and no lock: a label that it
 * forgets is logged again, under another id. */
#include "core/state.h"

enum {
    BUCKETS = 1 << 13,
    WAYS = 4,
};

/* `sealed` is the hash XOR the id, so that a torn pair is seen to be one. */
static struct {
    _Atomic uint64_t hash, sealed;
} table[BUCKETS][WAYS];

static uint64_t mix(uint64_t hash, uint64_t word)
{
    __extension__ unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9E3779B97F4A7C15;

    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t mix_text(uint64_t hash, const char *text)
{
    size_t size = strlen(text), at = 0;
    uint64_t word;

    hash = mix(hash, size);
    for (; at + sizeof(word) <= size; at += sizeof(word)) {
        memcpy(&word, text + at, sizeof(word));
        hash = mix(hash, word);
    }
    for (word = 0; at < size; at++)
        word = word << 8 | (unsigned char)text[at];
    return mix(hash, word);
}

static inline uint64_t hash_of(const struct gsc_label *label)
{
    uint64_t hash = mix(0xD6E8FEB86659FD93, (uint64_t)(uint32_t)label->code << 32 |
                                                (uint64_t)label->flags << 16 | label->kind);

    hash = mix(hash, (uint64_t)label->domain);
    if (label->name)
        hash = mix_text(hash, label->name);
    return label->variant ? mix_text(~hash, label->variant) : hash;
}

/* Only `*` and `?` are special, as in --nvtx. fnmatch may allocate. */
static bool matches(const char *pattern, const char *text)
{
    const char *star = NULL, *resume = NULL;

    while (*text) {
        if (*pattern == '*') {
            star = ++pattern;
            resume = text;
        } else if (*pattern == '?' || *pattern == *text) {
            pattern++;
            text++;
        } else if (star) {
            pattern = star;
            text = ++resume;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

__attribute__((noinline)) static uint32_t define(struct gsc_thread *thread,
                                                 const struct gsc_label *label)
{
    const char *trigger = label->kind == GS_REC_KIND_RANGE ? gsc_setting("capture-range") : NULL;
    struct gs_rec_label record = { { GS_REC_LABEL, .id = gsc_new_id() },
                                   label->kind,
                                   (uint16_t)label->flags,
                                   label->code,
                                   label->domain };

    if (trigger && label->name && matches(trigger, label->name))
        record.head.id |= GS_LOG_TRIGGER_BIT;
    gsc_define(thread, &record.head, sizeof(record),
               (const char *[]){ label->name, label->variant }, 2);
    return record.head.id;
}

/* 0 if the table lacks it. `*way` is then the first free one of its bucket, or WAYS. */
static inline uint32_t look_up(uint64_t hash, size_t *way)
{
    size_t bucket = hash % BUCKETS;

    for (*way = 0; *way < WAYS; ++*way) {
        uint64_t known = atomic_load_explicit(&table[bucket][*way].hash, memory_order_acquire);
        uint64_t id =
            atomic_load_explicit(&table[bucket][*way].sealed, memory_order_relaxed) ^ hash;

        if (known == hash && id && id <= UINT32_MAX)
            return (uint32_t)id;
        if (!known)
            break;
    }
    return 0;
}

uint32_t gsc_known_label(const struct gsc_label *label)
{
    size_t way;

    return look_up(hash_of(label), &way);
}

uint32_t gsc_label(struct gsc_thread *thread, const struct gsc_label *label)
{
    uint64_t hash = hash_of(label);
    size_t bucket = hash % BUCKETS, way;
    uint32_t id = look_up(hash, &way);

    if (id)
        return id;
    id = define(thread, label);
    way = way < WAYS ? way : id % WAYS;
    atomic_store_explicit(&table[bucket][way].sealed, hash ^ id, memory_order_relaxed);
    atomic_store_explicit(&table[bucket][way].hash, hash, memory_order_release);
    return id;
}
