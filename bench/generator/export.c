#include "export.h"

#define GPU_COLUMNS                                                                   \
    "start INTEGER NOT NULL, end INTEGER NOT NULL, deviceId INTEGER NOT NULL, "       \
    "contextId INTEGER NOT NULL, greenContextId INTEGER, streamId INTEGER NOT NULL, " \
    "correlationId INTEGER, globalPid INTEGER, "
#define GPU_INSERTED \
    "start, end, deviceId, contextId, greenContextId, streamId, correlationId, globalPid, "

static const struct {
    const char *name;
    const char *columns;
    const char *inserted;
} tables[TABLE_COUNT] = {
    [TABLE_KERNEL] = { "CUPTI_ACTIVITY_KIND_KERNEL",
                       GPU_COLUMNS
                       "demangledName INTEGER NOT NULL, shortName INTEGER NOT NULL, mangledName "
                       "INTEGER, launchType INTEGER, cacheConfig INTEGER, registersPerThread "
                       "INTEGER NOT NULL, gridX INTEGER NOT NULL, gridY INTEGER NOT NULL, gridZ "
                       "INTEGER NOT NULL, blockX INTEGER NOT NULL, blockY INTEGER NOT NULL, blockZ "
                       "INTEGER NOT NULL, staticSharedMemory INTEGER NOT NULL, dynamicSharedMemory "
                       "INTEGER NOT NULL, localMemoryPerThread INTEGER NOT NULL, localMemoryTotal "
                       "INTEGER NOT NULL, gridId INTEGER NOT NULL, sharedMemoryExecuted INTEGER, "
                       "graphNodeId INTEGER, sharedMemoryLimitConfig INTEGER",
                       GPU_INSERTED "demangledName, shortName, mangledName, launchType, "
                                    "cacheConfig, registersPerThread, gridX, gridY, gridZ, blockX, "
                                    "blockY, blockZ, staticSharedMemory, dynamicSharedMemory, "
                                    "localMemoryPerThread, localMemoryTotal, gridId, "
                                    "sharedMemoryExecuted, graphNodeId, sharedMemoryLimitConfig" },
    [TABLE_MEMCPY] = { "CUPTI_ACTIVITY_KIND_MEMCPY",
                       GPU_COLUMNS "bytes INTEGER NOT NULL, copyKind INTEGER NOT NULL, "
                                   "deprecatedSrcId INTEGER, srcKind INTEGER, dstKind INTEGER, "
                                   "srcDeviceId INTEGER, srcContextId INTEGER, dstDeviceId "
                                   "INTEGER, dstContextId INTEGER, migrationCause INTEGER, "
                                   "graphNodeId INTEGER, virtualAddress INTEGER, copyCount INTEGER",
                       GPU_INSERTED "bytes, copyKind, srcKind, dstKind, copyCount" },
    [TABLE_MEMSET] = { "CUPTI_ACTIVITY_KIND_MEMSET",
                       GPU_COLUMNS "value INTEGER NOT NULL, bytes INTEGER NOT NULL, graphNodeId "
                                   "INTEGER, memKind INTEGER",
                       GPU_INSERTED "value, bytes, memKind" },
    [TABLE_SYNC] = { "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION",
                     GPU_COLUMNS "deprecatedSyncType INTEGER, syncType INTEGER NOT NULL, eventId "
                                 "INTEGER NOT NULL, eventSyncId INTEGER",
                     GPU_INSERTED "syncType, eventId, eventSyncId" },
    [TABLE_RUNTIME] = { "CUPTI_ACTIVITY_KIND_RUNTIME",
                        "start INTEGER NOT NULL, end INTEGER NOT NULL, eventClass INTEGER NOT "
                        "NULL, globalTid INTEGER, correlationId INTEGER, nameId INTEGER NOT NULL, "
                        "returnValue INTEGER NOT NULL, callchainId INTEGER",
                        "start, end, eventClass, globalTid, correlationId, nameId, returnValue" },
    [TABLE_OSRT] = { "OSRT_API",
                     "start INTEGER NOT NULL, end INTEGER NOT NULL, eventClass INTEGER NOT NULL, "
                     "globalTid INTEGER, nameId INTEGER NOT NULL, returnValue INTEGER NOT NULL, "
                     "nestingLevel INTEGER, callchainId INTEGER NOT NULL",
                     "start, end, eventClass, globalTid, nameId, returnValue, nestingLevel, "
                     "callchainId" },
    [TABLE_NVTX] = { "NVTX_EVENTS",
                     "start INTEGER NOT NULL, end INTEGER, eventType INTEGER NOT NULL, rangeId "
                     "INTEGER, category INTEGER, color INTEGER, text TEXT, globalTid INTEGER, "
                     "endGlobalTid INTEGER, textId INTEGER, domainId INTEGER, uint64Value INTEGER, "
                     "int64Value INTEGER, doubleValue REAL, uint32Value INTEGER, int32Value "
                     "INTEGER, floatValue REAL, jsonTextId INTEGER, jsonText TEXT, binaryData TEXT",
                     "start, end, eventType, globalTid, textId, domainId, text" },
};

