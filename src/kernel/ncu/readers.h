/* What the readers of this folder share. Running out of memory marks the report's arena. */
#ifndef GS_KERNEL_NCU_READERS_H
#define GS_KERNEL_NCU_READERS_H

#include "kernel/ncu/report.h"

#define NCU_MAGIC "NVR"

#define ncu_push(report, vector, ...) \
    ((void)((report)->arena.failed |= !gs_vector_push(vector, __VA_ARGS__)))

/* A lasting copy as UTF-8, one for equal texts. NULL for an empty text. */
const char *ncu_text(struct gs_ncu_report *report, struct gs_slice text);
struct gs_ncu_launch ncu_blank_launch(void);
/* Completes the launches from `first` on, and moves out those that are no kernels. */
void ncu_settle(struct gs_ncu_report *report, size_t first);
void ncu_free_launches(gs_ncu_launches *launches);
void ncu_note(struct gs_ncu_report *report, const char *severity, const char *code, int64_t count,
              const char *message);

int ncu_read_blocks(struct gs_ncu_report *report, int64_t detail, const struct gs_context *context,
                    struct gs_error *err);

bool ncu_is_csv(struct gs_slice head);
int ncu_read_csv(struct gs_ncu_report *report, const struct gs_context *context,
                 struct gs_error *err);

/* Passes over a field that describes no launch. */
void ncu_take_property(struct gs_ncu_report *report, struct gs_ncu_launch *launch,
                       struct gs_slice name, struct gs_slice text);

/* The metric behind a label of the details page, or NULL. */
const char *ncu_labelled_metric(struct gs_slice label, const char *base_unit);
/* A report holds no units. NULL where the name does not tell. */
const char *ncu_unit_of(const char *metric);
/* "byte/s" and 1e9 for "Gbyte/s". */
const char *ncu_base_unit(struct gs_ncu_report *report, struct gs_slice unit, double *scale);

#endif
