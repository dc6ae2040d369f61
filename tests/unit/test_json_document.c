#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "codec/json/document.h"
#include "support/testing.h"

enum {
    ITEM_COUNT = 20000
};

/* What was written, and how often each item came back as that. */
struct sample {
    struct gs_buffer text;
    size_t count;
    struct {
        uint64_t offset;
        bool is_broken;
        atomic_int visits;
    } items[ITEM_COUNT];
    atomic_int surprises;
};

static void add_item(struct sample *sample, bool is_broken)
{
    sample->items[sample->count].offset = sample->text.size;
    sample->items[sample->count].is_broken = is_broken;
    gs_buffer_printf(&sample->text, "{\"n\":%zu", sample->count++);
}

static int take(void *user, size_t worker, const struct gs_json_item *item, struct gs_error *err)
{
    struct sample *sample = user;
    size_t index = (size_t)item->index;

    (void)worker;
    (void)err;
    if (index < sample->count && item->offset == sample->items[index].offset &&
        item->is_broken == sample->items[index].is_broken &&
        (item->is_broken || gs_json_integer(gs_json_find(item->text, "n")) == item->index))
        sample->items[index].visits++;
    else
        sample->surprises++;
    return 0;
}

/* Visits the member "items", and returns the member "after". */
static int64_t walk(struct sample *sample, size_t threads, enum gs_json_state state)
{
    struct gs_json_visitor visitor = { sample, "n", take };
    struct gs_context context = { threads };
    struct gs_json_document document;
    struct gs_byte_stream stream;
    struct gs_slice key;
    struct gs_error err;
    int64_t after = GS_NONE;
    int fd = memfd_create("sample", MFD_CLOEXEC);
    char path[64];

    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    assert_int_equal(gs_file_write_at(fd, sample->text.data, sample->text.size, 0), 0);
    assert_int_equal(gs_stream_open(&stream, path, &err), 0);
    gs_json_document_open(&document, &stream);
    assert_true(gs_json_document_object(&document));
    while (gs_json_document_member(&document, &key)) {
        if (gs_slice_is(key, "items"))
            assert_int_equal(gs_json_document_each(&document, &visitor, &context, &err), 0);
        else if (gs_slice_is(key, "after"))
            after = gs_json_integer(gs_json_document_value(&document));
    }
    assert_int_equal(document.json.state, state);
    assert_int_equal(gs_json_document_close(&document, &err), 0);
    gs_stream_close(&stream);
    close(fd);
    return after;
}

static void check(struct sample *sample, int64_t after, enum gs_json_state state)
{
    for (size_t threads = 1; threads <= 5; threads += 2)
        assert_int_equal(walk(sample, threads, state), after);
    assert_int_equal(sample->surprises, 0);
    for (size_t i = 0; i < sample->count; i++)
        assert_int_equal(sample->items[i].visits, 3);
    gs_buffer_free(&sample->text);
    test_free(sample);
}

static struct sample *begin(void)
{
    struct sample *sample = test_calloc(1, sizeof(*sample));

    gs_buffer_add_text(&sample->text, "{\"items\":[");
    return sample;
}

static void repeat(struct sample *sample, const char *text, size_t times)
{
    for (size_t i = 0; i < times; i++)
        gs_buffer_add_text(&sample->text, text);
}

GS_TEST(wrong_guesses_and_long_items_change_nothing)
{
    struct sample *sample = begin();
    uint64_t seed = 1;

    for (size_t i = 0; i < ITEM_COUNT; i++) {
        size_t length = i % 5000 == 4000 ? 20 * i : test_random(&seed) % 20;

        add_item(sample, false);
        repeat(sample, ",\"inner\":[", 1);
        repeat(sample, "{\"n\":-1},", length);
        repeat(sample, "{}]},\n", 1);
    }
    repeat(sample, "],\"skipped\":{\"a\":[", 1);
    repeat(sample, "{\"n\":-2},", 500000);
    repeat(sample, "0]},\"after\":7}", 1);
    check(sample, 7, GS_JSON_OK);
}

GS_TEST(a_broken_item_costs_only_itself)
{
    struct sample *sample = begin();

    for (size_t i = 0; i < ITEM_COUNT; i++) {
        add_item(sample, i % 100 == 99);
        repeat(sample, i % 100 == 99 ? ",\"name\":\"5\"x" : ",\"name\":\"x", 1);
        repeat(sample, "abc", i % 50);
        repeat(sample, i + 1 < ITEM_COUNT ? "\"}," : "\"}", 1);
    }
    repeat(sample, "],\"next\":[{\"n\":-1},{\"n\":-1}],\"after\":7}", 1);
    check(sample, 7, GS_JSON_OK);
}

GS_TEST(items_that_never_end_are_broken)
{
    struct sample *sample = begin();

    for (size_t i = 0; i < ITEM_COUNT; i++) {
        add_item(sample, i % 2 == 0);
        repeat(sample, i % 2 == 0 ? ",\"a\":[[[1},\n" : "},\n", 1);
    }
    repeat(sample, "],\"after\":7}", 1);
    check(sample, 7, GS_JSON_OK);
}

GS_TEST(a_cut_off_array_yields_its_whole_items)
{
    for (size_t count = 0; count < ITEM_COUNT; count = count * 9 + 1) {
        struct sample *sample = begin();

        for (size_t i = 0; i < count; i++) {
            add_item(sample, false);
            repeat(sample, "    ", 20);
            repeat(sample, "},", 1);
        }
        repeat(sample, "{\"n\":1", count % 2);
        check(sample, GS_NONE, GS_JSON_CUT_OFF);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_guesses_and_long_items_change_nothing),
        cmocka_unit_test(a_broken_item_costs_only_itself),
        cmocka_unit_test(items_that_never_end_are_broken),
        cmocka_unit_test(a_cut_off_array_yields_its_whole_items),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
