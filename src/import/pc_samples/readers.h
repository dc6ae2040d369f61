/* What the files of this folder share. */
#ifndef GS_IMPORT_PC_SAMPLES_READERS_H
#define GS_IMPORT_PC_SAMPLES_READERS_H

#include "import/pc_samples/pc_samples.h"

#define PC_SAMPLE_SIGNS "Sample_Timestamp,Exec_Mask,Instruction,Instruction_Comment,Dispatch_Id"

/* Counts and hands over the sample, whose reason is still as the file spells it. */
int pc_deliver(struct gs_pc_reading *reading, struct gs_pc_sample sample, struct gs_error *err);

/* `kernel_trace` may be NULL. */
int pc_read_csv(const char *path, const char *kernel_trace, struct gs_pc_reading *reading,
                const struct gs_context *context, struct gs_error *err);
int pc_read_json(const char *path, struct gs_pc_reading *reading, struct gs_error *err);
int pc_read_recording(const char *path, struct gs_pc_reading *reading, struct gs_error *err);

#endif
