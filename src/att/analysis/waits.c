#include "att/analysis/waits.h"

#include "att/analysis/code.h"
#include "base/text.h"

/* In the order in which one wait reports them. */
enum counter {
    LGKM,
    VM,
    VS,
    LOAD,
    STORE,
    DS,
    KM,
    SAMPLE,
    BVH,
    EXP,
    TENSOR,
    ASYNC,
    COUNTER_COUNT
};

static const char *const counter_names[COUNTER_COUNT] = {
    "lgkmcnt", "vmcnt",     "vscnt",  "loadcnt", "storecnt",  "dscnt",
    "kmcnt",   "samplecnt", "bvhcnt", "expcnt",  "tensorcnt", "asynccnt",
};

#define BIT(counter) ((uint16_t)(1U << (counter)))

/* An operation raises its counters, and a wait waits until each is down to its limit. */
struct effect {
    uint16_t counters;
    bool is_wait;
    bool is_unordered; /* it may finish before older ones */
    bool is_flat;      /* which counter will see it finish is not known */
    bool counts_twice;
    uint8_t limits[COUNTER_COUNT];
};

struct gs_att_waits {
    size_t line_count;
    struct effect effects[];
};

static void wait_for(struct effect *effect, enum counter counter, unsigned long limit)
{
    effect->counters |= BIT(counter);
    effect->limits[counter] = (uint8_t)(limit < UINT8_MAX ? limit : UINT8_MAX);
}

/* "s_waitcnt vmcnt(1) lgkmcnt(0)", "s_waitcnt_vscnt null, 0x0" or "s_wait_loadcnt_dscnt 0x102". */
static struct effect effect_of_wait(const char *text)
{
    struct effect effect = { .is_wait = true };
    const char *operands = text + strcspn(text, " "), *last = strrchr(text, ' ');
    unsigned long number = last ? strtoul(last + 1, NULL, 0) : 0;
    bool is_pair = memmem(text, (size_t)(operands - text), "cnt_dscnt", strlen("cnt_dscnt"));
    bool is_for_all = gs_starts_with(text, "s_wait_idle") || strcmp(text, "s_waitcnt 0") == 0;

    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        const char *at = strstr(text, counter_names[counter]);
        const char *after = at ? at + strlen(counter_names[counter]) : NULL;

        if (is_for_all)
            wait_for(&effect, counter, 0);
        else if (!at || (at[-1] != '_' && at[-1] != ' '))
            continue;
        else if (*after == '(')
            wait_for(&effect, counter, strtoul(after + 1, NULL, 0));
        else if (is_pair)
            wait_for(&effect, counter, counter == DS ? number & 0x3F : number >> 8);
        else
            wait_for(&effect, counter, number);
    }
    return effect;
}

static uint16_t vector_counter(const char *text, int64_t gfxip)
{
    bool returns = strstr(text, gfxip < 12 ? " glc" : "_RETURN");
    bool is_store = strstr(text, "store") || gs_starts_with(text, "global_wb") ||
                    (strstr(text, "atomic") && !returns);

    if (gfxip < 12)
        return gfxip > 9 && is_store ? BIT(VS) : BIT(VM);
    if (strstr(text, "prefetch"))
        return 0;
    if (strstr(text, "_async_"))
        return BIT(ASYNC);
    if (strstr(text, "_bvh"))
        return BIT(BVH);
    if (gs_att_has_prefix(text, "image_sample, image_gather"))
        return BIT(SAMPLE);
    return is_store ? BIT(STORE) : BIT(LOAD);
}

static struct effect effect_of(const char *text, int64_t gfxip)
{
    uint16_t scalar = gfxip < 12 ? BIT(LGKM) : BIT(KM), local = gfxip < 12 ? BIT(LGKM) : BIT(DS);

