#ifndef GS_OPEN_RECORD_H
#define GS_OPEN_RECORD_H

#include "open/input.h"

/* Every field of an event's record, read again from the source. None if the format has no way. */
int gs_input_read_record(struct gs_input *input, struct gs_event event, struct gs_arena *arena,
                         struct gs_cell **cells, size_t *count, struct gs_error *err);

#endif
