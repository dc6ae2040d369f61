/* Logs which file lies at which addresses, and from when. dlopen is not wrapped, since it searches
 * by its caller's RUNPATH. So a library is logged some time after it came, but before it goes. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/stacks.h"

enum {
    MOST_MODULES = 4096,
    LONGEST_BUILD_ID = 32,
};

struct module {
    _Atomic uintptr_t low, high; /* `high` is 0 in a free place */
    uintptr_t bias;
    const char *name; /* the dynamic linker's */
    uint32_t survey;  /* the last that saw it */
    _Atomic bool was_unwound;
    char build_id[2 * LONGEST_BUILD_ID + 1];
};

/* Changed only inside dl_iterate_phdr, whose lock so serves as ours. */
static struct module modules[MOST_MODULES];
static _Atomic size_t module_count;
static unsigned long long surveyed_changes;
static uint32_t survey;
static int64_t surveyed_at;

static _Atomic uint32_t epoch, locking_threads;
static _Atomic bool lost_unwound, owes_inherited;
static bool is_forked, has_stuck_locks, may_have_stuck_locks;
static const char *is_single_threaded; /* glibc's flag, from 2.32 on */

uint32_t gsc_module_epoch(void)
{
    return atomic_load_explicit(&epoch, memory_order_relaxed);
}

bool gsc_lost_unwound_module(void)
{
    return atomic_load_explicit(&lost_unwound, memory_order_relaxed);
}

bool gsc_may_have_stuck_locks(void)
{
    return may_have_stuck_locks;
}

bool gsc_begin_locking(void)
{
    if (!has_stuck_locks)
        locking_threads++;
    return !has_stuck_locks;
}

void gsc_end_locking(void)
{
    locking_threads--;
}

/* The program itself has no name here, and a library's may be relative. */
static const char *full_path(const struct module *module, char room[PATH_MAX])
{
    const char *name = module->name;

    if (module->low == getauxval(AT_SYSINFO_EHDR))
        return "[vdso]";
    if (!*name) {
        ssize_t size = readlink("/proc/self/exe", room, PATH_MAX - 1);

        room[size > 0 ? size : 0] = '\0';
        return size > 0 ? room : program_invocation_name;
    }
    if (*name == '/' || syscall(SYS_getcwd, room, PATH_MAX) < 0 ||
        strlen(room) + strlen(name) + 2 > PATH_MAX)
        return name;
    stpcpy(stpcpy(room + strlen(room), "/"), name + (strncmp(name, "./", 2) ? 0 : 2));
    return room;
}

/* Without a path, the record says that the addresses are free. */
static void log_module(struct gsc_thread *thread, const struct module *module, int64_t time,
                       bool is_loaded)
{
    struct gs_rec_module record = {
        { GS_REC_MODULE }, time, module->low, module->high, module->bias
    };
    char room[PATH_MAX];
    const char *texts[] = { is_loaded ? full_path(module, room) : NULL, module->build_id };

    gsc_define(thread, &record.head, sizeof(record), texts, GSC_COUNT(texts));
}

static void read_build_id(const char *notes, size_t size, size_t alignment, char *hex)
{
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        const ElfW(Nhdr) *note = (const void *)(notes + at);
        size_t content = (at + sizeof(*note) + note->n_namesz + alignment - 1) & -alignment;

        at = (content + note->n_descsz + alignment - 1) & -alignment;
        if (note->n_type != NT_GNU_BUILD_ID || note->n_namesz != sizeof("GNU") || at > size ||
            note->n_descsz > LONGEST_BUILD_ID || memcmp(note + 1, "GNU", sizeof("GNU")) != 0)
            continue;
        for (size_t i = 0; i < 2 * (size_t)note->n_descsz; i++)
            hex[i] = "0123456789abcdef"[(uint8_t)notes[content + i / 2] >> (i % 2 ? 0 : 4) & 15];
        hex[2 * note->n_descsz] = '\0';
    }
}

static void describe(const struct dl_phdr_info *info, struct module *module)
{
    uintptr_t low = UINTPTR_MAX, high = 0;

    module->bias = info->dlpi_addr;
    module->name = info->dlpi_name;
    module->survey = survey;
    module->was_unwound = false;
    module->build_id[0] = '\0';
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;

        if (segment->p_type == PT_NOTE) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
            read_build_id((const char *)start, segment->p_memsz, segment->p_align == 8 ? 8 : 4,
                          module->build_id);
        if (segment->p_type == PT_LOAD) {
            low = start < low ? start : low;
            high = start + segment->p_memsz;
        }
    }
    module->low = low;
    module->high = high;
}

