/* gfx9's tokens. A SIMD issues every fourth cycle: an issue token says which slots did, and later a
 * token for each instruction tells its kind and, by its delay, how long it took. */
#include "att/raw/stream.h"

/* Keeps a function out of the loop over tokens, which has few registers to spare. */
#define APART __attribute__((noinline))

enum token {
    MISC,
    TIMESTAMP,
    REGISTER,
    WAVE_START,
    COMPUTE_REGISTER = 5,
    WAVE_END,
    INSTRUCTION = 10,
    NEW_PC,
    SHADERDATA,
    ISSUE,
    COUNTERS,
    PRIVATE_REGISTER,
};

enum misc_kind {
    TIME_RESET = 1,
    PACKETS_LOST,
    CONTEXT_SAVE = 6
};

enum slot_action {
    STALLS = 1,
    ISSUES,
    IS_IMMEDIATE
};

enum {
    QUANTUM = 4, /* cycles */
    SLOTS = 10,
    SLOT_BITS = 4,
    REALTIME_REGISTER = 0xC343,
    REALTIME_GREETING = 5,
    MOST_FRESH_COUNT = 64, /* a start with more is part of a context switch */
    PC_WRITE = 7,
    FIRST_REPLAY = 19,
    TRAP_ENTRY = 29,
    MOST_PENDING = 64,
    PENDING = GS_ATT_CATEGORY_COUNT, /* the category of a record whose kind is still to come */
};

static const uint8_t token_bytes[16] = { 2, 8, 8, 4, 2, 6, 2, 2, 2, 2, 2, 8, 6, 4, 8, 6 };

/* `delay` is the quarters of a quantum by which the kind's token comes late. */
static const struct kind {
    uint8_t category, delay;
} kinds[32] = {
    [0] = { GS_ATT_SMEM, 5 },     [16] = { GS_ATT_SMEM, 5 }, [1] = { GS_ATT_SALU, 5 },
    [17] = { GS_ATT_SALU, 5 },    [2] = { GS_ATT_VMEM },     [3] = { GS_ATT_VMEM },
    [4] = { GS_ATT_FLAT },        [14] = { GS_ATT_FLAT },    [5] = { GS_ATT_VALU, 2 },
    [18] = { GS_ATT_VALU, 2 },    [28] = { GS_ATT_VALU, 2 }, [6] = { GS_ATT_LDS, 1 },
    [12] = { GS_ATT_JUMP, 1 },    [13] = { GS_ATT_NEXT, 1 }, [15] = { GS_ATT_MSG, 1 },
    [PC_WRITE] = { GS_ATT_SALU },
};

/* From FIRST_REPLAY on. */
static const uint8_t replayed[] = { GS_ATT_SMEM, GS_ATT_SMEM, GS_ATT_VMEM,
                                    GS_ATT_VMEM, GS_ATT_FLAT, GS_ATT_FLAT };

struct decoder {
    struct raw_stream *stream;
    struct raw_wave *waves[RAW_SIMDS << SLOT_BITS]; /* as tokens number them */
    const char *end;
    const char *used; /* a later token that a time reset has consumed */
    int64_t time_base;
    unsigned phase; /* of the SIMDs' turns against the tokens' clock */
    bool has_context_save;
    uint32_t realtime[3];
    size_t realtime_count; /* the words so far, with their greeting */
};

/* Ends the record at `limit` at the latest. */
static inline void trim(struct gs_att_record *record, int64_t limit)
{
    if (raw_end_of(record) <= limit)
        return;
    record->duration = (uint32_t)gs_max(limit - record->time, QUANTUM);
    record->stall = (uint32_t)gs_min(record->stall, record->duration);
}

static inline void find_pending(struct raw_wave *wave)
{
    size_t at = wave->gfx9.first_pending;

    while (at < wave->records.count && wave->records.items[at].category != PENDING)
        at++;
    wave->gfx9.first_pending = at;
}

static void drop_pending(struct raw_wave *wave)
{
    struct gs_att_record *record = &wave->records.items[wave->gfx9.first_pending];

    memmove(record, record + 1,
            (--wave->records.count - wave->gfx9.first_pending) * sizeof(*record));
    find_pending(wave);
}

