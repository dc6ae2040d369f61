#include "record/cpu/binaries.h"

#include <elf.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

static bool is_that_file(const struct gs_elf *elf, struct cpu_file file, uint64_t inode)
{
    if (file.build_id)
        return strcmp(gs_elf_build_id(elf), file.build_id) == 0;
    return !file.inode || inode == file.inode;
}

static struct gs_elf *open_at(const struct gs_elf_reader *reader, const char *path,
                              struct cpu_file file)
{
    struct gs_error ignored;
    struct stat status = { 0 };
    uint64_t size;
    int fd;

    if (!path || gs_file_open(path, &fd, &size, &ignored))
        return NULL;
    fstat(fd, &status);

    struct gs_elf *elf = gs_elf_open(reader, fd, file.path);

    if (elf && is_that_file(elf, file, status.st_ino))
        return elf;
    gs_elf_close(elf);
    return NULL;
}

/* The kernel gives every process the same one. Its section headers come last. */
static struct gs_elf *open_vdso(const struct gs_elf_reader *reader)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

    if (!header)
        return NULL;
    return gs_elf_open_bytes(
        reader, (struct gs_slice){ (const char *)header,
                                   header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) });
}

/* A process may have another root, as in a container, or run a program that is gone. */
static struct gs_elf *open_file(struct cpu_binaries *binaries, struct cpu_file file)
{
    const struct gs_elf_reader *reader = binaries->reader;

    if (!reader || file.path[0] != '/')
        return reader && strcmp(file.path, "[vdso]") == 0 ? open_vdso(reader) : NULL;

    struct gs_elf *elf = open_at(reader, file.path, file);
    struct gs_arena *arena = &binaries->arena;

    if (elf || file.pid == GS_NONE)
        return elf;
    elf = open_at(reader, gs_arena_printf(arena, "/proc/%" PRId64 "/root%s", file.pid, file.path),
                  file);
    if (!elf && (file.build_id || file.inode))
        elf = open_at(reader, gs_arena_printf(arena, "/proc/%" PRId64 "/exe", file.pid), file);
    return elf;
}

static struct cpu_binary *new_binary(struct cpu_binaries *binaries, struct cpu_file file)
{
    struct cpu_binary *binary = gs_arena_new(&binaries->arena, struct cpu_binary, 1);
    struct gs_slice path = gs_without_suffix(gs_slice_of(file.path), " (deleted)");

    if (!binary || !(file.path = gs_arena_copy(&binaries->arena, path.data, path.size)))
        return NULL;
    if (!binaries->has_sought_reader)
        binaries->reader = gs_elf_reader_new();
    binaries->has_sought_reader = true;
    binary->path = file.path;
    binary->elf = open_file(binaries, file);
    binary->is_ours = gs_starts_with(gs_base_name(file.path), "libgpuscope-");
    binary->is_dynamic_linker = gs_starts_with(gs_base_name(file.path), "ld-");
    binary->rule_numbers.keys.width = 2;
    return binary;
}

/* Files with one path and build id are one binary, however they were heard of. */
static int64_t find_number(struct cpu_binaries *binaries, struct cpu_file file)
{
    struct gs_buffer key = { 0 };
    struct stat status = { 0 };

    gs_buffer_printf(&key, "%s %s", file.path, file.build_id ? file.build_id : "");
    if (!file.build_id) {
        stat(file.path, &status);
        gs_buffer_printf(&key, " %" PRIu64 " %jd.%ld", file.inode, (intmax_t)status.st_mtim.tv_sec,
                         status.st_mtim.tv_nsec);
    }

    int64_t number =
        key.failed ? -1 : gs_string_add(&binaries->keys, (struct gs_slice){ key.data, key.size });

    gs_buffer_free(&key);
    return number;
}

struct cpu_binary *cpu_binary_of(struct cpu_binaries *binaries, struct cpu_file file)
{
    int64_t number = find_number(binaries, file);

    if (number < 0 || !gs_vector_extend(&binaries->items, (size_t)number + 1))
        return NULL;
    if (!binaries->items.items[number])
        binaries->items.items[number] = new_binary(binaries, file);
    return binaries->items.items[number];
}

const struct gs_elf_rule *cpu_binary_rule(struct cpu_binary *binary, uint64_t pc, bool is_return)
{
    int64_t key[] = { (int64_t)pc, is_return };
    int64_t *number = binary->elf ? gs_tuple_map_at(&binary->rule_numbers, key, GS_NONE) : NULL;
    struct gs_elf_rule rule;

    if (number && *number == GS_NONE)
        *number = gs_elf_rule_at(binary->elf, pc, is_return, &rule) &&
                          gs_vector_push(&binary->rules, rule)
                      ? (int64_t)binary->rules.count - 1
                      : -1;
    return number && *number >= 0 ? &binary->rules.items[*number] : NULL;
}

void cpu_binaries_free(struct cpu_binaries *binaries)
{
    for (size_t i = 0; i < binaries->items.count; i++) {
        struct cpu_binary *binary = binaries->items.items[i];

        if (!binary)
            continue;
        gs_elf_close(binary->elf);
        gs_tuple_map_free(&binary->rule_numbers);
        gs_vector_free(&binary->rules);
    }
    gs_elf_reader_free(binaries->reader);
    gs_string_set_free(&binaries->keys);
    gs_vector_free(&binaries->items);
    gs_arena_free(&binaries->arena);
}
