/* Imports arbitrary bytes as a rocpd database. The files that its command-line tests write are good
 * seeds, best with 512-byte pages. */
#include "import/rocpd/rocpd.h"
#include "import_bytes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    import_bytes(&gs_rocpd_importer, data, size);
    return 0;
}
