/* Two walks: the first keeps each process's instructions, kernels and dispatches, which may follow
 * the samples that refer to them. */
#include "base/string_set.h"
#include "base/tuple_set.h"
#include "codec/json/document.h"
#include "import/pc_samples/readers.h"

enum list {
    INSTRUCTIONS,
    SOURCES
};

/* Where a kernel begins. */
struct entry {
    int64_t process, code_object, offset;
    int64_t address, name;
};

struct reader {
    struct gs_pc_reading *reading;
    struct gs_json_document document;
    bool is_second_walk, has_samples, lacks_memory;
    int64_t process;
    struct gs_string_set texts;
    struct gs_tuple_map text_at;   /* by process, list and index */
    struct gs_tuple_map start_of;  /* by process and dispatch */
    struct gs_tuple_map kernel_of; /* by process and dispatch */
    struct gs_tuple_map name_of;   /* by process and kernel */
    struct gs_tuple_map base_of;   /* by process and code object: where it was loaded */
    GS_VECTOR(struct entry) entries;
    struct gs_buffer scratch;
};

static int64_t integer(struct gs_slice object, const char *key)
{
    return gs_json_integer(gs_json_find(object, key));
}

static void keep_texts(struct reader *reader, enum list list)
{
    struct gs_json_document *document = &reader->document;
    int64_t key[] = { reader->process, list, 0 };

    for (bool is_list = gs_json_document_array(document);
         is_list && gs_json_document_element(document); key[2]++) {
        struct gs_slice text = gs_json_text(gs_json_document_value(document), &reader->scratch);
        int64_t number = text.size ? gs_string_add(&reader->texts, text) : GS_NONE;

        reader->lacks_memory |= number == -1 || !gs_tuple_map_at(&reader->text_at, key, number);
    }
}

static struct gs_slice text_of(const struct reader *reader, enum list list, int64_t index)
{
    int64_t number =
        gs_tuple_map_get(&reader->text_at, (int64_t[]){ reader->process, list, index });

    return number < 0 ? (struct gs_slice){ 0 } : gs_string_at(&reader->texts, (size_t)number);
}

static void keep_dispatches(struct reader *reader)
{
    struct gs_json_document *document = &reader->document;

    for (bool is_list = gs_json_document_array(document);
         is_list && gs_json_document_element(document);) {
        struct gs_slice record = gs_json_document_value(document);
        int64_t key[] = { reader->process,
                          integer(gs_json_find(record, "dispatch_info"), "dispatch_id") };

        if (key[1] != GS_NONE)
            reader->lacks_memory |=
                !gs_tuple_map_at(&reader->start_of, key, integer(record, "start_timestamp")) ||
                !gs_tuple_map_at(&reader->kernel_of, key,
                                 integer(gs_json_find(record, "dispatch_info"), "kernel_id"));
    }
}

static void keep_symbol(struct reader *reader, struct gs_slice symbol)
{
    struct gs_slice name =
        gs_json_text(gs_json_find(symbol, "formatted_kernel_name"), &reader->scratch);

    if (!name.size)
        name = gs_json_text(gs_json_find(symbol, "kernel_name"), &reader->scratch);
    if (!name.size)
        return;

    struct entry entry = { reader->process, integer(symbol, "code_object_id"),
                           integer(symbol, "kernel_code_entry_byte_offset"),
                           integer(gs_json_find(symbol, "kernel_address"), "handle"),
                           gs_string_add(&reader->texts, name) };
    int64_t key[] = { reader->process, integer(symbol, "kernel_id") };

    reader->lacks_memory |=
        entry.name < 0 || !gs_vector_push(&reader->entries, entry) ||
        (key[1] != GS_NONE && !gs_tuple_map_at(&reader->name_of, key, entry.name));
}

static void keep_code_object(struct reader *reader, struct gs_slice object)
{
    int64_t key[] = { reader->process, integer(object, "code_object_id") };

    reader->lacks_memory |= !gs_tuple_map_at(&reader->base_of, key, integer(object, "load_delta"));
}

static void keep_each(struct reader *reader, void (*keep)(struct reader *, struct gs_slice))
{
    struct gs_json_document *document = &reader->document;

    for (bool is_list = !reader->is_second_walk && gs_json_document_array(document);
         is_list && gs_json_document_element(document);)
        keep(reader, gs_json_document_value(document));
}

