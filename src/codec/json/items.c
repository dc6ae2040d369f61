#include "codec/json/items.h"

#include "codec/json/skip.h"

enum {
    LONGEST_FIRST_KEY = 64
};

static bool has_first_key(const struct gs_json_visitor *visitor, const char *brace, const char *end)
{
    struct gs_slice text = { brace, gs_min_size((size_t)(end - brace), LONGEST_FIRST_KEY * 2) };
    struct gs_json json = gs_json_of(text);
    struct gs_slice key;

    return gs_json_object(&json) && gs_json_member(&json, &key) &&
           gs_is_one_of(key, visitor->first_keys);
}

/* The last byte before `at` that is no space, or 0. */
static char byte_before(const char *start, const char *at)
{
    while (at > start && gs_json_is_space(at[-1]))
        at--;
    return at > start ? at[-1] : '\0';
}

/* The next object with a first key that is no member's value, or NULL. */
static const char *next_start(const struct gs_json_visitor *visitor, const char *from,
                              const char *end)
{
    for (const char *at = from + 1; at < end; at++) {
        at = memchr(at, '{', (size_t)(end - at));
        if (!at)
            break;
        if (has_first_key(visitor, at, end) && byte_before(from, at) != ':')
            return at;
    }
    return NULL;
}

const char *gs_json_guess_item(const struct gs_json_visitor *visitor, const char *at,
                               const char *end)
{
    const char *start = at < end ? next_start(visitor, at, end) : NULL;

    return start ? start : end;
}

/* The first bracket that follows a closing brace, or NULL. */
static const char *array_end(const char *from, const char *end)
{
    for (const char *at = from; at < end; at++) {
        if (*at == ']' && byte_before(from, at) == '}')
            return at;
    }
    return NULL;
}

/* Where the array goes on after an item that is not whole; NULL if that is not in sight. */
static const char *end_of_damage(const struct gs_json_items *items, enum gs_json_state state)
{
    bool is_hopeless = items->is_final || items->end - items->at > GS_JSON_LARGEST_VALUE;

    if (state == GS_JSON_CUT_OFF && !is_hopeless)
        return NULL;

    const char *next = next_start(items->visitor, items->at, items->end), *closer = NULL;

    if (next && byte_before(items->at, next) == '[') {
        /* The file is cut off in an item that holds a list, whose objects are no items. */
        if (state == GS_JSON_CUT_OFF && items->is_final)
            return NULL;
        /* The first item of another array shows that this one has ended. */
        closer = array_end(items->at, next);
    }
    if (next)
        return closer ? closer : next;
    if (!items->is_final)
        return is_hopeless ? items->end : NULL;
    return state == GS_JSON_BROKEN ? array_end(items->at, items->end) : NULL;
}

static bool make_room(struct gs_json_items *items)
{
    return gs_vector_reserve(&items->found, items->found.count + 1) &&
           gs_vector_reserve(&items->records,
                             items->records.count + items->visitor->record_size + 1);
}

/* False if the item reaches beyond the text. */
static bool read_item(struct gs_json_items *items)
{
    const struct gs_json_visitor *visitor = items->visitor;
    struct gs_json json = { items->at, items->end, .is_at_value = true };
    char *record = items->records.items + items->records.count;
    const char *limit = items->is_wary ? next_start(visitor, items->at, items->end) : NULL;
    bool is_wanted = true;

    if (limit)
        json.end = limit;
    if (*items->at != '{')
        json.state = GS_JSON_BROKEN;
    else if (visitor->read)
        is_wanted = visitor->read(visitor->user, items->worker, &json, record);
    else
        gs_json_skip_brackets(&json);

    bool is_broken = json.state != GS_JSON_OK;
    const char *next =
        is_broken ? end_of_damage(items, limit ? GS_JSON_BROKEN : json.state) : json.at;

    if (!next)
        return false;
    items->is_wary |= json.state == GS_JSON_CUT_OFF;
    items->found.items[items->found.count] =
        (struct gs_json_found){ { items->at, (size_t)(next - items->at) }, is_broken };
    items->found.count += is_wanted || is_broken;
    items->records.count += is_wanted && !is_broken ? visitor->record_size : 0;
    items->at = next;
    return true;
}

bool gs_json_find_items(struct gs_json_items *items, const char *limit)
{
    for (items->stop = GS_JSON_STOP_BETWEEN_ITEMS; items->stop == GS_JSON_STOP_BETWEEN_ITEMS;) {
        const char *at = items->at;

        while (at < limit && (*at == ',' || gs_json_is_space(*at)))
            at++;
        items->at = at;
        if (at >= limit)
            break;
        if (!make_room(items))
            return false;
        if (*at == ']') {
            items->at++;
            items->stop = GS_JSON_STOP_AFTER_ARRAY;
        } else if (!read_item(items)) {
            items->stop = GS_JSON_STOP_AT_PARTIAL_ITEM;
        }
    }
    return true;
}

void gs_json_items_free(struct gs_json_items *items)
{
    gs_vector_free(&items->found);
    gs_vector_free(&items->records);
}
