/* Names frames, and tidies recorded stacks. */
#include <ctype.h>
#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"
#include "query/flame/stacking.h"

bool flame_labels_begin(struct flame_labels *labels, const struct gs_trace *trace)
{
    if (!labels->items)
        *labels =
            (struct flame_labels){ trace, calloc(trace->label_count + 1, sizeof(*labels->items)) };
    return labels->items;
}

static struct gs_frame frame_of_text(struct flame_stacking *stacking, enum gs_frame_sort sort)
{
    struct gs_buffer *text = &stacking->text;
    struct gs_frame frame =
        gs_tree_frame(stacking->tree, (struct gs_slice){ gs_buffer_text(text), text->size }, sort);

    stacking->tree->lacks_memory |= text->failed;
    gs_buffer_clear(text);
    return frame;
}

/* "<built-in method add of type object at 0x7f3c>" would differ in every object and every run. */
static void add_without_address(struct gs_buffer *out, const char *name)
{
    const char *address = strstr(name, " at 0x");
    const char *rest = address ? address + strlen(" at 0x") : "";

    rest += strspn(rest, "0123456789abcdefABCDEF");
    if (*rest == '>')
        gs_buffer_printf(out, "%.*s%s", (int)(address - name), name, rest);
    else
        gs_buffer_add_text(out, name);
}

/* "Step 30" becomes "Step N". Digits within a word, as in conv2d or layer3, are part of it. */
static void add_without_numbers(struct gs_buffer *out, const char *name)
{
    while (*name) {
        size_t size = 0;

        while (isalnum((unsigned char)name[size]))
            size++;
        if (size && strspn(name, "0123456789") == size)
            gs_buffer_add_char(out, 'N');
        else
            gs_buffer_add(out, name, gs_max_size(size, 1));
        name += gs_max_size(size, 1);
    }
}

static bool is_tooling(const char *module)
{
    static const char *const prefixes[] = { "libcupti",       "libToolsInjection", "libcuda.so",
                                            "librocprof",     "libroctracer",      "librpd_tracer",
                                            "libhsa-runtime", "libamdhip" };

    for (size_t i = 0; module && i < GS_COUNT(prefixes); i++) {
        if (gs_starts_with(gs_base_name(module), prefixes[i]))
            return true;
    }
    return false;
}

static void make_stack_frame(struct flame_stacking *stacking, const struct gs_trace *trace,
                             const struct gs_label *label, struct flame_label *item)
{
    const char *name = gs_trace_string(trace, label->name);
    const char *module = gs_trace_string(trace, label->variant);

    /* Addresses would split one function into many frames. A profiler's own remarks stay. */
    item->is_unresolved = !name || (label->flags & GS_LABEL_UNRESOLVED && name[0] != '[');
    item->is_tooling = is_tooling(module);
    item->is_hidden = stacking->detail < flame_detail_of(item->is_unresolved ? NULL : name, module,
                                                         label->flags & GS_LABEL_KERNEL_MODE);
    if (!item->is_unresolved)
        gs_buffer_add_text(&stacking->text, name);
    else if (module && module[0] == '[')
        gs_buffer_add_text(&stacking->text, module);
    else
        gs_buffer_printf(&stacking->text, "[%s]",
                         module && *module ? gs_base_name(module) : "unknown");
    item->frame = frame_of_text(stacking, label->flags & GS_LABEL_KERNEL_MODE ? GS_FRAME_SYSTEM
                                                                              : GS_FRAME_CPU);
}

static enum gs_frame_sort sort_of(int64_t kind)
{
    switch (kind) {
    case GS_PYTHON:
        return GS_FRAME_PYTHON;
    case GS_RANGE:
    case GS_GPU_RANGE:
        return GS_FRAME_RANGE;
    case GS_OPERATOR:
        return GS_FRAME_OPERATOR;
    case GS_CALL:
    case GS_MPI:
        return GS_FRAME_RUNTIME;
    default:
        return GS_FRAME_GPU;
    }
}

void flame_make_label(struct flame_stacking *stacking, struct flame_labels *labels, int64_t label)
{
    const struct gs_trace *trace = labels->trace;
    const struct gs_label *source = gs_trace_label(trace, label);
    struct flame_label *item = &labels->items[label];
    const char *plain = source->kind == GS_CALL ? gs_trace_string(trace, source->short_name) : NULL;

    item->is_made = true;
    item->is_mark = source->flags & GS_LABEL_MARK;
    if (source->kind == GS_NONE) {
        make_stack_frame(stacking, trace, source, item);
        return;
    }
    if (source->kind == GS_PYTHON)
        add_without_address(&stacking->text, gs_label_name(trace, label));
    else if (sort_of(source->kind) == GS_FRAME_RANGE &&
             gs_call_has(stacking->query->call, "merge-numbered"))
        add_without_numbers(&stacking->text, gs_label_name(trace, label));
    else
        gs_buffer_add_text(&stacking->text, plain ? plain : gs_label_name(trace, label));
    item->frame = frame_of_text(stacking, sort_of(source->kind));
}

uint32_t flame_add_event(struct flame_stacking *stacking, uint32_t node, int64_t label)
{
    return gs_tree_child(stacking->tree, node,
                         flame_label(stacking, &stacking->events, label)->frame);
}