static const char description[] =
    "CREATE TABLE StringIds (id INTEGER NOT NULL PRIMARY KEY, value TEXT NOT NULL);"
    "CREATE TABLE PROCESSES (globalPid INTEGER, pid INTEGER, name TEXT);"
    "CREATE TABLE ThreadNames (nameId INTEGER NOT NULL, priority INTEGER, globalTid INTEGER);"
    "CREATE TABLE TARGET_INFO_GPU (vmId INTEGER NOT NULL, id INTEGER NOT NULL, name TEXT, "
    "busLocation TEXT, totalMemory INTEGER, memoryBandwidth INTEGER, clockRate INTEGER, smCount "
    "INTEGER, uuid TEXT, cuDevice INTEGER, computeMajor INTEGER, computeMinor INTEGER);"
    "CREATE TABLE TARGET_INFO_CUDA_DEVICE (gpuId INTEGER, cudaId INTEGER NOT NULL, pid INTEGER NOT "
    "NULL);"
    "CREATE TABLE TARGET_INFO_CUDA_CONTEXT_INFO (nullStreamId INTEGER NOT NULL, hwId INTEGER NOT "
    "NULL, vmId INTEGER NOT NULL, processId INTEGER NOT NULL, deviceId INTEGER NOT NULL, contextId "
    "INTEGER NOT NULL, parentContextId INTEGER, isGreenContext INTEGER);"
    "CREATE TABLE TARGET_INFO_SESSION_START_TIME (utcEpochNs INTEGER, utcTime TEXT, localTime "
    "TEXT);"
    "INSERT INTO TARGET_INFO_SESSION_START_TIME VALUES (1735689600000000000, "
    "'2025-01-01T00:00:00', '2025-01-01T00:00:00');"
    "CREATE TABLE META_DATA_EXPORT (name TEXT NOT NULL, value TEXT);"
    "INSERT INTO META_DATA_EXPORT VALUES ('EXPORT_PRODUCT_NAME', 'gpuscope generate-trace'), "
    "('EXPORT_PRODUCT_VERSION', '2025.3.1.90'), ('EXPORT_SCHEMA_VERSION', '3.20.2'), "
    "('EXPORT_SCHEMA_VERSION_MAJOR', '3'), ('EXPORT_SCHEMA_VERSION_MINOR', '20'), "
    "('EXPORT_SCHEMA_VERSION_MICRO', '2');"
    "CREATE TABLE META_DATA_CAPTURE (name TEXT NOT NULL, value TEXT);"
    "INSERT INTO META_DATA_CAPTURE VALUES ('PROCESS_0:COMMAND', 'generated-training');";

static int describe_process(struct export_writer *writer, int process)
{
    long long pid = process_id(process);
    long long name = export_string(writer, process ? "rank 1" : "rank 0");
    sqlite3 *db = writer->db;
    struct gs_error *err = writer->err;

    return writer->failed ||
           run_sql(db, err, "INSERT INTO PROCESSES VALUES (%lld, %lld, 'generated-training')",
                   (long long)global_pid(process), pid) ||
           run_sql(db, err, "INSERT INTO ThreadNames VALUES (%lld, 20, %lld)", name,
                   (long long)global_tid(process)) ||
           run_sql(db, err,
                   "INSERT INTO TARGET_INFO_GPU VALUES (1 << 48, %d, 'Simulated GPU', "
                   "'0000:%02d:00.0', 80 << 30, 2000000000000, 1400000000, 108, "
                   "'00000000-0000-4000-8000-%012d', %d, 8, 0)",
                   process, process + 1, process + 1, process) ||
           run_sql(db, err, "INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (%d, %d, %lld)", process,
                   process, pid) ||
           run_sql(
               db, err,
               "INSERT INTO TARGET_INFO_CUDA_CONTEXT_INFO VALUES (%d, 0, 1, %lld, %d, %d, 0, 0)",
               DEFAULT_STREAM, pid, process, CONTEXT_ID);
}

