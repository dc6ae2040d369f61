/* The back ends that time calls of functions: native ones, and Python's. */
#ifndef GS_RECORD_FUNCTIONS_FUNCTIONS_H
#define GS_RECORD_FUNCTIONS_FUNCTIONS_H

#include "record/backend.h"

extern const struct gs_backend gs_instrument_backend, gs_python_backend;
extern const struct gs_flag gs_instrument_flag, gs_python_flag;

#endif
