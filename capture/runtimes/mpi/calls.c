/* Times MPI calls. One that hangs stays open in the log, and so shows as unfinished. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "runtimes/mpi/mpi.h"

enum {
    POLLS_PER_REMARK = 1 << 20
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint32_t track;
static _Atomic int64_t idle_polls;
static GSC_THREAD_LOCAL uintptr_t outer_frame;

gsr_word *gsm_argument(const struct gsm_call *call, char letter)
{
    const char *letters = call->function->letters, *found = strchr(letters, letter);

    return found ? &call->arguments[found - letters] : NULL;
}

static void set_if_known(struct gs_rec_fields *fields, enum gs_rec_field field, int64_t value)
{
    if (value != GS_REC_NONE)
        gs_rec_set(fields, field, value);
}

void gsm_set_fields(const struct gsm_message *message, struct gs_rec_fields *fields)
{
    const struct gsm_communicator *communicator = message->communicator;

    set_if_known(fields, GS_REC_BYTES, message->bytes);
    set_if_known(fields, GS_REC_PEER, message->peer);
    set_if_known(fields, GS_REC_VALUE, message->tag);
    set_if_known(fields, GS_REC_REQUEST, message->request);
    if (!communicator)
        return;

    const struct gsm_members *members = &communicator->members;

    set_if_known(fields, GS_REC_COMMUNICATOR, communicator->id);
    gs_rec_set(fields, GS_REC_COMMUNICATOR_SIZE, members->own.count + members->peers.count);
    gs_rec_set(fields, GS_REC_COMMUNICATOR_RANK, members->rank);
}

static void tell_of_polls(struct gsc_thread *thread)
{
    int64_t count = atomic_exchange(&idle_polls, 0);

    if (count)
        gsc_remark(thread, GS_REC_INFO, GS_REC_KIND_TEXT, "mpi-idle-polls", count,
                   "MPI tests and probes found nothing, and are left out.");
}

static uint32_t label_of(const struct gsm_call *call)
{
    return gsc_label(call->thread,
                     &(struct gsc_label){ GS_REC_KIND_MPI, .name = call->function->name });
}

/* These return at once, and programs spin on them. */
static bool is_poll(const struct gsm_call *call)
{
    return gsm_argument(call, 'f') || strcmp(call->function->name, "MPI_Testsome") == 0;
}

static bool found_nothing(const struct gsm_call *call)
{
    const gsr_word *outcome = gsm_argument(call, gsm_argument(call, 'f') ? 'f' : 'k');

    return *(const int *)gsr_pointer(*outcome) == 0;
}

static void learn_abi(struct gsc_thread *thread)
{
    pthread_mutex_lock(&lock);
    track = track ? track : gsc_new_id();
    gsm_learn_abi(thread);
    pthread_mutex_unlock(&lock);
}

static void describe(struct gsm_call *call, bool has_succeeded, struct gs_rec_fields *fields)
{
    pthread_mutex_lock(&lock);
    if (has_succeeded)
        gsm_take_success(call);
    else
        gsm_forget_freed_requests(call);
    gsm_set_fields(&call->message, fields);
    gsm_release(call->message.communicator);
    pthread_mutex_unlock(&lock);
}

/* `poll_start` is GS_REC_NONE for a call that is no poll. */
static void finish(struct gsm_call *call, bool is_prepared, bool has_succeeded, int64_t poll_start)
{
    struct gs_rec_fields fields;

    if (poll_start != GS_REC_NONE && has_succeeded && found_nothing(call)) {
        if (gsc_capturing() && ++idle_polls >= POLLS_PER_REMARK)
            tell_of_polls(call->thread);
        return;
    }
    fields.present = 0;
    call->correlation = gsc_new_correlation();
    gs_rec_set(&fields, GS_REC_CORRELATION, call->correlation);
    if (is_prepared)
        describe(call, has_succeeded, &fields);
    if (poll_start == GS_REC_NONE)
        gsc_end(call->thread, track, &fields);
    else if (gsc_capturing())
        gsc_event(call->thread, label_of(call), poll_start, gsc_now(), &fields);
    if (call->sort == GSM_INIT)
        learn_abi(call->thread);
}

static void begin_call(struct gsm_call *call, const struct gsm_function *function,
                       gsr_word *arguments)
{
    call->function = function;
    call->sort = function->sort & ~(unsigned)GSM_PERSISTENT;
    call->arguments = arguments;
    call->message =
        (struct gsm_message){ NULL, GS_REC_NONE, GS_REC_NONE, GS_REC_NONE, GS_REC_NONE };
    call->heap = NULL;
    /* An error handler has jumped out of the call before. */
    if (outer_frame)
        gsc_end(call->thread, track, NULL);
    if (!gsm_abi)
        learn_abi(call->thread);
    if (call->sort == GSM_FINALIZE)
        tell_of_polls(call->thread);
}

/* The library calls its own functions, and those calls lie deeper in the stack. */
int gsm_trace(const struct gsm_function *function, gsr_function original, gsr_word *arguments)
{
    enum {
        LEAST_NESTING_BYTES = sizeof(struct gsm_call)
    };
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    struct gsm_call call;

    call.thread = frame + LEAST_NESTING_BYTES < outer_frame ? NULL : gsc_enter();
    if (!call.thread)
        return (int)gsr_call(original, arguments);
    begin_call(&call, function, arguments);

    bool is_prepared = gsm_abi && gsm_prepare(&call);
    int64_t poll_start = is_poll(&call) ? gsc_now() : GS_REC_NONE;

    if (poll_start == GS_REC_NONE)
        gsc_begin(call.thread, track, label_of(&call));
    outer_frame = frame;
    gsc_leave(call.thread);

    int result = (int)gsr_call(original, arguments);

    outer_frame = 0;
    if ((call.thread = gsc_enter())) {
        finish(&call, is_prepared, result == 0, poll_start);
        free(call.heap);
        gsc_leave(call.thread);
    }
    return result;
}
