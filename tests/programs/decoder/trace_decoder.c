/* Stands in for AMD's decoder library. It reports one wave, which runs once through the code at a
 * fixed address. Its records are plain words, so that it shares no mistake in a struct with us. */
#include <stdint.h>
#include <string.h>

struct pc {
    uint64_t address, code_object;
};

typedef uint64_t data_fn(uint8_t **data, uint64_t *size, void *user);
typedef int trace_fn(int type, void *records, uint64_t count, void *user);
typedef int isa_fn(char *text, uint64_t *bytes, uint64_t *size, struct pc pc, void *user);

int rocprof_trace_decoder_parse_data(data_fn *give, trace_fn *take, isa_fn *isa, void *user);
const char *rocprof_trace_decoder_get_status_string(int status);

enum {
    MOST_INSTRUCTIONS = 8,
    OUT_OF_RESOURCES = 2,
    BAD_DATA = 4,
    PLACE = 4 | 2 << 8 | 7 << 16,
};

const char *rocprof_trace_decoder_get_status_string(int status)
{
    return status == BAD_DATA ? "bad data" : "unknown";
}

static uint64_t walk(isa_fn *isa, struct pc pc, uint64_t instructions[][4], void *user)
{
    uint64_t count = 0, bytes;
    char text[256];

    for (; count < MOST_INSTRUCTIONS; count++, pc.address += bytes) {
        uint64_t size = 1;

        if (isa(text, &bytes, &size, pc, user) != OUT_OF_RESOURCES || size > sizeof(text) ||
            isa(text, &bytes, &size, pc, user) != 0)
            break;
        instructions[count][0] = 6 | 1 << 8 | size << 32;
        instructions[count][1] = 100 * (count + 1);
        memcpy(&instructions[count][2], &pc, sizeof(pc));
    }
    return count;
}

int rocprof_trace_decoder_parse_data(data_fn *give, trace_fn *take, isa_fn *isa, void *user)
{
    const struct pc entry = { 0x1000, 3 };
    uint64_t size, instructions[MOST_INSTRUCTIONS][4];
    uint8_t *data;
    int32_t state[] = { 2, 900 }, data_lost = 1;

    if (!give(&data, &size, user) || data[0] != 'a' || give(&data, &size, user))
        return BAD_DATA;

    uint64_t count = walk(isa, entry, instructions, user);
    uint64_t wave[] = { PLACE, 0, 50, 950, 1, count, (uintptr_t)state, (uintptr_t)instructions };
    uint64_t occupancy[][4] = {
        { entry.address, entry.code_object, 50, (uint64_t)PLACE << 8 | UINT64_C(1) << 32 },
        { entry.address, entry.code_object, 950, (uint64_t)PLACE << 8 },
    };

    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the interface passes the generation so. */
    take(0, (void *)(uintptr_t)12, 0, user);
    take(1, occupancy, 2, user);
    take(3, wave, 1, user);
    take(4, &data_lost, 1, user);
    return take(99, state, 1, user);
}
