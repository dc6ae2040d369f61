/* Tells rocprof's CSV files apart by their columns, and finds those that the model uses. */
#ifndef GS_IMPORT_ROCPROF_CSV_COLUMNS_H
#define GS_IMPORT_ROCPROF_CSV_COLUMNS_H

#include "codec/csv/csv.h"
#include "import/rocprof_csv/events.h"

/* The header of each of rocprof's files has one of these. */
#define ROCPROF_SIGNS                                                                         \
    "Start_Timestamp,End_Timestamp,BeginNs,EndNs,Kernel_Name,Correlation_Id,Logical_Node_Id," \
    "Agent_Type,TotalDurationNs,Sample_Timestamp"

/* A run's files are read in this order, since the later ones refer to the earlier. */
enum rocprof_table {
    ROCPROF_AGENTS,
    ROCPROF_CALLS, /* and markers */
    ROCPROF_KERNELS,
    ROCPROF_WIDE_KERNELS, /* legacy rocprof's, with a column for each counter */
    ROCPROF_COUNTERS,
    ROCPROF_COPIES,
    ROCPROF_ALLOCATIONS,
    ROCPROF_SCRATCH,
    ROCPROF_UNMODELLED,
    ROCPROF_NO_TABLE,
};

struct rocprof_columns {
    enum rocprof_table table;
    size_t values[ROCPROF_VALUE_COUNT];
    size_t guid, kind, name, agent, source_agent, address, duration;
    size_t counter_name, counter_value;
    bool is_flat;
};

struct rocprof_columns rocprof_find_columns(const struct gs_csv_header *header);
/* The column that names an event, or NULL. rocprofv3 does not double the quotes in it. */
const char *rocprof_name_column(enum rocprof_table table);

static inline bool rocprof_has_times(const struct rocprof_columns *columns)
{
    return columns->values[ROCPROF_START] != GS_CSV_NO_COLUMN &&
           columns->values[ROCPROF_END] != GS_CSV_NO_COLUMN;
}

/* Whether a column of legacy rocprof's kernels is a hardware counter. */
bool rocprof_is_counter(const char *column);

#endif
