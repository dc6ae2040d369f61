/* One value in the units that people read. */
#include <inttypes.h>
#include <math.h>

#include "output/json.h"
#include "output/units.h"
#include "output/view.h"

static void add_timestamp(struct gs_sink *sink, int64_t ns, int64_t origin_ns)
{
    const uint64_t second = 1000000000;
    int64_t shown = 0;
    bool is_relative = origin_ns != GS_NONE && !__builtin_sub_overflow(ns, origin_ns, &shown);
    char text[32];

    if (!is_relative) {
        shown = ns;
        gs_sink_char(sink, '@');
    }
    if (shown < 0 || is_relative)
        gs_sink_char(sink, shown < 0 ? '-' : '+');

    uint64_t magnitude = shown < 0 ? -(uint64_t)shown : (uint64_t)shown;

    snprintf(text, sizeof(text), "%" PRIu64 ".%09" PRIu64 "s", magnitude / second,
             magnitude % second);
    gs_sink_text(sink, text);
}

static void add_integer(struct gs_page *page, enum gs_type type, int64_t value)
{
    if (value == GS_NONE)
        gs_sink_char(&page->value, '-');
    else if (type == GS_QUANTITY)
        gs_sink_text(&page->value, gs_human_count(value).text);
    else if (type == GS_DURATION)
        gs_sink_text(&page->value, gs_human_duration(value).text);
    else if (type == GS_BYTES)
        gs_sink_text(&page->value, gs_human_bytes(value).text);
    else if (type == GS_TIMESTAMP)
        add_timestamp(&page->value, value, page->origin_ns);
    else
        gs_sink_integer(&page->value, value);
}

/* Rounding never makes a little look like nothing, or most look like all. */
static struct gs_words percent_in_words(double percent)
{
    struct gs_words words;

    if (percent > 0 && percent < 0.05)
        return (struct gs_words){ "<0.1%" };
    if (percent >= 99.95 && percent < 100 - 1e-9)
        return (struct gs_words){ ">99.9%" };
    snprintf(words.text, sizeof(words.text), "%.1f%%", percent);
    return words;
}

static struct gs_words real_in_words(enum gs_type type, double value)
{
    struct gs_words words;
    double size = fabs(value);

    if (size >= 1e18 || (type == GS_REAL && size > 0 && size < 0.1))
        snprintf(words.text, sizeof(words.text), "%.2g", value);
    else if (type == GS_REAL_DURATION)
        words = gs_human_duration(llround(value));
    else if (type != GS_REAL)
        words = percent_in_words(type == GS_RATIO ? value * 100 : value);
    else if (size >= 999.995)
        words = gs_human_count(llround(value));
    else
        snprintf(words.text, sizeof(words.text), "%.2f", value);
    return words;
}

/* Two times are a window, three numbers a grid or block, and any others a plain list. */
static void add_integers(struct gs_page *page, const char *name, const struct gs_list *list)
{
    bool is_window = list->count == 2 && gs_ends_with(name, "_ns");
    const char *separator =
        list->count == 3 && (strstr(name, "grid") || strstr(name, "block")) ? "x" : ", ";

    for (size_t i = 0; i < list->count; i++) {
        if (i)
            gs_sink_text(&page->value, is_window ? " to " : separator);
        add_integer(page, is_window ? GS_TIMESTAMP : GS_INTEGER, ((const int64_t *)list->items)[i]);
    }
}

static void add_texts(struct gs_sink *sink, const struct gs_list *list)
{
    const char *const *texts = list->items;

    for (size_t i = 0; i < list->count; i++) {
        if (i)
            gs_sink_text(sink, ", ");
        gs_sink_text(sink, texts[i] ? texts[i] : "-");
    }
}

/* Its unit is unknown, so a real keeps its whole part and at least six digits. */
static struct gs_slice variant_in_words(struct gs_page *page, const struct gs_field *variant,
                                        const void *holder)
{
    struct gs_field field = gs_variant_field(variant, holder);

    if (gs_field_is_missing(&field, holder))
        return gs_slice_of("-");
    if (!gs_type_is_real(field.type))
        return gs_value_in_words(page, &field, holder);

    double value = *(const double *)gs_field_value(&field, holder);
    char text[32];

    snprintf(text, sizeof(text), fabs(value) >= 1e4 && fabs(value) < 1e19 ? "%.1f" : "%.6g", value);
    page->value.size = 0;
    gs_sink_text(&page->value, text);
    return gs_sink_content(&page->value);
}

struct gs_slice gs_value_in_words(struct gs_page *page, const struct gs_field *field,
                                  const void *holder)
{
    const void *value = gs_field_value(field, holder);
    const struct gs_list *list = value;

    if (field->type == GS_VARIANT)
        return variant_in_words(page, field, holder);
    if (gs_type_is_text(field->type))
        return gs_slice_of(*(const char *const *)value);
    if (field->type == GS_BOOLEAN)
        return gs_slice_of(*(const int64_t *)value ? "yes" : "no");
    page->value.size = 0;
    if (gs_type_is_integer(field->type))
        add_integer(page, field->type, *(const int64_t *)value);
    else if (gs_type_is_real(field->type))
        gs_sink_text(&page->value, real_in_words(field->type, *(const double *)value).text);
    else if (!list->count)
        gs_sink_text(&page->value, "none");
    else if (field->type == GS_INTEGERS)
        add_integers(page, field->name, list);
    else if (field->type == GS_TEXTS)
        add_texts(&page->value, list);
    else if (field->type == GS_OBJECTS)
        add_integer(page, GS_QUANTITY, (int64_t)list->count);
    else
        gs_json_put_field(&(struct gs_json_writer){ &page->value }, field, holder);
    return gs_sink_content(&page->value);
}
