#include "record/backend.h"

/* Libraries are preloaded in this order. */
/* clang-format off */
const struct gs_backend *const gs_backends[] = {
    NULL,
};
/* clang-format on */
