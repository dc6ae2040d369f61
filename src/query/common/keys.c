#include "query/common/keys.h"

#include <inttypes.h>

static void add_text(struct gs_buffer *key, const char *prefix, const char *text)
{
    if (key->size)
        gs_buffer_add_char(key, '|');
    gs_buffer_add_text(key, prefix);
    gs_buffer_add_text(key, text);
}

void gs_key_add_number(struct gs_buffer *key, const char *prefix, int64_t number)
{
    if (number == GS_NONE)
        return;
    add_text(key, prefix, "");
    gs_buffer_printf(key, "%" PRId64, number);
}

void gs_keys_text(struct gs_keys *keys, const char *prefix, const char *text)
{
    if (!text)
        return;
    add_text(&keys->key, prefix, text);
    add_text(&keys->stable, prefix, text);
}

void gs_keys_number(struct gs_keys *keys, const char *prefix, int64_t number)
{
    gs_key_add_number(&keys->key, prefix, number);
    gs_key_add_number(&keys->stable, prefix, number);
}

static bool is_alike_without_pid(const struct gs_trace *trace, int64_t process, int64_t ordinal)
{
    if (ordinal == GS_NONE)
        return trace->facts.active_process_count > 1;
    for (size_t i = 0; i < trace->devices.count; i++) {
        const struct gs_device *other = &trace->devices.items[i];

        if (other->ordinal == ordinal && other->process != process &&
            trace->processes.items[other->process].order != GS_NONE)
            return true;
    }
    return false;
}

static void tell_apart(struct gs_keys *keys, const struct gs_trace *trace, int64_t process,
                       int64_t ordinal)
{
    const struct gs_process *owner = &trace->processes.items[process];

    if (owner->pid_is_shared)
        gs_key_add_number(&keys->key, "host:", owner->host);
    if (is_alike_without_pid(trace, process, ordinal))
        gs_key_add_number(&keys->stable, "proc:", owner->order);
}

void gs_keys_process(struct gs_keys *keys, const struct gs_trace *trace, int64_t process,
                     int64_t ordinal)
{
    gs_key_add_number(&keys->key, "pid:", trace->processes.items[process].pid);
    tell_apart(keys, trace, process, ordinal);
    gs_keys_number(keys, "dev:", ordinal);
}

void gs_keys_domain(struct gs_keys *keys, const struct gs_trace *trace, int64_t process,
                    int64_t domain)
{
    int64_t pid = trace->processes.items[process].pid;

    tell_apart(keys, trace, process, GS_NONE);
    if (pid == GS_NONE)
        add_text(&keys->key, "domain:", "none");
    gs_key_add_number(&keys->key, "domain:", pid);
    gs_buffer_printf(&keys->key, ":%" PRId64, domain);
    gs_key_add_number(&keys->stable, "domain:", domain);
}

void gs_keys_finish(struct gs_keys *keys, struct gs_arena *arena, const char **key,
                    const char **stable_key)
{
    *key = gs_buffer_finish(&keys->key, arena);
    *stable_key = gs_buffer_finish(&keys->stable, arena);
}
