#include "codec/csv/encoding.h"

#include "codec/csv/masks.h"

enum {
    REPLACEMENT = 0xFFFD,
    BYTE_ORDER_MARK = 0xFEFF
};

static char *put_character(char *to, uint32_t code)
{
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

    *to++ = (char)(more ? 0xFF80U >> more | code >> 6 * more : code);
    while (more--)
        *to++ = (char)(0x80 | (code >> 6 * more & 0x3F));
    return to;
}

static uint32_t unit_at(const char *data, enum csv_encoding encoding)
{
    bool is_big = encoding == CSV_UTF16_BIG;

    return (uint32_t)(uint8_t)data[!is_big] << 8 | (uint8_t)data[is_big];
}

void csv_decode_utf16(struct csv_decoder *decoder, struct gs_slice bytes, struct gs_buffer *out)
{
    char *to = gs_buffer_extend(out, bytes.size / 2 * 3 + 3);

    if (!to)
        return;
    for (size_t at = 0; at + 1 < bytes.size; at += 2) {
        uint32_t unit = unit_at(bytes.data + at, decoder->encoding), high = decoder->high_surrogate;
        bool is_low = (unit & 0xFC00) == 0xDC00;

        decoder->high_surrogate = (unit & 0xFC00) == 0xD800 ? unit : 0;
        if (is_low != (high != 0))
            to = put_character(to, REPLACEMENT);
        if (is_low && high)
            to = put_character(to, 0x10000 + ((high & 0x3FF) << 10 | (unit & 0x3FF)));
        else if (!is_low && !decoder->high_surrogate)
            to = put_character(to, unit);
    }
    out->size = (size_t)(to - out->data);
}

struct gs_slice csv_without_bom(struct gs_slice text)
{
    while (text.size >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0)
        text = (struct gs_slice){ text.data + 3, text.size - 3 };
    return text;
}

static bool is_ascii(uint32_t unit)
{
    return unit > 0 && unit < 0x80;
}

void csv_decode_head(struct csv_decoder *decoder, struct gs_slice head, struct gs_buffer *out)
{
    *decoder = (struct csv_decoder){ CSV_BYTES };
    for (enum csv_encoding each = CSV_UTF16_LITTLE; head.size >= 4 && each <= CSV_UTF16_BIG;
         each++) {
        uint32_t first = unit_at(head.data, each);
        size_t mark = first == BYTE_ORDER_MARK ? 2 : 0;

        if (mark || (is_ascii(first) && is_ascii(unit_at(head.data + 2, each)))) {
            decoder->encoding = each;
            csv_decode_utf16(decoder, (struct gs_slice){ head.data + mark, head.size - mark }, out);
            return;
        }
    }
    head = csv_without_bom(head);
    gs_buffer_add(out, head.data, head.size);
}

bool csv_pad(struct gs_buffer *text)
{
    char *padding = gs_buffer_extend(text, CSV_BLOCK);

    if (!padding)
        return false;
    memset(padding, 0, CSV_BLOCK);
    text->size -= CSV_BLOCK;
    return true;
}
