/* A stand-in for CUDA's runtime, its driver and CUPTI, in one library. It runs no GPU code: a
 * kernel takes 1000 ns and 10 more for each block along x, and other work 2000 ns. Its records have
 * the layouts of the headers that it is built on, and all that the real libcupti can do without a
 * GPU, such as stepping through a buffer, is left to the real one.
 *
 * STAND_IN in the environment lists faults; STAND_IN_CUBIN names a module to load. */
#ifndef GS_TESTS_PROGRAMS_CUDA_STAND_IN_H
#define GS_TESTS_PROGRAMS_CUDA_STAND_IN_H

#include <cupti_activity.h>
#include <cupti_version.h>
#include <stdbool.h>

#define INTERNAL __attribute__((visibility("hidden")))

#if CUPTI_API_VERSION >= 130000
typedef CUpti_ActivityKernel10 kernel_record;
#else
typedef CUpti_ActivityKernel9 kernel_record;
#endif
#if CUPTI_API_VERSION >= 26
typedef CUpti_ActivityMemcpy6 copy_record;
typedef CUpti_ActivityMemory4 memory_record;
typedef CUpti_ActivitySynchronization2 sync_record;
typedef CUpti_ActivityDevice5 device_record;
typedef CUpti_ActivityOverhead3 overhead_record;
typedef CUpti_ActivityGraphTrace2 graph_record;
#else
typedef CUpti_ActivityMemcpy5 copy_record;
typedef CUpti_ActivityMemory3 memory_record;
typedef CUpti_ActivitySynchronization sync_record;
typedef CUpti_ActivityDevice4 device_record;
typedef CUpti_ActivityOverhead overhead_record;
typedef CUpti_ActivityGraphTrace graph_record;
#endif

enum {
    DEVICE_ID = 1,
    CONTEXT_ID = 3
};

/* A graph, an executable graph or a node. */
struct identified {
    uint64_t id;
};

/* pip's packages lack the header of these two. */
cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);
/* Whether any are still to be flushed. */
bool stand_in_has_records(void);

/* cupti.c */

INTERNAL bool has_fault(const char *name);
INTERNAL void *real_function(const char *name);
INTERNAL uint64_t cupti_now(void);
INTERNAL uint32_t cupti_thread_id(void);
INTERNAL void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
INTERNAL bool is_enabled(CUpti_ActivityKind kind);
/* Does nothing if its kind is off. The record is unfinished until `end`. */
INTERNAL void add_record(const void *record, size_t size, uint64_t end);
INTERNAL void add_devices(void);

/* driver.c */

enum work_sort {
    KERNEL,
    COPY,
    PEER_COPY,
    MEMSET
};

struct work {
    enum work_sort sort;
    const char *name;
    uint32_t grid[3], block[3], shared_bytes;
    uint64_t bytes;
    uint8_t direction, source, target;
    uint32_t value;
};

struct call {
    CUpti_CallbackId runtime_id, driver_id; /* either may be 0 */
    uint32_t correlation, driver_correlation;
    int status;
};

struct graph;

INTERNAL struct call enter_call(CUpti_CallbackId runtime_id, CUpti_CallbackId driver_id);
INTERNAL int leave_call(struct call *call);
INTERNAL void submit(const struct call *call, struct work work, uint32_t stream);
INTERNAL uint64_t idle_time(void);
INTERNAL void synchronize(const struct call *call, CUpti_ActivitySynchronizationType type,
                          uint32_t stream, uint32_t event, uint64_t until);
INTERNAL void note_memory(const struct call *call, bool is_free, CUpti_ActivityMemoryKind kind,
                          const void *address, size_t bytes);
INTERNAL void begin_capture(void);
INTERNAL struct graph *end_capture(void);
INTERNAL struct graph *instantiate(const struct graph *graph);
INTERNAL void replay(const struct call *call, const struct graph *graph, uint32_t stream);
INTERNAL void destroy_context(void);

/* sampling.c */

INTERNAL bool is_sampling(void);
INTERNAL void sample_kernel(const char *name, uint32_t correlation, uint64_t module);

#endif
