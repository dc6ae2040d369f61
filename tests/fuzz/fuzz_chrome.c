/* Imports arbitrary bytes as Chrome JSON. The files that its command-line tests write are good
 * seeds. */
#include "import/chrome/chrome.h"
#include "import_bytes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    import_bytes(&gs_chrome_importer, data, size);
    return 0;
}
