/* Errors of drivers and vendors' tools whose text does not tell their cause. */
#ifndef GS_RECORD_FAILURES_H
#define GS_RECORD_FAILURES_H

#define GS_SHADER_DATA_ADVICE                                                                 \
    "If rocprofv3 says INVALID_SHADER_DATA, the versions of its AQL profile library and its " \
    "trace "                                                                                  \
    "decoder do not match: install both from one ROCm release."

struct gs_known_failure {
    const char *sign; /* what the message contains */
    const char *cause, *remedy;
};

/* Ends with a NULL sign. */
extern const struct gs_known_failure gs_known_failures[];

#endif
