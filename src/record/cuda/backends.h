#ifndef GS_RECORD_CUDA_BACKENDS_H
#define GS_RECORD_CUDA_BACKENDS_H

#include "record/backend.h"

extern const struct gs_backend gs_cuda_backend, gs_markers_backend;

#endif
