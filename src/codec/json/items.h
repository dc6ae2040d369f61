/* Finds the objects of an array in a stretch of text, and its way back to them after damage. */
#ifndef GS_CODEC_JSON_ITEMS_H
#define GS_CODEC_JSON_ITEMS_H

#include "base/vector.h"
#include "codec/json/document.h"

enum gs_json_stop {
    GS_JSON_STOP_BETWEEN_ITEMS,
    GS_JSON_STOP_AT_PARTIAL_ITEM,
    GS_JSON_STOP_AFTER_ARRAY,
};

struct gs_json_found {
    struct gs_slice text;
    bool is_broken;
};

struct gs_json_items {
    const struct gs_json_visitor *visitor;
    size_t worker;
    GS_VECTOR(struct gs_json_found) found;
    GS_VECTOR(char) records; /* one for each that is not broken */
    const char *at, *end;
    bool is_final; /* no text follows `end` */
    /* An item never ended. Later ones must end before the next seems to start, or each of them
     * might search the whole text. */
    bool is_wary;
    enum gs_json_stop stop;
};

/* The first place where an item seems to start, or `end`. */
const char *gs_json_guess_item(const struct gs_json_visitor *visitor, const char *at,
                               const char *end);
/* Adds the items from `at` on that start before `limit`. False when memory runs out. */
bool gs_json_find_items(struct gs_json_items *items, const char *limit);
void gs_json_items_free(struct gs_json_items *items);

#endif
