/* Walks JSON of any size in bounded memory. The calls are those of reader.h, and one more hands the
 * objects of an array to several threads. Slices last until the next call on the document. */
#ifndef GS_CODEC_JSON_DOCUMENT_H
#define GS_CODEC_JSON_DOCUMENT_H

#include "base/context.h"
#include "base/stream.h"
#include "codec/json/reader.h"

enum {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    GS_JSON_READ_BYTES = 512, /* so that short inputs take many reads */
#else
    GS_JSON_READ_BYTES = 256 << 10, /* stays in a core's cache until it is handed over */
#endif
    GS_JSON_LARGEST_VALUE = 64 << 20, /* that is held in memory at once */
};

struct gs_json_document {
    struct gs_byte_stream *stream;
    struct gs_json json; /* over the window; its state is the document's */
    struct gs_buffer window;
    bool is_drained;     /* the stream has no more */
    bool has_failed;     /* on reading or memory, which stops the walk as damage does */
    bool ends_in_object; /* gs_json_document_each found the last one cut off */
    struct gs_error error;
};

/* Starts at the stream's position. The stream is borrowed. */
void gs_json_document_open(struct gs_json_document *document, struct gs_byte_stream *stream);
/* Fails if reading did. Text that is cut off or broken is no failure: see `json.state`. */
int gs_json_document_close(struct gs_json_document *document, struct gs_error *err);
/* How far the walk has come, in unpacked bytes. */
uint64_t gs_json_document_offset(const struct gs_json_document *document);

char gs_json_document_peek(struct gs_json_document *document);
bool gs_json_document_object(struct gs_json_document *document);
bool gs_json_document_array(struct gs_json_document *document);
bool gs_json_document_member(struct gs_json_document *document, struct gs_slice *key);
bool gs_json_document_element(struct gs_json_document *document);
/* A value above GS_JSON_LARGEST_VALUE breaks the document. One that is skipped may be larger. */
struct gs_slice gs_json_document_value(struct gs_json_document *document);
/* After the outermost value: whether anything but spaces follows it. */
bool gs_json_document_has_more(struct gs_json_document *document);
/* Takes up a broken walk again at the next member of that name, wherever it stands, as if it
 * belonged to the outermost object. False if there is none. */
bool gs_json_document_resume_at(struct gs_json_document *document, const char *key);

struct gs_json_item {
    struct gs_slice text;
    int64_t index; /* from 0, among those that are handed over */
    uint64_t offset;
    bool is_broken;     /* the text is no object, and reaches to where the next one starts */
    const void *record; /* what `read` made of it, unless it is broken */
};

struct gs_json_visitor {
    void *user;
    /* Keys that the objects begin with, separated by commas. They show where a thread may start,
     * and where to go on after damage. */
    const char *first_keys;
    /* Gets each item once, in no order. */
    int (*take)(void *user, size_t worker, const struct gs_json_item *item, struct gs_error *err);
    /* Optional: reads the object at the cursor into `record`, which saves a pass over its text, and
     * says whether to hand it over. It also runs on guesses that prove wrong, so it must change
     * nothing that matters. */
    bool (*read)(void *user, size_t worker, struct gs_json *json, void *record);
    size_t record_size;
    const char *stage; /* for progress reports, or NULL */
};

/* Visits the objects of the array that comes next; any other value is skipped. What is handed over
 * does not depend on the threads. The walk can go on afterwards. */
int gs_json_document_each(struct gs_json_document *document, const struct gs_json_visitor *visitor,
                          const struct gs_context *context, struct gs_error *err);

#endif
