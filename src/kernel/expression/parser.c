/* Recursive descent, with Python's precedence. After an error the text counts as ended, so every
 * rule unwinds without a check of its own. */
#include "kernel/expression/parser.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "kernel/expression/functions.h"

struct parser {
    const struct gs_syntax *syntax;
    struct gs_expr_program *program;
    const char *start, *at, *end; /* `at` is never on white space */
    uint32_t pass;
    size_t depth;
    struct gs_syntax_error *error;
    bool has_failed;
};

static gs_expr parse_choice(struct parser *parser);
static gs_expr parse_signed(struct parser *parser);

GS_PRINTF(3, 4) static gs_expr fail(struct parser *parser, const char *at, const char *format, ...)
{
    va_list arguments;

    if (!parser->has_failed) {
        va_start(arguments, format);
        /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized) */
        vsnprintf(parser->error->message, sizeof(parser->error->message), format, arguments);
        va_end(arguments);
        parser->error->offset = (size_t)(at - parser->start);
    }
    parser->has_failed = true;
    parser->at = parser->end;
    return GS_EXPR_NONE;
}

static gs_expr fail_expecting(struct parser *parser, const char *what)
{
    size_t size = 0;

    if (parser->at == parser->end)
        return fail(parser, parser->at, "the expression ends where %s should follow", what);
    while (size < 24 && parser->at + size < parser->end && (unsigned char)parser->at[size] >= ' ' &&
           (unsigned char)parser->at[size] < 0x7F)
        size++;
    if (!size)
        return fail(parser, parser->at, "expected %s, not the byte 0x%02X", what,
                    (unsigned char)*parser->at);
    return fail(parser, parser->at, "expected %s at '%.*s'", what, (int)size, parser->at);
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_';
}

static void advance(struct parser *parser, size_t size)
{
    const char *at = parser->at + size;

    while (at < parser->end && (*at == ' ' || (*at >= '\t' && *at <= '\r')))
        at++;
    parser->at = at;
}

static char peek(const struct parser *parser, size_t ahead)
{
    return (char)(ahead < (size_t)(parser->end - parser->at) ? parser->at[ahead] : 0);
}

/* A word must not be the start of a longer one. */
static inline bool take(struct parser *parser, const char *token)
{
    size_t size = 0;

    for (; token[size]; size++) {
        if (peek(parser, size) != token[size])
            return false;
    }
    if (is_letter(token[0]) && (is_letter(peek(parser, size)) || is_digit(peek(parser, size))))
        return false;
    advance(parser, size);
    return true;
}

static void expect(struct parser *parser, const char *token, const char *what)
{
    if (!take(parser, token))
        fail_expecting(parser, what);
}

static struct gs_slice take_name(struct parser *parser)
{
    struct gs_slice name = { parser->at, 0 };

    while (is_letter(peek(parser, name.size)) || is_digit(peek(parser, name.size)))
        name.size++;
    advance(parser, name.size);
    return name;
}

static gs_expr combine(struct parser *parser, enum gs_op op, gs_expr a, gs_expr b)
{
    return gs_expr_make(parser->program, op, a, b, 0);
}

static gs_expr parse_number(struct parser *parser)
{
    char text[64], *end;
    size_t size = 0;
    uint64_t whole = 0;

    for (; size < 15 && is_digit(peek(parser, size)); size++)
        whole = whole * 10 + (uint64_t)(peek(parser, size) - '0');

    char next = peek(parser, size);

    if (!is_digit(next) && !is_letter(next) && next != '.') {
        advance(parser, size);
        return gs_expr_number(parser->program, (double)whole);
    }
    size = gs_min_size(sizeof(text) - 1, (size_t)(parser->end - parser->at));
    memcpy(text, parser->at, size);
    text[size] = '\0';

    double number = strtod(text, &end);

    if (end == text || is_letter(*end) || *end == '.')
        return fail_expecting(parser, "a number");
    advance(parser, (size_t)(end - text));
    return gs_expr_number(parser->program, number);
}