static inline struct gs_att_record immediate_at(struct raw_wave *wave, int64_t now)
{
    size_t count = wave->records.count;
    int64_t start = now;

    if (count && wave->records.items[count - 1].category != PENDING) {
        trim(&wave->records.items[count - 1], now);
        start = gs_min(raw_end_of(&wave->records.items[count - 1]), now);
    }

    uint32_t cycles = raw_cycles(now + QUANTUM - start);

    return (struct gs_att_record){ start, cycles, cycles, RAW_PLAIN, GS_ATT_IMMED };
}

/* Makes room for a record and a stall. False if the slot's tokens are to be ignored. */
APART static bool prepare(struct decoder *decoder, unsigned place, int64_t now)
{
    struct raw_wave *wave = decoder->waves[place];

    if (!wave->is_running)
        raw_adopt_wave(decoder->stream, now, place >> SLOT_BITS, place % (1 << SLOT_BITS));
    return !wave->is_trapped &&
           raw_check(decoder->stream, gs_vector_reserve(&wave->records, wave->records.count + 1) &&
                                          gs_vector_reserve(&wave->stalls, wave->stalls.count + 1));
}

static inline void take_issue(struct decoder *decoder, uint64_t word, int64_t now)
{
    unsigned first = raw_bits(word, 5, 6) << SLOT_BITS;

    for (uint32_t actions = raw_bits(word, 8, 8 + 2 * SLOTS - 1); actions;) {
        unsigned shift = (unsigned)__builtin_ctz(actions) & ~1U, action = actions >> shift & 3;
        struct raw_wave *wave = decoder->waves[first + shift / 2];

        actions ^= action << shift;
        if (GS_UNLIKELY(!wave->is_running || wave->is_trapped ||
                        wave->records.count == wave->records.capacity ||
                        wave->stalls.count == wave->stalls.capacity) &&
            !prepare(decoder, first + shift / 2, now))
            continue;

        size_t records = wave->records.count, stalls = wave->stalls.count;

        if (action == IS_IMMEDIATE) {
            wave->records.items[records] = immediate_at(wave, now);
            wave->records.count = records + 1;
            wave->gfx9.first_pending += wave->gfx9.first_pending == records;
            continue;
        }
        /* Which of the two it is cannot be predicted, so both are written and one is counted. */
        wave->records.items[records] = (struct gs_att_record){ now, .category = PENDING };
        wave->stalls.items[stalls] = now;
        wave->records.count = records + (action == ISSUES);
        wave->stalls.count = stalls + (action == STALLS);
    }
}

/* Moves the record's start back to the stall that came before its issue. */
APART static void take_stalls(struct raw_stream *stream, struct raw_wave *wave,
                              struct gs_att_record *record)
{
    size_t first = wave->gfx9.first_stall, next = first;

    while (next < wave->stalls.count && wave->stalls.items[next] < record->time)
        next++;
    if (next == first)
        return;

    int64_t start = wave->stalls.items[next - 1], end = raw_end_of(record);

    if (record > wave->records.items && start < raw_end_of(record - 1)) {
        raw_check(stream, gs_vector_push(&wave->early_stalls,
                                         (struct raw_early_stall){ start, record->time }));
        start = raw_end_of(record - 1);
    }
    record->stall = raw_cycles(gs_max(record->time - start, 0));
    record->duration = raw_cycles(gs_max(end - start, QUANTUM));
    record->time = start;
    if (next == wave->stalls.count)
        wave->stalls.count = next = 0;
    wave->gfx9.first_stall = next;
}

/* An instruction that had to be sent again stalled until now. */
static void stretch_replayed(struct raw_wave *wave, unsigned category, int64_t now)
{
    size_t at = wave->gfx9.first_pending;

    for (size_t last = at - gs_min_size(at, MOST_PENDING); at-- > last;) {
        struct gs_att_record *record = &wave->records.items[at];

        if (record->category == category) {
            record->stall = raw_cycles(gs_max(now - record->time, record->stall));
            record->duration = raw_cycles((int64_t)record->stall + QUANTUM);
            return;
        }
    }
}