static int create_event_table(struct export_writer *writer, enum table table)
{
    char marks[2 * MAX_VALUES] = "?";
    size_t length = 1;

    for (const char *c = tables[table].inserted; *c; c++) {
        if (*c == ',') {
            marks[length++] = ',';
            marks[length++] = '?';
        }
    }
    return run_sql(writer->db, writer->err, "CREATE TABLE %s (%s)", tables[table].name,
                   tables[table].columns) ||
           prepare_sql(writer->db, &writer->inserts[table], writer->err,
                       "INSERT INTO %s (%s) VALUES (%s)", tables[table].name,
                       tables[table].inserted, marks);
}

void export_open(struct export_writer *writer, sqlite3 *db, struct gs_error *err)
{
    *writer = (struct export_writer){ .db = db, .err = err };
    writer->failed = run_sql(db, err, "BEGIN; %s", description);
    export_string(writer, "[Unknown]");
    for (int process = 0; process < PROCESS_COUNT && !writer->failed; process++)
        writer->failed = describe_process(writer, process);
    for (enum table table = 0; table < TABLE_COUNT && !writer->failed; table++)
        writer->failed = create_event_table(writer, table);
}

int64_t export_string(struct export_writer *writer, const char *text)
{
    if (!writer->failed)
        writer->failed = run_sql(writer->db, writer->err, "INSERT INTO StringIds VALUES (%lld, %Q)",
                                 (long long)writer->next_string_id, text);
    return writer->next_string_id++;
}

void export_add(struct export_writer *writer, enum table table, const struct row *row)
{
    struct row numbered = *row;

    numbered.serial = writer->next_serial++;
    if (!writer->failed && !gs_vector_push(&writer->pending[table], numbered))
        writer->failed = gs_fail_memory(writer->err);
}

static int by_start(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    int order = gs_compare(a->values[0], b->values[0]);

    return order ? order : gs_compare(a->serial, b->serial);
}

static int by_process(const void *left, const void *right)
{
    int order = ((const struct row *)left)->process - ((const struct row *)right)->process;

    return order ? order : by_start(left, right);
}

static int insert_row(struct export_writer *writer, enum table table, const struct row *row)
{
    sqlite3_stmt *insert = writer->inserts[table];
    int count = sqlite3_bind_parameter_count(insert);

    for (int i = 0; i < count; i++) {
        if (row->values[i] == GS_NONE)
            sqlite3_bind_null(insert, i + 1);
        else
            sqlite3_bind_int64(insert, i + 1, row->values[i]);
    }
    if (table == TABLE_NVTX)
        sqlite3_bind_text(insert, count, row->text[0] ? row->text : NULL, -1, SQLITE_STATIC);
    sqlite3_step(insert);
    return sqlite3_reset(insert) == SQLITE_OK ? 0 : fail_sql(writer->db, writer->err);
}

/* Real tables are sorted by start, except that recent versions write API calls in runs of a few
 * thousand from one thread. */
static void flush_table(struct export_writer *writer, enum table table, int64_t ns)
{
    size_t kept = 0;

    gs_vector_sort(&writer->pending[table], table == TABLE_RUNTIME ? by_process : by_start);
    for (size_t i = 0; i < writer->pending[table].count && !writer->failed; i++) {
        struct row *rows = writer->pending[table].items;

        if (rows[i].values[0] < ns)
            writer->failed = insert_row(writer, table, &rows[i]);
        else
            rows[kept++] = rows[i];
    }
    writer->pending[table].count = kept;
}

void export_flush(struct export_writer *writer, int64_t ns)
{
    for (enum table table = 0; table < TABLE_COUNT; table++)
        flush_table(writer, table, ns);
}

int export_close(struct export_writer *writer)
{
    export_flush(writer, INT64_MAX);
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        sqlite3_finalize(writer->inserts[table]);
        gs_vector_free(&writer->pending[table]);
    }
    return writer->failed ? -1 : run_sql(writer->db, writer->err, "COMMIT");
}
