/* ROCTx's interface, as rocprofiler-sdk declares it. */
#ifndef GS_TESTS_PROGRAMS_MARKERS_ROCTX_H
#define GS_TESTS_PROGRAMS_MARKERS_ROCTX_H

#include <stdint.h>

void roctxMarkA(const char *message);
int roctxRangePushA(const char *message);
int roctxRangePop(void);
uint64_t roctxRangeStartA(const char *message);
void roctxRangeStop(uint64_t id);
int roctxProfilerPause(uint64_t thread);
int roctxProfilerResume(uint64_t thread);
int roctxNameOsThread(const char *name);

/* Of the library that uses it. */
void use_roctx(void);

#endif
