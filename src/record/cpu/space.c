#include "record/cpu/space.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

enum {
    MOST_PAST = 4096
};

/* The first present mapping that ends above the address. */
static size_t first_reaching(const struct cpu_space *space, uint64_t address)
{
    size_t low = 0;

    for (size_t high = space->present.count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (space->present.items[middle].high <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void keep_past(cpu_mappings *past, struct cpu_mapping mapping, int64_t until)
{
    if (past->count == MOST_PAST) {
        past->count /= 2;
        memcpy(past->items, past->items + past->count, past->count * sizeof(mapping));
    }
    mapping.until = until;
    (void)gs_vector_push(past, mapping);
}

void cpu_space_add(struct cpu_space *space, struct cpu_mapping mapping)
{
    cpu_mappings *present = &space->present;
    size_t first = first_reaching(space, mapping.low), end = first, count = 0;
    struct cpu_mapping pieces[3];

    if (mapping.low >= mapping.high || !gs_vector_reserve(present, present->count + 2))
        return;
    for (; end < present->count && present->items[end].low < mapping.high; end++)
        keep_past(&space->past, present->items[end], mapping.since);
    if (first < end && present->items[first].low < mapping.low) {
        pieces[count] = present->items[first];
        pieces[count++].high = mapping.low;
    }
    if (mapping.binary)
        pieces[count++] = mapping;
    if (first < end && present->items[end - 1].high > mapping.high) {
        pieces[count] = present->items[end - 1];
        pieces[count++].low = mapping.high;
    }
    memmove(present->items + first + count, present->items + end,
            (present->count - end) * sizeof(mapping));
    memcpy(present->items + first, pieces, count * sizeof(mapping));
    present->count = present->count + count - (end - first);
}

void cpu_space_add_part(struct cpu_space *space, struct cpu_binaries *binaries,
                        struct cpu_file file, uint64_t offset, struct cpu_mapping mapping)
{
    uint64_t address = offset;

    if (!*file.path || strcmp(file.path, "//anon") == 0)
        file = (struct cpu_file){ "[generated code]" };
    mapping.binary = cpu_binary_of(binaries, file);
    if (mapping.binary && mapping.binary->elf)
        gs_elf_address_of(mapping.binary->elf, offset, &address);
    mapping.bias = mapping.low - address;
    cpu_space_add(space, mapping);
}

static char *next_field(char *at)
{
    at += strcspn(at, " ");
    return at + strspn(at, " ");
}

/* The line is "low-high rights offset device inode path". */
static void add_line(struct cpu_space *space, struct cpu_binaries *binaries, int64_t pid,
                     char *line)
{
    char *rights = next_field(line), *offset = next_field(rights);
    char *inode = next_field(next_field(offset)), *path = next_field(inode), *dash;
    struct cpu_mapping mapping = { strtoull(line, &dash, 16), .since = INT64_MIN };

    if (*dash != '-' || strnlen(rights, 3) < 3 || rights[2] != 'x' ||
        cpu_space_find(space, mapping.low, INT64_MAX))
        return;
    mapping.high = strtoull(dash + 1, NULL, 16);
    path[strcspn(path, "\n")] = '\0';
    cpu_space_add_part(space, binaries,
                       (struct cpu_file){ path, NULL, strtoull(inode, NULL, 10), pid },
                       strtoull(offset, NULL, 16), mapping);
}

void cpu_space_refresh(struct cpu_space *space, struct cpu_binaries *binaries, int64_t pid)
{
    char path[64], *line = NULL;
    size_t capacity = 0;

    snprintf(path, sizeof(path), "/proc/%" PRId64 "/maps", pid);

    FILE *maps = fopen(path, "re");

    if (!maps)
        return;
    while (getline(&line, &capacity, maps) > 0)
        add_line(space, binaries, pid, line);
    free(line);
    fclose(maps);
}

void cpu_space_inherit(struct cpu_space *space, const struct cpu_space *parent)
{
    for (size_t i = 0; i < parent->present.count; i++)
        cpu_space_add(space, parent->present.items[i]);
}

const struct cpu_mapping *cpu_space_find(const struct cpu_space *space, uint64_t address,
                                         int64_t time)
{
    size_t at = first_reaching(space, address);
    const struct cpu_mapping *now =
        at < space->present.count && space->present.items[at].low <= address
            ? &space->present.items[at]
            : NULL;

    /* One that was read from /proc has no time, and yields to any that was there then. */
    if (now && now->since != INT64_MIN && now->since <= time)
        return now;
    for (size_t i = space->past.count; i-- > 0;) {
        const struct cpu_mapping *then = &space->past.items[i];

        if (address >= then->low && address < then->high && time >= then->since &&
            time < then->until)
            return then;
    }
    return now && now->since <= time ? now : NULL;
}

void cpu_space_free(struct cpu_space *space)
{
    gs_vector_free(&space->present);
    gs_vector_free(&space->past);
}
