/* Times the calls. A call is known by where its return address lies. The program's course never
 * depends on what is noted here: a stub alone knows where to return. */
#include <sys/mman.h>

#include "core/calls.h"
#include "instrument/hooks.h"
#include "record/raw_stacks.h"

enum {
    MOST_PROBES = 256,
    MOST_TAIL_CALLS = 64, /* that nest; a chain of them may have no end */
    MOST_INTERRUPTING = 64,
};

/* A call made by a signal handler that interrupted a hook, and so cannot use the log. */
struct interrupting_call {
    struct gsi_site *site;
    const uintptr_t *slot;
    int64_t start, end;
};

struct beginning {
    struct gsi_site *site;
    uint32_t key;
};

static GSC_THREAD_LOCAL struct {
    const uintptr_t *busy_with; /* the slot of the hook that is running */
    struct gsc_thread *held;
    int64_t cut_calls, lost_calls; /* yet to be remarked */
    _Atomic uint32_t interrupting_count;
    struct interrupting_call interrupting[MOST_INTERRUPTING];
} self;

static uint32_t track;
static _Atomic uint32_t told_image; /* the one whose log has the stubs' words */

bool gsi_start_hooks(void)
{
    track = gsc_new_id();
    return mmap((void *)gsi_stub_word((uintptr_t)gsi_stubs), GSI_STUBS_BYTES,
                PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
                0) != MAP_FAILED;
}

static void shelter(gsi_work work, void *argument)
{
    gsi_sheltered(work, argument, self.held);
}

static uint32_t key_of(uintptr_t address)
{
    return (uint32_t)(address / sizeof address);
}

static bool is_below(uint32_t key, uint32_t other)
{
    return (int32_t)(key - other) < 0;
}

/* The work of the shelter. */

static uint32_t label_of(struct gsc_thread *thread, struct gsi_site *site)
{
    if (!site->label)
        site->label = gsc_label(
            thread, &(struct gsc_label){ GS_REC_KIND_RANGE, GS_REC_PUSH_POP, .name = site->name });
    return site->label;
}

/* The launcher needs these to unwind its copies of stacks. */
static void tell_stub(struct gsc_thread *thread, void *stub)
{
    _Atomic uintptr_t *word = gsi_stub_word((uintptr_t)stub);
    struct gs_raw_word record = { { GS_RAW_WORD }, (uintptr_t)word, *word };

    if (record.value)
        gsc_define(thread, &record.head, sizeof record, NULL, 0);
}

static void tell_inherited_stubs(struct gsc_thread *thread, void *unused)
{
    (void)unused;
    for (size_t at = 0; at < GSI_STUBS_BYTES; at += GSI_STUB_BYTES)
        tell_stub(thread, (void *)(gsi_stubs + at));
}

static void begin_slowly(struct gsc_thread *thread, void *argument)
{
    const struct beginning *call = argument;

    gsc_begin_call(thread, track, label_of(thread, call->site), call->key);
}

static void end_slowly(struct gsc_thread *thread, void *unused)
{
    (void)unused;
    gsc_end(thread, track, NULL);
}

static void catch_up(struct gsc_thread *thread, void *unused)
{
    uint32_t count = atomic_exchange(&self.interrupting_count, 0);

    (void)unused;
    for (uint32_t i = 0; i < count && i < MOST_INTERRUPTING && gsc_capturing(); i++) {
        struct interrupting_call *call = &self.interrupting[i];

        if (call->site)
            gsc_event(thread, label_of(thread, call->site), call->start,
                      call->end ? call->end : gsc_kernel_time(), NULL);
        call->site = NULL;
    }
    if (self.cut_calls && gsc_capturing())
        gsc_remark(thread, GS_REC_WARNING, GS_REC_KIND_RANGE, "instrumented-ends-guessed",
                   self.cut_calls,
                   "instrumented calls were not seen to return in order, as when coroutines switch "
                   "stacks. They are counted, and each ends where that was noticed.");
    if (self.lost_calls)
        gsc_remark(thread, GS_REC_LOSS, GS_REC_KIND_RANGE, "instrumented-calls-lost",
                   self.lost_calls,
                   "calls were not timed: they came from too many places, or from a long signal "
                   "handler. A narrower --instrument helps.");
    self.cut_calls = self.lost_calls = 0;
}

