#include "import/chrome/chrome.h"

const struct gs_importer gs_chrome_importer = { "chrome", "Chrome JSON", 1 };
