/* The input is JSON objects, one after another. A picker that has learnt from the earlier ones must
 * read each exactly as a new one does, and its short cuts must give the plain conversions' numbers.
 */
#include <stdlib.h>

#include "codec/json/picker.h"

static const struct gs_json_choice choices[] = {
    { "ph", 1 }, { "name", 2 }, { "ts", 3 }, { "grid", 4, true }, { "correlation", 5, true },
};

static void check_value(const char *object, struct gs_json_place place)
{
    struct gs_slice value = { object + place.at, place.size };
    struct gs_buffer scratch = { 0 };

    if (gs_json_picked_integer(object, place) != gs_json_integer(value) ||
        gs_json_picked_microseconds(object, place) != gs_json_microseconds(value) ||
        gs_json_text(value, &scratch).size > value.size)
        abort();
    gs_json_bits(value);
    gs_json_real(value);
    gs_buffer_free(&scratch);
}

static void check_object(struct gs_json_picker *learnt, const char *at, const char *end)
{
    struct gs_json_picker fresh = { choices, GS_COUNT(choices), "args" };
    struct gs_json first = { at, end, .is_at_value = true }, second = first;
    struct gs_json_place places[GS_COUNT(choices) + 1], expected[GS_COUNT(places)];
    uint64_t fields = gs_json_pick(learnt, &first, places);

    if (fields != gs_json_pick(&fresh, &second, expected) || first.state != second.state ||
        first.at != second.at)
        abort();
    for (size_t field = 1; field < GS_COUNT(places); field++) {
        if (!(fields >> field & 1))
            continue;
        if (places[field].at != expected[field].at || places[field].size != expected[field].size)
            abort();
        check_value(at, places[field]);
    }
    gs_json_picker_free(&fresh);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct gs_json_picker learnt = { choices, GS_COUNT(choices), "args" };
    const char *text = (const char *)data;

    for (size_t i = 0; i < size; i++) {
        if (text[i] == '{')
            check_object(&learnt, text + i, text + size);
    }
    gs_json_picker_free(&learnt);
    return 0;
}
