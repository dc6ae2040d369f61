/* The first two bytes choose a width and a batch size, and the rest is an array of rows. The short
 * cuts must give what the plain reader does, and stop where it does. */
#include <stdlib.h>

#include "codec/json/rows.h"

enum {
    WIDEST = 20,
    LARGEST_BATCH = 32
};

static bool read_plainly(struct gs_json *json, size_t width, int64_t *values)
{
    size_t count = 0;

    if (!gs_json_element(json))
        return false;
    for (bool is_row = gs_json_array(json); is_row && gs_json_element(json); count++) {
        if (count < width)
            values[count] = gs_json_integer(gs_json_value(json));
    }
    for (; count < width; count++)
        values[count] = GS_NONE;
    return json->state == GS_JSON_OK;
}

static void compare(struct gs_json json, size_t width, size_t most)
{
    /* On the heap and no larger, so that a write past the batch is caught. */
    int64_t *values = calloc(width * most, sizeof(*values)), expected[WIDEST];
    struct gs_json plain = json;

    if (!values)
        abort();
    for (size_t count = most; count == most;) {
        count = gs_json_integer_rows(&json, width, values, most);
        for (size_t i = 0; i < count; i++) {
            if (!read_plainly(&plain, width, expected) ||
                memcmp(values + i * width, expected, width * sizeof(*values)) != 0)
                abort();
        }
    }
    if (read_plainly(&plain, width, expected) || plain.state != json.state || plain.at != json.at)
        abort();
    free(values);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;

    struct gs_json json = gs_json_of((struct gs_slice){ (const char *)data + 2, size - 2 });

    if (gs_json_array(&json))
        compare(json, 1 + data[0] % WIDEST, 1 + data[1] % LARGEST_BATCH);
    return 0;
}
