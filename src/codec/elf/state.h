/* What the files of this codec share. Without elfutils' headers, absent.c stands for them all. */
#ifndef GS_CODEC_ELF_STATE_H
#define GS_CODEC_ELF_STATE_H

#include "codec/elf/elf.h"

#if __has_include(<elfutils/libdw.h>)
#define GS_HAS_LIBDW

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <sys/stat.h>

#include "base/vector.h"

/* clang-format off */
#define GS_ELFUTILS(X) \
    X(elf_version) X(elf_begin) X(elf_memory) X(elf_end) X(elf_getphdrnum) X(elf_nextscn) \
    X(elf_getdata) X(elf_strptr) X(gelf_getehdr) X(gelf_getphdr) X(gelf_getshdr) X(gelf_getsym) \
    X(dwelf_elf_gnu_build_id) X(dwelf_elf_gnu_debuglink) \
    X(dwarf_begin_elf) X(dwarf_end) X(dwarf_get_units) X(dwarf_ranges) X(dwarf_haspc) \
    X(dwarf_child) X(dwarf_siblingof) X(dwarf_tag) X(dwarf_attr) X(dwarf_attr_integrate) \
    X(dwarf_formstring) X(dwarf_formudata) X(dwarf_getsrc_die) X(dwarf_lineno) X(dwarf_linesrc) \
    X(dwarf_getsrcfiles) X(dwarf_filesrc) \
    X(dwarf_getcfi) X(dwarf_getcfi_elf) X(dwarf_cfi_end) X(dwarf_cfi_addrframe) \
    X(dwarf_frame_info) X(dwarf_frame_cfa) X(dwarf_frame_register)
/* clang-format on */

struct gs_elf_reader {
    void *library;
#define GS_MEMBER(name) __typeof__(name) *(name);
    GS_ELFUTILS(GS_MEMBER)
#undef GS_MEMBER
};

/* Addresses that a unit or a function covers. */
struct elf_range {
    uint64_t start, end;
    size_t index;
};

typedef GS_VECTOR(struct elf_range) elf_ranges;

struct elf_unit {
    Dwarf_Die die;
    bool has_functions;
    elf_ranges ranges;
    GS_VECTOR(Dwarf_Die) functions;
};

struct gs_elf {
    const struct gs_elf_reader *reader;
    Elf *handle;
    int fd;      /* or -1, with `bytes` */
    char *bytes; /* as many as `status` says */
    struct stat status;
    char *path;
    char build_id[129];
    GS_VECTOR(GElf_Phdr) code;

    bool has_debug_file, has_symbols, has_dwarf, has_units, has_cfi; /* each was looked for */
    struct gs_elf *debug_file;
    GS_VECTOR(struct gs_elf_symbol) symbols;
    Dwarf *dwarf;
    elf_ranges unit_ranges;
    GS_VECTOR(struct elf_unit) units;
    Dwarf_CFI *cfi;
};

/* False once the file has been written to, after which nothing more may be read from it. */
bool elf_is_unchanged(const struct gs_elf *elf);
/* These may give NULL. */
struct gs_elf *elf_debug_file(struct gs_elf *elf);
Dwarf *elf_dwarf(struct gs_elf *elf);

#endif
#endif
