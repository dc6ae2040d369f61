#include "record/cpu/perf_queue.h"

#include <string.h>

#include "base/vector.h"
#include "record/raw_stacks.h"

enum {
    MOST_QUEUED_BYTES = 64 << 20,
    REGISTER_COUNT = 4,
};

/* It begins a sample, and ends any other record. */
struct identity {
    int32_t pid, thread;
    int64_t time;
    int32_t cpu, unused;
};

static void *add_item(struct cpu_perf_queue *queue, const struct perf_event_header *record,
                      const struct identity *identity, size_t size)
{
    struct cpu_perf_item *item = (void *)gs_buffer_extend(&queue->items, sizeof(*item) + size);

    if (!item) {
        queue->lost++;
        return NULL;
    }
    *item = (struct cpu_perf_item){ (uint32_t)(sizeof(*item) + size),
                                    (uint16_t)record->type,
                                    record->misc,
                                    identity->pid,
                                    identity->thread,
                                    identity->cpu,
                                    identity->time };
    return item + 1;
}

static void set_registers(struct gs_raw_sample *sample, const uint64_t *registers)
{
#ifdef __aarch64__
    sample->fp = registers[0];
    sample->link = registers[1];
#else
    sample->base = registers[0];
    sample->fp = registers[1];
#endif
    sample->sp = registers[2];
    sample->pc = registers[3];
}

/* After the identity come the sort of registers and any registers; then the room for the stack,
 * that room, and how much of it is filled. */
static void add_sample(struct cpu_perf_queue *queue, const struct perf_event_header *record)
{
    const struct identity *identity = (const void *)(record + 1);
    const uint64_t *abi = (const void *)(identity + 1);
    const uint64_t *room = abi + 1 + (*abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : REGISTER_COUNT);
    size_t filled = *room && *abi == PERF_SAMPLE_REGS_ABI_64 ? room[1 + *room / 8] / 8 * 8 : 0;

    if (queue->items.size > MOST_QUEUED_BYTES) {
        queue->lost++;
        return;
    }

    struct gs_raw_sample *sample = add_item(queue, record, identity, sizeof(*sample) + filled);

    if (!sample)
        return;
    *sample = (struct gs_raw_sample){ { GS_RAW_SAMPLE, (uint16_t)((sizeof(*sample) + filled) / 8) },
                                      identity->time,
                                      queue->period,
                                      identity->cpu,
                                      filled == *room };
    if (*abi != PERF_SAMPLE_REGS_ABI_NONE)
        set_registers(sample, abi + 1);
    memcpy(sample->stack, room + 1, filled);
}

void cpu_queue_add(struct cpu_perf_queue *queue, const struct perf_event_header *record)
{
    if (record->type == PERF_RECORD_SAMPLE) {
        add_sample(queue, record);
    } else if (record->type == PERF_RECORD_LOST) {
        queue->lost_in_rings += ((const int64_t *)(record + 1))[1];
    } else if (record->type == PERF_RECORD_THROTTLE) {
        queue->throttled++;
    } else if (record->type == PERF_RECORD_SWITCH && queue->items.size > MOST_QUEUED_BYTES) {
        queue->lost++;
    } else if (record->size >= sizeof(*record) + sizeof(struct identity)) {
        size_t size = record->size - sizeof(*record) - sizeof(struct identity);
        const char *body = (const char *)(record + 1);
        void *copy = add_item(queue, record, (const void *)(body + size), size);

        if (copy)
            memcpy(copy, body, size);
    }
}

static int compare_items(const void *a, const void *b)
{
    const struct cpu_perf_item *x = *(const struct cpu_perf_item *const *)a;
    const struct cpu_perf_item *y = *(const struct cpu_perf_item *const *)b;

    return x->time != y->time ? gs_compare(x->time, y->time) : (x > y) - (x < y);
}

int64_t cpu_queue_release(struct gs_buffer *items, int64_t until,
                          void (*take)(void *user, const struct cpu_perf_item *item), void *user)
{
    GS_VECTOR(const struct cpu_perf_item *) due = { 0 };
    struct gs_buffer later = { 0 };
    int64_t lost = items->failed;

    for (size_t at = 0; at < items->size;) {
        const struct cpu_perf_item *item = (const void *)(items->data + at);

        if (item->time > until)
            gs_buffer_add(&later, item, item->size);
        else
            lost += !gs_vector_push(&due, item);
        at += item->size;
    }
    gs_vector_sort(&due, compare_items);
    for (size_t i = 0; i < due.count; i++)
        take(user, due.items[i]);
    gs_vector_free(&due);
    gs_buffer_free(items);
    *items = later;
    return lost;
}