static gs_expr parse_variable(struct parser *parser)
{
    struct gs_slice name = take_name(parser);
    gs_expr expr;

    if (!name.size)
        return fail_expecting(parser, "a name after $");
    if (parser->syntax->resolve(parser->syntax->user, name, &expr))
        return expr;
    parser->error->unknown_name = name;
    return fail(parser, name.data, "$%.*s is not defined", (int)gs_min_size(name.size, 80),
                name.data);
}

static gs_expr counter_named(struct parser *parser, struct gs_slice name, uint32_t channel)
{
    return gs_expr_make(parser->program, GS_OP_COUNTER, gs_expr_intern(parser->program, name),
                        parser->pass, channel);
}

static gs_expr respelt_counter(struct parser *parser, struct gs_slice name, uint32_t channel)
{
    const struct gs_respelling *rule = &parser->syntax->respelling;
    size_t skipped = rule->prefix ? strlen(rule->prefix) : 0;
    struct gs_counter_name room;
    gs_expr expr = GS_EXPR_NONE;

    if (!skipped || name.size < skipped || memcmp(name.data, rule->prefix, skipped) != 0)
        return counter_named(parser, name, channel);
    for (size_t i = 0; i < GS_COUNT(rule->spellings) && rule->spellings[i]; i++) {
        snprintf(room.text, sizeof(room.text), "%s%.*s", rule->spellings[i],
                 (int)(name.size - skipped), name.data + skipped);

        gs_expr counter = counter_named(parser, gs_slice_of(room.text), channel);

        expr = i ? combine(parser, GS_OP_FIRST, expr, counter) : counter;
    }
    return expr;
}

static gs_expr parse_counter(struct parser *parser, struct gs_slice name)
{
    int64_t channel = GS_EXPR_NO_CHANNEL;

    if (take(parser, "[")) {
        const char *index = parser->at;

        if (take(parser, "*") || take(parser, "::_1"))
            channel = GS_EXPR_ANY_CHANNEL;
        else if (!gs_parse_integer(take_name(parser), &channel) || channel >= GS_MOST_CHANNELS)
            return fail(parser, index, "a channel is a whole number, or * for each");
        expect(parser, "]", "']'");
    }
    return respelt_counter(parser, name, (uint32_t)channel);
}

static gs_expr parse_in_pass(struct parser *parser)
{
    uint32_t outer = parser->pass;

    if (!is_letter(peek(parser, 0)))
        return fail_expecting(parser, "the name of a pass");
    parser->pass = gs_expr_intern(parser->program, take_name(parser));
    expect(parser, ",", "','");

    gs_expr expr = parse_choice(parser);

    parser->pass = outer;
    expect(parser, ")", "')'");
    return expr;
}

static gs_expr parse_call(struct parser *parser, struct gs_slice name)
{
    const struct gs_function *function = gs_function_named(name);
    struct gs_function_call call = { parser->syntax };

    if (gs_slice_is(name, "IN_PASS"))
        return parse_in_pass(parser);
    if (!function)
        return fail(parser, name.data, "there is no function %.*s", (int)gs_min_size(name.size, 80),
                    name.data);
    do
        call.arguments[call.count++] = parse_choice(parser);
    while (call.count < GS_MOST_ARGUMENTS && take(parser, ","));
    expect(parser, ")", "')'");

    gs_expr expr = gs_function_apply(function, &call);

    return call.problem
               ? fail(parser, name.data, "%.*s %s", (int)name.size, name.data, call.problem)
               : expr;
}

static gs_expr parse_operand(struct parser *parser)
{
    char next = peek(parser, 0);

    if (is_digit(next) || next == '.')
        return parse_number(parser);
    if (take(parser, "$"))
        return parse_variable(parser);
    if (take(parser, "(")) {
        gs_expr expr = parse_choice(parser);

        expect(parser, ")", "')'");
        return expr;
    }
    if (take(parser, "::_1"))
        return gs_expr_make(parser->program, GS_OP_CHANNEL, 0, 0, 0);
    if (take(parser, "None"))
        return GS_EXPR_NONE;
    if (!is_letter(next))
        return fail_expecting(parser, "a number, a counter or a $name");

    struct gs_slice name = take_name(parser);

    return take(parser, "(") ? parse_call(parser, name) : parse_counter(parser, name);
}

static gs_expr parse_power(struct parser *parser)
{
    gs_expr base = parse_operand(parser);

    return take(parser, "**") ? combine(parser, GS_OP_POWER, base, parse_signed(parser)) : base;
}

