#include "base/rust_symbols.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

/* A symbol can refer back to its own parts, so its name may be far longer than it is. */
enum {
    DEEPEST = 200,
    MOST_PARTS = 20000,
    HASH_DIGITS = 16,
};

struct reader {
    struct gs_slice text;
    size_t at, depth, parts;
    bool is_mute, has_failed;
    struct gs_buffer name;
};

static char peek(const struct reader *reader)
{
    return (char)(reader->at < reader->text.size && !reader->has_failed
                      ? reader->text.data[reader->at]
                      : 0);
}

static char next(struct reader *reader)
{
    char c = peek(reader);

    reader->has_failed |= !c;
    reader->at += c != 0;
    return c;
}

static bool take(struct reader *reader, char c)
{
    return peek(reader) == c && next(reader);
}

/* Whether a list goes on. */
static bool has_more(struct reader *reader)
{
    return !take(reader, 'E') && !reader->has_failed;
}

static void put_slice(struct reader *reader, struct gs_slice text)
{
    if (!reader->is_mute)
        gs_buffer_add(&reader->name, text.data, text.size);
}

static void put(struct reader *reader, const char *text)
{
    put_slice(reader, (struct gs_slice){ text, strlen(text) });
}

static void put_number(struct reader *reader, uint64_t number)
{
    if (!reader->is_mute)
        gs_buffer_printf(&reader->name, "%" PRIu64, number);
}

/* After its length. In the newer mangling an underscore may lie between the two. */
static struct gs_slice read_word(struct reader *reader, bool may_be_parted)
{
    size_t size = 0;

    reader->has_failed |= !isdigit((unsigned char)peek(reader));
    if (!take(reader, '0')) {
        while (isdigit((unsigned char)peek(reader)) && size <= reader->text.size)
            size = size * 10 + (size_t)(next(reader) - '0');
    }
    if (may_be_parted)
        take(reader, '_');
    reader->has_failed |= size > reader->text.size - reader->at;
    size = reader->has_failed ? 0 : size;
    reader->at += size;
    return (struct gs_slice){ reader->text.data + reader->at - size, size };
}

/* The older mangling is C++'s, with escapes in the words and a hash for the last. */

static char unescape(const char *code, size_t size)
{
    static const char pairs[] = "SP@BP*RF&LT<GT>LP(RP)";

    if (size == 1 && *code == 'C')
        return ',';
    if (size == 3 && *code == 'u' && code[1] >= '2' && code[1] <= '7' &&
        isxdigit((unsigned char)code[2]))
        return (char)strtol((char[]){ code[1], code[2], 0 }, NULL, 16);
    for (const char *pair = pairs; size == 2 && *pair; pair += 3) {
        if (memcmp(pair, code, 2) == 0)
            return pair[2];
    }
    return 0;
}

static void put_unescaped(struct reader *reader, struct gs_slice word)
{
    const char *at = word.data, *end = at + word.size;

    for (at += word.size > 1 && at[0] == '_' && at[1] == '$'; at < end;) {
        const char *close = *at == '$' ? memchr(at + 1, '$', (size_t)(end - at - 1)) : NULL;
        char plain = (char)(close ? unescape(at + 1, (size_t)(close - at - 1)) : 0);

        if (end - at > 1 && at[0] == '.' && at[1] == '.') {
            put(reader, "::");
            at += 2;
        } else {
            put_slice(reader, (struct gs_slice){ plain ? &plain : at, 1 });
            at = plain ? close + 1 : at + 1;
        }
    }
}

static bool is_hash(struct gs_slice word)
{
    bool is_hex = word.size == 1 + HASH_DIGITS && word.data[0] == 'h';

    for (size_t i = 1; is_hex && i < word.size; i++)
        is_hex = isxdigit((unsigned char)word.data[i]);
    return is_hex;
}

