#include "import/rocpd/rocpd.h"

const struct gs_importer gs_rocpd_importer = { "rocpd", "ROCm rocpd", 1 };
