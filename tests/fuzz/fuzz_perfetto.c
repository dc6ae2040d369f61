/* Imports arbitrary bytes as a Perfetto trace. The files that its command-line tests write are good
 * seeds. */
#include "import/perfetto/perfetto.h"
#include "import_bytes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    import_bytes(&gs_perfetto_importer, data, size);
    return 0;
}
