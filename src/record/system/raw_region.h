/* The record by which an injected library asks the launcher to name an OpenMP region. */
#ifndef GS_RECORD_SYSTEM_RAW_REGION_H
#define GS_RECORD_SYSTEM_RAW_REGION_H

#include "record/event_log.h"

/* GS_RAW_REGION. Its id is that of the label of the whole region. Text: its module's path. */
struct gs_raw_region {
    struct gs_rec_head head;
    uint32_t share_label, domain;
    uint64_t address; /* in the module's file */
};

#endif
