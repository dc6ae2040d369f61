/* Writes chosen events of a trace in a format that other programs read. */
#ifndef GS_EXPORT_EXPORT_H
#define GS_EXPORT_EXPORT_H

#include "base/vector.h"
#include "export/relations.h"
#include "output/sink.h"

/* Marks the header of an SQLite file as one of our exports: "GPUS". */
#define GS_EXPORT_APPLICATION_ID 0x47505553

/* One file, or one table of a database. */
struct gs_written {
    const char *file; /* its name in the output's folder; NULL if the output is one file */
    const char *relation;
    int64_t rows, bytes;
};

struct gs_export_job {
    const struct gs_trace *trace;
    const struct gs_trace *samples; /* NULL unless CPU samples are wanted */
    const struct gs_links *links;
    const struct gs_context *context;
    struct gs_arena *arena;
    const uint64_t *chosen[GS_KIND_COUNT]; /* a bit for each position; NULL if none is set */
    struct gs_export_header header;        /* a timeline sets its base time */
    const char *draft;                     /* the file to make, or the empty folder to fill */
    const char *path;                      /* where it will be, for messages */
    bool is_gzipped;

    /* What the format reports. */
    GS_VECTOR(struct gs_written) written;
    int64_t extra_tracks;  /* made for events that overlap */
    int64_t guarded_texts; /* that got an apostrophe, lest they be formulas */
    int64_t steps;
};

int gs_export_perfetto(struct gs_export_job *job, struct gs_error *err);
int gs_export_chrome(struct gs_export_job *job, struct gs_error *err);
int gs_export_parquet(struct gs_export_job *job, struct gs_error *err);
int gs_export_csv(struct gs_export_job *job, struct gs_error *err);
int gs_export_sqlite(struct gs_export_job *job, struct gs_error *err);

/* The rest serves the formats. */

static inline const struct gs_trace *gs_export_source(const struct gs_export_job *job,
                                                      size_t relation)
{
    return gs_relation_is_sampled(relation) && job->samples ? job->samples : job->trace;
}

/* One past the greatest position that events of the kind can have. */
static inline int64_t gs_position_limit(const struct gs_export_job *job, enum gs_kind kind)
{
    return gs_position(gs_export_source(job, kind)->events[kind].header.block_count, 0);
}

static inline bool gs_export_has(const struct gs_export_job *job, enum gs_kind kind,
                                 int64_t position)
{
    return job->chosen[kind] && position >= 0 && position < gs_position_limit(job, kind) &&
           job->chosen[kind][position / 64] >> position % 64 & 1;
}

/* The first chosen position from `position` on, or GS_NONE. */
int64_t gs_export_next(const struct gs_export_job *job, enum gs_kind kind, int64_t position);

/* Counts events for the progress report, and fails once the work is cancelled. */
int gs_export_step(struct gs_export_job *job, int64_t events, struct gs_error *err);

/* Makes a new file for a sink. `name` is as in gs_written. */
int gs_export_open(const struct gs_export_job *job, const char *name, struct gs_sink *sink,
                   struct gs_error *err);
/* Closes the sink's file and lists it as written. It passes on `rc`, the status so far. */
int gs_export_close(struct gs_export_job *job, struct gs_sink *sink, struct gs_written written,
                    int rc, struct gs_error *err);

#endif
