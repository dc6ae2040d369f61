/* agent_info.csv: the CPUs and GPUs that rows refer to by number. */
#include "base/text.h"
#include "import/amd_gpu.h"
#include "import/rocprof_csv/owners.h"

enum {
    MOST_AGENTS = 1 << 16
};

struct reading {
    struct rocprof_owners *owners;
    struct gs_csv_faults faults;
    const struct gs_csv_row *row;
};

static struct gs_slice text_of(const struct gs_csv_row *row, const char *name)
{
    struct gs_slice text = gs_csv_trimmed(gs_csv_text(row, gs_csv_column(row->header, name)));

    return text.size ? text : (struct gs_slice){ 0 };
}

static int64_t number_of(void *user, const char *name)
{
    struct reading *reading = user;

    return gs_csv_take_integer(&reading->faults, reading->row,
                               gs_csv_column(reading->row->header, name));
}

static int read_agent(void *user, size_t worker, const struct gs_csv_row *row, struct gs_error *err)
{
    struct reading *reading = user;
    struct gs_builder *builder = reading->owners->builder;

    reading->row = row;

    struct rocprof_agent agent = {
        gs_builder_string(builder, text_of(row, "Guid")),
        number_of(reading, "Node_Id"),
        number_of(reading, "Logical_Node_Id"),
        gs_is_one_of(text_of(row, "Agent_Type"), "gpu"),
        gs_gpu_numbered(0, GS_NONE),
    };

    (void)worker;
    agent.logical_node = gs_or(agent.logical_node, agent.node);
    gs_describe_amd_gpu(
        builder, &agent.gpu,
        (struct gs_agent_names){ text_of(row, "Product_Name"), text_of(row, "Name") }, number_of,
        reading);
    if (reading->owners->agents.count == MOST_AGENTS)
        return gs_fail(err, "input.too-large", "%s lists more than %d agents", reading->faults.path,
                       MOST_AGENTS);
    return gs_vector_push(&reading->owners->agents, agent) ? 0 : gs_fail_memory(err);
}

static int compare_agents(const void *a, const void *b)
{
    const struct rocprof_agent *x = a, *y = b;

    return x->guid != y->guid ? gs_compare(x->guid, y->guid)
                              : gs_compare(x->logical_node, y->logical_node);
}

/* Drops agents that are listed twice, and counts the GPUs of each GUID. */
static void number_gpus(struct rocprof_owners *owners)
{
    struct rocprof_agent *agents = owners->agents.items;
    int64_t ordinal = 0;
    size_t kept = 0;

    gs_vector_sort(&owners->agents, compare_agents);
    for (size_t i = 0; i < owners->agents.count; i++) {
        if (kept && compare_agents(&agents[kept - 1], &agents[i]) == 0)
            continue;
        if (kept && agents[kept - 1].guid != agents[i].guid)
            ordinal = 0;
        agents[i].gpu.id = agents[i].is_gpu ? ordinal++ : GS_NONE;
        agents[kept++] = agents[i];
    }
    owners->agents.count = kept;
}

int rocprof_read_agents(struct rocprof_owners *owners, struct gs_csv *csv, size_t order,
                        struct gs_error *err)
{
    struct reading reading = { owners, { gs_csv_stream(csv)->path } };
    struct gs_csv_scan scan = { read_agent, .user = &reading };

    if (gs_csv_scan(csv, &(struct gs_context){ .threads = 1 }, &scan, err))
        return -1;
    number_gpus(owners);
    return gs_csv_report(owners->builder, csv, &scan, &reading.faults, order, err);
}

/* Numbers are logical unless the profiler was asked for the driver's. */
static const struct rocprof_agent *find_agent(const struct rocprof_owners *owners, int64_t guid,
                                              int64_t number)
{
    const struct rocprof_agent *by_node = NULL;

    for (size_t i = 0; i < owners->agents.count; i++) {
        const struct rocprof_agent *agent = &owners->agents.items[i];

        if (agent->guid == guid && agent->logical_node == number)
            return agent;
        if (agent->guid == guid && agent->node == number)
            by_node = agent;
    }
    return by_node;
}

int64_t rocprof_device(struct rocprof_owners *owners, int64_t guid, struct gs_slice agent,
                       bool may_be_cpu)
{
    struct gs_slice rest = agent, type = { 0 };
    int64_t number;

    if (agent.size && memchr(agent.data, ' ', agent.size))
        gs_next_item(&rest, ' ', &type);
    /* A spreadsheet may have made 2.0 of 2. */
    if (rest.size > 2 && memcmp(rest.data + rest.size - 2, ".0", 2) == 0)
        rest.size -= 2;
    if (!gs_parse_integer(gs_csv_trimmed(rest), &number) || number < 0 || gs_is_one_of(type, "cpu"))
        return GS_NONE;
    if (gs_is_one_of(type, "gpu"))
        return number;

    const struct rocprof_agent *known = find_agent(owners, guid, number);

    if (known && (known->is_gpu || may_be_cpu))
        return known->gpu.id;
    /* Agents count CPUs first. */
    if (may_be_cpu && number == 0)
        return GS_NONE;
    pthread_mutex_lock(&owners->lock);
    owners->keeps_agent_numbers = true;
    pthread_mutex_unlock(&owners->lock);
    return number;
}

static void add_devices(struct rocprof_owners *owners, const struct rocprof_agent *agent,
                        int64_t gpu)
{
    struct gs_builder *builder = owners->builder;

    for (size_t i = 0; i < owners->groups.count; i++) {
        const struct rocprof_group *group = &owners->groups.items[i];

        if (group->guid == agent->guid && group->process != GS_NONE)
            gs_builder_add_device(builder, group->process, agent->gpu.id, gpu, agent->gpu.name);
    }
    for (size_t i = 0; agent->guid == GS_NONE && i < owners->thread_pids.values.count; i++)
        gs_builder_add_device(builder,
                              gs_builder_process(builder, 0, owners->thread_pids.values.items[i]),
                              agent->gpu.id, gpu, agent->gpu.name);
}

void rocprof_add_gpus(struct rocprof_owners *owners)
{
    const struct rocprof_agent *agents = owners->agents.items;
    size_t count = owners->agents.count;
    /* The files do not tell whether the processes of several GUIDs ran on one machine. */
    bool is_one_machine = count && agents[0].guid == agents[count - 1].guid;

    for (size_t i = 0; i < count; i++) {
        if (agents[i].is_gpu)
            add_devices(owners, &agents[i],
                        is_one_machine ? gs_builder_add_gpu(owners->builder, agents[i].gpu)
                                       : GS_NONE);
    }
    if (count)
        gs_builder_facts(owners->builder)->capabilities |= INT64_C(1) << GS_HAS_TARGET_INFO;
}