static int compare_entries(const void *a, const void *b)
{
    const struct entry *one = a, *other = b;

    if (one->process != other->process)
        return gs_compare(one->process, other->process);
    return one->code_object != other->code_object ? gs_compare(one->code_object, other->code_object)
                                                  : gs_compare(one->offset, other->offset);
}

/* The stated offset counts from the kernel's descriptor, so an address is better. */
static void sort_entries(struct reader *reader)
{
    for (size_t i = 0; i < reader->entries.count; i++) {
        struct entry *entry = &reader->entries.items[i];
        int64_t base =
            gs_tuple_map_get(&reader->base_of, (int64_t[]){ entry->process, entry->code_object });

        if (entry->address > 0 && base >= 0)
            entry->offset = entry->address - base;
    }
    gs_vector_sort(&reader->entries, compare_entries);
}

/* By its dispatch, or else by the last kernel that begins before its address. */
static struct gs_slice kernel_name(const struct reader *reader, const struct gs_pc_sample *sample)
{
    int64_t kernel =
        gs_tuple_map_get(&reader->kernel_of, (int64_t[]){ reader->process, sample->dispatch });
    int64_t name = gs_tuple_map_get(&reader->name_of, (int64_t[]){ reader->process, kernel });
    const struct entry place = { reader->process, sample->code_object, sample->offset };
    size_t low = 0, high = name == GS_NONE && sample->offset >= 0 ? reader->entries.count : 0;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (compare_entries(&reader->entries.items[middle], &place) <= 0)
            low = middle + 1;
        else
            high = middle;
    }

    const struct entry *entry = low ? &reader->entries.items[low - 1] : NULL;

    if (entry && entry->process == place.process && entry->code_object == place.code_object &&
        entry->offset >= 0)
        name = entry->name;
    return name < 0 ? (struct gs_slice){ 0 } : gs_string_at(&reader->texts, (size_t)name);
}

static void read_record(struct reader *reader, struct gs_json *json, struct gs_pc_sample *sample)
{
    struct gs_slice key;

    for (bool is_object = gs_json_object(json); is_object && gs_json_member(json, &key);) {
        struct gs_slice value = gs_json_value(json);

        if (gs_slice_is(key, "timestamp")) {
            sample->time = gs_json_integer(value);
        } else if (gs_slice_is(key, "dispatch_id")) {
            sample->dispatch = gs_json_integer(value);
        } else if (gs_slice_is(key, "corr_id")) {
            sample->correlation = integer(value, "internal");
        } else if (gs_slice_is(key, "pc")) {
            sample->code_object = integer(value, "code_object_id");
            sample->offset = integer(value, "code_object_offset");
        } else if (gs_slice_is(key, "wave_issued")) {
            sample->issued = gs_json_integer(value);
        } else if (gs_slice_is(key, "snapshot")) {
            sample->reason = gs_json_text(gs_json_find(value, "stall_reason"), &reader->scratch);
        }
    }
}

static int read_sample(struct reader *reader, struct gs_slice text, struct gs_error *err)
{
    struct gs_pc_sample sample = { GS_NONE, GS_NONE, GS_NONE, GS_NONE, GS_NONE, .issued = GS_NONE };
    struct gs_json json = gs_json_of(text);
    int64_t index = GS_NONE;
    struct gs_slice key;

    for (bool is_object = gs_json_object(&json); is_object && gs_json_member(&json, &key);) {
        if (gs_slice_is(key, "record"))
            read_record(reader, &json, &sample);
        else if (gs_slice_is(key, "inst_index"))
            index = gs_json_integer(gs_json_value(&json));
    }
    sample.instruction = text_of(reader, INSTRUCTIONS, index);
    sample.source = text_of(reader, SOURCES, index);
    sample.kernel_start =
        gs_tuple_map_get(&reader->start_of, (int64_t[]){ reader->process, sample.dispatch });
    sample.kernel_name = kernel_name(reader, &sample);
    return pc_deliver(reader->reading, sample, err);
}

