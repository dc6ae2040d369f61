/* A decoder library of the user's, called through the C interface of AMD's. */
#ifndef GS_ATT_RAW_LIBRARY_H
#define GS_ATT_RAW_LIBRARY_H

#include "att/raw/stream.h"

struct raw_library {
    const char *path;
    void *handle;
    void *parse, *describe_status;
};

int raw_library_open(struct raw_library *library, const char *path, struct gs_error *err);
void raw_library_close(struct raw_library *library);

/* It lists functions as the library asks for them, so only one thread may be in it. */
void raw_library_decode(const struct raw_library *library, struct raw_stream *stream,
                        struct gs_slice bytes);

#endif
