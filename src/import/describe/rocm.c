/* rocpd, and the JSON and CSV of rocprofv3: three spellings of the same nodes and agents. */
#include <inttypes.h>

#include "base/hash.h"
#include "codec/csv/csv.h"
#include "import/describe/formats.h"
#include "import/rocpd/reader.h"

#define TEXT(name)          \
    {                       \
        name, GS_VALUE_TEXT \
    }

enum {
    CPU_AGENT = 1,
    GPU_AGENT = 2
};

static const char *const figure_keys[DESCRIBE_AGENT_FIGURE_COUNT] = {
    "cpu_cores_count", "max_engine_clk_ccompute", "cu_count", "max_engine_clk_fcompute",
    "wave_front_size", "local_mem_size",          "domain",   "location_id",
};

/* The first is no text, and only rocpd has it. */
static const struct gs_scan_column node_columns[] = {
    { "id" },        TEXT("hostname"),      TEXT("machine_id"), TEXT("system_name"),
    TEXT("version"), TEXT("hardware_name"), TEXT("release"),
};
static const enum gs_host_text node_texts[GS_COUNT(node_columns) - 1] = {
    GS_HOST_NAME,
    GS_HOST_UID,
    GS_HOST_SOFTWARE_PLATFORM,
    GS_HOST_KERNEL_VERSION,
    GS_HOST_HARDWARE_PLATFORM,
    GS_HOST_RELEASE,
};

static void add_cpu(struct gs_host *host, const struct describe_agent *agent)
{
    int64_t cores = describe_figure(agent->figures[DESCRIBE_AGENT_CORES]);

    host->texts[GS_HOST_CPU_MODEL] = agent->product ? agent->product : agent->name;
    host->texts[GS_HOST_CPU_ARCHITECTURE] = host->texts[GS_HOST_HARDWARE_PLATFORM];
    host->clock_mhz = describe_figure(agent->figures[DESCRIBE_AGENT_CPU_MHZ]);
    if (cores != GS_NONE)
        host->core_count = gs_add_total(gs_or(host->core_count, 0), cores);
}

void describe_agent(struct gs_description *description, struct gs_host *host,
                    const struct describe_agent *agent)
{
    const int64_t *figures = agent->figures;
    int64_t location = figures[DESCRIBE_AGENT_LOCATION], domain = figures[DESCRIBE_AGENT_DOMAIN];

    if (host && agent->is_cpu)
        add_cpu(host, agent);
    if (!host || !agent->is_gpu)
        return;

    struct gs_listed_gpu gpu =
        gs_listed_gpu_numbered(agent->ordinal < 0 ? (int64_t)host->gpus.count : agent->ordinal);

    gpu.name = agent->product ? agent->product : agent->name;
    gpu.chip_name = gpu.architecture = agent->name;
    gpu.uuid = agent->uuid;
    gpu.total_memory = describe_figure(figures[DESCRIBE_AGENT_MEMORY]);
    gpu.sm_count = describe_figure(figures[DESCRIBE_AGENT_UNITS]);
    gpu.wave_size = describe_figure(figures[DESCRIBE_AGENT_WAVE_SIZE]);
    gpu.clock_mhz = describe_figure(figures[DESCRIBE_AGENT_GPU_MHZ]);
    /* The location packs the PCI bus, device and function. */
    if (location > 0 && domain >= 0)
        gpu.bus_location =
            gs_arena_printf(description->arena, "%04" PRIx64 ":%02x:%02x.%x", (uint64_t)domain,
                            (unsigned)(location >> 8 & 0xFF), (unsigned)(location >> 3 & 0x1F),
                            (unsigned)(location & 7));
    describe_push(description, &host->gpus, gpu);
}

static void read_properties(struct gs_slice properties, struct describe_agent *agent)
{
    struct gs_json banks = gs_json_of(gs_json_find(properties, "mem_banks"));
    int64_t bytes = 0;

    for (size_t i = 0; i < DESCRIBE_AGENT_FIGURE_COUNT; i++)
        agent->figures[i] = gs_json_integer(gs_json_find(properties, figure_keys[i]));
    for (bool is_list = gs_json_array(&banks); is_list && gs_json_element(&banks);)
        bytes = gs_add_total(bytes,
                             gs_json_integer(gs_json_find(gs_json_value(&banks), "size_in_bytes")));
    if (bytes > 0)
        agent->figures[DESCRIBE_AGENT_MEMORY] = bytes;
}

/* The profiler's settings give away the working folder when one of them is just that. */
static const char *working_dir_of(struct gs_description *description, struct gs_slice settings)
{
    return gs_slice_is(gs_json_find(settings, "raw_tmp_directory"), "\"%cwd%\"")
               ? describe_json_text(description, gs_json_find(settings, "tmp_directory"))
               : NULL;
}

