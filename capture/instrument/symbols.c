/* The function symbols of a loaded module, from its file or its separate debug file. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "instrument/instrument.h"

struct image {
    char *bytes;
    size_t size;
};

struct table {
    const Elf64_Sym *symbols;
    size_t count;
    const char *names;
    size_t names_size;
};

static const void *span(struct image image, uint64_t offset, uint64_t size)
{
    return offset <= image.size && size <= image.size - offset ? image.bytes + offset : NULL;
}

static void unmap(struct image image)
{
    if (image.bytes)
        munmap(image.bytes, image.size);
}

static struct image map(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    void *bytes = MAP_FAILED;
    struct stat status;

    if (fd < 0)
        return (struct image){ 0 };
    if (!fstat(fd, &status) && status.st_size >= (off_t)sizeof(Elf64_Ehdr))
        bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    return bytes == MAP_FAILED ? (struct image){ 0 } : (struct image){ bytes, status.st_size };
}

static const Elf64_Shdr *section_at(struct image image, size_t index)
{
    const Elf64_Ehdr *head = (const Elf64_Ehdr *)image.bytes;

    if (!head || index >= head->e_shnum || head->e_shoff % 8 || head->e_shoff > image.size)
        return NULL;
    return span(image, head->e_shoff + index * sizeof(Elf64_Shdr), sizeof(Elf64_Shdr));
}

/* NULL unless it ends with a terminator. */
static const char *strings_of(struct image image, const Elf64_Shdr *section)
{
    const char *text = section ? span(image, section->sh_offset, section->sh_size) : NULL;

    return text && section->sh_size && !text[section->sh_size - 1] ? text : NULL;
}

static const Elf64_Shdr *section_named(struct image image, const char *name)
{
    const Elf64_Shdr *list = section_at(image, ((const Elf64_Ehdr *)image.bytes)->e_shstrndx);
    const char *names = strings_of(image, list);
    const Elf64_Shdr *section;

    for (size_t i = 0; names && (section = section_at(image, i)); i++) {
        if (section->sh_name < list->sh_size && !strcmp(names + section->sh_name, name))
            return section;
    }
    return NULL;
}

static struct table find_table(struct image image, uint32_t type)
{
    const Elf64_Shdr *section;

    for (size_t i = 0; (section = section_at(image, i)); i++) {
        const Elf64_Shdr *list = section_at(image, section->sh_link);
        const Elf64_Sym *symbols = span(image, section->sh_offset, section->sh_size);
        const char *names = section->sh_type == type ? strings_of(image, list) : NULL;

        if (names && symbols && section->sh_offset % 8 == 0)
            return (struct table){ symbols, section->sh_size / sizeof *symbols, names,
                                   list->sh_size };
    }
    return (struct table){ 0 };
}

/* The file may have been rebuilt since it was loaded. Its notes hold the build id. */
static bool is_loaded_file(const struct gsi_module *module, struct image image)
{
    size_t size = module->segment_count * sizeof(Elf64_Phdr);
    const void *segments = span(image, ((const Elf64_Ehdr *)image.bytes)->e_phoff, size);

    if (!segments || memcmp(segments, module->segments, size) != 0)
        return false;
    for (size_t i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        const void *notes = span(image, segment->p_offset, segment->p_filesz);

        if (segment->p_type == PT_NOTE && segment->p_vaddr &&
            (!notes ||
             memcmp(notes, (void *)(module->bias + segment->p_vaddr), segment->p_filesz) != 0))
            return false;
    }
    return true;
}

static struct image map_debug_file(struct image image)
{
    enum {
        NOTE_HEAD = 16,
        LONGEST_ID = 64
    };
    const Elf64_Shdr *section = section_named(image, ".note.gnu.build-id");
    const uint8_t *note = section ? span(image, section->sh_offset, section->sh_size) : NULL;
    char id[2 * LONGEST_ID + 1], path[sizeof id + 64];