/* The hooks. */

static void let_go(void)
{
    struct gsc_thread *thread = self.held;

    self.held = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    if (thread)
        gsc_let_go(thread);
    atomic_signal_fence(memory_order_seq_cst);
    self.busy_with = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    if (atomic_load_explicit(&self.interrupting_count, memory_order_relaxed) | self.cut_calls |
        self.lost_calls)
        shelter(catch_up, NULL);
}

/* False if the recorder itself is at work, whose calls are not the program's. */
static bool hold(const uintptr_t *slot, uint32_t *image)
{
    self.busy_with = slot;
    atomic_signal_fence(memory_order_seq_cst);
    self.held = gsc_hold(image);
    if (!self.held)
        self.busy_with = NULL;
    return self.held;
}

static inline __attribute__((always_inline)) void end_calls(size_t count, int64_t time)
{
    for (; count; count--) {
        if (!gsc_try_end_call(self.held, track, time)) {
            shelter(end_slowly, NULL);
            time = gsc_quick_time(); /* an outer call must not end first */
        }
    }
}

/* The stub for a return address, or 0 if there is no room. */
static uintptr_t stub_for(uintptr_t address, bool *is_new)
{
    uintptr_t place = address * UINT64_C(0x9E3779B97F4A7C15) >> (64 - GSI_STUBS_BITS);

    for (int i = 0; address && i < MOST_PROBES; i++, place += GSI_STUB_BYTES) {
        uintptr_t stub = (uintptr_t)gsi_stubs + (place & (GSI_STUBS_BYTES - GSI_STUB_BYTES));
        uintptr_t known = atomic_load_explicit(gsi_stub_word(stub), memory_order_relaxed);

        *is_new = !known && atomic_compare_exchange_strong(gsi_stub_word(stub), &known, address);
        if (*is_new || known == address)
            return stub;
    }
    return 0;
}

/* An open call whose return address lay in the same place has either jumped to this function, or
 * was left unseen. */
static void make_way(uint32_t key, bool is_tail_call)
{
    size_t cursor = 0, passed = 0, through = 0, same = 0;
    uint32_t open;

    while (gsc_next_call(self.held, track, &cursor, &open) && !is_below(key, open)) {
        passed++;
        if (open == key) {
            through = passed;
            same++;
        }
    }
    if (!same)
        return;
    self.cut_calls += (int64_t)(is_tail_call ? through - same : through);
    if (is_tail_call)
        through -= same - (same >= MOST_TAIL_CALLS);
    if (through)
        end_calls(through, gsc_quick_time());
}

static void note_interrupting(struct gsi_site *site, const uintptr_t *slot)
{
    uint32_t index = atomic_fetch_add(&self.interrupting_count, 1);

    if (index >= MOST_INTERRUPTING) {
        self.lost_calls++;
        return;
    }

    struct interrupting_call *call = &self.interrupting[index];

    call->slot = slot;
    call->end = 0;
    call->start = gsc_kernel_time();
    call->site = site;
}

static void end_interrupting(const uintptr_t *slot)
{
    int64_t time = gsc_kernel_time();

    for (uint32_t i = 0; i < self.interrupting_count && i < MOST_INTERRUPTING; i++) {
        if (self.interrupting[i].slot == slot && !self.interrupting[i].end)
            self.interrupting[i].end = time;
    }
}

static void begin_call(struct gsi_site *site, const uintptr_t *slot, uint32_t image)
{
    uint32_t key = key_of((uintptr_t)slot), told = told_image;

    if (image && image != told && atomic_compare_exchange_strong(&told_image, &told, image))
        shelter(tell_inherited_stubs, NULL);
    make_way(key, gsi_is_stub(*slot));
    if (!site->label || !gsc_try_begin_call(self.held, track, site->label, key, gsc_quick_time()))
        shelter(begin_slowly, &(struct beginning){ site, key });
}

