/* Plays the model on each process: a host thread that launches, and streams that run behind it. */
#include <stdio.h>

#include "model.h"

enum {
    STEPS_PER_FLUSH = 6,
    PUSH_POP_RANGE = 59,
    OSRT_CLASS = 27,
    STREAM_SYNC = 2, /* as version 2025.3 numbers it */
};

enum stream {
    STREAM_MAIN,
    STREAM_SIDE,
    STREAM_COPY,
    STREAM_COLLECTIVE,
    STREAM_COUNT
};
enum call {
    CALL_LAUNCH,
    CALL_DRIVER_LAUNCH,
    CALL_MEMCPY,
    CALL_MEMSET,
    CALL_SYNC,
    CALL_COUNT
};
enum copy_kind {
    HOST_TO_DEVICE = 1,
    DEVICE_TO_HOST = 2,
    DEVICE_TO_DEVICE = 8
};
enum memory_kind {
    PINNED = 1,
    DEVICE = 2
};

static const int64_t stream_ids[STREAM_COUNT] = { DEFAULT_STREAM, 13, 17, 21 };
static const char *const call_names[CALL_COUNT] = {
    "cudaLaunchKernel_v7000",      "cuLaunchKernel",
    "cudaMemcpyAsync_v3020",       "cudaMemsetAsync_v3020",
    "cudaStreamSynchronize_v3020",
};

struct simulation {
    struct export_writer writer;
    struct model model;
    uint64_t random;
    int64_t kernels_left;
    int64_t call_names[CALL_COUNT], step_name, wait_name; /* in StringIds */
};

struct process {
    struct simulation *sim;
    int index;
    int64_t now_ns; /* on the host thread */
    int64_t stream_free_ns[STREAM_COUNT];
    int64_t correlation_id; /* of the last call; all processes count from the same number */
    int64_t grid_id, op_id;
};

/* Within 10% as a rule, with a long tail. */
static int64_t jitter(struct process *p, int64_t typical_ns)
{
    uint64_t *random = &p->sim->random;
    int64_t spread = typical_ns / 20;
    int64_t ns = typical_ns + random_between(random, -spread, spread);

    ns += random_between(random, -spread, spread);
    return one_in(random, 50) ? ns + random_between(random, 0, 3 * typical_ns) : ns;
}

static void call_api(struct process *p, enum call call, int64_t duration_ns)
{
    int64_t start = p->now_ns + jitter(p, 4000);

    /* The ids in between belong to calls that the profiler leaves out. */
    p->correlation_id += random_between(&p->sim->random, 1, 12);
    p->now_ns = start + duration_ns;
    export_add(&p->sim->writer, TABLE_RUNTIME,
               &(struct row){ { start, p->now_ns, call == CALL_DRIVER_LAUNCH, global_tid(p->index),
                                p->correlation_id, p->sim->call_names[call], 0 },
                              .process = p->index });
}

/* Adds a row of the last call to a GPU table. `details` are the table's own columns. */
static void add_gpu_row(struct process *p, enum table table, enum stream stream, int64_t start,
                        int64_t end, const int64_t *details, size_t count)
{
    struct row row = { { start, end, p->index, CONTEXT_ID, 0, stream_ids[stream], p->correlation_id,
                         global_pid(p->index) } };

    for (size_t i = 0; i < count; i++)
        row.values[8 + i] = details[i];
    export_add(&p->sim->writer, table, &row);
}

static void enqueue(struct process *p, enum table table, enum stream stream, int64_t duration_ns,
                    const int64_t *details, size_t count)
{
    int64_t start = gs_max(p->now_ns, p->stream_free_ns[stream]) + jitter(p, 1200);

    p->stream_free_ns[stream] = start + duration_ns;
    add_gpu_row(p, table, stream, start, start + duration_ns, details, count);
}

/* `size` scales the grid and the time, in eighths. */
static void launch(struct process *p, const struct kernel *k, enum stream stream, int64_t size)
{
    if (p->sim->kernels_left == 0)
        return;
    p->sim->kernels_left--;

    int64_t grid_x = gs_max(1, k->grid_x * size / 8);
    const int64_t details[] = { k->demangled_name,
                                k->short_name,
                                k->mangled_name,
                                1,
                                1,
                                k->registers,
                                grid_x,
                                k->grid_y,
                                1,
                                k->block_x,
                                1,
                                1,
                                k->shared_bytes,
                                0,
                                0,
                                127401984,
                                ++p->grid_id,
                                32768,
                                GS_NONE,
                                0 };

    call_api(p, k->registers > 200 ? CALL_DRIVER_LAUNCH : CALL_LAUNCH, jitter(p, 5500));
    enqueue(p, TABLE_KERNEL, stream, jitter(p, k->typical_ns * size / 8), details,
            GS_COUNT(details));
}

static void copy(struct process *p, enum stream stream, enum copy_kind kind, int64_t bytes)
{
    const int64_t details[] = { bytes, kind, kind == HOST_TO_DEVICE ? PINNED : DEVICE,
                                kind == DEVICE_TO_HOST ? PINNED : DEVICE, 1 };
    int64_t bytes_per_ns = kind == DEVICE_TO_DEVICE ? 600 : 22;

    call_api(p, CALL_MEMCPY, jitter(p, 9000));
    enqueue(p, TABLE_MEMCPY, stream, jitter(p, 1500 + bytes / bytes_per_ns), details,
            GS_COUNT(details));
}

