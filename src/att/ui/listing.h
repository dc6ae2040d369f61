/* code.json and snapshots.json, which may also lie beside raw streams. */
#ifndef GS_ATT_UI_LISTING_H
#define GS_ATT_UI_LISTING_H

#include "att/input.h"

/* A row of code.json. The slices last until the visit returns. */
struct gs_att_code_row {
    struct gs_slice text, source;
    int64_t number; /* what wave files call it */
    int64_t code_object, address;
    struct gs_att_cost cost;
    const struct gs_att_samples *samples; /* NULL unless the file has such columns */
};

/* False when memory runs out. */
typedef bool gs_att_code_fn(void *user, const struct gs_att_code_row *row);

/* Hands over the rows in order, and adds the marker names to the builder. A file that is absent or
 * damaged is remarked on, and is no failure. */
int gs_att_read_code(const struct gs_att_import *import, gs_att_code_fn *visit, void *user,
                     struct gs_error *err);

/* Adds the source copies that snapshots.json names, if there is one. */
int gs_att_read_snapshots(const struct gs_att_import *import, struct gs_error *err);

#endif
