/* Loads elfutils, opens files, and finds their separate debug files. */
#include "codec/elf/state.h"

#ifdef GS_HAS_LIBDW

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

#define DEBUG_ROOT "/usr/lib/debug"

enum {
    /* Smaller files are read, since a mapping faults when its file is overwritten. */
    SMALLEST_MAPPED = 256 << 20,
};

struct gs_elf_reader *gs_elf_reader_new(void)
{
    struct gs_elf_reader *reader = calloc(1, sizeof(*reader));
    bool ok = reader && (reader->library = dlopen("libdw.so.1", RTLD_LAZY | RTLD_NODELETE));

#define FIND(name) ok = ok && (*(void **)&reader->name = dlsym(reader->library, #name));
    GS_ELFUTILS(FIND)
    if (ok && reader->elf_version(EV_CURRENT) != EV_NONE)
        return reader;
    gs_elf_reader_free(reader);
    return NULL;
}

void gs_elf_reader_free(struct gs_elf_reader *reader)
{
    if (reader && reader->library)
        dlclose(reader->library);
    free(reader);
}

static bool read_headers(struct gs_elf *elf)
{
    const struct gs_elf_reader *reader = elf->reader;
    const void *id;
    size_t count;
    GElf_Phdr segment;

    if (!elf->handle || !reader->gelf_getehdr(elf->handle, &(GElf_Ehdr){ 0 }) ||
        reader->elf_getphdrnum(elf->handle, &count) != 0)
        return false;
    for (size_t i = 0; i < count && reader->gelf_getphdr(elf->handle, (int)i, &segment); i++) {
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            !gs_vector_push(&elf->code, segment))
            return false;
    }

    ssize_t size = reader->dwelf_elf_gnu_build_id(elf->handle, &id);

    for (ssize_t i = 0; i < size && i < (ssize_t)sizeof(elf->build_id) / 2; i++)
        snprintf(elf->build_id + 2 * i, 3, "%02x", ((const uint8_t *)id)[i]);
    return true;
}

static struct gs_elf *finish_opening(struct gs_elf *elf)
{
    if (read_headers(elf))
        return elf;
    gs_elf_close(elf);
    return NULL;
}

struct gs_elf *gs_elf_open(const struct gs_elf_reader *reader, int fd, const char *path)
{
    struct gs_elf *elf = calloc(1, sizeof(*elf));

    if (!elf) {
        close(fd);
        return NULL;
    }
    elf->reader = reader;
    elf->fd = fd;
    elf->path = strdup(path);
    if (elf->path && fstat(fd, &elf->status) == 0)
        elf->handle = reader->elf_begin(
            fd, elf->status.st_size < SMALLEST_MAPPED ? ELF_C_READ : ELF_C_READ_MMAP, NULL);
    return finish_opening(elf);
}

struct gs_elf *gs_elf_open_bytes(const struct gs_elf_reader *reader, struct gs_slice bytes)
{
    struct gs_elf *elf = calloc(1, sizeof(*elf));

    if (!elf)
        return NULL;
    elf->reader = reader;
    elf->fd = -1;
    elf->status.st_size = (off_t)bytes.size;
    if (bytes.size && (elf->bytes = malloc(bytes.size)))
        elf->handle = reader->elf_memory(memcpy(elf->bytes, bytes.data, bytes.size), bytes.size);
    return finish_opening(elf);
}

void gs_elf_close(struct gs_elf *elf)
{
    if (!elf)
        return;
    for (size_t i = 0; i < elf->units.count; i++) {
        gs_vector_free(&elf->units.items[i].ranges);
        gs_vector_free(&elf->units.items[i].functions);
    }
    gs_vector_free(&elf->units);
    gs_vector_free(&elf->unit_ranges);
    gs_vector_free(&elf->symbols);
    gs_vector_free(&elf->code);
    elf->reader->dwarf_cfi_end(elf->cfi);
    elf->reader->dwarf_end(elf->dwarf);
    gs_elf_close(elf->debug_file);
    elf->reader->elf_end(elf->handle);
    if (elf->fd >= 0)
        close(elf->fd);
    free(elf->bytes);
    free(elf->path);
    free(elf);
}

