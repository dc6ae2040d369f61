#include "import/rocprof_db/rocprof_db.h"

const struct gs_importer gs_rocprof_db_importer = { "rocprof-db", "Legacy rocprof", 1 };
