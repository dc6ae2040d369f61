/* Links calls to their work in files that have no correlation ids, only arrows for the viewer. An
 * arrow starts at some time within a call, and ends where the work starts. */
#ifndef GS_IMPORT_CHROME_ARROWS_H
#define GS_IMPORT_CHROME_ARROWS_H

#include "import/chrome/reader.h"

/* A span, or one end of an arrow. */
struct chrome_point {
    int64_t pid, tid, time, origin;
    int64_t value; /* a span's duration, or an arrow's id */
    int64_t real_pid, bytes;
};

typedef GS_VECTOR(struct chrome_point) chrome_points;

enum chrome_point_sort {
    CHROME_LAUNCHES, /* calls that may have work */
    CHROME_WORK,
    CHROME_TAILS,
    CHROME_HEADS,
    CHROME_POINT_SORT_COUNT
};

/* Fills the survey's links, and reorders the points. False when memory runs out. */
bool chrome_follow_arrows(struct chrome_reader *reader,
                          chrome_points points[CHROME_POINT_SORT_COUNT]);

#endif
