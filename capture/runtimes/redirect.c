/* When a runtime's library appears, its dynamic symbols are pointed at the hooks, which serves
 * every later binding and dlsym. The references that were bound before are then rewritten. */
#include "runtimes/redirect.h"

#include <dlfcn.h>
#include <stdio.h>

static struct watch {
    const struct gsr_runtime *runtime;
    bool is_on, has_told_of_copy;
    /* Of the hooked library: where it is, and one of the words that were changed in it. */
    uintptr_t base, mark;
    const uintptr_t *marked;
    bool is_present, is_new;
    uintptr_t lowest, highest; /* of the originals */
} watches[] = { { &gsr_mpi }, { &gsr_nccl }, { &gsr_gomp } };

static struct watch *const watches_end = watches + GSC_COUNT(watches);
static bool is_ready;
static unsigned long long known_loads;
static int64_t failures;

static void store(const struct gsr_object *object, uintptr_t *place, uintptr_t value)
{
    failures += !gsr_object_store(object, place, value);
}

/* Gives the function's own address, or 0. */
static uintptr_t redirect_symbol(struct watch *watch, const struct gsr_object *library,
                                 const char *name, const struct gsr_hook *hook)
{
    Elf64_Sym *symbol = gsr_object_symbol(library, name);

    if (!symbol)
        return 0;

    uintptr_t address = watch->base + symbol->st_value;

    watch->lowest = address < watch->lowest ? address : watch->lowest;
    watch->highest = address > watch->highest ? address : watch->highest;
    store(library, &symbol->st_value, (uintptr_t)hook->replacement - watch->base);
    watch->marked = &symbol->st_value;
    watch->mark = symbol->st_value;
    return address;
}

static void redirect_symbols(struct watch *watch, const struct gsr_object *library)
{
    const struct gsr_runtime *runtime = watch->runtime;

    watch->base = library->info->dlpi_addr;
    watch->is_present = watch->is_new = true;
    watch->marked = NULL;
    watch->lowest = UINTPTR_MAX;
    watch->highest = 0;
    for (struct gsr_hook *hook = runtime->hooks; hook < runtime->hooks + runtime->hook_count;
         hook++) {
        char alias[64];

        snprintf(alias, sizeof(alias), "%s%s", runtime->alias, hook->name);
        hook->original = gsr_object_function(library, alias);
        if (!hook->original)
            hook->original = gsr_object_function(library, hook->name);
        if (runtime->alias[0])
            redirect_symbol(watch, library, alias, hook);
        hook->plain_address = redirect_symbol(watch, library, hook->name, hook);
    }
}

