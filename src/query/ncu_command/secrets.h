/* Finds what is plainly a secret. One with an innocent name and shape goes unnoticed. */
#ifndef GS_QUERY_NCU_COMMAND_SECRETS_H
#define GS_QUERY_NCU_COMMAND_SECRETS_H

#include "base/arena.h"

#define GS_REDACTED "REDACTED"

bool gs_is_secret_variable(const char *name);

/* The word itself if it holds no secret, or else a copy with GS_REDACTED for each. `previous` is
 * the argument before it, or NULL. */
const char *gs_redact(const char *previous, const char *word, struct gs_arena *arena);

#endif
