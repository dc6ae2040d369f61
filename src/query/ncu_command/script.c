/* The bash script. Every word of it that comes from a trace is quoted, or lies in a comment. */
#include "base/text.h"
#include "query/ncu_command/plan.h"

/* The bytes of the control character here, or 0. Some terminals act on U+0080 to U+009F too. */
static size_t control_size(const char *text)
{
    const unsigned char *at = (const unsigned char *)text;

    return at[0] < ' ' || at[0] == 0x7F ? 1 : at[0] == 0xC2 && at[1] < 0xA0 && at[1] ? 2 : 0;
}

/* Control characters are spelt out, so that the script is safe to print and to paste. */
static void add_word(struct gs_buffer *out, const char *word)
{
    const char *at = word;

    while (*at && !control_size(at))
        at++;
    if (!*at) {
        gs_shell_quote(out, word);
        return;
    }
    gs_buffer_add_text(out, "$'");
    for (at = word; *at; at++) {
        if ((unsigned char)*at < ' ' || (unsigned char)*at > '~' || *at == '\'' || *at == '\\')
            gs_buffer_printf(out, "\\%03o", (unsigned char)*at);
        else
            gs_buffer_add_char(out, *at);
    }
    gs_buffer_add_char(out, '\'');
}

static void add_comment(struct gs_buffer *out, const char *prefix, const char *text)
{
    gs_buffer_printf(out, "# %s", prefix);
    for (; *text; text += gs_max_size(control_size(text), 1))
        gs_buffer_add(out, control_size(text) ? " " : text, 1);
    gs_buffer_add_char(out, '\n');
}

const char *gs_plan_line(const struct gs_plan *plan, const struct gs_word_list *words)
{
    struct gs_buffer out = { 0 };

    for (size_t i = 0; i < words->count; i++) {
        gs_buffer_add_text(&out, i ? " " : "");
        add_word(&out, words->items[i]);
    }
    return gs_buffer_finish(&out, plan->query->arena);
}

static void add_preamble(const struct gs_plan *plan, const char *tool, struct gs_buffer *out)
{
    const char *folder = plan->launch ? plan->launch->working_dir : NULL;

    if (!plan->launch)
        gs_buffer_add_text(out, "if [ $# -eq 0 ]; then\n"
                                "  echo \"usage: $0 " GS_COMMAND_PLACE " [ARGUMENT...]\" >&2\n"
                                "  exit 2\n"
                                "fi\n");
    /* The recorded PATH need not lead to the profiler. */
    gs_buffer_printf(out, "profiler=$(command -v %s || echo %s)\n", tool, tool);
    if (!folder)
        return;
    /* Without the dot, "-" and CDPATH would lead elsewhere. */
    gs_buffer_add_text(out, folder[0] == '/' ? "cd -- " : "cd -- ./");
    add_word(out, folder);
    gs_buffer_add_char(out, '\n');
}

const char *gs_plan_script(const struct gs_plan *plan, const struct gs_word_list *tool,
                           const char *remark)
{
    struct gs_buffer out = { 0 };

    gs_buffer_add_text(&out, "#!/usr/bin/env bash\nset -euo pipefail\n");
    for (size_t i = 0; i < plan->warnings.count; i++)
        add_comment(&out, "WARNING: ", plan->warnings.items[i]);
    if (remark)
        add_comment(&out, "", remark);
    add_preamble(plan, tool->items[0], &out);
    gs_buffer_add_text(&out, "\nexec env");
    for (size_t i = 0; i < plan->assignments.count; i++) {
        gs_buffer_add_text(&out, " \\\n  ");
        add_word(&out, plan->assignments.items[i]);
    }
    gs_buffer_add_text(&out, " \\\n  \"$profiler\"");
    for (size_t i = 1; i < tool->count; i++) {
        gs_buffer_add_text(&out, gs_starts_with(tool->items[i], "--") ? " \\\n  " : " ");
        add_word(&out, tool->items[i]);
    }
    for (size_t i = 0; plan->launch && i < plan->command.count; i++) {
        gs_buffer_add_char(&out, ' ');
        add_word(&out, plan->command.items[i]);
    }
    gs_buffer_add_text(&out, plan->launch ? "\n" : " \"$@\"\n");
    return gs_buffer_finish(&out, plan->query->arena);
}