/* Every nested rule passes through here or through the `else` of a choice. */
static gs_expr parse_deeper(struct parser *parser, gs_expr (*rule)(struct parser *))
{
    if (++parser->depth > GS_EXPR_MOST_DEPTH)
        return fail(parser, parser->at, "the expression is nested too deeply");

    gs_expr expr = rule(parser);

    parser->depth--;
    return expr;
}

static gs_expr parse_signed(struct parser *parser)
{
    if (take(parser, "+"))
        return parse_deeper(parser, parse_signed);
    if (!take(parser, "-"))
        return parse_deeper(parser, parse_power);

    gs_expr zero = gs_expr_number(parser->program, 0);

    return combine(parser, GS_OP_SUBTRACT, zero, parse_deeper(parser, parse_signed));
}

static gs_expr parse_product(struct parser *parser)
{
    enum gs_op division = parser->syntax->keeps_faults ? GS_OP_DIVIDE : GS_OP_PER;

    for (gs_expr expr = parse_signed(parser);;) {
        if (take(parser, "*"))
            expr = combine(parser, GS_OP_MULTIPLY, expr, parse_signed(parser));
        else if (take(parser, "/"))
            expr = combine(parser, division, expr, parse_signed(parser));
        else if (take(parser, "%"))
            expr = combine(parser, GS_OP_MODULO, expr, parse_signed(parser));
        else
            return expr;
    }
}

static gs_expr parse_sum(struct parser *parser)
{
    for (gs_expr expr = parse_product(parser);;) {
        if (take(parser, "+"))
            expr = combine(parser, GS_OP_ADD, expr, parse_product(parser));
        else if (take(parser, "-"))
            expr = combine(parser, GS_OP_SUBTRACT, expr, parse_product(parser));
        else
            return expr;
    }
}

static gs_expr parse_comparison(struct parser *parser)
{
    gs_expr left = parse_sum(parser);

    if (take(parser, "!="))
        return combine(parser, GS_OP_UNEQUAL, left, parse_sum(parser));
    if (take(parser, "=="))
        return combine(parser, GS_OP_EQUAL, left, parse_sum(parser));
    if (take(parser, "<="))
        return combine(parser, GS_OP_AT_MOST, left, parse_sum(parser));
    if (take(parser, "<"))
        return combine(parser, GS_OP_BELOW, left, parse_sum(parser));
    if (take(parser, ">="))
        return combine(parser, GS_OP_AT_MOST, parse_sum(parser), left);
    if (take(parser, ">"))
        return combine(parser, GS_OP_BELOW, parse_sum(parser), left);
    return left;
}

static gs_expr parse_conjunction(struct parser *parser)
{
    gs_expr expr = parse_comparison(parser);

    while (take(parser, "and"))
        expr = combine(parser, GS_OP_AND, expr, parse_comparison(parser));
    return expr;
}

static gs_expr parse_disjunction(struct parser *parser)
{
    gs_expr expr = parse_conjunction(parser);

    while (take(parser, "or"))
        expr = combine(parser, GS_OP_OR, expr, parse_conjunction(parser));
    return expr;
}

static gs_expr parse_choice(struct parser *parser)
{
    gs_expr chosen = parse_disjunction(parser);

    if (!take(parser, "if"))
        return chosen;

    gs_expr condition = parse_disjunction(parser);

    expect(parser, "else", "'else'");
    return gs_expr_make(parser->program, GS_OP_CHOOSE, condition, chosen,
                        parse_deeper(parser, parse_choice));
}

bool gs_expr_parse(const struct gs_syntax *syntax, struct gs_slice text, gs_expr *expr,
                   struct gs_syntax_error *error)
{
    struct parser parser = { syntax,        syntax->program,       text.data,
                             text.data,     text.data + text.size, syntax->pass,
                             .error = error };

    error->unknown_name = (struct gs_slice){ 0 };
    advance(&parser, 0);
    *expr = parse_choice(&parser);
    if (parser.at != parser.end)
        fail_expecting(&parser, "an operator");
    if (syntax->program->is_too_large)
        fail(&parser, parser.start, "the expression is too large");
    return !parser.has_failed;
}
