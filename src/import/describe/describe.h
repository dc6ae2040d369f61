/* What a source says of its machines and of how its programs were started. None of it is cached:
 * it is read again when a verb asks. Texts are clean UTF-8, and missing as NULL. */
#ifndef GS_IMPORT_DESCRIBE_DESCRIBE_H
#define GS_IMPORT_DESCRIBE_DESCRIBE_H

#include "base/vector.h"
#include "import/importer.h"

enum gs_vendor {
    GS_VENDOR_UNKNOWN,
    GS_VENDOR_NVIDIA,
    GS_VENDOR_AMD,
};

enum gs_host_text {
    GS_HOST_NAME,
    GS_HOST_UID,
    GS_HOST_OS,
    GS_HOST_KERNEL_VERSION,
    GS_HOST_HARDWARE_PLATFORM,
    GS_HOST_SOFTWARE_PLATFORM,
    GS_HOST_RELEASE,
    GS_HOST_CUDA_DRIVER,
    GS_HOST_NVIDIA_DRIVER,
    GS_HOST_OFED_DRIVER,
    GS_HOST_CUDA_RUNTIME,
    GS_HOST_HIP_DRIVER,
    GS_HOST_HIP_RUNTIME,
    GS_HOST_CPU_MODEL,
    GS_HOST_CPU_ARCHITECTURE,
    GS_HOST_TEXT_COUNT
};

struct gs_listed_gpu {
    int64_t id;
    const char *name, *uuid, *chip_name, *architecture, *bus_location;
    int64_t total_memory, sm_count, compute_major, compute_minor, wave_size, clock_mhz;
};

struct gs_listed_nic {
    int64_t id;
    const char *name;
    int64_t device_id, vendor_id;
};

struct gs_host {
    int64_t number; /* tells the hosts of one source apart */
    int64_t hw_host_id, vm_id;
    const char *texts[GS_HOST_TEXT_COUNT];
    int64_t core_count, clock_mhz;
    GS_VECTOR(struct gs_listed_gpu) gpus;
    GS_VECTOR(struct gs_listed_nic) nics;
};

struct gs_launch_word {
    int64_t order; /* of an argument */
    const char *name, *value;
};

/* A program that the profiler started. */
struct gs_launch {
    int64_t index, pid;
    const char *command, *working_dir;
    GS_VECTOR(struct gs_launch_word) arguments, variables;
    bool was_joined; /* the source has one line, which was split at its spaces */
};

/* Set the first two in a zeroed one. Running out of memory marks the arena as failed. */
struct gs_description {
    struct gs_arena *arena;
    bool wants_launches; /* they hold secrets, and are not read otherwise */
    enum gs_vendor vendor;
    GS_VECTOR(struct gs_host) hosts;
    GS_VECTOR(struct gs_launch) launches;
    int64_t context_count, context_owner_count; /* of those listed, with work or not */
    bool lists_visible_gpus;                    /* only those of one process, as it numbers them */
    bool lacks_launch_table;
    bool starts_late; /* the capture may have begun after the program */
    bool is_damaged;
};

/* A gs_source_fn, whose first argument is a gs_description. That needs freeing either way. */
int gs_describe(void *description, struct gs_source *source, const struct gs_importer *importer,
                struct gs_error *err);
void gs_description_free(struct gs_description *description);

/* The host of that number, added if it is new. Valid until the next; NULL without memory. */
struct gs_host *gs_described_host(struct gs_description *description, int64_t number);
struct gs_listed_gpu gs_listed_gpu_numbered(int64_t id);

#endif