static void clear(struct process *p, int64_t bytes)
{
    const int64_t details[] = { 0, bytes, DEVICE };

    call_api(p, CALL_MEMSET, jitter(p, 6000));
    enqueue(p, TABLE_MEMSET, STREAM_MAIN, jitter(p, 1000 + bytes / 1000), details,
            GS_COUNT(details));
}

static void synchronize(struct process *p, enum stream stream)
{
    const int64_t details[] = { STREAM_SYNC, UINT32_MAX, UINT32_MAX };
    int64_t duration_ns = gs_max(0, p->stream_free_ns[stream] - p->now_ns) + jitter(p, 3000);

    call_api(p, CALL_SYNC, duration_ns);
    add_gpu_row(p, TABLE_SYNC, stream, p->now_ns - duration_ns + 500, p->now_ns - 500, details,
                GS_COUNT(details));
}

static void wait_for_data(struct process *p, int64_t duration_ns)
{
    int64_t start = p->now_ns + jitter(p, 2000);

    p->now_ns = start + duration_ns;
    export_add(
        &p->sim->writer, TABLE_OSRT,
        &(struct row){ { start, p->now_ns, OSRT_CLASS, global_tid(p->index), p->sim->wait_name } });
}

/* The caller fills in `text` if there is no `text_id`. */
static struct row push_range(struct process *p, int64_t text_id)
{
    p->now_ns += jitter(p, 1500);
    return (struct row){ { p->now_ns, 0, PUSH_POP_RANGE, global_tid(p->index), text_id, 0 } };
}

static void pop_range(struct process *p, struct row *range)
{
    p->now_ns += jitter(p, 800);
    range->values[1] = p->now_ns;
    export_add(&p->sim->writer, TABLE_NVTX, range);
}

static void run_operator(struct process *p, const struct op *op, enum stream stream, int64_t size)
{
    uint64_t *random = &p->sim->random;
    struct row range = push_range(p, GS_NONE);

    /* As with PyTorch's own ranges, no two have the same text. */
    snprintf(range.text, sizeof(range.text), "aten::%s, op_id = %lld", op->name,
             (long long)++p->op_id);
    if (one_in(random, 20))
        clear(p, 512 << random_between(random, 0, 12));
    for (int i = 0; i < op->kernel_count; i++)
        launch(p, &p->sim->model.kernels[(op->first_kernel + i) % KERNEL_COUNT], stream, size);
    if (one_in(random, 10))
        copy(p, stream, DEVICE_TO_DEVICE, 4096 << random_between(random, 0, 11));
    pop_range(p, &range);
}

static void run_layer(struct process *p, int layer, int64_t size)
{
    const struct model *model = &p->sim->model;
    bool backward = layer >= LAYER_COUNT / 2;
    struct row range = push_range(p, GS_NONE);

    snprintf(range.text, sizeof(range.text), "%s.layer_%d", backward ? "backward" : "forward",
             backward ? LAYER_COUNT - 1 - layer : layer);
    for (int i = 0; i < OPERATORS_PER_LAYER; i++)
        run_operator(p, &model->operators[model->layers[layer][i]],
                     i == 3 ? STREAM_SIDE : STREAM_MAIN, size);
    if (backward)
        launch(p, &model->all_reduce, STREAM_COLLECTIVE, 8);
    if (layer % 12 == 5)
        copy(p, STREAM_COPY, HOST_TO_DEVICE, size << 20);
    pop_range(p, &range);
}

static void run_step(struct process *p)
{
    uint64_t *random = &p->sim->random;
    int64_t size = random_between(random, 5, 12); /* batches differ in length */
    struct row range = push_range(p, p->sim->step_name);

    wait_for_data(p, one_in(random, 3) ? random_between(random, 1000000, 20000000)
                                       : jitter(p, 150000));
    copy(p, STREAM_MAIN, HOST_TO_DEVICE, size << 19);
    for (int layer = 0; layer < LAYER_COUNT && p->sim->kernels_left > 0; layer++)
        run_layer(p, layer, size);
    copy(p, STREAM_MAIN, DEVICE_TO_HOST, 4);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        synchronize(p, stream);
    pop_range(p, &range);
}

static struct process *furthest_behind(struct process *processes)
{
    struct process *behind = processes;

    for (int i = 1; i < PROCESS_COUNT; i++)
        if (processes[i].now_ns < behind->now_ns)
            behind = &processes[i];
    return behind;
}

int write_simulation(sqlite3 *db, int64_t kernels, uint64_t seed, struct gs_error *err)
{
    struct simulation sim = { .random = seed, .kernels_left = kernels };
    struct process processes[PROCESS_COUNT];

    export_open(&sim.writer, db, err);
    for (enum call call = 0; call < CALL_COUNT; call++)
        sim.call_names[call] = export_string(&sim.writer, call_names[call]);
    sim.step_name = export_string(&sim.writer, "train_step");
    sim.wait_name = export_string(&sim.writer, "pthread_cond_wait");
    invent_model(&sim.model, &sim.writer, &sim.random);
    for (int i = 0; i < PROCESS_COUNT; i++)
        processes[i] = (struct process){
            .sim = &sim, .index = i, .now_ns = 2400000000 + 70000 * i, .correlation_id = 100
        };

    for (int64_t step = 1; sim.kernels_left > 0 && !sim.writer.failed; step++) {
        run_step(furthest_behind(processes));
        if (step % STEPS_PER_FLUSH == 0)
            export_flush(&sim.writer, furthest_behind(processes)->now_ns);
    }
    return export_close(&sim.writer);
}
