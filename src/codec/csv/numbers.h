#ifndef GS_CODEC_CSV_NUMBERS_H
#define GS_CODEC_CSV_NUMBERS_H

#include "base/basics.h"

/* The one decimal mark, '.' or ',', with which the text is a number. 0 for both or neither. */
char csv_decimal_mark_shown(struct gs_slice text);

#endif
