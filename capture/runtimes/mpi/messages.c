/* What a call sent or received, and what became of its requests. A call is one event. Each message
 * that it starts or completes besides its own is a mark, which shares its correlation id. */
#include <stdlib.h>

#include "runtimes/mpi/mpi.h"

static int64_t last_request;

static int int_at(const struct gsm_call *call, char letter, size_t index)
{
    return ((const int *)gsr_pointer(*gsm_argument(call, letter)))[index];
}

static gsr_word *statuses_of(const struct gsm_call *call)
{
    return gsm_argument(call, gsm_argument(call, 'S') ? 'S' : 's');
}

static const void *status_at(const struct gsm_call *call, size_t index)
{
    return gsr_pointer(*statuses_of(call) + index * gsm_abi->status_bytes);
}

static gsr_word place_of_request(const struct gsm_call *call, size_t index)
{
    return *gsm_argument(call, 'R') + index * gsm_abi->handle_bytes;
}

/* Only a status tells the source and size of what was received, so none may be ignored. */
bool gsm_prepare(struct gsm_call *call)
{
    const gsr_word *requests = gsm_argument(call, 'R'), *length = gsm_argument(call, 'l');
    const gsr_word *old = gsm_argument(call, call->sort == GSM_FREE_COMMUNICATOR ? 'O' : 'M');
    int count = !requests || !*requests ? 0 : length ? (int)*length : 1;
    gsr_word *statuses = statuses_of(call);
    void *spare_statuses = call->few_statuses;

    call->requests = call->few_requests;
    if (count > GSM_FEW_REQUESTS) {
        call->heap = malloc((size_t)count * (sizeof(gsr_word) + GSM_MOST_STATUS_BYTES));
        if (!call->heap)
            return false;
        call->requests = call->heap;
        spare_statuses = call->requests + count;
    }
    for (call->request_count = 0; (int)call->request_count < count; call->request_count++)
        call->requests[call->request_count] = gsm_handle_at(*requests, call->request_count);
    if (statuses && *statuses == gsm_abi->ignored_status)
        *statuses = (gsr_word)spare_statuses;
    call->handle = old && *old ? gsm_handle_at(*old, 0) : 0;
    return true;
}

static void log_mark(const struct gsm_call *call, const char *name, struct gsm_message message)
{
    if (!gsc_capturing())
        return;

    struct gsc_label label = { GS_REC_KIND_MPI, GS_REC_MARK, .name = name };
    struct gs_rec_fields fields;
    int64_t now = gsc_now();

    fields.present = 0;
    gsm_set_fields(&message, &fields);
    gs_rec_set(&fields, GS_REC_CORRELATION, call->correlation);
    gsc_event(call->thread, gsc_label(call->thread, &label), now, now, &fields);
}

/* MPI has negative numbers for "any" and "none". */
static void address(struct gsm_message *message, int peer, int tag)
{
    message->peer = gsm_world_rank(message->communicator, peer);
    message->tag = tag < 0 ? GS_REC_NONE : tag;
}

static bool take_status(struct gsm_message *message, const void *place)
{
    struct gsm_status status = gsm_read_status(place);

    if (status.is_cancelled)
        return false;
    /* A receive from MPI_PROC_NULL is known to be empty, and has no peer. */
    if (message->bytes != 0)
        address(message, status.source, status.tag);
    message->bytes = status.bytes;
    return true;
}

static void complete(const struct gsm_call *call, size_t index, const void *status)
{
    struct gsm_request *request =
        index < call->request_count
            ? gsm_find_request(call->requests[index], place_of_request(call, index), false)
            : NULL;

    if (!request || !request->is_active)
        return;

    struct gsm_message message = request->message;
    const char *name = request->sort == GSM_SEND ? "send completed" : "collective completed";

    if (request->sort == GSM_RECEIVE)
        name = take_status(&message, status) ? "receive completed" : "receive cancelled";
    else
        message.bytes = GS_REC_NONE; /* they were counted at the start */
    log_mark(call, name, message);
    request->is_active = false;
    if (!request->is_persistent)
        gsm_remove_request(request);
}