static void read_legacy(struct reader *reader)
{
    for (bool is_first = true; !reader->has_failed; is_first = false) {
        struct gs_slice word = read_word(reader, false);

        if (!is_first && is_hash(word) && take(reader, 'E'))
            return;
        put(reader, is_first ? "" : "::");
        put_unescaped(reader, word);
    }
}

/* The newer one is that of Rust's RFC 2603. NOLINTBEGIN(misc-no-recursion) */

static void read_path(struct reader *reader);
static void read_type(struct reader *reader);

static uint64_t read_base62(struct reader *reader)
{
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    uint64_t number = 0;

    if (take(reader, '_'))
        return 0;
    while (!take(reader, '_') && !reader->has_failed) {
        const char *digit = strchr(digits, next(reader));

        reader->has_failed |= !digit;
        number = number * 62 + (digit ? (uint64_t)(digit - digits) : 0);
    }
    return number + 1;
}

static uint64_t read_optional(struct reader *reader, char tag)
{
    return take(reader, tag) ? read_base62(reader) + 1 : 0;
}

/* Reads a part here, or wherever a reference leads. */
static void descend(struct reader *reader, void (*read)(struct reader *))
{
    size_t start = reader->at;

    reader->has_failed |= ++reader->depth > DEEPEST || ++reader->parts > MOST_PARTS;
    if (take(reader, 'B')) {
        uint64_t target = read_base62(reader);
        size_t after = reader->at;

        reader->has_failed |= target >= start;
        if (!reader->has_failed && !reader->is_mute) {
            reader->at = (size_t)target;
            descend(reader, read);
            reader->at = after;
        }
    } else if (!reader->has_failed) {
        read(reader);
    }
    reader->depth--;
}

static void skip_path(struct reader *reader)
{
    bool was_mute = reader->is_mute;

    reader->is_mute = true;
    descend(reader, read_path);
    reader->is_mute = was_mute;
}

static void read_constant(struct reader *reader)
{
    char type = next(reader);
    uint64_t value = 0;

    if (type == 'p') {
        put(reader, "_");
        return;
    }
    reader->has_failed |= !strchr("abhijlmnostxy", type);
    put(reader, take(reader, 'n') ? "-" : "");
    while (isxdigit((unsigned char)peek(reader)) && !(value >> 60))
        value = value << 4 | strtoul((char[]){ next(reader), 0 }, NULL, 16);
    reader->has_failed |= !take(reader, '_');
    if (type == 'b')
        put(reader, value ? "true" : "false");
    else
        put_number(reader, value);
}

static void read_argument(struct reader *reader)
{
    if (read_optional(reader, 'L'))
        put(reader, "'_");
    else
        descend(reader, take(reader, 'K') ? read_constant : read_type);
}

/* The caller closes it. */
static size_t read_list(struct reader *reader, const char *open)
{
    size_t count = 0;

    put(reader, open);
    for (; has_more(reader); count++) {
        put(reader, count ? ", " : "");
        read_argument(reader);
    }
    return count;
}

/* Closures and their like have a capital for their namespace, and a number. */
static void read_nested(struct reader *reader)
{
    char space = next(reader);

    descend(reader, read_path);

    uint64_t number = read_optional(reader, 's');
    struct gs_slice word = read_word(reader, true);

    if (!isupper((unsigned char)space)) {
        put(reader, word.size ? "::" : "");
        put_slice(reader, word);
        return;
    }
    put(reader, space == 'C' ? "::{closure" : "::{shim");
    put(reader, word.size ? ":" : "");
    put_slice(reader, word);
    put(reader, "#");
    put_number(reader, number);
    put(reader, "}");
}

static void read_implementation(struct reader *reader, char tag)
{
    if (tag != 'Y') {
        read_optional(reader, 's');
        skip_path(reader);
    }
    put(reader, "<");
    descend(reader, read_type);
    if (tag != 'M') {
        put(reader, " as ");
        descend(reader, read_path);
    }
    put(reader, ">");
}

