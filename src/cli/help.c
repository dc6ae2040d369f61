#include "cli/help.h"

#include "cli/arguments.h"
#include "verbs/verbs.h"

enum {
    WIDEST_HELP = 100,
    TERM_INDENT = 2,
    VERB_MEANING_INDENT = 16,
    FLAG_MEANING_INDENT = 24,
};

struct help {
    struct gs_sink out;
    struct gs_terminal terminal;
    struct gs_buffer term, meaning;
};

static const struct gs_example first_examples[] = {
    { "An overview of a trace", "trace.sqlite" },
    { "The kernels that take the most time", "stats trace.sqlite --type kernel --limit 10" },
    { "The flags of a verb, with examples", "help gaps" },
    { NULL },
};

static void write_heading(struct help *help, const char *heading)
{
    gs_sink_char(&help->out, '\n');
    gs_display_style(&help->out, help->terminal, GS_STYLE_BOLD);
    gs_sink_text(&help->out, heading);
    gs_display_style(&help->out, help->terminal, GS_STYLE_PLAIN);
    gs_sink_char(&help->out, '\n');
}

static void write_definition(struct help *help, const char *term, const char *meaning,
                             size_t indent)
{
    size_t used = TERM_INDENT + strlen(term);

    gs_sink_spaces(&help->out, TERM_INDENT);
    gs_sink_text(&help->out, term);
    if (used + 2 > indent) {
        gs_sink_char(&help->out, '\n');
        used = 0;
    }
    gs_sink_spaces(&help->out, indent - used);
    gs_display_prose(&help->out, meaning, indent, help->terminal.width);
}

static void write_flags(struct help *help, const char *heading, const struct gs_flag *const *flags)
{
    if (flags && *flags)
        write_heading(help, heading);
    for (; flags && *flags; flags++) {
        const struct gs_flag *flag = *flags;

        gs_buffer_clear(&help->term);
        if (flag->letter)
            gs_buffer_printf(&help->term, "-%c, ", flag->letter);
        gs_buffer_printf(&help->term, "--%s", flag->name);
        if (flag->value)
            gs_buffer_printf(&help->term, " %s", flag->value);
        gs_buffer_clear(&help->meaning);
        gs_buffer_add_text(&help->meaning, flag->help);
        if (flag->required)
            gs_buffer_add_text(&help->meaning, " (required)");
        if (flag->fallback)
            gs_buffer_printf(&help->meaning, " (default: %s)", flag->fallback);
        write_definition(help, gs_buffer_text(&help->term), gs_buffer_text(&help->meaning),
                         FLAG_MEANING_INDENT);
    }
}

static void write_examples(struct help *help, const struct gs_example *example)
{
    if (example && example->purpose)
        write_heading(help, "Examples");
    for (; example && example->purpose; example++) {
        gs_sink_spaces(&help->out, TERM_INDENT);
        gs_display_style(&help->out, help->terminal, GS_STYLE_DIM);
        gs_display_prose(&help->out, example->purpose, TERM_INDENT, help->terminal.width);
        gs_display_style(&help->out, help->terminal, GS_STYLE_PLAIN);
        gs_sink_text(&help->out, "    gpuscope ");
        gs_sink_text(&help->out, example->arguments);
        gs_sink_char(&help->out, '\n');
    }
}

static void write_usage(struct help *help, const struct gs_verb *verb)
{
    struct gs_buffer *line = &help->term;

    gs_buffer_printf(line, "  gpuscope %s", verb->name);
    if (verb->input)
        gs_buffer_printf(line, " %s...", verb->input);
    if (verb->operand)
        gs_buffer_printf(line, " %s...", verb->operand);
    for (const struct gs_flag *const *flag = verb->flags; flag && *flag; flag++) {
        if ((*flag)->required && (*flag)->letter)
            gs_buffer_printf(line, " -%c %s", (*flag)->letter, (*flag)->value);
        else if ((*flag)->required)
            gs_buffer_printf(line, " --%s %s", (*flag)->name, (*flag)->value);
    }
    gs_buffer_add_text(line, " [flags]\n");
    write_heading(help, "Usage");
    gs_sink_text(&help->out, gs_buffer_text(line));
}

static void write_verb_help(struct help *help, const struct gs_verb *verb)
{
    gs_display_prose(&help->out, verb->summary, 0, help->terminal.width);
    write_usage(help, verb);
    if (verb->description) {
        gs_sink_char(&help->out, '\n');
        gs_display_prose(&help->out, verb->description, 0, help->terminal.width);
    }
    write_flags(help, "Flags", verb->flags);
    write_flags(help, "Flags of every verb", gs_global_flags);
    write_examples(help, verb->examples);
}

static void write_program_help(struct help *help)
{
    gs_sink_text(&help->out, "gpuscope tells why a GPU program is slow.\n");
    write_heading(help, "Usage");
    gs_sink_text(&help->out, "  gpuscope TRACE\n  gpuscope VERB TRACE [flags]\n");
    write_heading(help, "Verbs");
    for (size_t i = 0; gs_verbs[i]; i++)
        write_definition(help, gs_verbs[i]->name, gs_verbs[i]->summary, VERB_MEANING_INDENT);
    write_flags(help, "Flags of every verb", gs_global_flags);
    write_examples(help, first_examples);
}

int gs_write_help(FILE *file, const struct gs_verb *verb, struct gs_terminal terminal,
                  struct gs_error *err)
{
    struct help help = { { file }, { gs_min_size(terminal.width, WIDEST_HELP), terminal.styled } };

    if (verb)
        write_verb_help(&help, verb);
    else
        write_program_help(&help);
    if (help.term.failed || help.meaning.failed)
        gs_sink_fail_memory(&help.out);
    gs_buffer_free(&help.term);
    gs_buffer_free(&help.meaning);
    return gs_sink_finish(&help.out, err);
}