const char *gs_elf_build_id(const struct gs_elf *elf)
{
    return elf->build_id;
}

/* A mapping begins on a page, which can be before its segment. */
bool gs_elf_address_of(const struct gs_elf *elf, uint64_t offset, uint64_t *address)
{
    for (size_t i = 0; i < elf->code.count; i++) {
        const GElf_Phdr *segment = &elf->code.items[i];

        if (offset < segment->p_offset + segment->p_filesz) {
            *address = segment->p_vaddr + (offset - segment->p_offset);
            return true;
        }
    }
    return false;
}

size_t gs_elf_read_code(const struct gs_elf *elf, uint64_t address, void *out, size_t size)
{
    for (size_t i = 0; i < elf->code.count; i++) {
        const GElf_Phdr *segment = &elf->code.items[i];
        uint64_t inside = address - segment->p_vaddr, offset = segment->p_offset + inside;

        if (inside >= segment->p_filesz || offset >= (uint64_t)elf->status.st_size)
            continue;
        size = gs_min_size(gs_min_size(size, segment->p_filesz - inside),
                           (uint64_t)elf->status.st_size - offset);
        if (!elf->bytes)
            return (size_t)gs_max(gs_file_read_at(elf->fd, out, size, offset), 0);
        memcpy(out, elf->bytes + offset, size);
        return size;
    }
    return 0;
}

bool elf_is_unchanged(const struct gs_elf *elf)
{
    struct stat now;

    return elf->bytes || (fstat(elf->fd, &now) == 0 && now.st_size == elf->status.st_size &&
                          now.st_mtim.tv_sec == elf->status.st_mtim.tv_sec &&
                          now.st_mtim.tv_nsec == elf->status.st_mtim.tv_nsec);
}

static void try_debug_file(struct gs_elf *elf, const char *root, int folder_size,
                           const char *folder, const char *between, const char *name)
{
    char path[PATH_MAX];
    struct gs_error ignored;
    uint64_t size;
    int fd;

    if (elf->debug_file ||
        snprintf(path, sizeof(path), "%s%.*s%s%s", root, folder_size, folder, between, name) >=
            (int)sizeof(path) ||
        gs_file_open(path, &fd, &size, &ignored))
        return;

    struct gs_elf *found = gs_elf_open(elf->reader, fd, path);

    if (found && strcmp(found->build_id, elf->build_id) == 0 &&
        !(found->status.st_ino == elf->status.st_ino && found->status.st_dev == elf->status.st_dev))
        elf->debug_file = found;
    else
        gs_elf_close(found);
}

/* The places that debuggers search. Only a build id shows that a file is the right one. */
struct gs_elf *elf_debug_file(struct gs_elf *elf)
{
    if (elf->has_debug_file || strlen(elf->build_id) < 3)
        return elf->debug_file;
    elf->has_debug_file = true;

    char name[sizeof(elf->build_id) + sizeof(".debug")];
    const char *link = elf->path && elf_is_unchanged(elf)
                           ? elf->reader->dwelf_elf_gnu_debuglink(elf->handle, &(GElf_Word){ 0 })
                           : NULL;

    snprintf(name, sizeof(name), "%s.debug", elf->build_id + 2);
    try_debug_file(elf, DEBUG_ROOT "/.build-id/", 2, elf->build_id, "/", name);
    if (link) {
        int folder_size = (int)(gs_base_name(elf->path) - elf->path);

        try_debug_file(elf, "", folder_size, elf->path, "", link);
        try_debug_file(elf, "", folder_size, elf->path, ".debug/", link);
        try_debug_file(elf, DEBUG_ROOT, folder_size, elf->path, "", link);
    }
    return elf->debug_file;
}

static Dwarf *begin_dwarf(const struct gs_elf *elf)
{
    return elf && elf_is_unchanged(elf)
               ? elf->reader->dwarf_begin_elf(elf->handle, DWARF_C_READ, NULL)
               : NULL;
}

Dwarf *elf_dwarf(struct gs_elf *elf)
{
    if (!elf->has_dwarf && !(elf->dwarf = begin_dwarf(elf)))
        elf->dwarf = begin_dwarf(elf_debug_file(elf));
    elf->has_dwarf = true;
    return elf->dwarf;
}

#endif
