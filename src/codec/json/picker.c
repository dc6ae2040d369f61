/* The layouts form a tree of steps. Each step is a stretch of fixed text and the value after it. */
#include "codec/json/picker.h"

#include "codec/json/skip_loops.h"

enum {
    MOST_STEPS = 4096,
    MOST_ALTERNATIVES = 32,
    MOST_VALUES = 96, /* in a layout */
    NO_STEP = 0,      /* the root follows nothing, so its number is free */
};

enum sequel {
    WORD,
    STRING,
    BRACKETS,
    MORE_TEXT,
    END,
};

struct gs_json_step {
    char text[GS_SIGHT]; /* ends with the quote or bracket that opens the value */
    uint32_t unused;     /* a bit for each byte after the text */
    uint8_t size, sequel, field;
    uint16_t next, alternative;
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

/* Finds the step among those that may follow `*after`, or adds it, and moves there. */
static bool learn_step(struct gs_json_picker *picker, size_t *after, struct gs_json_step step)
{
    size_t last = NO_STEP, count = 0;

    for (size_t at = picker->steps.items[*after].next; at != NO_STEP; count++) {
        const struct gs_json_step *known = &picker->steps.items[at];

        if (known->size == step.size && known->sequel == step.sequel &&
            memcmp(known->text, step.text, step.size) == 0) {
            *after = at;
            return true;
        }
        last = at;
        at = known->alternative;
    }
    if (count == MOST_ALTERNATIVES || !gs_vector_push(&picker->steps, step))
        return false;

    uint16_t added = (uint16_t)(picker->steps.count - 1);

    if (last == NO_STEP)
        picker->steps.items[*after].next = added;
    else
        picker->steps.items[last].alternative = added;
    *after = added;
    return true;
}

static bool learn_text(struct gs_json_picker *picker, size_t *after, const char *text, size_t size,
                       struct gs_json_step last)
{
    for (; size >= GS_SIGHT; text += GS_SIGHT, size -= GS_SIGHT) {
        struct gs_json_step part = { .size = GS_SIGHT, .sequel = MORE_TEXT };

        memcpy(part.text, text, GS_SIGHT);
        if (picker->steps.count > MOST_STEPS || !learn_step(picker, after, part))
            return false;
    }
    memcpy(last.text, text, size);
    last.size = (uint8_t)size;
    last.unused = UINT32_MAX << size;
    return learn_step(picker, after, last);
}

static void learn(struct gs_json_picker *picker, const struct parse *parse, size_t size)
{
    size_t after = 0, done = 0;

    if (picker->steps.count > MOST_STEPS)
        picker->steps.count = 0;
    if (parse->value_count > MOST_VALUES || !gs_vector_extend(&picker->steps, 1))
        return;
    for (size_t i = 0; i < parse->value_count; i++) {
        struct value value = parse->values[i];
        char first = parse->start[value.place.at];
        enum sequel sequel = first == '"' ? STRING : first == '[' || first == '{' ? BRACKETS : WORD;

        if (!learn_text(picker, &after, parse->start + done,
                        value.place.at + (sequel != WORD) - done,
                        (struct gs_json_step){ .sequel = sequel, .field = value.field }))
            return;
        done = value.place.at + value.place.size;
    }
    learn_text(picker, &after, parse->start + done, size - done,
               (struct gs_json_step){ .sequel = END, .fields = parse->fields });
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

/* Of the bytes that make up nearly all words. Any other then fails to match the next step. */
GS_ALWAYS_INLINE size_t word_size(const char *at, struct gs_byte_tests tests)
{
    uint32_t bytes = tests.within(at, '-', '9') | tests.within(at, 'a', 'z');

    return (size_t)__builtin_ctzll(~(uint64_t)bytes);
}

/* The end of the string or brackets that open just before `at`, or NULL. */
GS_ALWAYS_INLINE const char *value_end(const char *at, const char *end, enum sequel sequel,
                                       struct gs_byte_tests tests)
{
    struct gs_json json = { at - 1, end };

    if (sequel == STRING) {
        uint32_t quotes = tests.equal(at, '"');

        if (quotes && !(tests.equal(at, '\\') & (quotes - 1)))
            return at + __builtin_ctz(quotes) + 1;
        skip_string(&json, tests);
    } else {
        skip_brackets(&json, tests);
    }
    return json.state == GS_JSON_OK ? json.at : NULL;
}

GS_ALWAYS_INLINE uint64_t pick(struct gs_json_picker *picker, struct gs_json *json,
                               struct gs_json_place *places, struct gs_byte_tests tests)
{
    const struct gs_json_step *steps = picker->steps.items;
    const char *start = json->at, *at = start, *end = json->end;

    for (size_t number = steps ? steps->next : NO_STEP; number != NO_STEP;) {
        const struct gs_json_step *step = &steps[number];

        if (GS_UNLIKELY(end - at < 2 * GS_SIGHT))
            break;
        if ((tests.same(at, step->text) | step->unused) != UINT32_MAX) {
            number = step->alternative;
            continue;
        }

        const char *value = at + step->size;

        if (step->sequel == WORD) {
            size_t size = word_size(value, tests);

            if (GS_UNLIKELY(!size)) {
                number = step->alternative;
                continue;
            }
            at = value + size;
        } else if (step->sequel == END) {
            json->at = value;
            json->is_at_value = false;
            json->needs_comma = true;
            return step->fields;
        } else if (step->sequel == MORE_TEXT) {
            at = value;
        } else if (!(at = value_end(value--, end, step->sequel, tests))) {
            break;
        }
        places[step->field] =
            (struct gs_json_place){ (uint32_t)(value - start), (uint32_t)(at - value) };
        number = step->next;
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
    gs_vector_free(&picker->steps);
}
