/* From Parquet's types to those of a database. */
#ifndef GS_CODEC_PARQUET_CONVERT_H
#define GS_CODEC_PARQUET_CONVERT_H

#include "codec/parquet/decoder.h"

/* The type that suits the column's values best. */
enum gs_value_type gs_parquet_value_type(const struct gs_parquet_field *field);

/* Converts decoded values in place. Those that the type cannot hold become missing, and their
 * number is returned. */
size_t gs_parquet_convert(const struct gs_parquet_field *field, enum gs_value_type wanted,
                          union gs_parquet_values *values, size_t count);

/* Makes the first `count` values missing. */
void gs_parquet_set_missing(enum gs_value_type type, union gs_parquet_values *values, size_t count);

#endif
