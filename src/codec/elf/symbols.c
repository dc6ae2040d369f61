/* The functions in a file's symbol tables. */
#include "codec/elf/state.h"

#ifdef GS_HAS_LIBDW

#include <string.h>

static void add_symbols(struct gs_elf *elf, Elf *source, Elf_Scn *section, size_t names)
{
    const struct gs_elf_reader *reader = elf->reader;
    Elf_Data *data = reader->elf_getdata(section, NULL);
    GElf_Sym symbol;

    for (int i = 0; data && reader->gelf_getsym(data, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        const char *name = (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol.st_size &&
                                   symbol.st_shndx != SHN_UNDEF
                               ? reader->elf_strptr(source, names, symbol.st_name)
                               : NULL;

        if (name && *name &&
            !gs_vector_push(
                &elf->symbols,
                (struct gs_elf_symbol){ symbol.st_value, symbol.st_value + symbol.st_size, name }))
            return;
    }
}

/* Whether the file has a table of that type. */
static bool add_tables(struct gs_elf *elf, const struct gs_elf *source, uint32_t type)
{
    bool is_found = false;
    GElf_Shdr header;

    if (!source || !elf_is_unchanged(source))
        return false;
    for (Elf_Scn *section = NULL; (section = elf->reader->elf_nextscn(source->handle, section));) {
        if (elf->reader->gelf_getshdr(section, &header) && header.sh_type == type) {
            add_symbols(elf, source->handle, section, header.sh_link);
            is_found = true;
        }
    }
    return is_found;
}

/* Of aliases, the one that programmers write comes first: "read" before "__GI___libc_read". */
static int compare_symbols(const void *a, const void *b)
{
    const struct gs_elf_symbol *x = a, *y = b;

    if (x->start != y->start)
        return x->start < y->start ? -1 : 1;

    int order = gs_compare((int64_t)strspn(x->name, "_"), (int64_t)strspn(y->name, "_"));

    if (!order)
        order = gs_compare((int64_t)strcspn(x->name, "@"), (int64_t)strcspn(y->name, "@"));
    return order ? order : strcmp(x->name, y->name);
}

static void read_symbols(struct gs_elf *elf)
{
    size_t kept = 0;

    elf->has_symbols = true;
    if (!add_tables(elf, elf, SHT_SYMTAB) && !add_tables(elf, elf_debug_file(elf), SHT_SYMTAB))
        add_tables(elf, elf, SHT_DYNSYM);
    gs_vector_sort(&elf->symbols, compare_symbols);
    for (size_t i = 0; i < elf->symbols.count; i++) {
        struct gs_elf_symbol *symbols = elf->symbols.items;

        if (!kept || symbols[i].start >= symbols[kept - 1].end)
            symbols[kept++] = symbols[i];
        else if (symbols[i].end > symbols[kept - 1].end)
            symbols[kept - 1].end = symbols[i].end;
    }
    elf->symbols.count = kept;
}

const struct gs_elf_symbol *gs_elf_symbol_at(struct gs_elf *elf, uint64_t address)
{
    if (!elf->has_symbols)
        read_symbols(elf);
    for (size_t low = 0, high = elf->symbols.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct gs_elf_symbol *symbol = &elf->symbols.items[middle];

        if (address < symbol->start)
            high = middle;
        else if (address >= symbol->end)
            low = middle + 1;
        else
            return symbol;
    }
    return NULL;
}

#endif
