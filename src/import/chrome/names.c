/* Turns categories, names, lists and stacks into the model's numbers, once for each spelling. */
#include "codec/json/skip.h"
#include "import/chrome/reader.h"
#include "import/labels.h"

/* The uses of a text, besides as the name of each kind. */
enum {
    AS_CATEGORY = GS_KIND_COUNT,
    AS_LIST,
    AS_STACK,
};

static int64_t remember(struct chrome_worker *worker, uint64_t key, int64_t number)
{
    chrome_remember(&worker->spellings, (struct chrome_spelling){ key, .number = number });
    return number;
}

static enum gs_kind find_category(struct gs_slice category)
{
    /* Today's names, then those of 2021. */
    static const char *const names[GS_KIND_COUNT] = {
        [GS_KERNEL] = "kernel,KernelExecution",
        [GS_MEMCPY] = "gpu_memcpy,Memcpy,CopyHostToDevice,CopyDeviceToHost,CopyDeviceToDevice",
        [GS_MEMSET] = "gpu_memset,Memset,FillBuffer",
        [GS_SYNC] = "cuda_sync",
        [GS_GPU_EVENT] = "cuda_event",
        [GS_CALL] = "cuda_runtime,cuda_driver,xpu_runtime,xpu_driver,mtia_runtime,"
                    "privateuse1_runtime,privateuse1_driver,Runtime",
        [GS_RANGE] = "user_annotation",
        [GS_OVERHEAD] = "overhead",
        [GS_OPERATOR] = "cpu_op,Operator",
        [GS_PYTHON] = "python_function",
        [GS_COUNTER] = "cuda_profiler_range",
        [GS_GPU_RANGE] = "gpu_user_annotation",
    };
    enum gs_kind kind = 0;

    while (kind < GS_KIND_COUNT && !(names[kind] && gs_is_one_of(category, names[kind])))
        kind++;
    return kind;
}

enum gs_kind chrome_kind_of_category(struct chrome_worker *worker, struct gs_slice category)
{
    uint64_t key = chrome_spelling_key(category, AS_CATEGORY);
    const struct chrome_spelling *known = chrome_recall(&worker->spellings, key);

    return (enum gs_kind)(known ? known->number : remember(worker, key, find_category(category)));
}

/* From "Pinned -> Device)" or "Device)". */
static int8_t memory_kind(struct gs_slice text)
{
    static const char *const names[] = {
        [GS_MEMORY_PAGEABLE] = "Pageable", [GS_MEMORY_PINNED] = "Pinned",
        [GS_MEMORY_DEVICE] = "Device",     [GS_MEMORY_ARRAY] = "Array",
        [GS_MEMORY_MANAGED] = "Managed",
    };

    for (size_t i = 0; i < GS_COUNT(names); i++) {
        if (chrome_starts_with(text, names[i]))
            return (int8_t)i;
    }
    return -1;
}

/* Until 2022, annotations had the category of operators. PyTorch's own show in their names. */
static bool is_annotation(struct gs_slice name)
{
    return chrome_starts_with(name, "ProfilerStep#") || chrome_starts_with(name, "Optimizer.") ||
           chrome_starts_with(name, "enumerate(DataLoader)#");
}

static struct gs_label copy_label(struct gs_builder *builder, struct gs_slice name)
{
    static const char *const xla_names[] = {
        [GS_COPY_HOST_TO_DEVICE] = "MemcpyH2D",
        [GS_COPY_DEVICE_TO_HOST] = "MemcpyD2H",
        [GS_COPY_DEVICE_TO_DEVICE] = "MemcpyD2D",
        [GS_COPY_PEER_TO_PEER] = "MemcpyP2P",
    };
    struct gs_label label = gs_copy_label(builder, name);

    for (size_t code = 0; code < GS_COUNT(xla_names); code++) {
        if (xla_names[code] && gs_slice_is(name, xla_names[code]))
            label.code = (int64_t)code;
    }
    return label;
}

static struct gs_label label_of(struct gs_builder *builder, enum gs_kind kind, struct gs_slice name)
{
    if (kind == GS_KERNEL)
        return gs_kernel_label(builder, name, (struct gs_slice){ 0 });
    if (kind == GS_CALL)
        return gs_call_label(builder, name, NULL);
    if (kind == GS_MEMCPY)
        return copy_label(builder, name);
    if (!name.data)
        name = gs_slice_of("<unnamed>");
    if (kind == GS_SYNC)
        return gs_sync_label(builder, name);

    struct gs_label label = gs_label_named(kind, gs_builder_string(builder, name));

    label.flags = GS_KIND(kind) & GS_SCOPE_KINDS ? GS_LABEL_PUSH_POP : 0;
    return label;
}

