/* A build without elfutils' headers has no reader, and so no files to ask about. */
#include "codec/elf/state.h"

#ifndef GS_HAS_LIBDW

#include <unistd.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct gs_elf_reader *gs_elf_reader_new(void)
{
    return NULL;
}

void gs_elf_reader_free(struct gs_elf_reader *reader)
{
}

struct gs_elf *gs_elf_open(const struct gs_elf_reader *reader, int fd, const char *path)
{
    close(fd);
    return NULL;
}

struct gs_elf *gs_elf_open_bytes(const struct gs_elf_reader *reader, struct gs_slice bytes)
{
    return NULL;
}

void gs_elf_close(struct gs_elf *elf)
{
}

const char *gs_elf_build_id(const struct gs_elf *elf)
{
    return "";
}

bool gs_elf_address_of(const struct gs_elf *elf, uint64_t offset, uint64_t *address)
{
    return false;
}

size_t gs_elf_read_code(const struct gs_elf *elf, uint64_t address, void *out, size_t size)
{
    return 0;
}

const struct gs_elf_symbol *gs_elf_symbol_at(struct gs_elf *elf, uint64_t address)
{
    return NULL;
}

size_t gs_elf_places_at(struct gs_elf *elf, uint64_t address, struct gs_elf_place *places,
                        size_t most)
{
    return 0;
}

bool gs_elf_rule_at(struct gs_elf *elf, uint64_t pc, bool is_return, struct gs_elf_rule *rule)
{
    return false;
}

#endif
