/* The parts of what `gpuscope record` writes. */
#ifndef GS_IMPORT_RECORDING_RECORDING_H
#define GS_IMPORT_RECORDING_RECORDING_H

#include "import/importer.h"

extern const struct gs_importer gs_recording_importer;

/* GS_KIND_COUNT for a gs_rec_kind whose records are no events of the model. */
enum gs_kind gs_kind_of_recorded(unsigned kind);

#endif
