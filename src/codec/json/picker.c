/* The layouts form a tree of steps. Each step is a stretch of fixed text and the value after it. */
#include "codec/json/picker.h"

#include <stdlib.h>

#include "codec/json/bytes.h"
#include "codec/json/skip.h"

enum {
    MOST_STEPS = 4096, /* then all is forgotten */
    MOST_ALTERNATIVES = 32,
    LOOKAHEAD = 3 * GS_SIGHT, /* a step's text, and then its value */
    MOST_VALUES = 96,         /* in a layout */
};

enum sequel {
    WORD,
    STRING,
    BRACKETS,
    MORE_TEXT,
    END,
};

struct gs_json_step {
    _Alignas(64) char text[GS_SIGHT]; /* ends with the quote or bracket that opens the value */
    uint32_t unused;                  /* a bit for each byte after the text */
    uint8_t size, sequel, field;
    struct gs_json_step *next, *alternative;
    uint64_t fields; /* of the whole object, at its END */
};

struct value {
    struct gs_json_place place;
    uint8_t field;
};

/* An object as the parser found it. */
struct parse {
    const char *start;
    uint64_t fields;
    struct gs_json_place *places;
    size_t value_count;
    struct value values[MOST_VALUES];
};

static uint8_t field_of(const struct gs_json_picker *picker, struct gs_slice key, bool is_inner)
{
    for (size_t i = 0; key.size && i < picker->choice_count; i++) {
        const struct gs_json_choice *choice = &picker->choices[i];

        if (choice->is_inner == is_inner && choice->key[0] == key.data[0] &&
            gs_slice_is(key, choice->key))
            return choice->field;
    }
    return 0;
}

static void parse_members(const struct gs_json_picker *picker, struct gs_json *json, bool is_inner,
                          struct parse *parse)
{
    struct gs_slice key;

    while (gs_json_member(json, &key)) {
        if (!is_inner && gs_slice_is(key, picker->inner_key) && gs_json_peek(json) == '{') {
            gs_json_object(json);
            parse_members(picker, json, true, parse);
            continue;
        }

        struct gs_slice text = gs_json_value(json);

        if (!text.data)
            continue;

        struct value value = { { (uint32_t)(text.data - parse->start), (uint32_t)text.size },
                               field_of(picker, key, is_inner) };

        parse->places[value.field] = value.place;
        parse->fields |= (UINT64_C(1) << value.field) & ~UINT64_C(1);
        if (parse->value_count++ < MOST_VALUES)
            parse->values[parse->value_count - 1] = value;
    }
}

/* Finds the step among the alternatives at `link`, or adds it. Returns the link to those that
 * follow it, or NULL if there is no room. */
static struct gs_json_step **learn_step(struct gs_json_picker *picker, struct gs_json_step **link,
                                        const struct gs_json_step *step)
{
    for (size_t count = 0; *link; link = &(*link)->alternative) {
        if ((*link)->size == step->size && (*link)->sequel == step->sequel &&
            memcmp((*link)->text, step->text, step->size) == 0)
            return &(*link)->next;
        if (++count == MOST_ALTERNATIVES)
            return NULL;
    }
    if (picker->step_count == MOST_STEPS)
        return NULL;
    *link = &picker->steps[picker->step_count++];
    **link = *step;
    return &(*link)->next;
}

static struct gs_json_step **learn_text(struct gs_json_picker *picker, struct gs_json_step **link,
                                        struct gs_slice text, struct gs_json_step *last)
{
    for (; link && text.size >= GS_SIGHT; text.data += GS_SIGHT, text.size -= GS_SIGHT) {
        struct gs_json_step part = { .size = GS_SIGHT, .sequel = MORE_TEXT };

        memcpy(part.text, text.data, GS_SIGHT);
        link = learn_step(picker, link, &part);
    }
    if (!link)
        return NULL;
    memcpy(last->text, text.data, text.size);
    last->size = (uint8_t)text.size;
    last->unused = UINT32_MAX << text.size;
    return learn_step(picker, link, last);
}

static void learn(struct gs_json_picker *picker, const struct parse *parse, size_t size)
{
    struct gs_json_step **link = &picker->first;
    size_t done = 0;

    if (!picker->steps)
        picker->steps = aligned_alloc(sizeof(*picker->steps), MOST_STEPS * sizeof(*picker->steps));
    if (!picker->steps || parse->value_count > MOST_VALUES)
        return;
    if (picker->step_count == MOST_STEPS) {
        picker->step_count = 0;
        picker->first = NULL;
    }
    for (size_t i = 0; i < parse->value_count; i++) {
        struct value value = parse->values[i];
        char first = parse->start[value.place.at];
        enum sequel sequel = first == '"' ? STRING : first == '[' || first == '{' ? BRACKETS : WORD;
        struct gs_slice text = { parse->start + done, value.place.at + (sequel != WORD) - done };

        link = learn_text(picker, link, text,
                          &(struct gs_json_step){ .sequel = sequel, .field = value.field });
        done = value.place.at + value.place.size;
    }
    learn_text(picker, link, (struct gs_slice){ parse->start + done, size - done },
               &(struct gs_json_step){ .sequel = END, .fields = parse->fields });
}

static uint64_t parse_object(struct gs_json_picker *picker, struct gs_json *json,
                             struct gs_json_place *places)
{
    struct parse parse;