static int read_samples(struct reader *reader, struct gs_error *err)
{
    struct gs_json_document *document = &reader->document;

    for (bool is_list = gs_json_document_array(document);
         is_list && gs_json_document_element(document);) {
        reader->has_samples = true;
        if (!reader->is_second_walk)
            continue;

        struct gs_slice text = gs_json_document_value(document);

        if (text.data && read_sample(reader, text, err))
            return -1;
    }
    return 0;
}

/* The members of a process's "strings" or "buffer_records". */
static int read_section(struct reader *reader, struct gs_error *err)
{
    static const char *const arrays[] = { "pc_sample_stochastic", "pc_sample_host_trap" };
    struct gs_slice key;

    for (bool is_object = gs_json_document_object(&reader->document);
         is_object && gs_json_document_member(&reader->document, &key);) {
        if (gs_slice_is(key, arrays[reader->reading->method])) {
            if (read_samples(reader, err))
                return -1;
        } else if (reader->is_second_walk) {
            continue;
        } else if (gs_slice_is(key, "pc_sample_instructions")) {
            keep_texts(reader, INSTRUCTIONS);
        } else if (gs_slice_is(key, "pc_sample_comments")) {
            keep_texts(reader, SOURCES);
        } else if (gs_slice_is(key, "kernel_dispatch")) {
            keep_dispatches(reader);
        }
    }
    return 0;
}

static int read_process(struct reader *reader, struct gs_error *err)
{
    struct gs_slice key;

    reader->process++;
    for (bool is_object = gs_json_document_object(&reader->document);
         is_object && gs_json_document_member(&reader->document, &key);) {
        bool is_symbols = gs_slice_is(key, "kernel_symbols");
        bool is_objects = gs_slice_is(key, "code_objects");

        if (gs_is_one_of(key, "strings,buffer_records") && read_section(reader, err))
            return -1;
        if (is_symbols)
            keep_each(reader, keep_symbol);
        if (is_objects)
            keep_each(reader, keep_code_object);
    }
    return 0;
}

static int read_top(struct reader *reader, struct gs_error *err)
{
    struct gs_json_document *document = &reader->document;
    struct gs_slice key;

    for (bool is_object = gs_json_document_object(document);
         is_object && gs_json_document_member(document, &key);) {
        if (!gs_slice_is(key, "rocprofiler-sdk-tool"))
            continue;
        if (gs_json_document_peek(document) == '{')
            return read_process(reader, err);
        for (bool is_list = gs_json_document_array(document);
             is_list && gs_json_document_element(document);) {
            if (read_process(reader, err))
                return -1;
        }
    }
    return 0;
}

static int walk(struct reader *reader, const char *path, struct gs_error *err)
{
    struct gs_byte_stream stream;
    struct gs_error closing;
    int rc = gs_stream_open(&stream, path, err);

    reader->process = 0;
    if (!rc) {
        gs_json_document_open(&reader->document, &stream);
        rc = read_top(reader, err);
        reader->reading->cut_files +=
            reader->is_second_walk && reader->document.json.state != GS_JSON_OK;
        rc |= gs_json_document_close(&reader->document, rc ? &closing : err);
    }
    gs_stream_close(&stream);
    return !rc && (reader->lacks_memory || reader->scratch.failed) ? gs_fail_memory(err) : rc;
}

int pc_read_json(const char *path, struct gs_pc_reading *reading, struct gs_error *err)
{
    struct reader reader = { reading,
                             .text_at.keys.width = 3,
                             .start_of.keys.width = 2,
                             .kernel_of.keys.width = 2,
                             .name_of.keys.width = 2,
                             .base_of.keys.width = 2 };
    int rc = walk(&reader, path, err);

    reader.is_second_walk = true;
    sort_entries(&reader);
    if (!rc && reader.has_samples)
        rc = walk(&reader, path, err);
    gs_string_set_free(&reader.texts);
    gs_tuple_map_free(&reader.text_at);
    gs_tuple_map_free(&reader.start_of);
    gs_tuple_map_free(&reader.kernel_of);
    gs_tuple_map_free(&reader.name_of);
    gs_tuple_map_free(&reader.base_of);
    gs_vector_free(&reader.entries);
    gs_buffer_free(&reader.scratch);
    return rc;
}