static struct chrome_meaning find_meaning(struct chrome_worker *worker, enum gs_kind kind,
                                          struct gs_slice value)
{
    struct gs_slice name = gs_json_text(value, &worker->scratch);

    chrome_require(worker->builder, !worker->scratch.failed);
    if (kind == GS_OPERATOR && is_annotation(name))
        kind = GS_RANGE;
    return (struct chrome_meaning){
        .label = (int32_t)gs_builder_label(worker->builder, label_of(worker->builder, kind, name)),
        .kind = (int8_t)kind,
        .source_memory = memory_kind(chrome_after(name, "(")),
        .target_memory = memory_kind(chrome_after(name, "-> ")),
        .counts_work_items = chrome_starts_with(name, "hipExtModuleLaunchKernel") ||
                             chrome_starts_with(name, "hipHccModuleLaunchKernel"),
        .is_launch = kind == GS_CALL && chrome_after(name, "Launch").data &&
                     (chrome_starts_with(name, "cuda") || chrome_starts_with(name, "hip")),
    };
}

struct chrome_meaning chrome_meaning(struct chrome_worker *worker, enum gs_kind kind,
                                     struct gs_slice name)
{
    uint64_t key = chrome_spelling_key(name, kind);
    const struct chrome_spelling *known = chrome_recall(&worker->spellings, key);

    if (known)
        return known->meaning;

    struct chrome_spelling fresh = { key, .meaning = find_meaning(worker, kind, name) };

    chrome_remember(&worker->spellings, fresh);
    return fresh.meaning;
}

int64_t chrome_string(struct chrome_worker *worker, struct gs_slice value)
{
    struct gs_slice text = gs_json_text(value, &worker->scratch);

    chrome_require(worker->builder, !worker->scratch.failed);
    return gs_emitter_string(worker->emitter, text);
}

void chrome_add_tidily(struct gs_buffer *out, struct gs_slice value)
{
    for (struct gs_json json = { value.data, value.data + value.size }; json.at < json.end;) {
        const char *start = json.at;

        if (*start == '"')
            gs_json_skip_string(&json);
        if (json.at == start)
            json.at++;
        if (!gs_json_is_space(*start))
            gs_buffer_add(out, start, (size_t)(json.at - start));
        if (*start == ',')
            gs_buffer_add_char(out, ' ');
    }
}

int64_t chrome_list(struct chrome_worker *worker, struct gs_slice value)
{
    if (!value.size || value.data[0] != '[')
        return GS_NONE;

    uint64_t key = chrome_spelling_key(value, AS_LIST);
    const struct chrome_spelling *known = chrome_recall(&worker->spellings, key);
    struct gs_buffer *tidy = &worker->scratch;

    if (known)
        return known->number;
    gs_buffer_clear(tidy);
    chrome_add_tidily(tidy, value);
    chrome_require(worker->builder, !tidy->failed);
    return remember(
        worker, key,
        gs_builder_string(worker->builder, (struct gs_slice){ tidy->data, tidy->size }));
}

/* "train.py(54): step" */
static int64_t frame_label(struct gs_emitter *emitter, struct gs_slice frame)
{
    struct gs_slice function = chrome_after(frame, "): ");
    struct gs_label label = { GS_NONE, 0, GS_NONE, GS_NONE, GS_NONE, GS_NONE };

    label.name = gs_emitter_string(emitter, function.data ? function : frame);
    if (function.data) {
        frame.size -= function.size + strlen(": ");
        label.variant = gs_emitter_string(emitter, frame);
    }
    return gs_emitter_label(emitter, label);
}

static bool is_new_stack(struct chrome_reader *reader, int64_t id)
{
    pthread_mutex_lock(&reader->stack_lock);

    size_t count = reader->stacks.count;
    int64_t number = gs_tuple_add(&reader->stacks, &id);

    pthread_mutex_unlock(&reader->stack_lock);
    chrome_require(reader->builder, number >= 0);
    return number == (int64_t)count;
}

int64_t chrome_stack(struct chrome_worker *worker, struct gs_slice value)
{
    if (!gs_json_is_string(value) || value.size == 2)
        return GS_NONE;

    uint64_t key = chrome_spelling_key(value, AS_STACK);
    int64_t id = (int64_t)(key >> 3), depth = 0; /* the same whichever thread meets it first */

    if (chrome_recall(&worker->spellings, key))
        return id;

    struct gs_slice frames = gs_json_text(value, &worker->scratch), frame;

    chrome_require(worker->builder, !worker->scratch.failed);
    if (is_new_stack(worker->reader, id)) {
        while (gs_next_item(&frames, ';', &frame)) {
            if (frame.size)
                gs_emit_frame(worker->emitter, id, depth++, frame_label(worker->emitter, frame),
                              GS_NONE);
        }
    }
    return remember(worker, key, id);
}
