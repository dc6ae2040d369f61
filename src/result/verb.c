#include "result/verb.h"

#include "base/text.h"

const struct gs_flag *gs_verb_flag(const struct gs_verb *verb, const char *name)
{
    for (const struct gs_flag *const *flag = verb->flags; flag && *flag; flag++) {
        if (strcmp((*flag)->name, name) == 0)
            return *flag;
    }
    return NULL;
}

const char *gs_call_text_at(const struct gs_call *call, const char *flag, size_t index)
{
    for (size_t i = 0; i < call->setting_count; i++) {
        if (strcmp(call->settings[i].name, flag) == 0 && index-- == 0)
            return call->settings[i].value;
    }
    return NULL;
}

bool gs_call_has(const struct gs_call *call, const char *flag)
{
    return gs_call_text_at(call, flag, 0) != NULL;
}

const char *gs_call_text(const struct gs_call *call, const char *flag)
{
    const struct gs_flag *declared = gs_verb_flag(call->verb, flag);
    const char *value = gs_call_text_at(call, flag, 0);

    return value || !declared ? value : declared->fallback;
}

int64_t gs_call_integer(const struct gs_call *call, const char *flag)
{
    int64_t value;

    return gs_parse_integer(gs_slice_of(gs_call_text(call, flag)), &value) ? value : GS_NONE;
}

static int check_setting(const struct gs_call *call, size_t index, struct gs_error *err)
{
    const struct gs_setting *setting = &call->settings[index];
    const struct gs_flag *flag = gs_verb_flag(call->verb, setting->name);

    if (!flag)
        return gs_fail(err, GS_ERROR_USAGE, "%s has no flag --%s", call->verb->name, setting->name);
    for (size_t i = 0; !flag->repeatable && i < index; i++) {
        if (strcmp(call->settings[i].name, flag->name) == 0)
            return gs_fail(err, GS_ERROR_USAGE, "--%s is given twice", flag->name);
    }
    if (flag->excludes && gs_call_has(call, flag->excludes))
        return gs_fail(err, GS_ERROR_USAGE, "--%s cannot be used with --%s", flag->name,
                       flag->excludes);
    if (flag->integer && gs_call_integer(call, flag->name) == GS_NONE)
        return gs_fail(err, GS_ERROR_USAGE, "--%s needs a whole number, not '%s'", flag->name,
                       setting->value);
    return 0;
}

static int check_call(const struct gs_call *call, struct gs_error *err)
{
    const struct gs_verb *verb = call->verb;

    if (verb->input && !gs_call_input(call))
        return gs_fail(err, GS_ERROR_USAGE, "%s needs a %s", verb->name, verb->input);
    if (verb->operand && !verb->operand_is_optional && !call->operand_count)
        return gs_fail(err, GS_ERROR_USAGE, "%s needs at least one %s", verb->name, verb->operand);
    if (!verb->operand && call->operand_count)
        return gs_fail(err, GS_ERROR_USAGE, "unexpected argument '%s'", call->operands[0]);
    if (verb->operand_is_single && call->operand_count > 1) {
        gs_error_set(err, 0, GS_ERROR_USAGE, "unexpected argument '%s'", call->operands[1]);
        return gs_hint(err, "Give one %s, in quotes if it has spaces.", verb->operand);
    }
    for (size_t i = 0; i < call->setting_count; i++) {
        if (check_setting(call, i, err))
            return -1;
    }
    for (const struct gs_flag *const *flag = verb->flags; flag && *flag; flag++) {
        if ((*flag)->required && !gs_call_has(call, (*flag)->name))
            return gs_fail(err, GS_ERROR_USAGE, "%s needs --%s %s", verb->name, (*flag)->name,
                           (*flag)->value);
    }
    return 0;
}

/* Makes the rows of short lists once before anything is printed. Damage that only they would meet
 * is then found while the verb can still run again. */
static void rehearse(const struct gs_shape *shape, const void *item, struct gs_arena *scratch)
{
    enum {
        MOST_ROWS = 4096
    };

    for (size_t i = 0; item && i < shape->field_count; i++) {
        const struct gs_field *field = &shape->fields[i];
        const void *value = (const char *)item + field->offset;
        const struct gs_list *list = value;

        if (field->type == GS_OBJECT)
            rehearse(field->shape, *(const void *const *)value, scratch);
        if (field->type != GS_OBJECTS || !list->fetch || list->count > MOST_ROWS)
            continue;
        for (size_t row = 0; row < list->count; row++) {
            gs_list_item(list, field->shape, row, scratch);
            gs_arena_reset(scratch);
        }
    }
}

static int run_once(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    result->source_kind = "gpuscope";
    result->source_version = GS_VERSION;
    result->command = call->verb->command;
    result->trace_kind = "unknown";
    result->trace_path = gs_call_input(call);
    result->data_shape = call->verb->data_shape;

    int rc = call->verb->run(call, result, err);
    struct gs_arena scratch = { 0 };

    rehearse(result->data_shape, rc ? NULL : result->data, &scratch);
    gs_arena_free(&scratch);

    gs_progress(&call->context, NULL, 0, 0);
    /* A failed check explains a failed run better than the run's own error does. */
    return gs_result_check(result, err) ? -1 : rc;
}

int gs_verb_run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    gs_result_init(result);
    if (check_call(call, err))
        return err->hint[0] ? -1 : gs_hint(err, "See gpuscope %s --help.", call->verb->name);
    if (run_once(call, result, err) == 0)
        return 0;
    if (!gs_error_is(err, GS_ERROR_TRY_AGAIN))
        return -1;
    gs_result_free(result);
    return run_once(call, result, err);
}
