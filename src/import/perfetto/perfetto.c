#include "import/perfetto/perfetto.h"

const struct gs_importer gs_perfetto_importer = { "perfetto", "Perfetto", 1 };
