#ifndef GS_RECORD_TELEMETRY_TELEMETRY_H
#define GS_RECORD_TELEMETRY_TELEMETRY_H

#include "record/backend.h"

extern const struct gs_backend gs_telemetry_backend;
extern const struct gs_flag gs_flag_telemetry_period;

#endif
