/* What `export --to chrome` wrote. The restorer knows its arguments; this only lists them. */
#include "import/chrome/reader.h"
#include "import/tables/restorer.h"

enum {
    MOST_ARGUMENTS = 64
};

struct arguments {
    struct chrome_worker *worker;
    size_t count;
    struct gs_restored_argument items[MOST_ARGUMENTS];
};

/* Lasts until the next event. */
static struct gs_slice text_of(struct chrome_worker *worker, struct gs_slice value)
{
    struct gs_slice text = gs_json_text(value, &worker->scratch);

    if (text.data && text.data == worker->scratch.data)
        text.data = gs_arena_copy(&worker->texts, text.data, text.size);
    return text;
}

static void add(struct arguments *arguments, struct gs_slice name, struct gs_slice value)
{
    struct gs_slice text = text_of(arguments->worker, value);

    if (text.data && arguments->count < MOST_ARGUMENTS)
        arguments->items[arguments->count++] =
            (struct gs_restored_argument){ name, { text, GS_NONE, NAN } };
}

static void add_members(struct arguments *arguments, struct gs_slice object)
{
    struct gs_json json = gs_json_of(object);
    struct gs_slice name;

    if (!gs_json_object(&json))
        return;
    while (gs_json_member(&json, &name)) {
        if (gs_json_peek(&json) != '[') {
            add(arguments, name, gs_json_value(&json));
        } else if (gs_json_array(&json)) {
            while (gs_json_element(&json))
                add(arguments, name, gs_json_value(&json));
        }
    }
}

int chrome_restore(struct chrome_worker *worker, const struct chrome_event *event,
                   struct gs_error *err)
{
    struct arguments arguments;

    arguments.worker = worker;
    arguments.count = 0;
    gs_arena_reset(&worker->texts);
    /* Viewers draw each of a counter's args, so its other fields stand apart. */
    add_members(&arguments,
                gs_json_find(event->text, chrome_phase(event) == 'C' ? "fields" : "args"));

    struct gs_restored_event restored = {
        chrome_word(event, CHROME_CATEGORY),
        text_of(worker, chrome_value(event, CHROME_NAME)),
        chrome_time(event, CHROME_TIME),
        chrome_time(event, CHROME_DURATION),
        arguments.items,
        arguments.count,
    };

    if (worker->scratch.failed || worker->texts.failed)
        return gs_fail_memory(err);
    return gs_restore_event(worker->reader->restorer, worker->emitter->worker, &restored, err);
}
