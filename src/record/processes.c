/* The program images that are being recorded. */
#include <errno.h>
#include <signal.h>

#include "record/recorder.h"

struct gs_process_state *gs_add_process(struct gs_recorder *recorder,
                                        struct gs_recorded_process process, uint32_t log_number)
{
    struct gs_process_state *state = malloc(sizeof(*state));
    bool is_new = process.pid != recorder->first.pid;

    if (!state || !gs_vector_push(&recorder->processes, state)) {
        free(state);
        gs_stop_writing(recorder, ENOMEM);
        return NULL;
    }
    *state = (struct gs_process_state){ process, log_number };
    for (size_t i = 0; i + 1 < recorder->processes.count; i++) {
        struct gs_process_state *other = recorder->processes.items[i];

        if (other->public.pid == process.pid) {
            /* One that was adopted is only known of, and may well be this same image. */
            (other->log_number && log_number < other->log_number ? state : other)->is_replaced =
                true;
            is_new = false;
        }
    }
    recorder->process_count += is_new;
    return state;
}

struct gs_process_state *gs_process_of_id(const struct gs_recorder *recorder, uint32_t id)
{
    for (size_t i = recorder->processes.count; i-- > 0;) {
        if (recorder->processes.items[i]->public.id == id)
            return recorder->processes.items[i];
    }
    return NULL;
}

const struct gs_recorded_process *gs_recorder_process_at(const struct gs_recorder *recorder,
                                                         size_t index)
{
    return index < recorder->processes.count ? &recorder->processes.items[index]->public : NULL;
}

const struct gs_recorded_process *gs_recorder_find(const struct gs_recorder *recorder, int64_t pid)
{
    for (size_t i = recorder->processes.count; i-- > 0;) {
        const struct gs_process_state *process = recorder->processes.items[i];

        if (process->public.pid == pid && !process->is_replaced)
            return &process->public;
    }
    return NULL;
}

const struct gs_recorded_process *gs_recorder_adopt(struct gs_recorder *recorder, int64_t pid,
                                                    int64_t parent_pid, const char *name)
{
    const struct gs_recorded_process *known = gs_recorder_find(recorder, pid);
    const struct gs_recorded_process *parent = gs_recorder_find(recorder, parent_pid);

    if (known)
        return known;
    if (!parent && pid != recorder->first.pid && gs_call_has(recorder->call, "ranks"))
        return NULL;

    struct gs_recorded_process process = parent ? *parent : recorder->first;

    process = (struct gs_recorded_process){
        gs_recorder_new_id(recorder), pid, parent_pid, process.rank, gs_boot_time(), process.part
    };

    struct gs_process_state *state = gs_add_process(recorder, process, 0);

    if (state)
        gs_describe_process(recorder, &process, name);
    return state ? &state->public : NULL;
}

void gs_describe_process(struct gs_recorder *recorder, const struct gs_recorded_process *process,
                         const char *name)
{
    struct gs_rec_process record = { { GS_REC_PROCESS, .id = process->id },
                                     process->pid,
                                     process->parent_pid,
                                     process->rank,
                                     process->start };

    gs_recorder_define(recorder, process, &record.head, sizeof(record), &name, 1);
}

/* A pid from another namespace means nothing here, so the log's lock has the last word. */
void gs_notice_ended_processes(struct gs_recorder *recorder)
{
    for (size_t i = 0; i < recorder->processes.count; i++) {
        struct gs_process_state *process = recorder->processes.items[i];
        /* It may have become a rank that is left out, which tells nothing. */
        bool may_have_left = process->log_number && gs_call_has(recorder->call, "ranks");
        bool seems_gone = may_have_left || process->is_replaced ||
                          (kill((pid_t)process->public.pid, 0) != 0 && errno == ESRCH);

        process->has_ended =
            seems_gone &&
            !(process->log_number && gs_log_is_mapped_elsewhere(recorder, process->log_number));
    }
}

int64_t gs_end_of_image(const struct gs_recorder *recorder, const struct gs_process_state *image)
{
    int64_t end = image->exit_time ? image->exit_time
                  : recorder->end  ? recorder->end
                                   : gs_boot_time();

    for (size_t i = 0; image->is_replaced && i < recorder->processes.count; i++) {
        const struct gs_process_state *next = recorder->processes.items[i];

        if (next->public.pid == image->public.pid && next->log_number > image->log_number)
            end = gs_min(end, gs_or(next->public.start, end));
    }
    return gs_max(end, image->latest);
}

void gs_retire_processes(struct gs_recorder *recorder)
{
    for (size_t i = 0; i < recorder->processes.count;) {
        struct gs_process_state **place = &recorder->processes.items[i], *process = *place;

        if (!process->has_ended) {
            i++;
            continue;
        }
        GS_EACH_BACKEND(recorder, process_ended, &process->public);
        place = &recorder->processes.items[i]; /* a back end may have adopted another */
        memmove(place, place + 1,
                (--recorder->processes.count - i) * sizeof(struct gs_process_state *));
        free(process);
    }
}
