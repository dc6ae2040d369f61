/* Where graphs and their nodes were made, and what each copy was made from. A replay runs the
 * copies that instantiating made, and this leads back from them to the code that captured it. */
#include "cupti/session.h"

void graphs_enable(void)
{
    static const CUpti_CallbackId ids[] = {
        CUPTI_CBID_RESOURCE_GRAPH_CREATED,     CUPTI_CBID_RESOURCE_GRAPH_CLONED,
        CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
        CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
    };

    for (size_t i = 0; i < GSC_COUNT(ids); i++)
        cupti.EnableCallback(1, cupti.subscriber, CUPTI_CB_DOMAIN_RESOURCE, ids[i]);
}

static void set_graph(struct gs_rec_fields *fields, enum gs_rec_field field, CUgraph graph)
{
    uint32_t id = 0;

    if (graph && !cupti.GetGraphId(graph, &id))
        gs_rec_set(fields, field, id);
}

static void set_node(struct gs_rec_fields *fields, enum gs_rec_field field, CUgraphNode node)
{
    uint64_t id = 0;

    if (node && !cupti.GetGraphNodeId(node, &id))
        gs_rec_set(fields, field, (int64_t)id);
}

/* A whole replay's record names its graph by the executable's id. */
static void set_executable(struct gs_rec_fields *fields, const CUpti_GraphData *data)
{
    uint32_t id = 0;

    if (!data->graphExec || !cupti.GetGraphExecId || cupti.GetGraphExecId(data->graphExec, &id))
        return;
    set_graph(fields, GS_REC_ORIGINAL, data->graph);
    gs_rec_set(fields, GS_REC_GRAPH, id);
    gs_rec_set(fields, GS_REC_GRAPH_EXEC, id);
}

static void log_making(enum gs_rec_kind kind, const char *name, const struct gs_rec_fields *fields)
{
    struct gsc_thread *thread = gsc_enter();
    int64_t now = gsc_now();

    if (!thread)
        return;
    gsc_event(thread, gsc_label(thread, &(struct gsc_label){ kind, .name = name }), now, now,
              fields);
    gsc_leave(thread);
}

void graphs_take(CUpti_CallbackId id, const CUpti_GraphData *data)
{
    bool is_new_node = id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED;
    bool is_new = is_new_node || id == CUPTI_CBID_RESOURCE_GRAPH_CREATED;
    struct gs_rec_fields fields = { 0 };

    if (is_new_node)
        calls_note_node();
    /* A copy is first reported as new, which would hide its original. */
    if (!gsc_capturing() || (is_new && calls_are_copying_graph()))
        return;
    set_graph(&fields, GS_REC_GRAPH, data->graph);
    if (is_new_node || id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED) {
        set_node(&fields, GS_REC_GRAPH_NODE, data->node);
        set_node(&fields, GS_REC_ORIGINAL, is_new ? NULL : data->originalNode);
        log_making(GS_REC_KIND_GRAPH_NODE, is_new ? "node_creation" : "node_clone", &fields);
    } else if (id == CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED) {
        set_executable(&fields, data);
        log_making(GS_REC_KIND_GRAPH_EVENT, "graph_exec_creation", &fields);
    } else {
        set_graph(&fields, GS_REC_ORIGINAL, is_new ? NULL : data->originalGraph);
        log_making(GS_REC_KIND_GRAPH_EVENT, "graph_creation", &fields);
    }
}
