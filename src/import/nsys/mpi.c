/* MPI calls, which lie in four tables. A row number is the table's own times four, plus the table's
 * place below. */
#include "base/text.h"
#include "import/emitter.h"
#include "import/nsys/reader.h"

static const char *const tables[] = { "MPI_P2P_EVENTS", "MPI_COLLECTIVES_EVENTS",
                                      "MPI_START_WAIT_EVENTS", "MPI_OTHER_EVENTS" };

enum {
    TABLE_COUNT = GS_COUNT(tables)
};

enum column {
    START,
    END,
    THREAD,
    NAME,
    BYTES,
    REMOTE_RANK,
    ROOT_RANK,
    TAG,
    COLUMN_COUNT
};

struct job {
    struct nsys_reader *reader;
    struct gs_emitter *emitter;
    int64_t table;
    struct gs_event_core previous;
};

/* MPI has negative numbers for "any" and "none". */
static int64_t known(int64_t number)
{
    return number < 0 ? GS_NONE : number;
}

static bool add_call(void *user, const struct gs_batch *batch, size_t row)
{
    struct job *job = user;
    int64_t value[COLUMN_COUNT];

    for (size_t i = 0; i < COLUMN_COUNT; i++)
        value[i] = batch->columns[i].integers[row];

    struct gs_slice text = nsys_text(job->reader, value[NAME]);
    int64_t name = gs_emitter_string(job->emitter, text.data ? text : gs_slice_of("<unknown mpi>"));
    struct gs_event_core call = {
        (int64_t)((uint64_t)batch->row_numbers[row] * TABLE_COUNT) + job->table,
        value[START],
        value[END],
        gs_emitter_label(job->emitter, gs_label_named(GS_MPI, name)),
        nsys_host_lane(job->reader, value[THREAD], GS_NONE),
    };
    struct gs_event_batch *event = gs_emit(job->emitter, GS_MPI, call);

    gs_emit_set(event, GS_COL_BYTES, known(value[BYTES]));
    gs_emit_set(event, GS_COL_PEER, known(gs_or(value[REMOTE_RANK], value[ROOT_RANK])));
    gs_emit_set(event, GS_COL_VALUE, known(value[TAG]));
    /* MPI_Waitall has a row for each request, and MPI_Sendrecv one for each direction. */
    if (call.start == job->previous.start && call.end == job->previous.end &&
        call.label == job->previous.label && call.lane == job->previous.lane)
        gs_emit_set(event, GS_COL_EXCLUSION, GS_NOTE_REPEATED_CALL);
    job->previous = call;
    return true;
}

int nsys_read_mpi(struct nsys_reader *reader, struct gs_emitter *emitter, struct gs_error *err)
{
    static const struct gs_scan_column columns[COLUMN_COUNT] = {
        { "start" }, { "end" },        { "globalTid" }, { "textId" },
        { "size" },  { "remoteRank" }, { "rootRank" },  { "tag" },
    };
    struct job job = { reader, emitter, .previous.label = GS_NONE };
    int rc = 0;

    gs_builder_name_table(reader->builder, GS_MPI, "MPI_*_EVENTS");
    reader->visited_kind = GS_MPI;
    for (; !rc && job.table < TABLE_COUNT; job.table++)
        rc = nsys_visit(reader, tables[job.table], columns, COLUMN_COUNT, add_call, &job, err);
    reader->visited_kind = GS_KIND_COUNT;
    return rc;
}

struct gs_record_place nsys_mpi_place(struct gs_record_place place)
{
    place.table = tables[(uint64_t)place.row % TABLE_COUNT];
    place.row /= TABLE_COUNT;
    return place;
}
