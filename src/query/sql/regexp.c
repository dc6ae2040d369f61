/* `text REGEXP pattern`, which SQLite leaves to its host, in the dialect of --name-regex. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "query/sql/database.h"

static void release(void *compiled)
{
    pcre2_code_free(compiled);
}

static void fail(sqlite3_context *context, int code)
{
    char message[200] = "REGEXP failed: ";
    size_t used = sizeof("REGEXP failed: ") - 1;

    pcre2_get_error_message(code, (PCRE2_UCHAR *)message + used, sizeof(message) - used);
    sqlite3_result_error(context, message, -1);
}

static pcre2_code *compile(sqlite3_context *context, PCRE2_SPTR pattern)
{
    PCRE2_SIZE offset;
    int code;
    pcre2_code *compiled = pcre2_compile(pattern, PCRE2_ZERO_TERMINATED,
                                         PCRE2_UTF | PCRE2_DOLLAR_ENDONLY, &code, &offset, NULL);

    if (compiled)
        pcre2_jit_compile(compiled, PCRE2_JIT_COMPLETE); /* without it, matching is only slower */
    else
        fail(context, code);
    return compiled;
}

static void match(sqlite3_context *context, const pcre2_code *compiled, PCRE2_SPTR text)
{
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    int code = data ? pcre2_match(compiled, text, PCRE2_ZERO_TERMINATED, 0, 0, data, NULL)
                    : PCRE2_ERROR_NOMEMORY;

    if (code == PCRE2_ERROR_JIT_STACKLIMIT)
        code = pcre2_match(compiled, text, PCRE2_ZERO_TERMINATED, 0, PCRE2_NO_JIT, data, NULL);
    pcre2_match_data_free(data);
    if (code >= 0 || code == PCRE2_ERROR_NOMATCH)
        sqlite3_result_int(context, code >= 0);
    else
        fail(context, code);
}

static void regexp(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    PCRE2_SPTR pattern = sqlite3_value_text(arguments[0]), text = sqlite3_value_text(arguments[1]);
    pcre2_code *compiled = sqlite3_get_auxdata(context, 0);

    (void)count;
    if (!pattern || !text)
        return;
    if (compiled) {
        match(context, compiled, text);
    } else if ((compiled = compile(context, pattern))) {
        match(context, compiled, text);
        sqlite3_set_auxdata(context, 0, compiled, release); /* which may free it at once */
    }
}

int gs_sql_add_regexp(sqlite3 *db)
{
    return sqlite3_create_function(db, "regexp", 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
                                   regexp, NULL, NULL);
}
