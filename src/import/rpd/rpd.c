#include "import/rpd/rpd.h"

const struct gs_importer gs_rpd_importer = { "rpd", "ROCm rpd", 1 };
