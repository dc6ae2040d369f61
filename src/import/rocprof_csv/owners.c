#include "import/rocprof_csv/owners.h"

#include <string.h>

#include "import/remarks.h"

enum {
    /* A name may as well start with a rank or a date. */
    LEAST_LIKELY_PID = 1000,
    LARGEST_PID = 1 << 22,
};

int64_t rocprof_guid(struct gs_emitter *emitter, const struct rocprof_columns *columns,
                     const struct gs_csv_row *row)
{
    if (columns->guid == GS_CSV_NO_COLUMN)
        return GS_NONE;
    return gs_emitter_string(emitter, gs_csv_trimmed(row->fields[columns->guid]));
}

/* NULL when memory runs out. */
static struct rocprof_group *group_of(struct rocprof_owners *owners, int64_t guid)
{
    for (size_t i = 0; i < owners->groups.count; i++) {
        if (owners->groups.items[i].guid == guid)
            return &owners->groups.items[i];
    }
    if (!gs_vector_push(&owners->groups, (struct rocprof_group){ guid, GS_NONE, GS_NONE, GS_NONE }))
        return NULL;
    return &owners->groups.items[owners->groups.count - 1];
}

static int64_t find_process(struct rocprof_owners *owners, struct rocprof_group *group, int64_t pid,
                            int64_t thread)
{
    if (pid == GS_NONE && gs_tuple_add(&owners->launching_threads, &thread) < 0)
        gs_builder_fail_memory(owners->builder);
    /* Counters from a later start of the program say nothing of whose the kernels are. */
    if (pid != GS_NONE && owners->may_be_another_pass && group->guid == GS_NONE &&
        gs_tuple_find(&owners->launching_threads, &thread) < 0)
        return gs_builder_process(owners->builder, 0, pid);
    if (pid != GS_NONE) {
        /* Threads meet the rows in any order, so the least pid wins. */
        int64_t *known = gs_tuple_map_at(&owners->thread_pids, &thread, pid);

        if (known)
            *known = gs_min(*known, pid);
        else
            gs_builder_fail_memory(owners->builder);
        group->has_several_pids |= group->pid != GS_NONE && group->pid != pid;
        group->pid = gs_min(gs_or(group->pid, pid), pid);
    } else if (group->has_several_pids && thread != GS_NONE) {
        pid = gs_tuple_map_get(&owners->thread_pids, &thread);
    }
    owners->is_named_pid_a_thread |= thread != GS_NONE && thread == owners->named_pid;
    if (pid != GS_NONE && group->guid == GS_NONE)
        return gs_builder_process(owners->builder, 0, pid);
    /* No real process has a negative host. */
    if (group->placeholder == GS_NONE)
        group->placeholder = gs_builder_process(owners->builder, -1, group->guid);
    return group->placeholder;
}

int64_t rocprof_process(struct rocprof_owners *owners, int64_t guid, int64_t pid, int64_t thread)
{
    pthread_mutex_lock(&owners->lock);
    struct rocprof_group *group = group_of(owners, guid);
    int64_t process = group ? find_process(owners, group, pid, thread) : 0;

    pthread_mutex_unlock(&owners->lock);
    if (!group)
        gs_builder_fail_memory(owners->builder);
    return process;
}

static int compare_guids(const void *a, const void *b, void *builder)
{
    struct gs_buffer texts[2] = { 0 };

    gs_builder_get_string(builder, ((const struct rocprof_group *)a)->guid, &texts[0]);
    gs_builder_get_string(builder, ((const struct rocprof_group *)b)->guid, &texts[1]);

    int order = strcmp(gs_buffer_text(&texts[0]), gs_buffer_text(&texts[1]));

    gs_buffer_free(&texts[0]);
    gs_buffer_free(&texts[1]);
    return order;
}

static int64_t pid_of(const struct rocprof_owners *owners, const struct rocprof_group *group)
{
    static const struct gs_remark_type unowned = {
        "process-unknown", GS_WARNING,
        .rest = "The files hold several processes, and some records name none of them. Those have "
                "no launching call."
    };
    int64_t named = owners->named_pid;

    if (group->has_several_pids && group->guid == GS_NONE) {
        gs_builder_remark(owners->builder, &unowned, GS_KIND_COUNT, 1, 0, NULL);
        return GS_NONE;
    }
    if (group->pid != GS_NONE || owners->groups.count > 1)
        return group->pid;
    return owners->is_named_pid_a_thread || (named >= LEAST_LIKELY_PID && named <= LARGEST_PID)
               ? named
               : GS_NONE;
}

void rocprof_finish_owners(struct rocprof_owners *owners)
{
    struct gs_builder *builder = owners->builder;
    struct gs_tuple_map uses = { .keys.width = 1 };

    if (owners->groups.count > 1)
        qsort_r(owners->groups.items, owners->groups.count, sizeof(*owners->groups.items),
                compare_guids, builder);
    for (size_t i = 0; i < owners->groups.count; i++) {
        struct rocprof_group *group = &owners->groups.items[i];
        int64_t pid = group->placeholder == GS_NONE ? group->pid : pid_of(owners, group);
        /* Processes with the same pid, or none, are told apart by their host. */
        int64_t *host = gs_tuple_map_at(&uses, &pid, 0);

        if (!host) {
            gs_builder_fail_memory(builder);
            break;
        }
        group->process = gs_builder_process(builder, (*host)++, pid);
        if (group->placeholder != GS_NONE)
            gs_builder_give_process(builder, group->placeholder, group->process);
    }
    gs_tuple_map_free(&uses);
    rocprof_add_gpus(owners);
    gs_builder_remark(builder, &gs_remark_agent_numbers, GS_KIND_COUNT, owners->keeps_agent_numbers,
                      0, NULL);
}

void rocprof_owners_free(struct rocprof_owners *owners)
{
    gs_vector_free(&owners->agents);
    gs_vector_free(&owners->groups);
    gs_tuple_map_free(&owners->thread_pids);
    gs_tuple_set_free(&owners->launching_threads);
    pthread_mutex_destroy(&owners->lock);
}
