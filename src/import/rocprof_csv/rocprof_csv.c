#include "import/rocprof_csv/rocprof_csv.h"

const struct gs_importer gs_rocprof_csv_importer = { "rocprof-csv", "rocprof CSV", 1 };
