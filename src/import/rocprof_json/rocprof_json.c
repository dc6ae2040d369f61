#include "import/rocprof_json/rocprof_json.h"

const struct gs_importer gs_rocprof_json_importer = { "rocprofv3-json", "rocprofv3 JSON", 1 };
