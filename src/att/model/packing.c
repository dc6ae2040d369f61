#include "att/model/packing.h"

#include <string.h>

/* A short record is, from the lowest bit up: category, step in time, duration and stall. */
enum {
    CATEGORY_BITS = 4,
    FIELD_BITS = 9,
    FIELD_MASK = (1 << FIELD_BITS) - 1,
    STATE_BITS = 3,
    LONG_RECORD_WORDS = 1 + sizeof(struct gs_att_record) / 4,
    LONG_RUN_WORDS = 1 + sizeof(struct gs_att_run) / 4,
};

/* Says that the struct follows as it is. */
static const uint32_t LONG_FORM = UINT32_MAX;

static uint32_t *pack_long(uint32_t *at, const void *item, size_t size)
{
    *at = LONG_FORM;
    memcpy(at + 1, item, size);
    return at + 1 + size / 4;
}

void gs_att_pack(const struct gs_att_content *content, int64_t begin, struct gs_buffer *out)
{
    uint32_t *at =
        (uint32_t *)gs_buffer_extend(out, 4 * (content->records.count * LONG_RECORD_WORDS +
                                               content->runs.count * LONG_RUN_WORDS));
    int64_t time = begin;
    uint32_t line = 0;

    if (!at)
        return;
    for (size_t i = 0; i < content->records.count; i++) {
        const struct gs_att_record *record = &content->records.items[i];
        uint64_t step = (uint64_t)(record->time - time);

        if ((step | record->duration | record->stall) <= FIELD_MASK && record->line == line + 1)
            *at++ =
                record->category |
                ((uint32_t)step | record->duration << FIELD_BITS | record->stall << 2 * FIELD_BITS)
                    << CATEGORY_BITS;
        else
            at = pack_long(at, record, sizeof(*record));
        time = record->time;
        line = record->line;
    }
    for (size_t i = 0; i < content->runs.count; i++) {
        const struct gs_att_run *run = &content->runs.items[i];

        if (run->cycles < UINT32_MAX >> STATE_BITS)
            *at++ = run->state | run->cycles << STATE_BITS;
        else
            at = pack_long(at, run, sizeof(*run));
    }
    out->size = (size_t)((char *)at - out->data);
}

void gs_att_unpack(const uint32_t *words, int64_t begin, struct gs_att_content *content)
{
    struct gs_att_record record = { begin };

    for (size_t i = 0; i < content->records.count; i++) {
        uint32_t word = *words++, fields = word >> CATEGORY_BITS;

        if (word == LONG_FORM) {
            memcpy(&record, words, sizeof(record));
            words += LONG_RECORD_WORDS - 1;
        } else {
            record =
                (struct gs_att_record){ record.time + (fields & FIELD_MASK),
                                        fields >> FIELD_BITS & FIELD_MASK, fields >> 2 * FIELD_BITS,
                                        record.line + 1, word & ((1 << CATEGORY_BITS) - 1) };
        }
        content->records.items[i] = record;
    }
    for (size_t i = 0; i < content->runs.count; i++) {
        uint32_t word = *words++;
        struct gs_att_run run = { word & ((1 << STATE_BITS) - 1), word >> STATE_BITS };

        if (word == LONG_FORM) {
            memcpy(&run, words, sizeof(run));
            words += LONG_RUN_WORDS - 1;
        }
        content->runs.items[i] = run;
    }
}
