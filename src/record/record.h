/* Recording a program. */
#ifndef GS_RECORD_RECORD_H
#define GS_RECORD_RECORD_H

#include "result/verb.h"

/* `record` changes the calling process while it runs: its signal mask, and who reaps its children.
 */
extern const struct gs_verb gs_verb_record, gs_verb_doctor;

/* If the path is a recording whose launcher was killed, and its logs are still on this machine,
 * moves what they hold into it. Anything else is left alone. */
void gs_complete_recording(const char *path, const struct gs_context *context);

#endif
