/* The files of builtin/, which the build turns into this table. */
#ifndef GS_KERNEL_METRICS_BUILTIN_H
#define GS_KERNEL_METRICS_BUILTIN_H

struct gs_builtin_file {
    const char *name;
    const char *text;
};

/* In order of their names; ends with a NULL name. */
extern const struct gs_builtin_file gs_builtin_metrics[];

#endif
