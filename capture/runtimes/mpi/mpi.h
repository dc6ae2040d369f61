/* What the files that record MPI share. Handles travel as words, so one build serves every ABI. */
#ifndef GS_CAPTURE_RUNTIMES_MPI_MPI_H
#define GS_CAPTURE_RUNTIMES_MPI_MPI_H

#include "runtimes/mpi/functions.h"
#include "runtimes/redirect.h"

/* library.c */

struct gsm_abi {
    size_t handle_bytes, status_bytes;
    size_t source_offset; /* in a status; the tag follows */
    gsr_word ignored_status, in_place;
    int no_process;
    gsr_word world, self, no_communicator, byte;
};

/* NULL before MPI_Init has returned, and for a library whose ABI is not known. */
extern const struct gsm_abi *_Atomic gsm_abi;

enum {
    GSM_MOST_STATUS_BYTES = 32
};

void gsm_adopt_library(const struct gsr_object *library);
/* Sets gsm_abi, if it can be known by now. */
void gsm_learn_abi(struct gsc_thread *thread);
gsr_word gsm_handle(gsr_word argument);
gsr_word gsm_handle_at(gsr_word array, size_t index);
int64_t gsm_bytes_of(int64_t count, gsr_word type);

struct gsm_status {
    int source, tag;
    int64_t bytes;
    bool is_cancelled;
};

struct gsm_status gsm_read_status(const void *status);

/* The world's numbers of some ranks, negative for those of other worlds. */
struct gsm_ranks {
    int count;
    int *in_world; /* from malloc; NULL if each rank has its own number */
};

struct gsm_members {
    int rank;
    bool has_two_groups;
    struct gsm_ranks own, peers; /* the second is empty unless it has two groups */
};

bool gsm_read_members(gsr_word communicator, struct gsm_members *members);

/* communicators.c and requests.c, whose callers hold the lock of calls.c. */

struct gsm_communicator {
    struct gsm_communicator *next;
    gsr_word handle;
    int64_t id;
    struct gsm_members members;
    uint64_t children;
    size_t references;
};

/* These take and may give NULL. A communicator lasts until it is freed and released by all. */
struct gsm_communicator *gsm_find_communicator(gsr_word handle);
struct gsm_communicator *gsm_hold(struct gsm_communicator *communicator);
void gsm_release(struct gsm_communicator *communicator);
void gsm_add_communicator(enum gsm_sort sort, struct gsm_communicator *parent, gsr_word handle);
void gsm_remove_communicator(gsr_word handle);
int64_t gsm_world_rank(const struct gsm_communicator *communicator, int peer);

/* What a call, or a request, sends or receives. */
struct gsm_message {
    struct gsm_communicator *communicator;
    int64_t bytes, peer, tag, request;
};

/* Or a message that a probe has matched. */
struct gsm_request {
    struct gsm_request *next;
    gsr_word handle, place;
    enum gsm_sort sort;
    bool is_persistent, is_active;
    struct gsm_message message;
};

/* It holds the communicator. */
void gsm_add_request(const struct gsm_request *request);
struct gsm_request *gsm_find_request(gsr_word handle, gsr_word place, bool is_matched_message);
void gsm_remove_request(struct gsm_request *request);

/* calls.c */

struct gsm_function {
    const char *name, *letters;
    unsigned sort;
    bool has_long_counts;
};

enum {
    GSM_FEW_REQUESTS = 16
};

struct gsm_call {
    const struct gsm_function *function;
    enum gsm_sort sort;
    gsr_word *arguments;
    struct gsc_thread *thread;
    int64_t correlation;
    struct gsm_message message;
    /* As they were before the call, which may overwrite them. */
    gsr_word handle, *requests;
    size_t request_count;
    gsr_word few_requests[GSM_FEW_REQUESTS];
    _Alignas(8) char few_statuses[GSM_FEW_REQUESTS * GSM_MOST_STATUS_BYTES];
    void *heap; /* for many of both */
};

/* The argument that has that letter, or NULL. */
gsr_word *gsm_argument(const struct gsm_call *call, char letter);
int gsm_trace(const struct gsm_function *function, gsr_function original, gsr_word *arguments);
void gsm_set_fields(const struct gsm_message *message, struct gs_rec_fields *fields);

/* messages.c: fill in a call's message and follow its requests. The first gives false if it fails.
 */
bool gsm_prepare(struct gsm_call *call);
void gsm_take_success(struct gsm_call *call);
void gsm_forget_freed_requests(struct gsm_call *call);

/* sizes.c: of a send or collective that succeeded. */
int64_t gsm_bytes_moved(const struct gsm_call *call);

#endif
