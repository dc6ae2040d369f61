#include "omp/ranges.h"

#include <limits.h>
#include <link.h>
#include <stdlib.h>

#include "record/system/raw_region.h"

enum {
    REGIONS = 1 << 14,
    MOST_PROBES = 64,
    SHORTEST_LOCK_WAIT_NS = 1000,
};

static struct region {
    _Atomic uintptr_t code;
    _Atomic uint64_t labels; /* both; 0 until they are known */
} regions[REGIONS];

static _Atomic uint32_t domain; /* and track */

static uint32_t domain_id(struct gsc_thread *thread)
{
    uint32_t known = atomic_load(&domain), id = known ? known : gsc_new_id();

    if (known || !atomic_compare_exchange_strong(&domain, &known, id))
        return known;

    struct gs_rec_name name = { { GS_REC_DOMAIN }, id };

    gsc_define(thread, &name.head, sizeof(name), (const char *[]){ "OpenMP" }, 1);
    return id;
}

static uint32_t label_named(struct gsc_thread *thread, const char *name)
{
    return gsc_label(thread, &(struct gsc_label){ GS_REC_KIND_RANGE, GS_REC_PUSH_POP,
                                                  .domain = domain_id(thread), .name = name });
}

struct search {
    uintptr_t address;
    const char *path;
};

static int find_module(struct dl_phdr_info *info, size_t size, void *user)
{
    struct search *search = user;

    (void)size;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];

        if (segment->p_type == PT_LOAD &&
            search->address - info->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            *search = (struct search){ search->address - info->dlpi_addr, info->dlpi_name };
            return 1;
        }
    }
    return 0;
}

/* The launcher defines the labels, since it can read the module's symbols and lines. */
static uint64_t ask_for_labels(struct gsc_thread *thread, uintptr_t code)
{
    struct search search = { code };
    char path[PATH_MAX];

    if (!dl_iterate_phdr(find_module, &search) ||
        !realpath(*search.path ? search.path : "/proc/self/exe", path))
        path[0] = 0;

    struct gs_raw_region region = {
        { GS_RAW_REGION, .id = gsc_new_id() }, gsc_new_id(), domain_id(thread), search.address
    };

    gsc_define(thread, &region.head, sizeof(region), (const char *[]){ path }, 1);
    return (uint64_t)region.head.id << 32 | region.share_label;
}

static struct region *region_at(uintptr_t code)
{
    size_t first = (size_t)(code * 0x9E3779B97F4A7C15 >> 40);

    for (size_t i = 0; code && i < MOST_PROBES; i++) {
        struct region *region = &regions[(first + i) % REGIONS];
        uintptr_t known = atomic_load(&region->code);

        if ((!known && atomic_compare_exchange_strong(&region->code, &known, code)) ||
            known == code)
            return region;
    }
    return NULL;
}

struct gso_region_labels gso_region_labels(uintptr_t code)
{
    struct gsc_thread *thread = gsc_enter();
    struct region *region = region_at(code);
    struct gso_region_labels labels = { 0 };

    if (!thread)
        return labels;
    if (region) {
        uint64_t both = atomic_load(&region->labels);

        if (!both)
            atomic_store(&region->labels, both = ask_for_labels(thread, code));
        labels = (struct gso_region_labels){ (uint32_t)(both >> 32), (uint32_t)both };
    } else {
        labels.whole = label_named(thread, "omp parallel");
        labels.share = label_named(thread, "omp thread");
    }
    gsc_leave(thread);
    return labels;
}

uint32_t gso_wait_label(enum gso_wait wait)
{
    static const char *const names[] = { "omp barrier", "omp task wait", "omp lock wait" };
    struct gsc_thread *thread = gsc_enter();

    if (!thread)
        return 0;

    uint32_t label = label_named(thread, names[wait]);

    gsc_leave(thread);
    return label;
}

void gso_begin(uint32_t label)
{
    struct gsc_thread *thread = gsc_enter();

    if (thread) {
        gsc_begin(thread, domain_id(thread), label);
        gsc_leave(thread);
    }
}

void gso_end(void)
{
    struct gsc_thread *thread = gsc_enter();

    if (thread) {
        gsc_end(thread, domain_id(thread), NULL);
        gsc_leave(thread);
    }
}

void gso_log_lock_wait(int64_t start)
{
    int64_t end = gsc_now();

    if (end - start < SHORTEST_LOCK_WAIT_NS || !gsc_capturing())
        return;

    uint32_t label = gso_wait_label(GSO_LOCK);
    struct gsc_thread *thread = gsc_enter();

    if (thread) {
        gsc_event(thread, label, start, end, NULL);
        gsc_leave(thread);
    }
}
