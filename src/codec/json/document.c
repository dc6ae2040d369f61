/* Each step is tried on the window, and again on a fuller one if it runs into the window's end. */
#include "codec/json/document.h"

#include "codec/json/skip.h"

enum {
    LARGEST_SKIPPED_AT_ONCE = 4 * GS_JSON_READ_BYTES
};

static size_t unread(const struct gs_json_document *document)
{
    return (size_t)(document->json.end - document->json.at);
}

/* Drops what was read, and at least doubles the rest. False if nothing was added. */
static bool refill(struct gs_json_document *document)
{
    struct gs_buffer *window = &document->window;
    size_t kept = unread(document), wanted = gs_max_size(kept, GS_JSON_READ_BYTES), got = 0;

    if (document->is_drained || document->has_failed)
        return false;
    if (kept)
        memmove(window->data, document->json.at, kept);
    window->size = kept;

    char *room = gs_buffer_extend(window, wanted);

    document->has_failed =
        room ? gs_stream_read(document->stream, room, wanted, &got, &document->error) != 0
             : gs_fail_memory(&document->error) != 0;
    document->is_drained = got < wanted;
    window->size = kept + got;
    document->json.at = gs_buffer_text(window);
    document->json.end = document->json.at + window->size;
    return got > 0;
}

/* Keeps the outcome of a step, unless more text might change it. */
static bool is_settled(struct gs_json_document *document, const struct gs_json *tried)
{
    bool needs_more = tried->state == GS_JSON_CUT_OFF && document->json.state == GS_JSON_OK;

    if (!needs_more)
        document->json = *tried;
    else if (unread(document) > GS_JSON_LARGEST_VALUE)
        document->json.state = GS_JSON_BROKEN;
    else if (refill(document))
        return false;
    else
        document->json.state = GS_JSON_CUT_OFF;
    return true;
}

void gs_json_document_open(struct gs_json_document *document, struct gs_byte_stream *stream)
{
    *document = (struct gs_json_document){ stream, gs_json_of((struct gs_slice){ 0 }) };
    refill(document);
    document->json = gs_json_of((struct gs_slice){ document->json.at, unread(document) });
}

int gs_json_document_close(struct gs_json_document *document, struct gs_error *err)
{
    gs_buffer_free(&document->window);
    if (!document->has_failed)
        return 0;
    *err = document->error;
    return -1;
}

uint64_t gs_json_document_offset(const struct gs_json_document *document)
{
    return document->stream->offset - unread(document);
}

char gs_json_document_peek(struct gs_json_document *document)
{
    for (;;) {
        struct gs_json tried = document->json;
        char first = gs_json_peek(&tried);

        if (is_settled(document, &tried))
            return first;
    }
}

struct gs_slice gs_json_document_value(struct gs_json_document *document)
{
    for (;;) {
        struct gs_json tried = document->json;
        struct gs_slice value = gs_json_value(&tried);

        if (is_settled(document, &tried))
            return value;
    }
}

/* A large value is entered, and skipped a part at a time. */
static void skip_value(struct gs_json_document *document)
{
    char first = gs_json_document_peek(document);
    struct gs_slice key;

    if (first != '{' && first != '[') {
        gs_json_document_value(document);
        return;
    }
    while (unread(document) < LARGEST_SKIPPED_AT_ONCE) {
        struct gs_json tried = document->json;

        gs_json_value(&tried);
        if (is_settled(document, &tried))
            return;
    }

    struct gs_json tried = document->json;

    gs_json_value(&tried);
    if (tried.state != GS_JSON_CUT_OFF) {
        document->json = tried;
    } else if (first == '{' && gs_json_object(&document->json)) {
        while (gs_json_document_member(document, &key))
            continue;
    } else if (first == '[' && gs_json_array(&document->json)) {
        while (gs_json_document_element(document))
            continue;
    }
}

static bool is_at(struct gs_json_document *document, char opener)
{
    if (gs_json_document_peek(document) == opener)
        return true;
    skip_value(document);
    return false;
}

bool gs_json_document_object(struct gs_json_document *document)
{
    return is_at(document, '{') && gs_json_object(&document->json);
}

bool gs_json_document_array(struct gs_json_document *document)
{
    return is_at(document, '[') && gs_json_array(&document->json);
}

bool gs_json_document_member(struct gs_json_document *document, struct gs_slice *key)
{
    skip_value(document);
    for (;;) {
        struct gs_json tried = document->json;
        bool found = gs_json_member(&tried, key);

        if (is_settled(document, &tried))
            return found;
    }
}

bool gs_json_document_element(struct gs_json_document *document)
{
    skip_value(document);
    for (;;) {
        struct gs_json tried = document->json;
        bool found = gs_json_element(&tried);

        if (is_settled(document, &tried))
            return found;
    }
}

bool gs_json_document_has_more(struct gs_json_document *document)
{
    do
        document->json.at = gs_json_skip_spaces(document->json.at, document->json.end);
    while (!unread(document) && refill(document));
    return unread(document) > 0;
}

bool gs_json_document_resume_at(struct gs_json_document *document, const char *key)
{
    struct gs_json *json = &document->json;
    size_t size = strlen(key), written_size = size + strlen("\"\":");

    do {
        for (; unread(document) >= written_size; json->at++) {
            if (json->at[0] == '"' && memcmp(json->at + 1, key, size) == 0 &&
                memcmp(json->at + 1 + size, "\":", 2) == 0) {
                *json = (struct gs_json){ json->at, json->end, .depth = 1 };
                return true;
            }
        }
    } while (refill(document));
    return false;
}
