/* Calls are open events, as of gsc_begin, that a key tells apart. gsc_end ends them too. */
#ifndef GS_CAPTURE_CORE_CALLS_H
#define GS_CAPTURE_CORE_CALLS_H

#include "core/capture.h"

GSC_EXPORT void gsc_begin_call(struct gsc_thread *thread, uint32_t track, uint32_t label,
                               uint32_t key);

/* The rest touch neither errno nor a vector register. */

/* Steps through the track's open calls, innermost first. `*cursor` starts at 0. */
GSC_EXPORT bool gsc_next_call(struct gsc_thread *thread, uint32_t track, size_t *cursor,
                              uint32_t *key);
/* Like gsc_enter and gsc_leave, but only for the functions of this part. `*image` is the id of the
 * process, or 0 until the thread has next been through gsc_enter. */
GSC_EXPORT struct gsc_thread *gsc_hold(uint32_t *image);
GSC_EXPORT void gsc_let_go(struct gsc_thread *thread);
/* For letting go after a signal handler has jumped out of a hold. */
GSC_EXPORT struct gsc_thread *gsc_own_thread(void);
/* These do nothing, and give false, where more than a few stores are needed. The second needs an
 * open call. */
GSC_EXPORT bool gsc_try_begin_call(struct gsc_thread *thread, uint32_t track, uint32_t label,
                                   uint32_t key, int64_t now);
GSC_EXPORT bool gsc_try_end_call(struct gsc_thread *thread, uint32_t track, int64_t now);

#endif
