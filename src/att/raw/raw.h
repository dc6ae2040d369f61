/* Decodes a capture's .att files into the builder. */
#ifndef GS_ATT_RAW_RAW_H
#define GS_ATT_RAW_RAW_H

#include "att/input.h"

/* The values of `rules`; the first is the default. */
#define GS_ATT_RULES "rocm7, open"

int gs_att_import_raw(const struct gs_att_import *import, struct gs_error *err);

/* Of the code.json in the capture's UI directory, which serves where there is no other code. */
uint64_t gs_att_borrowed_code_identity(const struct gs_att_capture *capture);

#endif
