/* The describer of each format, and what they share. */
#ifndef GS_IMPORT_DESCRIBE_FORMATS_H
#define GS_IMPORT_DESCRIBE_FORMATS_H

#include "base/text.h"
#include "codec/json/document.h"
#include "import/describe/describe.h"

typedef int gs_describer(struct gs_description *description, struct gs_source *source,
                         struct gs_error *err);

gs_describer describe_nsys, describe_rocpd, describe_rocprof_csv, describe_rocprof_json,
    describe_chrome, describe_perfetto, describe_recording;

/* These copy into the arena. The first keeps an empty text, which the others take for missing. */
const char *describe_word(struct gs_description *description, struct gs_slice text);
const char *describe_text(struct gs_description *description, struct gs_slice text);
const char *describe_json_text(struct gs_description *description, struct gs_slice value);
const char *describe_json_word(struct gs_description *description, struct gs_slice value);

/* Drivers write 0 for what they do not know. */
static inline int64_t describe_figure(int64_t value)
{
    return value > 0 ? value : GS_NONE;
}

/* The launch of that index, added if it is new. Valid until the next; NULL without memory. */
struct gs_launch *describe_launch(struct gs_description *description, int64_t index);

#define describe_push(description, vector, ...) \
    ((description)->arena->failed |= !gs_vector_push(vector, __VA_ARGS__))

typedef void describe_row_fn(struct gs_description *description, const struct gs_batch *batch,
                             size_t row);
/* Each row of a small table, in order. */
int describe_rows(struct gs_description *description, struct gs_database *db, const char *table,
                  const struct gs_scan_column *columns, size_t column_count, describe_row_fn *take,
                  struct gs_error *err);

typedef void describe_walk_fn(struct gs_description *description,
                              struct gs_json_document *document);
int describe_document(struct gs_description *description, const struct gs_source *source,
                      describe_walk_fn *walk, struct gs_error *err);

/* A CPU socket or GPU, as all of AMD's tools list it. */
enum describe_agent_figure {
    DESCRIBE_AGENT_CORES,
    DESCRIBE_AGENT_CPU_MHZ,
    DESCRIBE_AGENT_UNITS,
    DESCRIBE_AGENT_GPU_MHZ,
    DESCRIBE_AGENT_WAVE_SIZE,
    DESCRIBE_AGENT_MEMORY,
    DESCRIBE_AGENT_DOMAIN,
    DESCRIBE_AGENT_LOCATION,
    DESCRIBE_AGENT_FIGURE_COUNT
};

struct describe_agent {
    bool is_cpu, is_gpu;
    int64_t ordinal; /* GS_NONE for the next */
    const char *name, *product, *uuid;
    int64_t figures[DESCRIBE_AGENT_FIGURE_COUNT];
};

void describe_agent(struct gs_description *description, struct gs_host *host,
                    const struct describe_agent *agent);

#endif
