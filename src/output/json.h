/* A streaming JSON writer. Its output is valid UTF-8, whatever bytes it is given. */
#ifndef GS_OUTPUT_JSON_H
#define GS_OUTPUT_JSON_H

#include "output/sink.h"
#include "result/shape.h"

/* Set `sink`, and `indented` if wanted, in a zeroed writer. */
struct gs_json_writer {
    struct gs_sink *sink;
    bool indented;
    size_t depth;
    bool needs_comma;
    bool after_key;
};

/* `bracket` is one of {, [, } and ]. */
void gs_json_open(struct gs_json_writer *json, char bracket);
void gs_json_close(struct gs_json_writer *json, char bracket);
void gs_json_put_key(struct gs_json_writer *json, const char *name);

/* Each writes null for a missing value: NULL, GS_NONE, or a double that is not finite. */
void gs_json_put_text(struct gs_json_writer *json, const char *text);
void gs_json_put_integer(struct gs_json_writer *json, int64_t value);
void gs_json_put_boolean(struct gs_json_writer *json, int64_t value);
/* The fewest digits that read back as the same double, always with a point or an exponent. */
void gs_json_put_real(struct gs_json_writer *json, double value);
/* A key and its text. */
void gs_json_put_member(struct gs_json_writer *json, const char *name, const char *text);
/* A string as other JSON has it, with quotes and escapes. */
void gs_json_put_string(struct gs_json_writer *json, struct gs_slice quoted);
/* A value that is valid JSON already, in this writer's layout. */
void gs_json_put_json(struct gs_json_writer *json, const char *text);

/* A struct as an object; null for NULL. Lists stream, and stop once the sink has failed. */
void gs_json_put_struct(struct gs_json_writer *json, const struct gs_shape *shape,
                        const void *item);
void gs_json_put_structs(struct gs_json_writer *json, const struct gs_shape *shape,
                         const struct gs_list *list);
/* The value of one field of `item`. */
void gs_json_put_field(struct gs_json_writer *json, const struct gs_field *field, const void *item);

#endif