    if (!note || section->sh_size < NOTE_HEAD + 2 || section->sh_size > NOTE_HEAD + LONGEST_ID)
        return (struct image){ 0 };
    for (size_t i = 0; i < section->sh_size - NOTE_HEAD; i++)
        snprintf(id + 2 * i, 3, "%02x", note[NOTE_HEAD + i]);
    snprintf(path, sizeof path, "/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2);
    return map(path);
}

const Elf64_Phdr *gsi_code_segment(const struct gsi_module *module, const void *at, size_t size)
{
    for (size_t i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        uintptr_t offset = (uintptr_t)at - module->bias - segment->p_vaddr;

        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && segment->p_flags & PF_R &&
            offset < segment->p_filesz && size <= segment->p_filesz - offset)
            return segment;
    }
    return NULL;
}

/* Of aliases, the plainest name comes first: `malloc` before `__libc_malloc`. */
static int compare_functions(const void *left, const void *right)
{
    const struct gsi_function *a = left, *b = right;
    size_t marks_of_a, marks_of_b;

    if (a->code != b->code)
        return a->code < b->code ? -1 : 1;
    marks_of_a = strspn(a->symbol, "_");
    marks_of_b = strspn(b->symbol, "_");
    if (marks_of_a != marks_of_b)
        return marks_of_a < marks_of_b ? -1 : 1;
    return strcmp(a->symbol, b->symbol);
}

static bool list_functions(const struct gsi_module *module, struct table table,
                           struct gsi_symbols *out)
{
    out->functions = calloc(table.count + 1, sizeof *out->functions);
    if (!out->functions)
        return false;
    for (size_t i = 0; i < table.count; i++) {
        const Elf64_Sym *symbol = &table.symbols[i];
        uint8_t *code = (uint8_t *)(module->bias + symbol->st_value);
        int type = ELF64_ST_TYPE(symbol->st_info);

        if ((type == STT_FUNC || type == STT_GNU_IFUNC) && symbol->st_shndx != SHN_UNDEF &&
            symbol->st_name < table.names_size && gsi_code_segment(module, code, symbol->st_size))
            out->functions[out->count++] =
                (struct gsi_function){ code, symbol->st_size, table.names + symbol->st_name,
                                       type == STT_GNU_IFUNC };
    }
    qsort(out->functions, out->count, sizeof *out->functions, compare_functions);
    return true;
}

bool gsi_read_symbols(const struct gsi_module *module, struct gsi_symbols *symbols)
{
    struct image image = map(*module->path ? module->path : "/proc/self/exe");
    struct table table;

    *symbols = (struct gsi_symbols){ image.bytes, image.size };
    if (!image.bytes || !is_loaded_file(module, image))
        return false;
    symbols->is_go = section_named(image, ".note.go.buildid") || section_named(image, ".gopclntab");
    table = find_table(image, SHT_SYMTAB);
    if (!table.count) {
        struct image debug = map_debug_file(image);

        table = find_table(debug, SHT_SYMTAB);
        unmap(table.count ? image : debug);
        if (table.count) {
            symbols->file = debug.bytes;
            symbols->file_size = debug.size;
        }
    }
    symbols->is_stripped = !table.count;
    return list_functions(module, table.count ? table : find_table(image, SHT_DYNSYM), symbols);
}

void gsi_free_symbols(struct gsi_symbols *symbols)
{
    for (size_t i = 0; i < symbols->count; i++)
        free(symbols->functions[i].name);
    free(symbols->functions);
    unmap((struct image){ symbols->file, symbols->file_size });
}

void *gsi_vdso_function(const char *name)
{
    /* The kernel maps its whole file, which is linked at address 0. */
    struct image image = { (char *)getauxval(AT_SYSINFO_EHDR), INT_MAX };
    struct table table = find_table(image, SHT_DYNSYM);

    for (size_t i = 0; i < table.count; i++) {
        const Elf64_Sym *symbol = &table.symbols[i];

        if (symbol->st_value < image.size && !strcmp(table.names + symbol->st_name, name))
            return image.bytes + symbol->st_value;
    }
    return NULL;
}