static void read_path(struct reader *reader)
{
    char tag = next(reader);

    if (tag == 'C') {
        read_optional(reader, 's');
        put_slice(reader, read_word(reader, true));
    } else if (tag == 'N') {
        read_nested(reader);
    } else if (tag == 'I') {
        descend(reader, read_path);
        read_list(reader, "<");
        put(reader, ">");
    } else if (tag == 'M' || tag == 'X' || tag == 'Y') {
        read_implementation(reader, tag);
    } else {
        reader->has_failed = true;
    }
}

static void read_signature(struct reader *reader)
{
    read_optional(reader, 'G');
    put(reader, take(reader, 'U') ? "unsafe " : "");
    if (take(reader, 'K')) {
        put(reader, "extern \"");
        put_slice(reader,
                  take(reader, 'C') ? (struct gs_slice){ "C", 1 } : read_word(reader, true));
        put(reader, "\" ");
    }
    read_list(reader, "fn(");
    put(reader, ")");
    if (!take(reader, 'u')) {
        put(reader, " -> ");
        descend(reader, read_type);
    }
}

/* What a trait's associated types are bound to is left out. */
static void read_traits(struct reader *reader)
{
    bool was_mute = reader->is_mute;

    read_optional(reader, 'G');
    for (const char *joint = "dyn "; has_more(reader); joint = " + ") {
        put(reader, joint);
        descend(reader, read_path);
        for (reader->is_mute = true; take(reader, 'p');) {
            read_word(reader, true);
            descend(reader, read_type);
        }
        reader->is_mute = was_mute;
    }
    read_optional(reader, 'L');
}

static void read_sequence(struct reader *reader, bool has_length)
{
    put(reader, "[");
    descend(reader, read_type);
    if (has_length) {
        put(reader, "; ");
        descend(reader, read_constant);
    }
    put(reader, "]");
}

static void read_type(struct reader *reader)
{
    static const char *const basic[26] = {
        "i8",    "bool", "char", "f64", "str",  "f32",  NULL,  "u8", "isize",
        "usize", NULL,   "i32",  "u32", "i128", "u128", "_",   NULL, NULL,
        "i16",   "u16",  "()",   "...", NULL,   "i64",  "u64", "!",
    };
    char tag = peek(reader);

    if (tag >= 'a' && tag <= 'z' && basic[tag - 'a']) {
        next(reader);
        put(reader, basic[tag - 'a']);
    } else if (take(reader, 'R') || take(reader, 'Q') || take(reader, 'P') || take(reader, 'O')) {
        read_optional(reader, 'L');
        put(reader, tag == 'R' ? "&" : tag == 'Q' ? "&mut " : tag == 'P' ? "*const " : "*mut ");
        descend(reader, read_type);
    } else if (take(reader, 'A') || take(reader, 'S')) {
        read_sequence(reader, tag == 'A');
    } else if (take(reader, 'T')) {
        put(reader, read_list(reader, "(") == 1 ? ",)" : ")");
    } else if (take(reader, 'F')) {
        read_signature(reader);
    } else if (take(reader, 'D')) {
        read_traits(reader);
    } else {
        read_path(reader);
    }
}

/* NOLINTEND(misc-no-recursion) */

char *gs_demangle_rust(struct gs_slice symbol)
{
    bool is_legacy = symbol.size > 3 && memcmp(symbol.data, "_ZN", 3) == 0;
    size_t prefix = is_legacy ? 3 : 2;

    if (!is_legacy && (symbol.size < 3 || memcmp(symbol.data, "_R", 2) != 0))
        return NULL;

    struct reader reader = { { symbol.data + prefix, symbol.size - prefix } };

    if (is_legacy) {
        read_legacy(&reader);
    } else {
        descend(&reader, read_path);
        if (isupper((unsigned char)peek(&reader))) /* the crate that made this instance */
            skip_path(&reader);
    }

    bool is_whole = !reader.has_failed && (!peek(&reader) || peek(&reader) == '.');
    char *name = is_whole && !reader.name.failed ? strdup(gs_buffer_text(&reader.name)) : NULL;

    gs_buffer_free(&reader.name);
    return name;
}
