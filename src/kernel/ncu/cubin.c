#include "kernel/ncu/cubin.h"

#include <elf.h>

#include "base/text.h"
#include "codec/protobuf_reader.h"

enum {
    OP_EXTENDED,
    OP_COPY,
    OP_ADVANCE_PC,
    OP_ADVANCE_LINE,
    OP_SET_FILE,
    OP_CONST_ADD_PC = 8,
    OP_FIXED_ADVANCE_PC,
    EXTENDED_END_SEQUENCE = 1,
    EXTENDED_SET_ADDRESS,
};

/* DWARF's numbers are protobuf's: little-endian, or seven bits a byte. */
typedef struct gs_protobuf_reader cursor;

struct binary {
    struct gs_slice bytes;
    Elf64_Ehdr header;
    struct gs_slice symbols, table, relocations;
    size_t relocation_size;
    Elf64_Sym kernel;
};

struct unit {
    uint64_t step, line_range, opcode_base;
    int64_t line_base;
    const uint8_t *operand_counts;
    GS_VECTOR(const char *) files;
};

struct state {
    uint64_t address, file, line;
    bool is_ours;
};

/* Zeroes the item if it is not all there. */
static bool item_at(struct gs_slice items, uint64_t index, void *item, size_t size)
{
    memset(item, 0, size);
    if (index >= items.size / size)
        return false;
    memcpy(item, items.data + index * size, size);
    return true;
}

static struct gs_slice part_of(struct gs_slice bytes, uint64_t offset, uint64_t size)
{
    return offset < bytes.size
               ? (struct gs_slice){ bytes.data + offset, gs_min_size(size, bytes.size - offset) }
               : (struct gs_slice){ 0 };
}

static struct gs_slice section_at(const struct binary *binary, size_t index, Elf64_Shdr *section)
{
    item_at(part_of(binary->bytes, binary->header.e_shoff, SIZE_MAX), index, section,
            sizeof(*section));
    return part_of(binary->bytes, section->sh_offset, section->sh_size);
}

static bool is_named(struct gs_slice names, uint64_t offset, const char *name)
{
    struct gs_slice text = part_of(names, offset, strlen(name) + 1);

    return text.size == strlen(name) + 1 && memcmp(text.data, name, text.size) == 0;
}

