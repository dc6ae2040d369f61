/* libcupti, opened at run time, so that one build serves CUDA 12 and 13. */
#ifndef GS_CAPTURE_CUPTI_LIBRARY_H
#define GS_CAPTURE_CUPTI_LIBRARY_H

#include <cupti_activity.h>
#include <cupti_pcsampling.h>
#include <cupti_version.h>
#include <stdbool.h>

#define CUPTI_NEEDED_FUNCTIONS(F)        \
    F(GetVersion)                        \
    F(GetResultString)                   \
    F(Subscribe)                         \
    F(EnableCallback)                    \
    F(GetCallbackName)                   \
    F(GetContextId)                      \
    F(GetDeviceId)                       \
    F(GetGraphId)                        \
    F(GetGraphNodeId)                    \
    F(SetThreadIdType)                   \
    F(ActivityRegisterTimestampCallback) \
    F(ActivityRegisterCallbacks)         \
    F(ActivityEnable)                    \
    F(ActivityEnableAndDump)             \
    F(ActivityFlushAll)                  \
    F(ActivityGetNextRecord)             \
    F(ActivityGetNumDroppedRecords)

#define CUPTI_SAMPLING_FUNCTIONS(F)        \
    F(GetCubinCrc)                         \
    F(GetSassToSourceCorrelation)          \
    F(PCSamplingEnable)                    \
    F(PCSamplingDisable)                   \
    F(PCSamplingGetNumStallReasons)        \
    F(PCSamplingGetStallReasons)           \
    F(PCSamplingSetConfigurationAttribute) \
    F(PCSamplingGetData)

#define CUPTI_MEMBER(name) __typeof__(cupti##name) *name; /* NOLINT(bugprone-macro-parentheses) */

extern struct cupti {
    CUPTI_NEEDED_FUNCTIONS(CUPTI_MEMBER)
    CUPTI_SAMPLING_FUNCTIONS(CUPTI_MEMBER)
    CUptiResult (*GetGraphExecId)(CUgraphExec, uint32_t *); /* NULL in early CUDA 12 */
    bool can_sample;
    uint32_t version;
    CUpti_SubscriberHandle subscriber;
} cupti;

/* Finds a libcupti that takes the subscription, or remarks on why none does. */
bool open_cupti(CUpti_CallbackFunc callback);
void open_sampling_helper(void);
const char *result_name(CUptiResult result);

#endif