__attribute__((noinline)) static void
take_odd_kind(struct raw_stream *stream, struct raw_wave *wave, unsigned kind, int64_t now)
{
    bool has_pending = wave->gfx9.first_pending < wave->records.count;

    if (wave->is_trapped) {
        if (kind == PC_WRITE)
            raw_leave_trap(wave);
        return;
    }
    if (kind - FIRST_REPLAY < GS_COUNT(replayed))
        stretch_replayed(wave, replayed[kind - FIRST_REPLAY], now);
    else if (kind != TRAP_ENTRY && has_pending)
        stream->tallies[RAW_UNKNOWN_KINDS]++;
    if (has_pending && wave->records.count - wave->gfx9.first_pending > MOST_PENDING)
        wave->records.items[wave->gfx9.first_pending].category = GS_ATT_UNKNOWN;
    else if (has_pending)
        drop_pending(wave);
    if (kind == TRAP_ENTRY)
        raw_enter_trap(stream, wave, now);
}

/* Gives the wave's oldest pending record its kind and its times. */
static inline void complete(struct decoder *decoder, struct raw_wave *wave, struct kind kind,
                            unsigned simd, int64_t now)
{
    size_t count = wave->records.count, at = wave->gfx9.first_pending++;
    struct gs_att_record *records = wave->records.items, *record = &records[at];
    int64_t issue = record->time, free_since = at ? raw_end_of(record - 1) : 0;

    if (GS_UNLIKELY(issue < free_since || at + 1 < count)) {
        decoder->phase += count >= 2 && issue < raw_end_of(&records[count - 2]);
        if (at)
            trim(record - 1, issue);
    }

    int64_t delay = (((decoder->phase + simd) & 3) + kind.delay) & ~3U;
    int64_t end = QUANTUM + gs_max(now - delay, issue);
    /* Most have one stall or none, which is told without a branch. */
    size_t stalls = wave->stalls.count;
    int64_t start = issue + ((wave->stalls.items[0] - issue) & -(int64_t)stalls);

    record->category = kind.category;
    if (GS_UNLIKELY(stalls > (size_t)(start < issue) || start < free_since)) {
        record->duration = raw_cycles(end - issue);
        take_stalls(decoder->stream, wave, record);
        return;
    }
    record->time = start;
    record->duration = raw_cycles(end - start);
    record->stall = raw_cycles(issue - start);
    wave->stalls.count = 0;
}

APART static void take_unusual_instruction(struct decoder *decoder, uint64_t word, int64_t now)
{
    struct raw_wave *wave = decoder->waves[raw_bits(word, 5, 10)];
    unsigned number = raw_bits(word, 11, 15);

    find_pending(wave);

    size_t at = wave->gfx9.first_pending;

    if (raw_bits(word, 5, 8) >= SLOTS) {
        raw_lose_tokens(decoder->stream, RAW_BAD_TOKENS);
    } else if (!kinds[number].category || wave->is_trapped || at == wave->records.count) {
        if (wave->is_held)
            take_odd_kind(decoder->stream, wave, number, now);
    } else {
        complete(decoder, wave, kinds[number], raw_bits(word, 9, 10), now);
        wave->records.items[at].line = number == PC_WRITE ? RAW_JUMPS : RAW_PLAIN;
        wave->jumps_due += number == PC_WRITE;
    }
}

static inline void take_instruction(struct decoder *decoder, uint64_t word, int64_t now)
{
    struct raw_wave *wave = decoder->waves[raw_bits(word, 5, 10)];
    unsigned number = raw_bits(word, 11, 15);
    size_t at = wave->gfx9.first_pending;

    if (GS_UNLIKELY(at >= wave->records.count || wave->records.items[at].category != PENDING ||
                    !kinds[number].category || number == PC_WRITE || wave->is_trapped))
        take_unusual_instruction(decoder, word, now);
    else
        complete(decoder, wave, kinds[number], raw_bits(word, 9, 10), now);
}