static struct module *find_loaded(const struct dl_phdr_info *info)
{
    for (size_t i = 0; i < module_count; i++) {
        if (modules[i].name == info->dlpi_name && modules[i].bias == info->dlpi_addr &&
            modules[i].high)
            return &modules[i];
    }
    return NULL;
}

static int mark_present(struct dl_phdr_info *info, size_t size, void *thread)
{
    struct module *module = find_loaded(info);

    (void)size;
    (void)thread;
    if (module)
        module->survey = survey;
    return 0;
}

static int add_if_new(struct dl_phdr_info *info, size_t size, void *thread)
{
    size_t place = 0;

    (void)size;
    if (find_loaded(info))
        return 0;
    while (place < module_count && modules[place].high)
        place++;
    if (place == MOST_MODULES)
        return 1;
    describe(info, &modules[place]);
    module_count += place == module_count;
    log_module(thread, &modules[place], surveyed_at, true);
    return 0;
}

static int take_survey(struct dl_phdr_info *first, size_t size, void *thread)
{
    int64_t now = gsc_now();

    (void)size;
    if (first->dlpi_adds + first->dlpi_subs != surveyed_changes) {
        surveyed_changes = first->dlpi_adds + first->dlpi_subs;
        survey++;
        dl_iterate_phdr(mark_present, thread);
        for (size_t i = 0; i < module_count; i++) {
            if (!modules[i].high || modules[i].survey == survey)
                continue;
            log_module(thread, &modules[i], now, false);
            lost_unwound = lost_unwound || modules[i].was_unwound;
            epoch += modules[i].was_unwound;
            modules[i].high = 0;
        }
        dl_iterate_phdr(add_if_new, thread);
    }
    surveyed_at = now;
    return 1;
}

static void log_inherited(struct gsc_thread *thread)
{
    if (!atomic_exchange(&owes_inherited, false))
        return;
    for (size_t i = 0; i < module_count; i++) {
        if (modules[i].high)
            log_module(thread, &modules[i], 0, true);
    }
}

static void log_changes(struct gsc_thread *thread)
{
    log_inherited(thread);
    if (gsc_begin_locking()) {
        dl_iterate_phdr(take_survey, thread);
        gsc_end_locking();
    }
}

void gsc_log_modules(struct gsc_thread *thread)
{
    if (is_forked)
        log_inherited(thread);
    else
        log_changes(thread);
}

static bool mark_unwound(void *const *addresses, size_t count)
{
    bool are_known = true;

    for (size_t i = 0; i < count; i++) {
        uintptr_t address = (uintptr_t)addresses[i];
        size_t at = 0, end = module_count;

        while (at < end && !(address >= modules[at].low && address < modules[at].high))
            at++;
        if (at == end)
            are_known = false;
        else if (!modules[at].was_unwound)
            modules[at].was_unwound = true;
    }
    return are_known;
}

void gsc_note_stack(struct gsc_thread *thread, void *const *addresses, size_t count)
{
    log_inherited(thread);
    if (!mark_unwound(addresses, count) && !may_have_stuck_locks) {
        log_changes(thread);
        mark_unwound(addresses, count);
    }
}

static void log_if_wanted(void)
{
    struct gsc_thread *thread = gsc_setting("modules") ? gsc_enter() : NULL;

    if (thread) {
        log_changes(thread);
        gsc_leave(thread);
    }
}

GSC_EXPORT int dlclose(void *handle)
{
    static int (*_Atomic real)(void *);

    if (!real)
        real = (int (*)(void *))dlsym(RTLD_NEXT, "dlclose");
    log_if_wanted();

    int rc = real(handle);

    log_if_wanted();
    return rc;
}

static void begin_child(void)
{
    is_forked = true;
    has_stuck_locks |= locking_threads > 0;
    may_have_stuck_locks |= !is_single_threaded || !*is_single_threaded;
    owes_inherited = true;
    epoch++;

    /* Otherwise the launcher hears of a child only once it has something to log. */
    struct gsc_thread *thread = gsc_setting("announce-forks") ? gsc_enter() : NULL;

    if (thread)
        gsc_leave(thread);
}

__attribute__((constructor(102))) static void watch_forks(void)
{
    if (!gsc_setting("modules") && !gsc_setting("announce-forks"))
        return;
    is_single_threaded = dlsym(RTLD_DEFAULT, "__libc_single_threaded");
    dlerror();
    pthread_atfork(NULL, NULL, begin_child);
    log_if_wanted(); /* a child may be unable to */
}
