#ifndef GS_CLI_HELP_H
#define GS_CLI_HELP_H

#include "output/display.h"
#include "result/verb.h"

/* Help for the verb, or for the whole program if it is NULL. */
int gs_write_help(FILE *file, const struct gs_verb *verb, struct gs_terminal terminal,
                  struct gs_error *err);

#endif