static void add_word(struct gs_description *description, struct gs_launch *launch, const char *word)
{
    if (!launch->command)
        launch->command = word;
    else if (word)
        describe_push(description, &launch->arguments, (struct gs_launch_word){ .value = word });
}

/* Each process lists its machine again. These are hosts of their own until the verb merges them. */
static struct gs_host *new_host(struct gs_description *description)
{
    return gs_described_host(description, (int64_t)description->hosts.count);
}

static void take_node(struct gs_description *description, const struct gs_batch *batch, size_t row)
{
    struct gs_host *host = gs_described_host(description, batch->columns[0].integers[row]);

    for (size_t i = 0; host && i < GS_COUNT(node_texts); i++)
        host->texts[node_texts[i]] = describe_text(description, batch->columns[i + 1].texts[row]);
}

static void take_agent(struct gs_description *description, const struct gs_batch *batch, size_t row)
{
    struct describe_agent agent = {
        gs_is_one_of(batch->columns[1].texts[row], "CPU"),
        gs_is_one_of(batch->columns[1].texts[row], "GPU"),
        batch->columns[2].integers[row],
        describe_text(description, batch->columns[3].texts[row]),
        describe_text(description, batch->columns[4].texts[row]),
    };
    struct gs_host *host = gs_described_host(description, batch->columns[0].integers[row]);

    read_properties(batch->columns[5].texts[row], &agent);
    describe_agent(description, host, &agent);
    if (host && gs_is_one_of(batch->columns[1].texts[row], "NIC"))
        describe_push(description, &host->nics,
                      (struct gs_listed_nic){ agent.ordinal, agent.name, GS_NONE, GS_NONE });
}

static void take_process(struct gs_description *description, const struct gs_batch *batch,
                         size_t row)
{
    struct gs_launch *launch = describe_launch(description, (int64_t)description->launches.count);
    struct gs_slice line = batch->columns[1].texts[row], word, name;
    struct gs_json variables = gs_json_of(batch->columns[2].texts[row]);

    if (!launch)
        return;
    launch->pid = batch->columns[0].integers[row];
    launch->was_joined = true;
    launch->working_dir = working_dir_of(description, batch->columns[3].texts[row]);
    while (line.size && gs_next_item(&line, ' ', &word))
        add_word(description, launch, describe_text(description, word));
    for (bool is_object = gs_json_object(&variables);
         is_object && gs_json_member(&variables, &name);) {
        const char *value = describe_json_word(description, gs_json_value(&variables));

        if (value)
            describe_push(description, &launch->variables,
                          (struct gs_launch_word){ 0, describe_word(description, name), value });
        if (!launch->working_dir && gs_slice_is(name, "PWD"))
            launch->working_dir = value;
    }
}

static int describe_set(struct gs_description *description, struct gs_database *db,
                        const char *suffix, struct gs_error *err)
{
    static const struct gs_scan_column agent[] = {
        { "nid" },    TEXT("type"),         { "type_index" },
        TEXT("name"), TEXT("product_name"), TEXT("extdata"),
    };
    static const struct gs_scan_column process[] = {
        { "pid" },
        TEXT("command"),
        TEXT("environment"),
        TEXT("extdata"),
    };
    struct gs_arena *arena = description->arena;

    /* Node ids mean something only within a set, so those of earlier sets are retired. */
    for (size_t i = 0; i < description->hosts.count; i++)
        description->hosts.items[i].number = INT64_MAX;
    if (describe_rows(description, db, gs_arena_printf(arena, "rocpd_info_node%s", suffix),
                      node_columns, GS_COUNT(node_columns), take_node, err) ||
        describe_rows(description, db, gs_arena_printf(arena, "rocpd_info_agent%s", suffix), agent,
                      GS_COUNT(agent), take_agent, err))
        return -1;
    return description->wants_launches
               ? describe_rows(description, db,
                               gs_arena_printf(arena, "rocpd_info_process%s", suffix), process,
                               GS_COUNT(process), take_process, err)
               : 0;
}

int describe_rocpd(struct gs_description *description, struct gs_source *source,
                   struct gs_error *err)
{
    struct gs_string_set suffixes = { 0 };
    int rc = rocpd_find_sets(source->database, &suffixes) ? 0 : gs_fail_memory(err);

    for (size_t i = 0; !rc && i < suffixes.ends.count; i++)
        rc = describe_set(description, source->database, gs_string_at(&suffixes, i).data, err);
    gs_string_set_free(&suffixes);
    return rc;
}

static void read_metadata(struct gs_description *description, struct gs_host *host,
                          struct gs_slice metadata)
{
    struct gs_slice node = gs_json_find(metadata, "node");
    struct gs_json words = gs_json_of(gs_json_find(metadata, "command"));

