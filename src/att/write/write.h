/* Writes a thread trace as the files that ROCprof Compute Viewer reads. */
#ifndef GS_ATT_WRITE_WRITE_H
#define GS_ATT_WRITE_WRITE_H

#include "att/model/trace.h"
#include "base/context.h"
#include "output/json.h"

#define GS_ATT_UI_VERSION "3.0.0"

struct gs_att_destination {
    const char *folder;
    const char *shown; /* its name in messages */
    bool is_draft;     /* of a staged folder; elsewhere each file is staged by itself */
};

/* A whole UI directory. */
int gs_att_write_directory(const struct gs_att_trace *trace, const struct gs_context *context,
                           struct gs_att_destination to, struct gs_error *err);
/* The copies of the sources, snapshots.json, and last code.json, which begins with its version. */
int gs_att_write_listing(const struct gs_att_trace *trace, const char *version,
                         struct gs_att_destination to, struct gs_error *err);
/* occupancy.json, realtime.json, and each engine's counters, markers and neighbours. */
int gs_att_write_engines(const struct gs_att_trace *trace, struct gs_att_destination to,
                         struct gs_error *err);
/* The members of filenames.json that list those. */
void gs_att_list_engine_files(const struct gs_att_trace *trace, struct gs_json_writer *json);

typedef void gs_att_content_fn(const void *object, struct gs_json_writer *json);

int gs_att_write_file(struct gs_att_destination to, const char *name, gs_att_content_fn *put,
                      const void *object, struct gs_error *err);

void gs_att_put_number_key(struct gs_json_writer *json, const char *prefix, int64_t number);
void gs_att_put_number(struct gs_json_writer *json, const char *key, int64_t value);
void gs_att_put_row(struct gs_json_writer *json, const int64_t *values, size_t count);
#define GS_ATT_PUT_ROW(json, ...)                          \
    gs_att_put_row(json, (const int64_t[]){ __VA_ARGS__ }, \
                   GS_COUNT(((const int64_t[]){ __VA_ARGS__ })))
/* A key, and the bracket that opens its value. */
void gs_att_open_member(struct gs_json_writer *json, const char *key, char bracket);

#endif
