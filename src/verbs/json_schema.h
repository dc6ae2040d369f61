/* JSON Schema (2020-12) made from shapes. */
#ifndef GS_VERBS_JSON_SCHEMA_H
#define GS_VERBS_JSON_SCHEMA_H

#include "result/outline.h"

/* The schema that any one of the outline's roots satisfies. NULL when memory runs out. */
const char *gs_json_schema(const struct gs_outline *outline, const char *title,
                           struct gs_arena *arena);

/* As "integer" or "array"; NULL for a field that may hold any. */
const char *gs_json_type_name(enum gs_type type);

#endif