    for (size_t i = 0; i < GS_COUNT(node_texts); i++)
        host->texts[node_texts[i]] =
            describe_json_text(description, gs_json_find(node, node_columns[i + 1].name));

    struct gs_launch *launch =
        description->wants_launches ? describe_launch(description, host->number) : NULL;

    if (!launch)
        return;
    launch->pid = gs_json_integer(gs_json_find(metadata, "pid"));
    launch->working_dir = working_dir_of(description, gs_json_find(metadata, "config"));
    for (bool is_list = gs_json_array(&words); is_list && gs_json_element(&words);)
        add_word(description, launch, describe_json_word(description, gs_json_value(&words)));
}

static void read_agents(struct gs_description *description, struct gs_host *host,
                        struct gs_json_document *document)
{
    for (bool is_list = gs_json_document_array(document);
         is_list && gs_json_document_element(document);) {
        struct gs_slice item = gs_json_document_value(document);
        int64_t type = gs_json_integer(gs_json_find(item, "type"));
        struct describe_agent agent = {
            type == CPU_AGENT,
            type == GPU_AGENT,
            gs_json_integer(gs_json_find(item, "logical_node_type_id")),
            describe_json_text(description, gs_json_find(item, "name")),
            describe_json_text(description, gs_json_find(item, "product_name")),
        };

        read_properties(item, &agent);
        describe_agent(description, host, &agent);
    }
}

static void read_process(struct gs_description *description, struct gs_json_document *document)
{
    struct gs_host *host = gs_json_document_object(document) ? new_host(description) : NULL;
    struct gs_slice key;

    while (host && gs_json_document_member(document, &key)) {
        if (gs_slice_is(key, "metadata"))
            read_metadata(description, host, gs_json_document_value(document));
        else if (gs_slice_is(key, "agents"))
            read_agents(description, host, document);
    }
}

static void read_processes(struct gs_description *description, struct gs_json_document *document)
{
    struct gs_slice key;

    for (bool is_object = gs_json_document_object(document);
         is_object && gs_json_document_member(document, &key);) {
        if (!gs_slice_is(key, "rocprofiler-sdk-tool"))
            continue;
        if (gs_json_document_peek(document) == '{')
            read_process(description, document);
        else if (gs_json_document_array(document))
            while (!description->arena->failed && gs_json_document_element(document))
                read_process(description, document);
    }
}

int describe_rocprof_json(struct gs_description *description, struct gs_source *source,
                          struct gs_error *err)
{
    return describe_document(description, source, read_processes, err);
}

static struct gs_slice field_of(const struct gs_csv_row *row, const char *name)
{
    return gs_csv_trimmed(gs_csv_text(row, gs_csv_column(row->header, name)));
}

/* A converted file has the agents of several processes, each under its GUID. */
static int take_csv_agent(void *user, size_t worker, const struct gs_csv_row *row,
                          struct gs_error *err)
{
    struct gs_description *description = user;
    struct gs_slice guid = field_of(row, "Guid");
    struct describe_agent agent = {
        gs_is_one_of(field_of(row, "Agent_Type"), "CPU"),
        gs_is_one_of(field_of(row, "Agent_Type"), "GPU"),
        GS_NONE,
        describe_text(description, field_of(row, "Name")),
        describe_text(description, field_of(row, "Product_Name")),
    };
    int64_t number = guid.size ? (int64_t)gs_hash_bytes(guid.data, guid.size, 0) : 0;

    (void)worker;
    for (size_t i = 0; i < DESCRIBE_AGENT_FIGURE_COUNT; i++)
        gs_csv_integer(row, gs_csv_column(row->header, figure_keys[i]), &agent.figures[i]);
    describe_agent(description, gs_described_host(description, number), &agent);
    return description->arena->failed ? gs_fail_memory(err) : 0;
}

int describe_rocprof_csv(struct gs_description *description, struct gs_source *source,
                         struct gs_error *err)
{
    static const char signs[] = "Agent_Type";
    struct gs_csv_header header;
    struct gs_csv *csv;

    while (source && !gs_csv_find_header((struct gs_slice){ source->head, source->head_size },
                                         signs, description->arena, &header))
        source = source->next;
    if (!source)
        return 0;
    if (gs_csv_open(source->path, signs, &csv, err))
        return -1;

    struct gs_csv_scan scan = { take_csv_agent, .user = description };
    int rc = gs_csv_scan(csv, &(struct gs_context){ .threads = 1 }, &scan, err);

    description->is_damaged |= scan.losses.misfits || scan.losses.is_cut_off;
    gs_csv_close(csv);
    return rc;
}
