/* Names, source lines and unwinding rules of a program, library or GPU code object. Addresses are
 * those of the file. Each sort of fact is read on first use, and what is damaged counts as absent.
 * One thread at a time may use a reader and its files. */
#ifndef GS_CODEC_ELF_ELF_H
#define GS_CODEC_ELF_ELF_H

#include "base/basics.h"

/* elfutils, loaded on demand. */
struct gs_elf_reader;
struct gs_elf;

/* NULL if libdw is not installed, or was not there at the build. Free its files first. */
struct gs_elf_reader *gs_elf_reader_new(void);
void gs_elf_reader_free(struct gs_elf_reader *reader);

/* Takes the descriptor. `path` is where to look for a separate debug file. NULL if it is no ELF. */
struct gs_elf *gs_elf_open(const struct gs_elf_reader *reader, int fd, const char *path);
/* The same, from a copy of the bytes. */
struct gs_elf *gs_elf_open_bytes(const struct gs_elf_reader *reader, struct gs_slice bytes);
void gs_elf_close(struct gs_elf *elf);

/* In hex; empty if there is none. */
const char *gs_elf_build_id(const struct gs_elf *elf);
/* The address of the byte at that offset in the file, which lies in or near a segment of code. */
bool gs_elf_address_of(const struct gs_elf *elf, uint64_t offset, uint64_t *address);
/* The bytes of code that were read, which may be fewer than `size`. */
size_t gs_elf_read_code(const struct gs_elf *elf, uint64_t address, void *out, size_t size);

struct gs_elf_symbol {
    uint64_t start, end;
    const char *name; /* as the linker has it */
};

/* The function around the address, or NULL. */
const struct gs_elf_symbol *gs_elf_symbol_at(struct gs_elf *elf, uint64_t address);

/* Texts last as long as the file, and may be NULL. */
struct gs_elf_place {
    const char *function; /* mangled, where the file has that */
    const char *folder;   /* to which `file` is relative, if it is */
    const char *file;
    uint32_t line; /* 0 is unknown */
};

/* Where the address is in the source: first in the innermost inlined function, and last in the one
 * that was called. Returns their number, which is 0 if nothing is known. */
size_t gs_elf_places_at(struct gs_elf *elf, uint64_t address, struct gs_elf_place *places,
                        size_t most);

/* The registers that unwinding follows on this machine's architecture. */
enum gs_register {
    GS_REGISTER_PC,
    GS_REGISTER_SP,
    GS_REGISTER_FP,
    GS_REGISTER_LINK, /* aarch64's x30 */
    GS_REGISTER_BASE, /* rbx, on which the dynamic linker and hand-written code base frames */
    GS_REGISTER_COUNT,
    GS_REGISTER_CFA = GS_REGISTER_COUNT, /* the frame's address, which its rule gives first */
    GS_REGISTER_UNKNOWN,
};

/* A value is a register plus an offset, or what is stored there. */
struct gs_elf_location {
    uint8_t base;
    bool is_stored;
    int32_t offset;
};

/* How to find a caller's registers from those of its callee. */
struct gs_elf_rule {
    bool is_root;   /* it has no caller */
    bool is_signal; /* its caller was interrupted, and made no call */
    struct gs_elf_location cfa, registers[GS_REGISTER_COUNT];
};

/* For the program counter `pc`, which may be a return address. False if there is no rule. */
bool gs_elf_rule_at(struct gs_elf *elf, uint64_t pc, bool is_return, struct gs_elf_rule *rule);

#endif