    parse.start = json->at;
    parse.fields = parse.value_count = 0;
    parse.places = places;
    if (!gs_json_object(json))
        return 0;
    parse_members(picker, json, false, &parse);
    if (json->state == GS_JSON_OK)
        learn(picker, &parse, (size_t)(json->at - parse.start));
    return parse.fields;
}

/* Nearly all words are numbers, true, false or null. Any other fails to match the next step. */
GS_ALWAYS_INLINE size_t word_size(const char *at, struct gs_byte_tests tests)
{
    size_t size = (size_t)__builtin_ctzll(~(uint64_t)tests.within(at, '-', '9'));

    return GS_UNLIKELY(!size) ? (size_t)__builtin_ctzll(~(uint64_t)tests.within(at, 'a', 'z'))
                              : size;
}

/* Of the string that opens just before `at`; 0 if it has an escape or comes near the end. */
GS_ALWAYS_INLINE size_t plain_string_size(const char *at, const char *last,
                                          struct gs_byte_tests tests)
{
    for (size_t size = 0;; size += GS_SIGHT) {
        uint32_t quotes = tests.equal(at + size, '"');

        if (GS_UNLIKELY(tests.equal(at + size, '\\') & (quotes - 1)))
            return 0;
        if (quotes)
            return size + (size_t)__builtin_ctz(quotes) + 2;
        if (at + size > last)
            return 0;
    }
}

/* Of the list that opens just before `at`, if it is short, holds only words and lists or only plain
 * strings, and so needs no general skip; else 0. */
GS_ALWAYS_INLINE size_t short_list_size(const char *at, struct gs_byte_tests tests)
{
    uint64_t closers = gs_test64(tests.bracket, at, ']'), quotes = gs_test64(tests.equal, at, '"');
    uint64_t openers = gs_test64(tests.bracket, at, '['), last = closers & -closers;

    if (quotes & (last - 1)) {
        uint64_t inside = last - 1, string_ends = quotes & inside & ~gs_running_parity(quotes);
        uint64_t faults = ((openers | gs_test64(tests.equal, at, '\\')) & inside) |
                          (string_ends << 1 & ~(gs_test64(tests.equal, at, ',') | last));

        if (faults || __builtin_parityll(quotes & inside))
            return 0;
    } else if (openers & (last - 1)) {
        /* While inner lists do not nest, their brackets take turns. */
        uint64_t odd = gs_running_parity(openers | closers);

        last = closers & odd & -(closers & odd);
        if (((openers & ~odd) | quotes) & (last - 1))
            return 0;
    }
    return last ? (size_t)__builtin_ctzll(last) + 2 : 0;
}

/* 0 if the string or brackets are not whole. */
static size_t any_size(const char *opener, const char *end)
{
    struct gs_json json = { opener, end };

    if (*opener == '"')
        gs_json_skip_string(&json);
    else
        gs_json_skip_brackets(&json);
    return (size_t)(json.at - opener);
}

GS_ALWAYS_INLINE uint64_t pick(struct gs_json_picker *picker, struct gs_json *json,
                               struct gs_json_place *places, struct gs_byte_tests tests)
{
    const char *start = json->at, *at = start;

    if (json->end - start < LOOKAHEAD)
        return parse_object(picker, json, places);

    const char *last = json->end - LOOKAHEAD;

    for (const struct gs_json_step *step = picker->first; step && at <= last;) {
        if (GS_UNLIKELY((tests.same(at, step->text) | step->unused) != UINT32_MAX)) {
            step = step->alternative;
            continue;
        }

        const char *value = at + step->size;
        size_t size;

        if (step->sequel == WORD) {
            size = word_size(value, tests);
        } else if (step->sequel <= BRACKETS) {
            size = step->sequel == STRING ? plain_string_size(value, last, tests)
                                          : short_list_size(value, tests);
            value--;
            if (GS_UNLIKELY(!size))
                size = any_size(value, json->end);
        } else if (step->sequel == MORE_TEXT) {
            at = value;
            step = step->next;
            continue;
        } else {
            json->at = value;
            json->is_at_value = false;
            json->needs_comma = true;
            return step->fields;
        }
        if (GS_UNLIKELY(!size)) {
            step = step->alternative;
            continue;
        }
        places[step->field] = (struct gs_json_place){ (uint32_t)(value - start), (uint32_t)size };
        at = value + size;
        step = step->next;
    }
    return parse_object(picker, json, places);
}

GS_TARGET_AVX2 static uint64_t pick_avx2(struct gs_json_picker *picker, struct gs_json *json,
                                         struct gs_json_place *places)
{
    return pick(picker, json, places, GS_AVX2_TESTS);
}

__attribute__((noinline)) static uint64_t
pick_portable(struct gs_json_picker *picker, struct gs_json *json, struct gs_json_place *places)
{
    return pick(picker, json, places, GS_PORTABLE_TESTS);
}

uint64_t gs_json_pick(struct gs_json_picker *picker, struct gs_json *json,
                      struct gs_json_place *places)
{
    return gs_cpu_has_avx2() ? pick_avx2(picker, json, places)
                             : pick_portable(picker, json, places);
}

void gs_json_picker_free(struct gs_json_picker *picker)
{
    free(picker->steps);
}
