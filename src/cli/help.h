#ifndef GS_CLI_HELP_H
#define GS_CLI_HELP_H

#include "output/display.h"
#include "result/verb.h"

/* Help for the verb, else for the verbs that begin with `family`, else for the whole program. */
int gs_write_help(FILE *file, const struct gs_verb *verb, const char *family,
                  struct gs_terminal terminal, struct gs_error *err);

#endif
