#include "codec/protobuf_reader.h"
#include "codec/protobuf_writer.h"
#include "support/testing.h"

#define BYTES(text) ((struct gs_slice){ text, sizeof(text) - 1 })

static bool is_whole(struct gs_slice message)
{
    struct gs_protobuf_reader reader = gs_protobuf_read(message);
    struct gs_protobuf_field field;

    while (gs_protobuf_next(&reader, &field))
        continue;
    return !reader.failed;
}

GS_TEST(reads_the_examples_of_the_encoding_guide)
{
    struct gs_slice message = BYTES("\x08\x96\x01"
                                    "\x12\x07testing"
                                    "\x19\0\0\0\0\0\0\xF8\x3F"
                                    "\x25\x01\x02\0\0");

    assert_true(is_whole(message));
    assert_int_equal(gs_protobuf_find(message, GS_VARINT_FIELD(1)).value, 150);
    assert_memory_equal(gs_protobuf_find(message, GS_BYTES_FIELD(2)).bytes.data, "testing", 7);
    assert_true(gs_protobuf_double(gs_protobuf_find(message, GS_FIXED64_FIELD(3)).value) == 1.5);
    assert_int_equal(gs_protobuf_find(message, 4 << 3 | GS_WIRE_FIXED32).value, 0x201);
    assert_int_equal(gs_protobuf_find(message, GS_VARINT_FIELD(2)).key, 0);
}

/* The first has enough bytes after it to be read as a word, and the last has not. */
GS_TEST(reads_varints_of_every_length)
{
    for (unsigned bits = 0; bits < 64; bits++) {
        uint64_t value = UINT64_C(0xD3A5C96E1B87F249) >> bits;
        struct gs_buffer out = { 0 };

        gs_protobuf_put_varint(&out, 1, value);
        gs_protobuf_put_fixed64(&out, 2, UINT64_MAX);
        gs_protobuf_put_varint(&out, 3, value);

        struct gs_slice message = { out.data, out.size };

        assert_int_equal(gs_protobuf_find(message, GS_VARINT_FIELD(1)).value, value);
        assert_int_equal(gs_protobuf_find(message, GS_VARINT_FIELD(3)).value, value);
        gs_buffer_free(&out);
    }
}

GS_TEST(stops_at_what_is_no_whole_field)
{
    const struct gs_slice faulty[] = {
        BYTES("\x08"),
        BYTES("\x08\x80"),
        BYTES("\x08\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01"),
        BYTES("\x12\x03xy"),
        BYTES("\x12\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x01"),
        BYTES("\x19xxxxxxx"),
        BYTES("\x0Bxxxx"), /* a group */
        BYTES("\0\0"),     /* field 0 */
    };

    for (size_t i = 0; i < GS_COUNT(faulty); i++)
        assert_false(is_whole(faulty[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_the_examples_of_the_encoding_guide),
        cmocka_unit_test(reads_varints_of_every_length),
        cmocka_unit_test(stops_at_what_is_no_whole_field),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
