/* Turns a file's bytes into UTF-8. Anything but UTF-16 passes as it is. */
#ifndef GS_CODEC_CSV_ENCODING_H
#define GS_CODEC_CSV_ENCODING_H

#include "base/buffer.h"

enum csv_encoding {
    CSV_BYTES,
    CSV_UTF16_LITTLE,
    CSV_UTF16_BIG
};

struct csv_decoder {
    enum csv_encoding encoding;
    uint32_t high_surrogate; /* waiting for its pair, or 0 */
};

/* Tells the encoding from a file's first bytes, and adds their text without a byte-order mark. */
void csv_decode_head(struct csv_decoder *decoder, struct gs_slice head, struct gs_buffer *out);
/* Only the last bytes of a file may be odd in number. */
void csv_decode_utf16(struct csv_decoder *decoder, struct gs_slice bytes, struct gs_buffer *out);
struct gs_slice csv_without_bom(struct gs_slice text);
/* Makes a block readable after the text. False when memory has run out. */
bool csv_pad(struct gs_buffer *text);

#endif
