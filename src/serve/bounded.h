/* An envelope that is cut to a size, and says what it lacks. */
#ifndef GS_SERVE_BOUNDED_H
#define GS_SERVE_BOUNDED_H

#include "output/sink.h"
#include "result/result.h"

/* Writes compact JSON of at most `most_bytes` into an empty sink that has no file, without the
 * first `offset` of its rows or series. Rows are cut first, then other lists and long texts; each
 * cut becomes a warning of the result. */
int gs_write_bounded(struct gs_sink *out, struct gs_result *result, size_t offset,
                     size_t most_bytes, struct gs_error *err);

#endif