static bool is_time_reset(uint64_t word)
{
    return (word & 15) == MISC && raw_bits(word, 13, 15) == TIME_RESET;
}

/* The timestamp that belongs to a reset comes some tokens after it. */
static int64_t reset_time(struct decoder *decoder, const char *at, int64_t now)
{
    while (at < decoder->end && (*at & 15) != TIMESTAMP && !is_time_reset(raw_word_at(at)))
        at += token_bytes[*at & 15];
    decoder->used = at;
    if (decoder->end - at < token_bytes[TIMESTAMP] || (*at & 15) != TIMESTAMP)
        return now;

    int64_t stamp = (int64_t)(raw_word_at(at) >> 16);

    if (decoder->time_base == GS_NONE)
        decoder->time_base = stamp - now + QUANTUM;
    return stamp > decoder->time_base ? (stamp - decoder->time_base) & ~(QUANTUM - 1) : now;
}

/* The clock is read as low word, high word, and low word again. */
static void take_realtime(struct decoder *decoder, uint32_t value, int64_t now)
{
    struct raw_stream *stream = decoder->stream;
    uint32_t *words = decoder->realtime;

    if (!decoder->realtime_count) {
        decoder->realtime_count = value == REALTIME_GREETING;
        return;
    }
    words[decoder->realtime_count++ - 1] = value;
    if (decoder->realtime_count <= GS_COUNT(decoder->realtime))
        return;

    uint64_t high = (uint64_t)words[1] + (words[2] < words[0]);

    decoder->realtime_count = 0;
    if (!stream->is_survey)
        gs_att_add(stream->import->builder, GS_ATT_CLOCK_SAMPLES,
                   &(struct gs_att_clock_sample){ stream->target.se, now,
                                                  (int64_t)((high << 32 | words[2]) & INT64_MAX) },
                   1);
}

static unsigned queue_of_register(uint64_t word)
{
    return ((raw_bits(word, 7, 8) + 1) & 1) * 4 + raw_bits(word, 5, 6);
}

static struct gs_att_place place_of(const struct raw_stream *stream, uint64_t word)
{
    return (struct gs_att_place){ stream->target.se,
                                  raw_bits(word, 6, 9) | raw_bits(word, 5, 5)
                                                             << RAW_SHADER_ARRAY_BIT,
                                  raw_bits(word, 14, 15), raw_bits(word, 10, 13) };
}

static void take_counters(struct raw_stream *stream, uint64_t word, int64_t now)
{
    struct gs_att_counter_sample sample = { gs_max(now - QUANTUM * (int64_t)raw_bits(word, 6, 9),
                                                   0),
                                            { stream->target.se, place_of(stream, word).cu },
                                            raw_bits(word, 10, 11) };

    for (unsigned i = 0; i < GS_ATT_BANK_COUNTERS; i++)
        sample.values[i] = raw_bits(word, 12 + 13 * i, 24 + 13 * i);
    if (sample.bank >= stream->findings->counter_banks)
        stream->findings->counter_banks = sample.bank + 1;
    gs_att_add(stream->import->builder, GS_ATT_COUNTER_SAMPLES, &sample, 1);
}

/* Tokens that name a wave anywhere in the engine. */
static void take_placed(struct decoder *decoder, uint64_t word, int64_t now)
{
    struct raw_stream *stream = decoder->stream;
    struct gs_att_place place = place_of(stream, word);
    bool is_traced = place.cu == stream->target.cu;

    if (place.slot >= SLOTS)
        raw_lose_tokens(stream, RAW_BAD_TOKENS);
    else if ((word & 15) == WAVE_END)
        raw_end_wave(stream, now, place, is_traced);
    else if ((word & 15) == WAVE_START)
        raw_start_wave(stream,
                       (struct raw_start){ now, place, raw_bits(word, 16, 18), GS_NONE, is_traced,
                                           decoder->has_context_save &&
                                               raw_bits(word, 22, 28) > MOST_FRESH_COUNT });
    else if (!stream->is_survey)
        gs_att_add(stream->import->builder, GS_ATT_SHADERDATA,
                   &(struct gs_att_shaderdata){ now, place, raw_bits(word, 16, 47) }, 1);
}