    if (text[0] == 'v')
        return (struct effect){ 0 };
    if (gs_starts_with(text, "s_wait"))
        return effect_of_wait(text);
    if (gs_att_has_prefix(text,
                          "s_load, s_store, s_buffer_, s_atomic, s_scratch_, s_memtime, s_memreal"))
        return (struct effect){ scalar, .is_unordered = true };
    if (gs_starts_with(text, "s_sendmsg"))
        return (struct effect){ scalar, .counts_twice = gfxip > 9 && strstr(text, "_rtn") };
    if (gs_att_has_prefix(text, "ds_param_load, ds_direct, lds_"))
        return (struct effect){ BIT(EXP) };
    if (gs_starts_with(text, "ds_"))
        return (struct effect){ local };
    if (gs_starts_with(text, "tensor_"))
        return (struct effect){ BIT(TENSOR) };
    if (gs_starts_with(text, "flat_"))
        return (struct effect){ vector_counter(text, gfxip) | local, .is_unordered = true,
                                .is_flat = true };
    if (gs_att_has_prefix(text, "global_, buffer_, tbuffer_, scratch_, image_"))
        return (struct effect){ vector_counter(text, gfxip) };
    return (struct effect){ 0 };
}

struct gs_att_waits *gs_att_waits_new(const struct gs_att_trace *trace)
{
    struct gs_att_waits *waits =
        malloc(sizeof(*waits) + trace->lines.count * sizeof(struct effect));

    if (!waits)
        return NULL;
    waits->line_count = trace->lines.count;
    for (size_t i = 0; i < trace->lines.count; i++)
        waits->effects[i] = effect_of(gs_att_instruction(trace, i), gs_or(trace->facts.gfxip, 9));
    return waits;
}

typedef GS_VECTOR(uint32_t) indices;

struct walk {
    const struct gs_att_waits *waits;
    const struct gs_att_record *records;
    struct queue {
        indices pending;
        size_t first; /* those before it have been retired */
        bool is_unordered;
    } queues[COUNTER_COUNT];
    indices flat, retired;
    gs_att_link_fn *visit;
    void *user;
};

static bool issue(struct walk *walk, const struct effect *effect, uint32_t record)
{
    for (unsigned rest = effect->counters; rest; rest &= rest - 1) {
        struct queue *queue = &walk->queues[__builtin_ctz(rest)];

        queue->is_unordered |= effect->is_unordered;
        for (int i = 0; !effect->is_flat && i <= effect->counts_twice; i++) {
            if (!gs_vector_push(&queue->pending, record))
                return false;
        }
    }
    return !effect->is_flat || gs_vector_push(&walk->flat, record);
}

static bool retire_flat(struct walk *walk, enum counter counter)
{
    size_t kept = 0;

    for (size_t i = 0; i < walk->flat.count; i++) {
        uint32_t record = walk->flat.items[i];

        if (!(walk->waits->effects[walk->records[record].line].counters & BIT(counter)))
            walk->flat.items[kept++] = record;
        else if (!gs_vector_push(&walk->retired, record))
            return false;
    }
    walk->flat.count = kept;
    return true;
}

static bool retire(struct walk *walk, enum counter counter, size_t limit, size_t wait)
{
    struct queue *queue = &walk->queues[counter];

    /* Which of them finished cannot be known. */
    if (queue->is_unordered && limit)
        return true;
    walk->retired.count = 0;
    if (queue->is_unordered && !retire_flat(walk, counter))
        return false;
    queue->is_unordered = false;
    while (queue->pending.count - queue->first > limit) {
        if (!gs_vector_push(&walk->retired, queue->pending.items[queue->first]))
            return false;
        queue->first++;
    }
    if (queue->first == queue->pending.count)
        queue->first = queue->pending.count = 0;
    return !walk->retired.count ||
           walk->visit(walk->user,
                       &(struct gs_att_link){ wait, counter_names[counter], walk->retired.items,
                                              walk->retired.count });
}

bool gs_att_link_waits(const struct gs_att_waits *waits, const struct gs_att_content *content,
                       gs_att_link_fn *visit, void *user)
{
    struct walk walk = { waits, content->records.items, .visit = visit, .user = user };
    bool ok = true;

    for (size_t i = 0; ok && i < content->records.count; i++) {
        if (walk.records[i].line >= waits->line_count)
            continue;

        const struct effect *effect = &waits->effects[walk.records[i].line];

        if (!effect->is_wait)
            ok = issue(&walk, effect, (uint32_t)i);
        for (unsigned rest = effect->is_wait ? effect->counters : 0; ok && rest; rest &= rest - 1) {
            enum counter counter = (enum counter)__builtin_ctz(rest);

            ok = retire(&walk, counter, effect->limits[counter], i);
        }
    }
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        gs_vector_free(&walk.queues[i].pending);
    gs_vector_free(&walk.flat);
    gs_vector_free(&walk.retired);
    return ok;
}
