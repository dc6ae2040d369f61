/* A number that changes whenever a source does, so that a stale cache is never used. */
#ifndef GS_OPEN_IDENTITY_H
#define GS_OPEN_IDENTITY_H

#include "base/error.h"

/* Covers a file's size, times, inode, sampled content and SQLite write-ahead log; or those of each
 * file in a folder. `size`, if not NULL, gets their total size. */
int gs_source_identity(const char *path, uint64_t *identity, uint64_t *size, struct gs_error *err);

#endif
