/* The program's process. It gets the signals, descriptors and limits that it would have had without
 * the launcher. Signal masks belong to a thread, so one thread calls all of these. */
#ifndef GS_RECORD_CHILD_H
#define GS_RECORD_CHILD_H

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"

struct gs_child {
    pid_t pid;
    int64_t status; /* as a shell gives it; GS_NONE while it runs */
    bool is_alone;  /* it has ended, and so has all that it started */
    int signal_fd;  /* readable when gs_child_attend has something to do */
    int own_signal; /* one that is not passed on, or 0 */
    int64_t own_signal_count;
    bool is_interrupted;   /* a signal came after the program's end */
    bool is_asked_to_stop; /* by SIGTSTP, and has not done so yet */

    int gate_fd;
    pid_t witness;
    int witness_fd;
    uint64_t witnessed; /* signals that it had, and that the launcher has yet to take */
    sigset_t former_mask;
    struct sigaction former_on_child;
};

/* The file that the command names, found as a shell would. */
int gs_find_program(const char *command, struct gs_arena *arena, const char **path,
                    struct gs_error *err);
/* Why the program would not load an injected library, as in "is linked statically"; or NULL. */
const char *gs_why_not_injectable(const char *path);

/* Makes the process, which waits for gs_child_release. After success, gs_child_end is due. The
 * launcher lets go of its inherited descriptors, unless it keeps them for output of its own. */
int gs_child_begin(struct gs_child *child, char *const *command, char *const *variables,
                   bool keeps_descriptors, struct gs_error *err);
/* Fails if the exec does. */
int gs_child_release(struct gs_child *child, const char *name, struct gs_error *err);
/* Passes on signals, and takes note of processes that have ended. */
void gs_child_attend(struct gs_child *child);
/* One that was never released is ended. */
void gs_child_end(struct gs_child *child);

#endif
