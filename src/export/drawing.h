/* What the two timeline formats share: the chosen events in order of start, each with its track,
 * its flows and its arguments, in the words of PyTorch's profiler where that has one. */
#ifndef GS_EXPORT_DRAWING_H
#define GS_EXPORT_DRAWING_H

#include "export/export.h"
#include "export/tracks.h"

enum {
    GS_MOST_ARGUMENTS = 48
};

enum gs_argument_type {
    GS_ARGUMENT_INTEGER,
    GS_ARGUMENT_TRIPLE,
    GS_ARGUMENT_TRUE,
    GS_ARGUMENT_TEXT,
    GS_ARGUMENT_STRING, /* a text of the trace, with its number in `values[0]` */
};

struct gs_argument {
    const char *name;
    size_t name_number; /* below GS_MOST_ARGUMENTS; the same for the same name */
    enum gs_argument_type type;
    int64_t values[3];
    const char *text;
};

struct gs_drawn {
    enum gs_kind kind;
    const char *name;
    int64_t label; /* GS_NONE if the name is more than the label's */
    uint64_t time; /* since the job's base time */
    uint64_t duration;
    bool is_instant;
    const struct gs_track *track;
    bool is_first_on_track;
    /* A call starts a flow for each piece of its work, which ends that one. Ids count from 1. */
    int64_t first_flow, flow_count;
    size_t argument_count;
    struct gs_argument arguments[GS_MOST_ARGUMENTS];
};

/* False ends the walk, because the output has failed. */
typedef bool gs_draw_fn(void *user, const struct gs_drawn *event);

/* Sets the job's base time: 0 if the first start is from 0 to `latest`, else the whole second at or
 * before it. */
void gs_choose_base_time(struct gs_export_job *job, int64_t latest);
int gs_draw_events(struct gs_export_job *job, gs_draw_fn *draw, void *user, struct gs_error *err);

/* arguments.c */

const char *gs_category(enum gs_kind kind);

/* Reads the events of one kind. */
struct gs_event_reader {
    enum gs_kind kind;
    int64_t position;
    struct gs_cursor columns[GS_COLUMN_COUNT];
    char row_id[64];
};

static inline int64_t gs_reader_get(struct gs_event_reader *reader, enum gs_column column)
{
    return gs_kinds[reader->kind].columns >> column & 1
               ? gs_cursor_get(&reader->columns[column], reader->position)
               : GS_NONE;
}

void gs_list_arguments(const struct gs_trace *trace, struct gs_event_reader *reader,
                       const struct gs_lane *lane, struct gs_drawn *event);

#endif