static void complete_requests(const struct gsm_call *call)
{
    if (gsm_argument(call, 'i')) {
        complete(call, (size_t)int_at(call, 'i', 0), status_at(call, 0));
    } else if (gsm_argument(call, 'k')) {
        for (size_t i = 0; (int)i < int_at(call, 'k', 0); i++)
            complete(call, (size_t)int_at(call, 'K', i), status_at(call, i));
    } else {
        for (size_t i = 0; i < call->request_count; i++)
            complete(call, i, status_at(call, i));
    }
}

static void start_requests(const struct gsm_call *call)
{
    for (size_t i = 0; i < call->request_count; i++) {
        struct gsm_request *request =
            gsm_find_request(call->requests[i], place_of_request(call, i), false);

        if (!request)
            continue;
        request->is_active = true;
        request->message.request = ++last_request;
        log_mark(call,
                 request->sort == GSM_SEND      ? "send started"
                 : request->sort == GSM_RECEIVE ? "receive started"
                                                : "collective started",
                 request->message);
    }
}

void gsm_forget_freed_requests(struct gsm_call *call)
{
    for (size_t i = 0; i < call->request_count; i++) {
        gsr_word place = place_of_request(call, i);
        struct gsm_request *request = gsm_find_request(call->requests[i], place, false);

        if (request && gsm_handle_at(place, 0) != call->requests[i])
            gsm_remove_request(request);
    }
}

static void keep(struct gsm_call *call, gsr_word place)
{
    bool is_persistent = call->function->sort & GSM_PERSISTENT;

    if (!is_persistent && call->sort != GSM_PROBE)
        call->message.request = ++last_request;
    gsm_add_request(&(struct gsm_request){ NULL, gsm_handle_at(place, 0), place, call->sort,
                                           is_persistent, !is_persistent, call->message });
    if (is_persistent)
        call->message.bytes = GS_REC_NONE;
}

static void take_arguments(struct gsm_call *call)
{
    const gsr_word *communicator = gsm_argument(call, 'C'), *matched = gsm_argument(call, 'M');
    const gsr_word *peer = gsm_argument(call, 'p'), *tag = gsm_argument(call, 'g');
    struct gsm_request *probed = matched ? gsm_find_request(call->handle, *matched, true) : NULL;
    struct gsm_message *message = &call->message;

    if (probed) {
        *message = probed->message;
        gsm_hold(message->communicator);
        gsm_remove_request(probed);
    } else if (communicator) {
        message->communicator = gsm_hold(gsm_find_communicator(gsm_handle(*communicator)));
    }
    if (peer)
        address(message, (int)*peer, tag ? (int)*tag : -1);
    if (peer && call->sort == GSM_RECEIVE && (int)*peer == gsm_abi->no_process)
        message->bytes = 0;
    else
        message->bytes = gsm_bytes_moved(call);
}

static void take_reply(const struct gsm_call *call)
{
    struct gsm_message reply = { call->message.communicator, GS_REC_NONE, .request = GS_REC_NONE };

    if (take_status(&reply, status_at(call, 0)))
        log_mark(call, "receive completed", reply);
}

void gsm_take_success(struct gsm_call *call)
{
    const gsr_word *request = gsm_argument(call, call->sort == GSM_PROBE ? 'm' : 'r');

    take_arguments(call);
    switch (call->sort) {
    case GSM_RECEIVE:
        if (!request)
            take_status(&call->message, status_at(call, 0));
        break;
    case GSM_PROBE:
        take_status(&call->message, status_at(call, 0));
        call->message.bytes = GS_REC_NONE; /* the receive counts them */
        break;
    case GSM_EXCHANGE:
        take_reply(call);
        break;
    case GSM_START:
        start_requests(call);
        break;
    case GSM_COMPLETE:
        complete_requests(call);
        break;
    case GSM_FREE_REQUEST:
        gsm_forget_freed_requests(call);
        break;
    case GSM_DUPLICATE:
    case GSM_DERIVE:
    case GSM_ASSEMBLE:
        gsm_add_communicator(call->sort, call->message.communicator,
                             gsm_handle_at(*gsm_argument(call, 'O'), 0));
        break;
    case GSM_FREE_COMMUNICATOR:
        gsm_remove_communicator(call->handle);
        break;
    default:
        break;
    }
    if (request)
        keep(call, *request);
}
