/* Allocations on the host. They go on to whichever allocator the program would have used. */
#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "core/capture.h"

/* clang-format off */
#define FUNCTIONS(X) \
    X(malloc) X(calloc) X(realloc) X(free) X(posix_memalign) X(aligned_alloc) X(memalign) \
    X(valloc)
/* clang-format on */

#define MEMBER(name) __typeof__(name) *(name);
static struct {
    FUNCTIONS(MEMBER)
} next;

static _Atomic bool is_found;
/* The compiler is told that dlsym calls nothing here, and would drop the stores. */
static GSC_THREAD_LOCAL volatile bool is_finding;
/* An allocator may build one of its functions on another. */
static GSC_THREAD_LOCAL bool is_allocating;

/* For dlsym, which may allocate before the allocator is known. It is never used twice. */
static _Alignas(16) char early[4096];
static _Atomic size_t early_used;

static void *allocate_early(size_t size)
{
    size_t at = atomic_fetch_add(&early_used, (size + 15) & ~(size_t)15);

    return size <= sizeof(early) && at <= sizeof(early) - size ? early + at : NULL;
}

static bool is_early(const void *block)
{
    return (uintptr_t)block - (uintptr_t)early < sizeof(early);
}

static bool find_allocator(void)
{
    if (!atomic_load_explicit(&is_found, memory_order_acquire) && !is_finding) {
        is_finding = true;
#define FIND(name) next.name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name);
        FUNCTIONS(FIND)
        is_finding = false;
        is_found = true;
    }
    return !is_finding;
}

static void log_block(uintptr_t address, size_t size, bool is_free, int64_t time)
{
    static _Atomic uint32_t labels[2];
    struct gsc_thread *thread = gsc_enter();
    struct gs_rec_fields fields;

    if (!thread)
        return;
    if (!labels[is_free])
        labels[is_free] = gsc_label(
            thread, &(struct gsc_label){ GS_REC_KIND_ALLOC, is_free ? GS_REC_FREE : 0,
                                         .name = is_free ? "free" : "alloc", .variant = "host" });
    fields.present = 0;
    gs_rec_set(&fields, GS_REC_ADDRESS, (int64_t)address);
    if (!is_free) {
        gs_rec_set(&fields, GS_REC_BYTES, (int64_t)size);
        gs_rec_set(&fields, GS_REC_STACK_ID, gsc_stack(thread));
    }
    gsc_event(thread, labels[is_free], time, time, &fields);
    gsc_leave(thread);
}

/* LeakSanitizer excuses the dynamic linker's blocks, which it tells by malloc's caller. */
void excuse_leak(const void *block) __asm__("__lsan_ignore_object")
    __attribute__((weak, visibility("default")));

static bool is_in_linker(const void *code)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)getauxval(AT_BASE);

    for (size_t i = 0; header && i < header->e_phnum; i++) {
        const ElfW(Phdr) *segment =
            (const ElfW(Phdr) *)((const char *)header + header->e_phoff) + i;

        if (segment->p_type == PT_LOAD &&
            (uintptr_t)code - (uintptr_t)header - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static void *from_caller(void *block, const void *caller)
{
    if (block && excuse_leak && is_in_linker(caller))
        excuse_leak(block);
    return block;
}

#define FROM_CALLER(block) from_caller(block, __builtin_return_address(0))

/* Says whether this is the outermost call. */
static bool begin(void)
{
    bool is_outermost = !is_allocating;

    is_allocating = true;
    return is_outermost;
}

/* A block is timed after it is had and before it is freed, so its owners never overlap. */
static void *end(bool is_outermost, void *block, size_t size)
{
    is_allocating = !is_outermost;
    if (is_outermost && block && gsc_capturing())
        log_block((uintptr_t)block, size, false, gsc_now());
    return block;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

GSC_EXPORT void *malloc(size_t size)
{
    if (!find_allocator())
        return allocate_early(size);

    bool is_outermost = begin();

    return FROM_CALLER(end(is_outermost, next.malloc(size), size));
}

GSC_EXPORT void *calloc(size_t count, size_t size)
{
    if (!find_allocator())
        return allocate_early(count * size);

    bool is_outermost = begin();

    return FROM_CALLER(end(is_outermost, next.calloc(count, size), count * size));
}

static void *leave_early(const char *old, size_t size)
{
    size_t most = old ? sizeof(early) - (size_t)(old - early) : 0;
    void *block = malloc(size);

    return block && old ? memcpy(block, old, size < most ? size : most) : block;
}

GSC_EXPORT void *realloc(void *old, size_t size)
{
    if (!find_allocator() || is_early(old))
        return leave_early(old, size);

    bool is_outermost = begin();
    int64_t start = gsc_now();
    uintptr_t address = (uintptr_t)old;
    void *block = next.realloc(old, size);

    if (is_outermost && address && (block || !size) && gsc_capturing())
        log_block(address, 0, true, start);
    return FROM_CALLER(end(is_outermost, block, size));
}

GSC_EXPORT void free(void *block)
{
    if (!block || is_early(block) || !find_allocator())
        return;
    if (!is_allocating && gsc_capturing())
        log_block((uintptr_t)block, 0, true, gsc_now());
    next.free(block);
}

GSC_EXPORT int posix_memalign(void **out, size_t alignment, size_t size)
{
    find_allocator();

    bool is_outermost = begin();
    int result = next.posix_memalign(out, alignment, size);

    end(is_outermost, result ? NULL : *out, size);
    return result;
}

GSC_EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    find_allocator();

    bool is_outermost = begin();

    return end(is_outermost, next.aligned_alloc(alignment, size), size);
}

GSC_EXPORT void *memalign(size_t alignment, size_t size)
{
    find_allocator();

    bool is_outermost = begin();

    return end(is_outermost, next.memalign(alignment, size), size);
}

GSC_EXPORT void *valloc(size_t size)
{
    find_allocator();

    bool is_outermost = begin();

    return end(is_outermost, next.valloc(size), size);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static const char *file_of(const void *function)
{
    Dl_info place;

    return function && dladdr(function, &place) ? place.dli_fname : NULL;
}

/* A program that is not position-independent stands in for a function whose address it takes. */
static bool is_stub(const void *function)
{
    const ElfW(Sym) *symbol = NULL;
    Dl_info place;

    return dladdr1(function, &place, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
           symbol->st_shndx == SHN_UNDEF;
}

/* An allocator in the program comes before these hooks, and one with its own `new` goes round. */
static void look_for_other_allocators(void)
{
    struct gsc_thread *thread = gsc_enter();

    if (!thread)
        return;

    void *first = dlsym(RTLD_DEFAULT, "malloc");
    const char *own_file = file_of(&next), *first_file = file_of(first);
    const char *new_file = file_of(dlsym(RTLD_DEFAULT, "_Znwm"));

    if (first_file != own_file && !is_stub(first))
        gsc_remark(
            thread, GS_REC_WARNING, GS_REC_KIND_TEXT, "allocator-unseen", GS_REC_NONE,
            "The program has or preloads a malloc of its own, whose blocks are not recorded.");
    else if (new_file && new_file == file_of(dlsym(RTLD_NEXT, "malloc")))
        gsc_remark(thread, GS_REC_WARNING, GS_REC_KIND_TEXT, "allocator-unseen", GS_REC_NONE,
                   "The program's allocator serves C++'s new without malloc, so those blocks are "
                   "not recorded.");
    dlerror();
    gsc_leave(thread);
}

__attribute__((constructor)) static void begin_process(void)
{
    gsc_load_unwinders();
    look_for_other_allocators();
}
