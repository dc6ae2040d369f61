/* The document around the events: an object with the member traceEvents, or a bare array. */
#include <inttypes.h>

#include "import/chrome/reader.h"
#include "import/remarks.h"

static const struct gs_remark_type unclosed = {
    "unclosed-array", GS_INFO,
    .rest = "The list of events has no closing bracket. The format allows that, but the file may "
            "be cut off."
};
static const struct gs_remark_type broken = {
    "malformed-document", GS_DAMAGE, "place outside the events is", "places outside the events are",
    "not JSON. What follows may be lost, such as the base time or more events."
};

struct walk {
    struct chrome_reader *reader;
    const struct gs_json_visitor *visitor;
    bool is_last, has_events, is_bare;
    struct gs_json_document document;
};

void chrome_fail_no_events(const struct gs_source *source, struct gs_error *err)
{
    gs_error_set(err, 0, GS_ERROR_UNKNOWN_FORMAT, "%s is JSON, but has no list of trace events",
                 source->path);
    gs_error_set_hint(err, "Pass a trace of the PyTorch profiler, of a ROCm profiler or in "
                           "Chrome's format.");
}

static int visit_events(struct walk *walk, struct gs_error *err)
{
    walk->has_events = true;
    return gs_json_document_each(&walk->document, walk->visitor, walk->reader->context, err);
}

static void remark_on_break(const struct walk *walk)
{
    int64_t offset = (int64_t)gs_json_document_offset(&walk->document);

    gs_builder_remark(walk->reader->builder, &broken, GS_KIND_COUNT, walk->is_last, offset,
                      "byte %" PRId64, offset);
}

static int visit_members(struct walk *walk, struct gs_error *err)
{
    struct gs_json_document *document = &walk->document;
    struct gs_slice key;

    while (gs_json_document_member(document, &key)) {
        if (!gs_slice_is(key, "traceEvents")) {
            if (walk->is_last && walk->reader->dialect != CHROME_GPUSCOPE)
                chrome_read_fact(walk->reader, key, document);
        } else if (walk->has_events) {
            remark_on_break(walk);
        } else if (gs_json_document_peek(document) == '[' && visit_events(walk, err)) {
            return -1;
        }
    }
    return 0;
}

/* Programs add their own members to Kineto's file, unchecked. After a broken one, the walk goes on
 * at the next that matters. */
static int visit_object(struct walk *walk, struct gs_error *err)
{
    struct gs_json_document *document = &walk->document;

    if (!gs_json_document_object(document))
        return 0;
    for (uint64_t resumed = 0;;) {
        if (visit_members(walk, err))
            return -1;
        if (document->json.state == GS_JSON_CUT_OFF && walk->has_events)
            return 0;
        if (document->json.state == GS_JSON_OK && !gs_json_document_has_more(document))
            return 0;
        if (gs_json_document_offset(document) == resumed)
            return 0;
        remark_on_break(walk);
        if (!gs_json_document_resume_at(document,
                                        walk->has_events ? "baseTimeNanoseconds" : "traceEvents"))
            return 0;
        resumed = gs_json_document_offset(document);
    }
}

static void remark_on_end(struct walk *walk)
{
    struct gs_json_document *document = &walk->document;
    struct gs_builder *builder = walk->reader->builder;

    if (walk->is_bare && document->json.state == GS_JSON_OK && gs_json_document_has_more(document))
        remark_on_break(walk);
    gs_remark_on_stream(builder, document->stream);
    if (document->json.state != GS_JSON_CUT_OFF || document->stream->is_cut_off)
        return;
    gs_builder_remark(builder,
                      walk->is_bare && !document->ends_in_object ? &unclosed : &gs_remark_cut_off,
                      GS_KIND_COUNT, 1, 0, NULL);
}

static int fail_without_events(const struct walk *walk, struct gs_error *err)
{
    const struct gs_source *source = walk->reader->source;

    if (walk->document.json.state != GS_JSON_CUT_OFF || walk->reader->dialect == CHROME_PLAIN) {
        chrome_fail_no_events(source, err);
        return -1;
    }
    gs_error_set(err, 0, "input.corrupt", "%s is cut off before its first event", source->path);
    return gs_hint(err, "Wait until it is written, or export the trace again.");
}

int chrome_walk(struct chrome_reader *reader, const struct gs_json_visitor *visitor, bool is_last,
                struct gs_error *err)
{
    struct walk walk = { reader, visitor, is_last };
    struct gs_byte_stream stream;
    int rc = gs_stream_open(&stream, reader->source->path, err);

    if (!rc) {
        gs_json_document_open(&walk.document, &stream);
        walk.is_bare = gs_json_document_peek(&walk.document) == '[';
        rc = walk.is_bare ? visit_events(&walk, err) : visit_object(&walk, err);
        if (!rc && !walk.has_events)
            rc = fail_without_events(&walk, err);
        if (!rc && is_last)
            remark_on_end(&walk);
        if (gs_json_document_close(&walk.document, err))
            rc = -1;
    }
    gs_stream_close(&stream);
    return rc;
}