static bool holds(const struct dl_phdr_info *info, const void *place)
{
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[i];

        if (segment->p_type == PT_LOAD &&
            (uintptr_t)place - info->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

/* A library that was unloaded may have come back at the same address, but without the mark. */
static int find_hooked(struct dl_phdr_info *info, size_t size, void *user)
{
    (void)size, (void)user;
    for (struct watch *watch = watches; watch < watches_end; watch++) {
        watch->is_present |= watch->marked && info->dlpi_addr == watch->base &&
                             holds(info, watch->marked) && *watch->marked == watch->mark;
    }
    return 0;
}

static int find_new(struct dl_phdr_info *info, size_t size, void *thread)
{
    struct gsr_object object;

    (void)size;
    if (!gsr_object_read(info, &object))
        return 0;
    for (struct watch *watch = watches; watch < watches_end; watch++) {
        const struct gsr_runtime *runtime = watch->runtime;

        if (!watch->is_on || (watch->is_present && info->dlpi_addr == watch->base) ||
            !runtime->recognise(&object))
            continue;
        if (!watch->is_present) {
            if (runtime->adopt)
                runtime->adopt(&object);
            redirect_symbols(watch, &object);
        } else if (!watch->has_told_of_copy) {
            watch->has_told_of_copy = true;
            gsc_remark(thread, GS_REC_WARNING, GS_REC_KIND_TEXT, runtime->copy_code, GS_REC_NONE,
                       runtime->copy_message);
        }
    }
    return 0;
}

static void redirect_reference(const struct gsr_object *object, uintptr_t *place)
{
    for (struct watch *watch = watches; watch < watches_end; watch++) {
        const struct gsr_runtime *runtime = watch->runtime;

        if (!watch->is_new || *place < watch->lowest || *place > watch->highest)
            continue;
        for (size_t i = 0; i < runtime->hook_count; i++) {
            if (*place == (uintptr_t)runtime->hooks[i].original ||
                *place == runtime->hooks[i].plain_address)
                store(object, place, (uintptr_t)runtime->hooks[i].replacement);
        }
    }
}

static bool is_function_reference(const struct gsr_object *object, const Elf64_Rela *relocation)
{
    size_t index = ELF64_R_SYM(relocation->r_info);
    unsigned type = ELF64_ST_TYPE(object->symbols[index].st_info);

    return index && (type == STT_FUNC || type == STT_NOTYPE) &&
           relocation->r_offset % sizeof(uintptr_t) == 0;
}

static int redirect_references(struct dl_phdr_info *info, size_t size, void *user)
{
    struct gsr_object object;

    (void)size, (void)user;
    if (!gsr_object_read(info, &object))
        return 0;
    for (size_t table = 0; table < GSC_COUNT(object.relocations); table++) {
        const Elf64_Rela *items = object.relocations[table].items;

        for (size_t i = 0; items && i < object.relocations[table].bytes / sizeof(*items); i++) {
            if (is_function_reference(&object, &items[i]))
                redirect_reference(&object, gsr_pointer(info->dlpi_addr + items[i].r_offset));
        }
    }
    return 0;
}

/* This is itself a callback, so that the list of objects stays locked from first to last. */
static int survey(struct dl_phdr_info *first, size_t size, void *thread)
{
    bool has_new = false;

    (void)size;
    if (first->dlpi_adds == known_loads)
        return 1;
    known_loads = first->dlpi_adds;
    for (struct watch *watch = watches; watch < watches_end; watch++)
        watch->is_present = watch->is_new = false;
    dl_iterate_phdr(find_hooked, NULL);
    dl_iterate_phdr(find_new, thread);
    for (struct watch *watch = watches; watch < watches_end; watch++)
        has_new |= watch->is_new;
    if (has_new)
        dl_iterate_phdr(redirect_references, NULL);
    if (failures)
        gsc_remark(thread, GS_REC_LOSS, GS_REC_KIND_TEXT, "hooks-refused", failures,
                   "references to MPI, NCCL or OpenMP could not be made writable, so calls through "
                   "them are missing.");
    failures = 0;
    return 1;
}

static void look_for_runtimes(void)
{
    struct gsc_thread *thread = gsc_enter();

    if (thread) {
        dl_iterate_phdr(survey, thread);
        gsc_leave(thread);
    }
}

static const struct gsr_hook *hook_at(const void *address)
{
    for (const struct watch *watch = watches; watch < watches_end; watch++) {
        for (size_t i = 0; i < watch->runtime->hook_count; i++) {
            const struct gsr_hook *hook = &watch->runtime->hooks[i];

            if ((uintptr_t)hook->replacement == (uintptr_t)address && hook->original)
                return hook;
        }
    }
    return NULL;
}

/* Programs find a runtime's file, and its plug-ins, by asking where one of its functions is. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
GSC_EXPORT int dladdr(const void *address, Dl_info *place)
{
    const struct gsr_hook *hook = hook_at(address);
    int is_found = dladdr1(hook ? gsr_pointer((gsr_word)hook->original) : address, place, NULL, 0);

    if (hook && is_found) {
        place->dli_sname = hook->name;
        place->dli_saddr = gsr_pointer((gsr_word)address);
    }
    return is_found;
}

/* The start-up code of every library calls this, if anyone defines it: after the library has been
 * relocated, and before its constructors. Wrapping dlopen would change where that searches. */
GSC_EXPORT void on_library_loaded(void) __asm__("__gmon_start__");

void on_library_loaded(void)
{
    if (is_ready)
        look_for_runtimes();
}

__attribute__((constructor)) static void start_watching(void)
{
    for (struct watch *watch = watches; watch < watches_end; watch++)
        watch->is_on = gsc_setting(watch->runtime->setting);
    is_ready = true;
    look_for_runtimes();
}
