/* Shared by the files that turn track events into the model. */
#ifndef GS_IMPORT_PERFETTO_READER_H
#define GS_IMPORT_PERFETTO_READER_H

#include "import/allocations.h"
#include "import/emitter.h"
#include "import/importer.h"
#include "import/perfetto/annotations.h"
#include "import/perfetto/pairing.h"
#include "import/rocpd/categories.h"

/* What a track's descriptor and title say of its events. */
struct perfetto_home {
    int64_t process, thread;
    int64_t domain; /* of its ranges: 0 on a thread's own track */
    int64_t ordinal, queue, stream;
    uint64_t flow_mask; /* a flow's id is the correlation id, XOR this */
    bool is_known, has_named_domain;
    /* Of a counter. */
    int64_t label, lane;
    double total, unavailable;
};

/* Agents are numbered from the CPUs on, and no trace says how many of those there are. */
struct perfetto_agents {
    int64_t first_gpu; /* the number of GPU 0, if it can be worked out */
    int64_t least_ordinal, least_copy_agent;
    struct gs_tuple_map of_track; /* the agent of a track's first kernel */
};

/* One slice or instant, with all that is known of it. */
struct perfetto_slice {
    const struct perfetto_walk *walk;
    const struct perfetto_event *event;
    struct perfetto_home *home;
    struct gs_rocm_category category;
    struct perfetto_values values;
    int64_t start, end, correlation;
};

struct perfetto_category {
    bool is_known;
    struct gs_rocm_category meaning;
};

struct perfetto_reader {
    struct perfetto_file file;
    struct gs_builder *builder;
    struct gs_emitter *emitter;
    struct perfetto_pairing pairing;
    struct perfetto_agents agents;
    GS_VECTOR(struct perfetto_home) homes;          /* by track */
    GS_VECTOR(struct perfetto_category) categories; /* by text */
    struct gs_tuple_map labels;                     /* by category and name */
    struct gs_allocations allocations;
    int64_t rows[GS_KIND_COUNT];
    int64_t last_kernel_end, last_kernel_queue;
    /* For remarks. */
    int64_t agent_numbered, product_grids, touching_kernels;
};

/* reader.c */

/* It needs closing either way. */
int perfetto_reader_open(struct perfetto_reader *reader, const char *path,
                         struct gs_builder *builder, const struct gs_context *context,
                         struct gs_error *err);
void perfetto_reader_close(struct perfetto_reader *reader);
/* Only once all tracks are described. NULL when memory runs out. */
struct perfetto_home *perfetto_home_of(struct perfetto_reader *reader, size_t track);
struct gs_rocm_category perfetto_category_of(struct perfetto_reader *reader,
                                             const struct perfetto_event *event);
/* The end of the slice that the event begins, or the time of an instant. */
int64_t perfetto_end_of(const struct perfetto_reader *reader, const struct perfetto_event *event);
/* For any kind but a range. */
int64_t perfetto_label(struct perfetto_reader *reader, const struct perfetto_slice *slice);
/* Takes the kind's next row. */
struct gs_event_core perfetto_core(struct perfetto_reader *reader, enum gs_kind kind,
                                   const struct perfetto_slice *slice, struct gs_place place);
/* Sets the columns that every kind has. */
void perfetto_tie(struct gs_event_batch *batch, const struct perfetto_slice *slice);
struct gs_event_batch *perfetto_emit(struct perfetto_reader *reader, enum gs_kind kind,
                                     const struct perfetto_slice *slice, int64_t label,
                                     struct gs_place place);
/* The number that follows the words in a title, or GS_NONE. */
int64_t perfetto_number_after(const char *title, const char *words);

/* gpu_work.c */

/* A visitor that learns how agents are numbered; perfetto_settle_agents follows the walk. */
perfetto_visit_fn perfetto_survey_agents;
void perfetto_settle_agents(struct perfetto_reader *reader);
/* The GPU of that agent number: its ordinal if that is known. */
int64_t perfetto_device_of(struct perfetto_reader *reader, int64_t agent);
void perfetto_add_kernel(struct perfetto_reader *reader, const struct perfetto_slice *slice);
void perfetto_add_copy(struct perfetto_reader *reader, const struct perfetto_slice *slice);
void perfetto_add_allocation(struct perfetto_reader *reader, const struct perfetto_slice *slice);
void perfetto_remark_on_work(const struct perfetto_reader *reader);

/* counters.c */

void perfetto_add_point(struct perfetto_reader *reader, const struct perfetto_slice *slice);
/* The hardware counters among a kernel's annotations. */
void perfetto_add_kernel_counters(struct perfetto_reader *reader,
                                  const struct perfetto_slice *slice, struct gs_place place);

/* events.c, samples.c, own_export.c and record.c */

gs_import_fn perfetto_import_events, perfetto_import_samples, perfetto_import_own_export;
/* Reports what a whole walk found wrong with the file. */
void perfetto_remark_on_file(struct gs_builder *builder, const struct perfetto_walk *walk);
int perfetto_read_record(struct gs_source *source, struct gs_record_place place,
                         struct gs_arena *arena, struct gs_cell **cells, size_t *count,
                         struct gs_error *err);

#endif
