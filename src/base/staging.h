/* An output, file or folder, that appears whole or not at all. It is made inside a locked folder
 * beside its place. What a killed run leaves there, the next run to the same path removes. */
#ifndef GS_BASE_STAGING_H
#define GS_BASE_STAGING_H

#include "base/arena.h"
#include "base/error.h"

struct gs_staging {
    const char *path;   /* as given, for messages */
    const char *target; /* absolute, with links followed */
    const char *folder; /* the staging folder */
    const char *draft;  /* in it: where the caller makes the file or folder */
    const char *former; /* in it: where a replaced folder goes */
    int lock;
};

/* Works out the paths, and touches nothing. */
int gs_staging_plan(struct gs_staging *staging, const char *path, struct gs_arena *arena,
                    struct gs_error *err);
/* Whether the output would replace the existing `path`, or lie inside it. */
bool gs_staging_touches(const struct gs_staging *staging, const char *path);

/* After it succeeds, gs_staging_end is due. */
int gs_staging_begin(struct gs_staging *staging, struct gs_error *err);
/* Replaces whatever is at the target, so the caller must have checked that it may go. */
int gs_staging_publish(const struct gs_staging *staging, struct gs_error *err);
void gs_staging_end(struct gs_staging *staging);

/* A file or folder, following no links. 0, or -1 with errno. */
int gs_remove_tree(const char *path);

/* Describes a failed write, `number` being an errno value. */
void gs_error_set_unwritten(struct gs_error *err, int number, const char *path);
#define gs_fail_unwritten(err, number, path) (gs_error_set_unwritten(err, number, path), -1)

#endif