uint32_t flame_add_text(struct flame_stacking *stacking, uint32_t node, struct gs_slice text,
                        enum gs_frame_sort sort)
{
    gs_utf8_repair(&stacking->text, text);
    return gs_tree_child(stacking->tree, node, frame_of_text(stacking, sort));
}

uint32_t flame_add_note(struct flame_stacking *stacking, uint32_t node, const char *text)
{
    return flame_add_text(stacking, node, gs_slice_of(text), GS_FRAME_NOTE);
}

uint32_t flame_add_group(struct flame_stacking *stacking, const struct gs_trace *trace,
                         int64_t lane)
{
    if (stacking->grouping == FLAME_UNGROUPED)
        return GS_ROOT;

    const struct gs_place *place = &trace->lanes.items[lane].place;
    const struct gs_process *process = &trace->processes.items[place->process];
    struct gs_buffer *text = &stacking->text;

    /* Ranks are the same from run to run, so they compare with a base. */
    if (process->rank != GS_NONE)
        gs_buffer_printf(text, "[rank %" PRId64 "]", process->rank);
    else if (process->pid == GS_NONE)
        gs_buffer_add_text(text, "[unknown process]");
    else if (process->pid_is_shared == 1)
        gs_buffer_printf(text, "[process %" PRId64 " of host %" PRId64 "]", process->pid,
                         process->host);
    else
        gs_buffer_printf(text, "[process %" PRId64 "]", process->pid);

    uint32_t node = gs_tree_child(stacking->tree, GS_ROOT, frame_of_text(stacking, GS_FRAME_NOTE));

    if (stacking->grouping != FLAME_BY_THREAD || place->thread == GS_NONE)
        return node;
    gs_buffer_printf(text, "[thread %" PRId64 "]", place->thread);
    return gs_tree_child(stacking->tree, node, frame_of_text(stacking, GS_FRAME_NOTE));
}

static void read_stack(struct flame_stacking *stacking, const struct flame_labels *labels,
                       int64_t stack, gs_stack_labels *into)
{
    stacking->tree->lacks_memory |= !gs_read_stack(labels->trace, stack, into);
}

/* Adds the stack that was read, down to that depth. Unknown functions of one module become one. */
static uint32_t add_frames(struct flame_stacking *stacking, struct flame_labels *labels,
                           uint32_t node, size_t innermost)
{
    for (size_t depth = stacking->stack.count; depth-- > innermost;) {
        const struct flame_label *label =
            flame_label(stacking, labels, stacking->stack.items[depth]);

        if (label->is_hidden)
            continue;
        if (!label->is_unresolved ||
            label->frame.name != stacking->tree->nodes.items[node].frame.name)
            node = gs_tree_child(stacking->tree, node, label->frame);
    }
    return node;
}

/* A stack is taken inside the call, under frames of the driver and the profiler. */
uint32_t flame_add_callers(struct flame_stacking *stacking, uint32_t node, int64_t stack,
                           int64_t label)
{
    struct flame_labels *labels = &stacking->events;
    const gs_stack_labels *frames = &stacking->stack;

    if (stack == GS_NONE)
        return node;
    read_stack(stacking, labels, stack, &stacking->stack);
    if (!frames->count && stacking->samples.items) {
        labels = &stacking->samples;
        read_stack(stacking, labels, gs_late_stack(stacking->events.trace, stack),
                   &stacking->stack);
    }

    uint32_t api = flame_label(stacking, &stacking->events, label)->frame.name;
    size_t innermost = 0;

    for (size_t depth = 0; stacking->detail != FLAME_DEBUG && depth < frames->count; depth++) {
        const struct flame_label *frame = flame_label(stacking, labels, frames->items[depth]);

        if (frame->frame.name == api || (depth == innermost && frame->is_tooling))
            innermost = depth + 1;
    }
    return add_frames(stacking, labels, node, innermost);
}

uint32_t flame_add_operator_stack(struct flame_stacking *stacking, uint32_t node, int64_t stack,
                                  int64_t outer_stack)
{
    const struct gs_trace *trace = stacking->events.trace;
    gs_stack_labels *own = &stacking->stack, *outer = &stacking->outer_stack;

    read_stack(stacking, &stacking->events, stack, own);
    read_stack(stacking, &stacking->events, outer_stack, outer);
    while (own->count && outer->count && own->items[own->count - 1] == outer->items[--outer->count])
        own->count--;
    for (size_t depth = own->count; depth-- > 0;) {
        int64_t label = own->items[depth];
        const char *place = gs_trace_string(trace, gs_trace_label(trace, label)->variant);

        if (place)
            gs_buffer_printf(&stacking->text, "%s: ", place);
        add_without_address(&stacking->text, gs_label_name(trace, label));
        node = gs_tree_child(stacking->tree, node, frame_of_text(stacking, GS_FRAME_PYTHON));
    }
    return node;
}

uint32_t flame_add_sample(struct flame_stacking *stacking, uint32_t node, int64_t stack)
{
    read_stack(stacking, &stacking->samples, stack, &stacking->stack);

    uint32_t leaf = add_frames(stacking, &stacking->samples, node, 0);

    if (leaf != node)
        return leaf;
    return flame_add_note(stacking, node, stacking->stack.count ? "[hidden frames]" : "[no stack]");
}
