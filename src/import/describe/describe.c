#include "import/describe/formats.h"

static const struct {
    const char *name;
    enum gs_vendor vendor;
    gs_describer *describe;
} formats[] = {
    { "recording", GS_VENDOR_UNKNOWN, describe_recording },
    { "nsys", GS_VENDOR_NVIDIA, describe_nsys },
    { "rocpd", GS_VENDOR_AMD, describe_rocpd },
    { "rpd", GS_VENDOR_AMD },
    { "rocprof-csv", GS_VENDOR_AMD, describe_rocprof_csv },
    { "rocprof-db", GS_VENDOR_AMD },
    { "rocprofv3-json", GS_VENDOR_AMD, describe_rocprof_json },
    { "chrome", GS_VENDOR_UNKNOWN, describe_chrome },
    { "perfetto", GS_VENDOR_UNKNOWN, describe_perfetto },
};

const char *describe_word(struct gs_description *description, struct gs_slice text)
{
    struct gs_buffer clean = { 0 };

    if (!text.data)
        return NULL;
    gs_utf8_repair(&clean, text);
    return gs_buffer_finish(&clean, description->arena);
}

const char *describe_text(struct gs_description *description, struct gs_slice text)
{
    return text.size ? describe_word(description, text) : NULL;
}

const char *describe_json_word(struct gs_description *description, struct gs_slice value)
{
    struct gs_buffer scratch = { 0 };
    const char *word =
        value.data ? describe_word(description, gs_json_text(value, &scratch)) : NULL;

    description->arena->failed |= scratch.failed;
    gs_buffer_free(&scratch);
    return word;
}

const char *describe_json_text(struct gs_description *description, struct gs_slice value)
{
    const char *word = describe_json_word(description, value);

    return word && *word ? word : NULL;
}

struct gs_listed_gpu gs_listed_gpu_numbered(int64_t id)
{
    return (struct gs_listed_gpu){ id,
                                   .total_memory = GS_NONE,
                                   .sm_count = GS_NONE,
                                   .compute_major = GS_NONE,
                                   .compute_minor = GS_NONE,
                                   .wave_size = GS_NONE,
                                   .clock_mhz = GS_NONE };
}

struct gs_host *gs_described_host(struct gs_description *description, int64_t number)
{
    struct gs_host fresh = { number, GS_NONE, GS_NONE, .core_count = GS_NONE,
                             .clock_mhz = GS_NONE };

    for (size_t i = description->hosts.count; i-- > 0;) {
        if (description->hosts.items[i].number == number)
            return &description->hosts.items[i];
    }
    if (describe_push(description, &description->hosts, fresh))
        return NULL;
    return &description->hosts.items[description->hosts.count - 1];
}

struct gs_launch *describe_launch(struct gs_description *description, int64_t index)
{
    for (size_t i = description->launches.count; i-- > 0;) {
        if (description->launches.items[i].index == index)
            return &description->launches.items[i];
    }
    if (describe_push(description, &description->launches, (struct gs_launch){ index, GS_NONE }))
        return NULL;
    return &description->launches.items[description->launches.count - 1];
}

struct row_visit {
    struct gs_description *description;
    describe_row_fn *take;
};

static int take_batch(void *user, size_t worker, const struct gs_batch *batch, struct gs_error *err)
{
    const struct row_visit *visit = user;

    (void)worker;
    for (size_t row = 0; row < batch->count; row++)
        visit->take(visit->description, batch, row);
    return visit->description->arena->failed ? gs_fail_memory(err) : 0;
}

int describe_rows(struct gs_description *description, struct gs_database *db, const char *table,
                  const struct gs_scan_column *columns, size_t column_count, describe_row_fn *take,
                  struct gs_error *err)
{
    struct row_visit visit = { description, take };
    struct gs_scan scan = { table, columns, column_count, .batch = take_batch, .user = &visit };

    if (!table)
        return gs_fail_memory(err);

    int rc = gs_database_scan(db, &(struct gs_context){ .threads = 1 }, &scan, err);

    description->is_damaged |= scan.losses.damaged_places > 0;
    return rc;
}

int describe_document(struct gs_description *description, const struct gs_source *source,
                      describe_walk_fn *walk, struct gs_error *err)
{
    struct gs_json_document document;
    struct gs_byte_stream stream;
    int rc = gs_stream_open(&stream, source->path, err);

    if (!rc) {
        gs_json_document_open(&document, &stream);
        walk(description, &document);
        description->is_damaged |= document.json.state != GS_JSON_OK;
        rc = gs_json_document_close(&document, err);
    }
    gs_stream_close(&stream);
    return rc;
}

int gs_describe(void *description, struct gs_source *source, const struct gs_importer *importer,
                struct gs_error *err)
{
    struct gs_description *own = description;

    for (size_t i = 0; i < GS_COUNT(formats); i++) {
        if (strcmp(formats[i].name, importer->name) != 0)
            continue;
        own->vendor = formats[i].vendor;
        if (formats[i].describe && formats[i].describe(own, source, err))
            return -1;
    }
    return own->arena->failed ? gs_fail_memory(err) : 0;
}

void gs_description_free(struct gs_description *description)
{
    for (size_t i = 0; i < description->hosts.count; i++) {
        gs_vector_free(&description->hosts.items[i].gpus);
        gs_vector_free(&description->hosts.items[i].nics);
    }
    for (size_t i = 0; i < description->launches.count; i++) {
        gs_vector_free(&description->launches.items[i].arguments);
        gs_vector_free(&description->launches.items[i].variables);
    }
    gs_vector_free(&description->hosts);
    gs_vector_free(&description->launches);
}