static void take_new_pc(struct raw_stream *stream, uint64_t word)
{
    struct raw_wave *wave = &stream->waves[raw_bits(word, 9, 10)][raw_bits(word, 5, 8)];

    find_pending(wave);
    raw_new_pc(stream, wave, word >> 16 << 2, wave->gfx9.first_pending < wave->records.count);
}

static void take_rare(struct decoder *decoder, uint64_t word, int64_t now)
{
    struct raw_stream *stream = decoder->stream;

    switch (word & 15) {
    case MISC:
        if (raw_bits(word, 13, 15) == PACKETS_LOST)
            raw_lose_tokens(stream, RAW_LOSSES);
        decoder->has_context_save |= raw_bits(word, 13, 15) == CONTEXT_SAVE;
        break;
    case REGISTER:
        if (raw_bits(word, 16, 31) == RAW_CODE_REGISTER)
            raw_write_code_register(stream, word >> 32);
        else if (raw_bits(word, 16, 31) == REALTIME_REGISTER)
            take_realtime(decoder, word >> 32, now);
        break;
    case COMPUTE_REGISTER:
    case PRIVATE_REGISTER:
        raw_write_compute_register(stream, queue_of_register(word), raw_bits(word, 9, 15),
                                   raw_bits(word, 16, 47));
        break;
    case WAVE_START:
    case WAVE_END:
    case SHADERDATA:
        take_placed(decoder, word, now);
        break;
    case NEW_PC:
        take_new_pc(stream, word);
        break;
    case COUNTERS:
        if (!stream->is_survey)
            take_counters(stream, word, now);
        break;
    default:
        break;
    }
}

/* Runs through the three sorts of token that fill a stream, and stops at any other. Their sizes
 * are constants here, so finding the next one need not wait for this one's bytes. */
APART static const char *take_common(struct decoder *decoder, const char *at, int64_t *time)
{
    const bool follows_waves = !decoder->stream->is_survey;
    const char *end = decoder->end;
    int64_t now = *time;

    for (;;) {
        uint64_t word = raw_word_at(at);
        unsigned type = word & 15;

        if (type == ISSUE && at + token_bytes[ISSUE] <= end) {
            at += token_bytes[ISSUE];
            now += QUANTUM * (int64_t)raw_bits(word, 4, 4);
            if (follows_waves)
                take_issue(decoder, word, now);
        } else if (type == INSTRUCTION && at + token_bytes[INSTRUCTION] <= end) {
            at += token_bytes[INSTRUCTION];
            now += QUANTUM * (int64_t)raw_bits(word, 4, 4);
            if (follows_waves)
                take_instruction(decoder, word, now);
        } else if (type == MISC && !raw_bits(word, 13, 15) && at + token_bytes[MISC] <= end) {
            at += token_bytes[MISC];
            now += QUANTUM * (int64_t)raw_bits(word, 4, 11);
        } else {
            *time = now;
            return at;
        }
    }
}

int64_t raw_decode_gfx9(struct raw_stream *stream, struct gs_slice bytes)
{
    struct decoder decoder = { stream, .end = bytes.data + bytes.size, .time_base = GS_NONE,
                               .phase = 15 };
    int64_t now = 0;

    for (size_t i = 0; i < GS_COUNT(decoder.waves); i++)
        decoder.waves[i] = &stream->waves[i >> SLOT_BITS][i % (1 << SLOT_BITS)];
    stream->target.cu = raw_bits(raw_word_at(bytes.data), 20, 23);
    for (const char *at = bytes.data + RAW_HEADER_BYTES, *next; !stream->has_failed; at = next) {
        at = take_common(&decoder, at, &now);

        uint64_t word = raw_word_at(at);

        next = at + token_bytes[word & 15];
        if (next > decoder.end)
            break;
        if (at == decoder.used)
            continue;
        now += QUANTUM * (int64_t)raw_bits(word, 4, (word & 15) == MISC ? 11 : 4);
        if (is_time_reset(word))
            now = reset_time(&decoder, next, now);
        else
            take_rare(&decoder, word, now);
    }
    return now;
}
