#include "query/memory/frames.h"

#include "base/file.h"
#include "base/text.h"

/* "<built-in method add of Tensor object at 0x7f3c>" would differ for every object. */
static void add_without_address(struct gs_buffer *out, const char *name)
{
    const char *address = strstr(name, " at 0x");

    if (address && gs_ends_with(address, ">"))
        gs_buffer_printf(out, "%.*s>", (int)(address - name), name);
    else
        gs_buffer_add_text(out, name);
}

static void spell(const struct gs_trace *trace, int64_t number, bool is_python,
                  struct gs_buffer *out)
{
    const struct gs_label *label = gs_trace_label(trace, number);
    const char *name = gs_label_name(trace, number),
               *place = gs_trace_string(trace, label->variant);

    if (label->kind == GS_CALL && label->short_name != GS_NONE) {
        gs_buffer_add_text(out, gs_trace_string(trace, label->short_name));
    } else if (label->kind == GS_NONE && !is_python) {
        gs_buffer_add_text(out,
                           !*name || label->flags & GS_LABEL_UNRESOLVED ? "<unresolved>" : name);
        if (place && *place)
            gs_buffer_printf(out, "@%s", gs_base_name(place));
    } else {
        if (label->kind == GS_NONE && place)
            gs_buffer_printf(out, "%s: ", place);
        add_without_address(out, name);
    }
}

/* False when memory runs out, as for the next ones. */
static bool add_frame(struct gs_speller *speller, const struct gs_trace *trace, int64_t label,
                      bool is_python)
{
    int64_t key[] = { trace == speller->query->trace, label };
    int64_t *text = gs_tuple_map_at(&speller->text_of_label, key, -1);

    if (text && *text < 0) {
        struct gs_buffer name = { 0 };

        spell(trace, label, is_python, &name);
        if (!name.failed)
            *text = gs_string_add(&speller->texts, gs_slice_of(gs_buffer_text(&name)));
        gs_buffer_free(&name);
    }
    return text && *text >= 0 && gs_vector_push(&speller->stack, *text);
}

static bool add_recorded(struct gs_speller *speller, const struct gs_trace *trace, size_t innermost,
                         bool is_python)
{
    for (size_t depth = speller->recorded.count; depth-- > innermost;) {
        if (!add_frame(speller, trace, speller->recorded.items[depth], is_python))
            return false;
    }
    return true;
}

/* A stack is taken inside its call, so it begins with the profiler's frames and the function's. */
static size_t count_inner_frames(const struct gs_speller *speller, const struct gs_trace *trace,
                                 const struct gs_open_event *call)
{
    const struct gs_trace *events = speller->query->trace;
    struct gs_slice api = gs_without_version(gs_slice_of(gs_label_name(events, call->label)), 1);
    size_t inner = 0;

    for (size_t depth = 0; depth < speller->recorded.count; depth++) {
        const char *name = gs_label_name(trace, speller->recorded.items[depth]);

        if (strncmp(name, api.data, api.size) == 0 && (!name[api.size] || name[api.size] == '_'))
            inner = depth + 1;
    }
    return inner;
}

static int add_callers(struct gs_speller *speller, const struct gs_open_event *call,
                       struct gs_error *err)
{
    const struct gs_trace *trace = speller->query->trace;
    int64_t stack = gs_stack_of_call(&speller->finder, call->position);

    if (stack != GS_NONE && !gs_has_stack(trace, stack)) {
        if (!speller->query->samples && gs_query_need(speller->query, GS_PART_SAMPLES, err))
            return -1;
        stack = gs_late_stack(trace, stack);
        trace = speller->query->samples;
    }
    if (speller->finder.lacks_memory || !gs_read_stack(trace, stack, &speller->recorded) ||
        !add_recorded(speller, trace, count_inner_frames(speller, trace, call), false))
        return gs_fail_memory(err);
    return 0;
}

/* Early PyTorch traces keep the Python stack with each operator. */
static bool add_operator_stack(struct gs_speller *speller, const struct gs_open_event *events,
                               size_t count)
{
    const struct gs_trace *trace = speller->query->trace;
    int64_t stack = GS_NONE;

    for (size_t i = count; stack == GS_NONE && i-- > 0;) {
        if (events[i].kind == GS_OPERATOR)
            stack = gs_table_get(&trace->events[GS_OPERATOR], events[i].position, GS_COL_STACK);
    }
    return gs_read_stack(trace, stack, &speller->recorded) && add_recorded(speller, trace, 0, true);
}

/* The row is named after the first function outside C++'s allocators. */
static bool add_own_stack(struct gs_speller *speller, int64_t stack)
{
    const struct gs_trace *trace = speller->query->trace;
    size_t plumbing = 0;

    if (stack == GS_NONE)
        return true;
    if (!gs_read_stack(trace, stack, &speller->recorded))
        return false;
    for (; plumbing + 1 < speller->recorded.count; plumbing++) {
        const char *name = gs_label_name(trace, speller->recorded.items[plumbing]);

        if (!gs_starts_with(name, "operator new") && !gs_starts_with(name, "std::") &&
            !gs_starts_with(name, "__gnu_cxx::"))
            break;
    }
    if (speller->recorded.count)
        speller->own_frames = plumbing + 1;
    return add_recorded(speller, trace, 0, false);
}

int gs_spell_stack(struct gs_speller *speller, const struct gs_open_event *events, size_t count,
                   int64_t own_stack, struct gs_error *err)
{
    bool has_operator = false, has_callers = false;

    speller->finder.trace = speller->query->trace;
    speller->text_of_label.keys.width = 2;
    speller->stack.count = speller->own_frames = 0;
    for (size_t i = 0; i < count; i++) {
        enum gs_kind kind = events[i].kind;
        size_t depth = speller->stack.count;

        if (kind == GS_OPERATOR && !has_operator && !add_operator_stack(speller, events, count))
            return gs_fail_memory(err);
        if (kind == GS_CALL && !has_callers && add_callers(speller, &events[i], err))
            return -1;
        has_operator |= kind == GS_OPERATOR;
        has_callers |= kind == GS_CALL && speller->stack.count > depth;
        speller->own_frames = speller->stack.count > depth ? 0 : speller->own_frames;
        speller->own_frames = kind == GS_OPERATOR || kind == GS_CALL ? speller->own_frames + 1 : 0;
        if (!add_frame(speller, speller->query->trace, events[i].label, false))
            return gs_fail_memory(err);
    }
    return has_callers || add_own_stack(speller, own_stack) ? 0 : gs_fail_memory(err);
}

void gs_speller_free(struct gs_speller *speller)
{
    gs_string_set_free(&speller->texts);
    gs_tuple_map_free(&speller->text_of_label);
    gs_stack_finder_free(&speller->finder);
    gs_vector_free(&speller->recorded);
    gs_vector_free(&speller->stack);
}