static bool open_binary(struct binary *binary, const char *symbol)
{
    struct gs_slice symbol_names = { 0 };
    Elf64_Shdr section, other;

    if (!item_at(binary->bytes, 0, &binary->header, sizeof(binary->header)) ||
        memcmp(binary->header.e_ident, ELFMAG, SELFMAG) != 0 ||
        binary->header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;

    struct gs_slice names = section_at(binary, binary->header.e_shstrndx, &section);

    for (size_t i = 0; i < binary->header.e_shnum; i++) {
        struct gs_slice content = section_at(binary, i, &section);

        if (section.sh_type == SHT_SYMTAB) {
            binary->symbols = content;
            symbol_names = section_at(binary, section.sh_link, &other);
        } else if (is_named(names, section.sh_name, ".debug_line")) {
            binary->table = content;
        } else if (is_named(names, section.sh_name, ".rel.debug_line") ||
                   is_named(names, section.sh_name, ".rela.debug_line")) {
            binary->relocations = content;
            binary->relocation_size =
                section.sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
        }
    }
    for (size_t i = 0; item_at(binary->symbols, i, &binary->kernel, sizeof(Elf64_Sym)); i++) {
        if (ELF64_ST_TYPE(binary->kernel.st_info) == STT_FUNC &&
            is_named(symbol_names, binary->kernel.st_name, symbol))
            return binary->relocations.size > 0;
    }
    return false;
}

static void set_address(const struct binary *binary, cursor *at, struct state *state)
{
    uint64_t place = (uint64_t)(at->at - (const uint8_t *)binary->table.data);
    Elf64_Rela relocation = { 0 };
    Elf64_Sym symbol;

    state->address = gs_protobuf_fixed(at, sizeof(state->address));
    state->is_ours = false;
    for (size_t i = 0; item_at(binary->relocations, i, &relocation, binary->relocation_size); i++) {
        if (relocation.r_offset != place ||
            !item_at(binary->symbols, ELF64_R_SYM(relocation.r_info), &symbol, sizeof(symbol)))
            continue;
        if (binary->relocation_size == sizeof(Elf64_Rela))
            state->address = (uint64_t)relocation.r_addend;
        state->address += symbol.st_value - binary->kernel.st_value;
        state->is_ours = symbol.st_shndx == binary->kernel.st_shndx;
        return;
    }
}

static struct gs_slice read_text(cursor *at)
{
    const uint8_t *end = at->at < at->end ? memchr(at->at, 0, (size_t)(at->end - at->at)) : NULL;
    struct gs_slice text = { (const char *)at->at, end ? (size_t)(end - at->at) : 0 };

    gs_protobuf_take(at, text.size + 1);
    return text;
}

static uint64_t read_signed(cursor *at)
{
    const uint8_t *start = at->at;
    uint64_t value = gs_protobuf_varint(at);
    size_t bits = 7 * (size_t)(at->at - start);

    return bits && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

static void read_files(cursor *at, struct unit *unit, struct gs_arena *arena)
{
    GS_VECTOR(struct gs_slice) folders = { 0 };
    struct gs_slice name;

    while ((name = read_text(at)).size)
        arena->failed |= !gs_vector_push(&folders, name);
    while ((name = read_text(at)).size) {
        uint64_t folder = gs_protobuf_varint(at) - 1;
        struct gs_buffer path = { 0 };

        gs_protobuf_varint(at); /* its time and size */
        gs_protobuf_varint(at);
        if (folder < folders.count && name.data[0] != '/') {
            gs_utf8_repair(&path, folders.items[folder]);
            gs_buffer_add_char(&path, '/');
        }
        gs_utf8_repair(&path, name);
        arena->failed |= !gs_vector_push(&unit->files, gs_buffer_finish(&path, arena));
    }
    gs_vector_free(&folders);
}

/* Leaves the cursor at the program. NVIDIA's compilers write version 2. */
static bool read_header(cursor *at, struct unit *unit, struct gs_arena *arena)
{
    uint64_t version = gs_protobuf_fixed(at, 2), size = gs_protobuf_fixed(at, 4);
    const uint8_t *start = gs_protobuf_take(at, size);

    if (!start || version < 2 || version > 4)
        return false;

    cursor header = { start, start + size };

    unit->step = gs_protobuf_fixed(&header, 1);
    gs_protobuf_take(&header, version == 4 ? 2 : 1);
    unit->line_base = (int64_t)(gs_protobuf_fixed(&header, 1) ^ 0x80) - 0x80;
    unit->line_range = gs_protobuf_fixed(&header, 1);
    unit->opcode_base = gs_protobuf_fixed(&header, 1);
    unit->operand_counts = gs_protobuf_take(&header, unit->opcode_base - 1);
    read_files(&header, unit, arena);
    return !header.failed && unit->line_range;
}

/* Whether the opcode makes a row. */
static bool run_opcode(const struct unit *unit, uint64_t opcode, cursor *at, struct state *state)
{
    if (opcode >= unit->opcode_base) {
        opcode -= unit->opcode_base;
        state->address += opcode / unit->line_range * unit->step;
        state->line += (uint64_t)unit->line_base + opcode % unit->line_range;
        return true;
    }
    if (opcode == OP_ADVANCE_PC)
        state->address += gs_protobuf_varint(at) * unit->step;
    else if (opcode == OP_ADVANCE_LINE)
        state->line += read_signed(at);
    else if (opcode == OP_SET_FILE)
        state->file = gs_protobuf_varint(at);
    else if (opcode == OP_CONST_ADD_PC)
        state->address += (UINT8_MAX - unit->opcode_base) / unit->line_range * unit->step;
    else if (opcode == OP_FIXED_ADVANCE_PC)
        state->address += gs_protobuf_fixed(at, 2);
    else
        for (size_t i = 0; i < unit->operand_counts[opcode - 1]; i++)
            gs_protobuf_varint(at);
    return opcode == OP_COPY;
}

/* Of several rows at one address, as inlining makes, the last is the innermost. */
static bool add_row(const struct unit *unit, struct state state, gs_cubin_lines *lines)
{
    bool is_known = state.line && state.line <= INT32_MAX && state.file - 1 < unit->files.count;
    struct gs_cubin_line row = { (int64_t)state.address,
                                 is_known ? unit->files.items[state.file - 1] : NULL,
                                 (int64_t)state.line };

    if (!state.is_ours)
        return true;
    if (lines->count && lines->items[lines->count - 1].offset == row.offset)
        lines->count--;
    return gs_vector_push(lines, row);
}

static bool run_program(const struct binary *binary, const struct unit *unit, cursor at,
                        gs_cubin_lines *lines)
{
    const struct state first = { .file = 1, .line = 1 };
    struct state state = first;

    while (at.at < at.end && !at.failed) {
        uint64_t opcode = gs_protobuf_fixed(&at, 1);

        if (opcode != OP_EXTENDED) {
            if (run_opcode(unit, opcode, &at, &state) && !add_row(unit, state, lines))
                return false;
            continue;
        }

        uint64_t size = gs_protobuf_varint(&at);
        const uint8_t *start = gs_protobuf_take(&at, size);

        if (start && size && *start == EXTENDED_SET_ADDRESS)
            set_address(binary, &(cursor){ start + 1, start + size }, &state);
        if (start && size && *start == EXTENDED_END_SEQUENCE) {
            state.line = 0;
            if (!add_row(unit, state, lines))
                return false;
            state = first;
        }
    }
    return true;
}

/* Where one sequence ends and another begins, the beginning comes last. */
static int compare_lines(const void *a, const void *b)
{
    const struct gs_cubin_line *one = a, *other = b;

    return one->offset != other->offset ? gs_compare(one->offset, other->offset)
                                        : gs_compare(one->line, other->line);
}

gs_cubin_lines gs_cubin_read_lines(struct gs_slice bytes, const char *symbol,
                                   struct gs_arena *arena)
{
    struct binary binary = { bytes };
    gs_cubin_lines lines = { 0 };

    if (!symbol || !open_binary(&binary, symbol))
        return lines;
    for (cursor units = gs_protobuf_read(binary.table); units.at < units.end && !units.failed;) {
        uint64_t size = gs_protobuf_fixed(&units, 4);
        const uint8_t *start = gs_protobuf_take(&units, size);
        cursor at = { start, start ? start + size : NULL };
        struct unit unit = { 0 };

        if (start && read_header(&at, &unit, arena))
            arena->failed |= !run_program(&binary, &unit, at, &lines);
        gs_vector_free(&unit.files);
    }
    gs_vector_sort(&lines, compare_lines);
    return lines;
}

const struct gs_cubin_line *gs_cubin_line_at(const gs_cubin_lines *lines, int64_t offset)
{
    size_t low = 0, high = lines->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (lines->items[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low && lines->items[low - 1].file ? &lines->items[low - 1] : NULL;
}
