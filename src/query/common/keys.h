/* Builds a row's key, and its twin without pids, which stays the same from run to run. */
#ifndef GS_QUERY_COMMON_KEYS_H
#define GS_QUERY_COMMON_KEYS_H

#include "trace/trace.h"

/* A zeroed one is empty. */
struct gs_keys {
    struct gs_buffer key, stable;
};

/* Adds a segment to one key, after a "|" unless it is the first. A missing number adds nothing. */
void gs_key_add_number(struct gs_buffer *key, const char *prefix, int64_t number);
/* The rest add to both keys. A missing text adds nothing. */
void gs_keys_text(struct gs_keys *keys, const char *prefix, const char *text);
void gs_keys_number(struct gs_keys *keys, const char *prefix, int64_t number);
/* Adds "pid:P", then "dev:D" unless the ordinal is GS_NONE. */
void gs_keys_process(struct gs_keys *keys, const struct gs_trace *trace, int64_t process,
                     int64_t ordinal);
/* Adds "domain:P:ID". */
void gs_keys_domain(struct gs_keys *keys, const struct gs_trace *trace, int64_t process,
                    int64_t domain);

void gs_keys_finish(struct gs_keys *keys, struct gs_arena *arena, const char **key,
                    const char **stable_key);

#define GS_KEY_FIELDS(owner)                                        \
    GS_FIELD(owner, key, GS_TEXT, GS_ALWAYS, "Identifies the row"), \
        GS_FIELD(owner, stable_key, GS_TEXT, GS_ALWAYS, "The key without pids, for joining runs")

#endif
