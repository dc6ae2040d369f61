/* The UI directory: what rocprofv3 decodes a dispatch into, for ROCprof Compute Viewer. */
#ifndef GS_ATT_UI_UI_H
#define GS_ATT_UI_UI_H

#include "att/input.h"

int gs_att_import_ui(const struct gs_att_import *import, struct gs_error *err);

#endif