static bool enter_timed(struct gsi_site *site, uintptr_t *slot)
{
    bool is_interrupting = self.busy_with, is_tail_call = gsi_is_stub(*slot), is_new = false;
    uintptr_t stub = 0;
    uint32_t image = 0;

    if (!is_interrupting && !hold(slot, &image))
        return false;
    if (!is_tail_call)
        stub = stub_for(*slot, &is_new);
    if (is_new && is_interrupting)
        told_image = 0;
    else if (is_new)
        shelter(tell_stub, (void *)stub);
    if (!stub && !is_tail_call)
        self.lost_calls++;
    else if (is_interrupting)
        note_interrupting(site, slot);
    else
        begin_call(site, slot, image);
    if (!is_interrupting)
        let_go();
    if (stub)
        *slot = stub;
    return stub;
}

void gsi_returned(const uintptr_t *slot)
{
    uint32_t key = key_of((uintptr_t)slot), open, image;
    size_t cursor = 0, inner = 0, same = 0;

    if (self.busy_with) {
        end_interrupting(slot);
        return;
    }
    if (gsi_is_sheltered || !hold(slot, &image))
        return;

    int64_t time = gsc_quick_time();

    while (gsc_next_call(self.held, track, &cursor, &open) && (open == key || !same)) {
        same += open == key;
        inner += open != key;
    }
    if (same) {
        self.cut_calls += (int64_t)inner;
        end_calls(inner + same, time);
    }
    let_go();
}

/* glibc keeps it in the seventh word, scrambled with a secret of the process. */
static uintptr_t stack_pointer_in(const uintptr_t *jump_buffer)
{
    uintptr_t secret;

    __asm__("mov %%fs:0x30, %0" : "=r"(secret));
    return (jump_buffer[6] >> 17 | jump_buffer[6] << 47) ^ secret;
}

static void jump_out(const uintptr_t *slot, uintptr_t target)
{
    uintptr_t here = (uintptr_t)slot, hook = (uintptr_t)self.busy_with;
    size_t cursor = 0, passed = 0, left = 0;
    uint32_t open, image;

    /* A signal handler may leave a hook for good. It may run on a stack that lies higher. */
    if (hook && (target < hook || (here > hook && target > here)))
        return;
    if (hook) {
        self.held = gsc_own_thread();
        let_go();
    }
    if (!hold(slot, &image))
        return;
    while (gsc_next_call(self.held, track, &cursor, &open)) {
        passed++;
        if (is_below(open, key_of(target)))
            left = passed;
        else if (left || here < target || is_below(open, key_of(here)))
            break;
    }
    end_calls(left, gsc_quick_time());
    let_go();
}

static void end_thread(const uintptr_t *slot)
{
    size_t cursor = 0, count = 0;
    uint32_t open, image;

    if (self.busy_with || !hold(slot, &image))
        return;
    while (gsc_next_call(self.held, track, &cursor, &open))
        count++;
    end_calls(count, gsc_quick_time());
    let_go();
}

bool gsi_entered(struct gsi_registers *registers)
{
    struct gsi_site *site = registers->site;
    uintptr_t *slot = &registers->return_address;

    registers->body = site->body;
    if (gsi_is_sheltered)
        return false;
    if (site->role == GSI_TIMED)
        return enter_timed(site, slot);
    if (site->role == GSI_LONG_JUMP) {
        jump_out(slot, stack_pointer_in((const uintptr_t *)registers->rdi));
    } else if (site->role == GSI_THREAD_END) {
        end_thread(slot);
    } else if (site->role == GSI_LOADER_NOTICE) {
        shelter(gsi_follow_loader, NULL);
    } else if (gsi_is_stub(*slot)) {
        /* A timed function has jumped to dlopen or dlsym, which search from their caller. */
        *slot = *gsi_stub_word(*slot);
        self.cut_calls++;
        gsi_returned(slot);
    }
    return false;
}
