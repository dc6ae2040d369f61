#include "import/tables/tables.h"

const struct gs_importer gs_tables_importer = { "gpuscope-tables", "gpuscope table", 1 };
