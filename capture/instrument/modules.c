/* Patches each module before any of its code has run: those of the start from here, and later ones
 * when the dynamic linker calls the function by which it notifies debuggers. */
#include <cpuid.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "instrument/hooks.h"

struct entry {
    struct entry *next;
    struct gsi_module module;
    bool is_present, is_patched;
};

/* The dynamic linker's lock guards these. */
static struct entry *entries;
static bool watches_loader;

static void tell(struct gsc_thread *thread, const struct gsi_module *module, const char *function,
                 struct gs_raw_patching record)
{
    const char *file = *module->path ? basename(module->path) : program_invocation_short_name;

    record.head.type = GS_RAW_PATCHING;
    gsc_define(thread, &record.head, sizeof record, (const char *[]){ function, file }, 2);
}

static void tell_refusals(struct gsc_thread *thread, const struct gsi_module *module,
                          const struct gsi_symbols *symbols)
{
    for (size_t i = 0; i < symbols->count; i++) {
        const struct gsi_function *function = &symbols->functions[i];
        enum gs_raw_refusal refusal =
            function->role == GSI_TIMED ? function->refusal : GS_REFUSED_SPECIAL;

        if (function->name && refusal)
            tell(thread, module, function->name, (struct gs_raw_patching){ .refusal = refusal });
        watches_loader |= function->role == GSI_LOADER_NOTICE && !function->refusal;
    }
}

static void patch_module(struct gsc_thread *thread, struct gsi_module *module)
{
    struct gs_raw_patching outcome = { .refusal = GS_REFUSED_UNREADABLE };
    struct gsi_symbols symbols;

    if (module->bias == getauxval(AT_SYSINFO_EHDR) ||
        !strncmp(basename(module->path), "libgpuscope-", strlen("libgpuscope-")))
        return;
    if (gsi_read_symbols(module, &symbols)) {
        outcome.refusal = GS_NOT_REFUSED;
        outcome.is_stripped_program = symbols.is_stripped && !*module->path;
        outcome.matched = gsi_choose(module, &symbols);
        gsi_patch(module, &symbols);
        tell_refusals(thread, module, &symbols);
    }
    if (outcome.refusal || outcome.is_stripped_program || outcome.matched)
        tell(thread, module, NULL, outcome);
    gsi_free_symbols(&symbols);
}

static int note_module(struct dl_phdr_info *info, size_t size, void *unused)
{
    struct entry *entry = entries;

    (void)size;
    (void)unused;
    while (entry &&
           (entry->module.bias != info->dlpi_addr || entry->module.path != info->dlpi_name))
        entry = entry->next;
    if (!entry && (entry = malloc(sizeof *entry))) {
        *entry = (struct entry){
            entries, { info->dlpi_name, info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum }
        };
        entries = entry;
    }
    if (entry)
        entry->is_present = true;
    return 0;
}

void gsi_follow_loader(struct gsc_thread *thread, void *unused)
{
    int could_cancel;

    (void)unused;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &could_cancel);
    dl_iterate_phdr(note_module, NULL);
    for (struct entry **link = &entries, *entry; (entry = *link);) {
        if (!entry->is_present) {
            *link = entry->next;
            gsi_release(&entry->module);
            free(entry);
            continue;
        }
        entry->is_present = false;
        if (!entry->is_patched) {
            entry->is_patched = true;
            patch_module(thread, &entry->module);
        }
        link = &entry->next;
    }
    pthread_setcancelstate(could_cancel, NULL);
}

static void patch_all(struct gsc_thread *thread, void *unused)
{
    gsi_follow_loader(thread, unused);
    if (!watches_loader)
        gsc_remark(thread, GS_REC_WARNING, GS_REC_KIND_RANGE, "instrument-no-later-libraries",
                   GS_REC_NONE,
                   "The dynamic linker could not be watched, so libraries that the program opened "
                   "later were not instrumented.");
}

/* NULL if there is none. */
static const char *obstacle(void)
{
    unsigned eax, ebx, ecx, edx;
    uint64_t shadow_stack = 0;

    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !(ecx & bit_OSXSAVE))
        return "Nothing was instrumented: this CPU lacks XSAVE.";
    __asm__ volatile("rdsspq %0" : "+r"(shadow_stack));
    if (shadow_stack)
        return "Nothing was instrumented: the program runs with a hardware shadow stack. Set "
               "GLIBC_TUNABLES=glibc.cpu.hwcaps=-SHSTK to turn that off.";
    if (!gsi_compile_patterns() || !gsi_open_decoder() || !gsi_start_hooks())
        return "Nothing was instrumented: memory ran out.";
    return NULL;
}

/* This library is initialised first of all, so that other constructors are timed and no second
 * thread exists. Not even libc has noted the arguments yet. */
__attribute__((constructor)) static void start(int count, char **arguments, char **variables)
{
    struct gsc_thread *thread;
    const char *problem;

    if (!environ) {
        environ = variables;
        if (count)
            program_invocation_short_name = basename(arguments[0]);
    }
    if (!gsc_setting("instrument0") || !(thread = gsc_enter()))
        return;
    problem = obstacle();
    gsc_start_clock((gsc_clock)gsi_vdso_function("__vdso_clock_gettime"));
    if (problem)
        gsc_remark(thread, GS_REC_LOSS, GS_REC_KIND_RANGE, "instrument-off", GS_REC_NONE, problem);
    gsc_leave(thread);
    if (!problem)
        gsi_sheltered(patch_all, NULL, NULL);
}
