/* Imports arbitrary bytes as the JSON of rocprofv3. The files that its command-line tests write are
 * good seeds. */
#include "import/rocprof_json/rocprof_json.h"
#include "import_bytes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    import_bytes(&gs_rocprof_json_importer, data, size);
    return 0;
}
