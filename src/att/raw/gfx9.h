/* What the two halves of the decoder for gfx9 share. */
#ifndef GS_ATT_RAW_GFX9_H
#define GS_ATT_RAW_GFX9_H

#include "att/raw/stream.h"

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

enum {
    QUANTUM = 4, /* cycles */
    SLOTS = 10,
    SLOT_BITS = 4,
};

static const uint8_t token_bytes[16] = { 2, 8, 8, 4, 2, 6, 2, 2, 2, 2, 2, 8, 6, 4, 8, 6 };

struct gfx9_decoder {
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

/* Runs through the three sorts of token that fill a stream: issues, instructions and plain steps of
 * time. Gives the first of any other sort, or one that is cut off. */
const char *gfx9_take_common(struct gfx9_decoder *decoder, const char *at, int64_t *time);
void gfx9_take_new_pc(struct raw_stream *stream, uint64_t word);

#endif
