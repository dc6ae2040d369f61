#include "stacks/folded_names.h"

#include "base/hash.h"
#include "base/text.h"
#include "stacks/folded.h"

enum {
    NAME_WORDS = GS_NAME_PADDING / sizeof(uint64_t),
    RECENT_BITS = 14,
};

/* Most names are short. Those are compared and hashed as a few words, with no loop to mispredict.
 */
struct gs_short_name {
    uint64_t words[NAME_WORDS];
    uint32_t size; /* plus one; 0 in an empty slot */
    struct gs_frame frame;
};

/* By the suffixes of perf's and other converters. */
static enum gs_frame_sort sort_of(const char *name)
{
    if (gs_ends_with(name, "_[k]"))
        return GS_FRAME_SYSTEM;
    return gs_ends_with(name, "_[g]") || gs_ends_with(name, "_[G]") ? GS_FRAME_GPU : GS_FRAME_CPU;
}

static void add_restored(struct gs_buffer *name, struct gs_slice spelling)
{
    const size_t mark = strlen(GS_FOLDED_SEMICOLON);
    size_t done = 0;

    for (size_t at = 0; at + mark <= spelling.size; at++) {
        bool is_space = memcmp(spelling.data + at, GS_FOLDED_SPACE, mark) == 0;

        if (is_space || memcmp(spelling.data + at, GS_FOLDED_SEMICOLON, mark) == 0) {
            gs_buffer_add(name, spelling.data + done, at - done);
            gs_buffer_add_char(name, is_space ? ' ' : ';');
            done = at + mark;
        }
    }
    gs_buffer_add(name, spelling.data + done, spelling.size - done);
}

static struct gs_frame new_frame(struct gs_folded_names *names, struct gs_slice spelling)
{
    struct gs_buffer *name = &names->name;

    gs_buffer_clear(name);
    add_restored(name, spelling);
    if (!gs_utf8_is_clean((struct gs_slice){ gs_buffer_text(name), name->size })) {
        names->repaired_count++;
        gs_buffer_clear(&names->repaired);
        gs_utf8_repair(&names->repaired, (struct gs_slice){ name->data, name->size });
        name = &names->repaired;
    }
    names->tree->lacks_memory |= names->name.failed || name->failed;
    return gs_tree_frame(names->tree, (struct gs_slice){ gs_buffer_text(name), name->size },
                         sort_of(gs_buffer_text(name)));
}

static struct gs_frame frame_of(struct gs_folded_names *names, struct gs_slice spelling)
{
    int64_t number = names->tree->lacks_memory ? -1 : gs_string_add(&names->spellings, spelling);

    if (number >= 0 && ((size_t)number < names->frames.count ||
                        gs_vector_push(&names->frames, new_frame(names, spelling))))
        return names->frames.items[number];
    names->tree->lacks_memory = true;
    return (struct gs_frame){ 0 };
}

static struct gs_frame short_frame_of(struct gs_folded_names *names, struct gs_slice spelling)
{
    static const uint64_t ones_then_zeros[2 * NAME_WORDS] = { UINT64_MAX, UINT64_MAX, UINT64_MAX,
                                                              UINT64_MAX };
    const char *masks = (const char *)ones_then_zeros + GS_NAME_PADDING - spelling.size;
    uint64_t words[NAME_WORDS], hash = 0;

    for (size_t i = 0; i < NAME_WORDS; i++) {
        uint64_t word, mask;

        memcpy(&word, spelling.data + i * sizeof(word), sizeof(word));
        memcpy(&mask, masks + i * sizeof(mask), sizeof(mask));
        words[i] = word & mask;
        hash = (hash << 23 | hash >> 41) ^ words[i];
    }

    struct gs_short_name *slot = &names->recent[gs_hash_integer(hash) >> (64 - RECENT_BITS)];
    uint64_t difference = slot->size ^ (spelling.size + 1);

    for (size_t i = 0; i < NAME_WORDS; i++)
        difference |= slot->words[i] ^ words[i];
    if (difference) {
        memcpy(slot->words, words, sizeof(words));
        slot->size = (uint32_t)spelling.size + 1;
        slot->frame = frame_of(names, spelling);
    }
    return slot->frame;
}

size_t gs_folded_frames(struct gs_folded_names *names, struct gs_slice stack, size_t at,
                        struct gs_frame *frames, uint32_t *ends)
{
    size_t count = 0;

    if (!names->recent)
        names->recent = calloc((size_t)1 << RECENT_BITS, sizeof(*names->recent));
    /* Some writers end every frame with a semicolon, so nothing after the last one is no name. */
    for (; at < stack.size || !at; count++) {
        const char *found = memchr(stack.data + at, ';', stack.size - at);
        size_t end = found ? (size_t)(found - stack.data) : stack.size;
        struct gs_slice name = { stack.data + at, end - at };

        frames[count] = name.size <= GS_NAME_PADDING && names->recent ? short_frame_of(names, name)
                                                                      : frame_of(names, name);
        ends[count] = (uint32_t)end;
        at = end + 1;
    }
    return count;
}

void gs_folded_names_free(struct gs_folded_names *names)
{
    gs_string_set_free(&names->spellings);
    gs_vector_free(&names->frames);
    free(names->recent);
    gs_buffer_free(&names->name);
    gs_buffer_free(&names->repaired);
}
