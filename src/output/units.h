/* Numbers as people read them. GS_NONE gives "-". */
#ifndef GS_OUTPUT_UNITS_H
#define GS_OUTPUT_UNITS_H

#include "base/basics.h"

struct gs_words {
    char text[40];
};

/* "850 ns", "1.23 ms": three significant digits. */
struct gs_words gs_human_duration(int64_t ns);
/* "512 B", "4.50 GiB". */
struct gs_words gs_human_bytes(int64_t bytes);
/* "12,345": every digit. */
struct gs_words gs_human_count(int64_t count);

#endif
