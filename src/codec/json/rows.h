/* Reads long arrays of short arrays of integers, such as [[1,2,3],[4,5,6]]. */
#ifndef GS_CODEC_JSON_ROWS_H
#define GS_CODEC_JSON_ROWS_H

#include "codec/json/reader.h"

/* Reads up to `most` elements of the array that was entered, and returns their number. Fewer means
 * that the array has been left, or the text is damaged. Each gives `width` values: GS_NONE for what
 * is no integer or is not there. Further values of a row are skipped. */
size_t gs_json_integer_rows(struct gs_json *json, size_t width, int64_t *values, size_t most);

#endif
