#include "runtimes/objects.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *at_address(uintptr_t address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* The loader adds the base to a dynamic section's addresses only where it can write. */
static void *table_at(const struct dl_phdr_info *info, uintptr_t address)
{
    return at_address(address < info->dlpi_addr ? address + info->dlpi_addr : address);
}

static const Elf64_Dyn *dynamic_section(const struct dl_phdr_info *info)
{
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
            return at_address(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
    }
    return NULL;
}

bool gsr_object_read(const struct dl_phdr_info *info, struct gsr_object *object)
{
    size_t soname = 0;

    *object = (struct gsr_object){ info };
    for (const Elf64_Dyn *entry = dynamic_section(info); entry && entry->d_tag; entry++) {
        void *table = table_at(info, entry->d_un.d_ptr);

        switch (entry->d_tag) {
        case DT_STRTAB:
            object->names = table;
            break;
        case DT_SYMTAB:
            object->symbols = table;
            break;
        case DT_GNU_HASH:
            object->gnu_hash = table;
            break;
        case DT_HASH:
            object->old_hash = table;
            break;
        case DT_RELA:
        case DT_JMPREL:
            object->relocations[entry->d_tag == DT_JMPREL].items = table;
            break;
        case DT_RELASZ:
        case DT_PLTRELSZ:
            object->relocations[entry->d_tag == DT_PLTRELSZ].bytes = entry->d_un.d_val;
            break;
        case DT_SONAME:
            soname = entry->d_un.d_val;
            break;
        default:
            break;
        }
    }
    if (!object->names || !object->symbols)
        return false;
    object->soname = object->names + soname;
    return true;
}

static bool defines(const struct gsr_object *object, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &object->symbols[index];

    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
           strcmp(object->names + symbol->st_name, name) == 0;
}

static uint32_t find_by_gnu_hash(const struct gsr_object *object, const char *name)
{
    const uint32_t *table = object->gnu_hash;
    uint32_t bucket_count = table[0], first = table[1], hash = 5381;
    const uint32_t *buckets = table + 4 + 2 * (size_t)table[2], *chains = buckets + bucket_count;

    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    for (uint32_t i = bucket_count ? buckets[hash % bucket_count] : 0; i && i >= first; i++) {
        if ((chains[i - first] ^ hash) <= 1 && defines(object, i, name))
            return i;
        if (chains[i - first] & 1)
            break;
    }
    return 0;
}

static uint32_t find_by_old_hash(const struct gsr_object *object, const char *name)
{
    uint32_t bucket_count = object->old_hash[0], hash = 0;
    const uint32_t *buckets = object->old_hash + 2, *chains = buckets + bucket_count;

    for (const char *at = name; *at; at++) {
        hash = (hash << 4) + (unsigned char)*at;
        hash = (hash ^ (hash >> 24 & 0xF0)) & 0x0FFFFFFF;
    }

    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;

    while (index && !defines(object, index, name))
        index = chains[index];
    return index;
}

Elf64_Sym *gsr_object_symbol(const struct gsr_object *object, const char *name)
{
    uint32_t index = object->gnu_hash   ? find_by_gnu_hash(object, name)
                     : object->old_hash ? find_by_old_hash(object, name)
                                        : 0;

    return index ? &object->symbols[index] : NULL;
}

gsr_function gsr_object_function(const struct gsr_object *object, const char *name)
{
    const Elf64_Sym *symbol = gsr_object_symbol(object, name);

    return symbol ? (gsr_function)at_address(object->info->dlpi_addr + symbol->st_value) : NULL;
}

/* What the loader left the page as. */
static int protection_of(const struct dl_phdr_info *info, uintptr_t address, uintptr_t page_mask)
{
    int protection = PROT_READ;

    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[i];
        uintptr_t low = info->dlpi_addr + segment->p_vaddr, high = low + segment->p_memsz;

        if (segment->p_type == PT_GNU_RELRO && address >= (low & page_mask) &&
            address < (high & page_mask))
            return PROT_READ;
        if (segment->p_type == PT_LOAD && address >= low && address < high)
            protection |= (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                          (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

bool gsr_object_store(const struct gsr_object *object, uintptr_t *place, uintptr_t value)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    void *page = at_address((uintptr_t)place & -page_size);
    int protection = protection_of(object->info, (uintptr_t)place, -page_size);
    bool is_locked = !(protection & PROT_WRITE);

    if (is_locked && mprotect(page, page_size, protection | PROT_WRITE) != 0)
        return false;
    __atomic_store_n(place, value, __ATOMIC_RELEASE);
    if (is_locked)
        mprotect(page, page_size, protection);
    return true;
}
