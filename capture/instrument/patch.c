/* Giving each chosen function a trampoline, and a jump to it. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "instrument/hooks.h"

enum {
    PAGE = 4096,
    FUNCTION_ALIGNMENT = 16,
};

struct trampoline {
    uint8_t push_site[6], jump_to_hook[6], unused[4];
    uint8_t body[GSI_MOVED_BYTES];
    struct gsi_site *site;
    void (*hook)(void);
};

struct chosen {
    struct gsi_function **items; /* by address */
    size_t count;
};

static void refuse_all(struct chosen chosen, enum gs_raw_refusal refusal)
{
    for (size_t i = 0; i < chosen.count; i++) {
        if (!chosen.items[i]->refusal)
            chosen.items[i]->refusal = refusal;
    }
}

/* The loader will write to such code yet, at the places where it was. */
static bool has_text_relocations(const struct gsi_module *module)
{
    for (size_t i = 0; i < module->segment_count; i++) {
        const Elf64_Dyn *entry = (const Elf64_Dyn *)(module->bias + module->segments[i].p_vaddr);

        for (; module->segments[i].p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; entry++) {
            if (entry->d_tag == DT_TEXTREL ||
                (entry->d_tag == DT_FLAGS && entry->d_un.d_val & DF_TEXTREL))
                return true;
        }
    }
    return false;
}

static enum gs_raw_refusal measure(const struct gsi_module *module,
                                   const struct gsi_symbols *symbols, struct gsi_function *function)
{
    const struct gsi_function *next = function, *last = symbols->functions + symbols->count;
    const uint8_t *end = function->code + function->size;
    const uint8_t *limit = end + -(uintptr_t)end % FUNCTION_ALIGNMENT;
    enum gs_raw_refusal refusal;

    if (function->is_indirect)
        return GS_REFUSED_INDIRECT;
    if (symbols->is_go)
        return GS_REFUSED_GO;
    if (!function->size)
        return GS_REFUSED_SIZELESS;
    if (!gsi_code_segment(module, function->code, limit - function->code))
        limit = end;
    refusal = gsi_measure(function, limit);
    while (next < last && next->code == function->code)
        next++;
    if (!refusal && next < last && next->code < function->patch + function->moved_bytes)
        return GS_REFUSED_SHORT;
    return refusal;
}

static void *map_at(uintptr_t address, size_t size)
{
    void *memory =
        mmap((void *)address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return memory == MAP_FAILED ? NULL : memory;
}

/* Within a jump's reach of the code. Below it if possible, since a program's heap grows above. */
static void *map_near(const uint8_t *code, size_t size)
{
    const uintptr_t reach = 1 << 30, base = (uintptr_t)code & -(uintptr_t)PAGE;

    for (uintptr_t step = size; step < 2 * reach; step += step / 8 / PAGE * PAGE + 16 * PAGE) {
        uintptr_t hint = step < reach ? base - step : base + 2 * reach - step;
        void *memory = step >= reach || step < base ? map_at(hint, size) : NULL;

        if (memory && (uintptr_t)memory - base + reach <= 2 * reach)
            return memory;
        if (memory)
            munmap(memory, size);
    }
    return NULL;
}

static void put_indirect(uint8_t *out, uint8_t modrm, const void *word)
{
    out[0] = 0xFF;
    out[1] = modrm;
    gsi_put_distance(out + 2, out + 6, (uintptr_t)word);
}

static void build(struct gsi_function *function, struct trampoline *trampoline,
                  struct gsi_site *site)
{
    *site = (struct gsi_site){ .body = (uintptr_t)trampoline->body, .role = function->role };
    memset(trampoline, 0xCC, sizeof *trampoline);
    trampoline->site = site;
    trampoline->hook = gsi_entry_hook;
    put_indirect(trampoline->push_site, 0x35, &trampoline->site);
    put_indirect(trampoline->jump_to_hook, 0x25, &trampoline->hook);
    function->refusal = gsi_move(function, trampoline->body);
    if (!function->refusal && function->name && !(site->name = strdup(function->name)))
        function->refusal = GS_REFUSED_NO_MEMORY;
}

/* No thread runs a module's code before its constructors, and this one uses the C library's only
 * between these stores. */
static void redirect(struct gsi_function *function, const struct trampoline *trampoline)
{
    uint8_t jump[GSI_JUMP_BYTES] = { 0xE9 };
    volatile uint8_t *patch = function->patch;

    if (!gsi_put_distance(jump + 1, function->patch + sizeof jump, (uintptr_t)trampoline))
        function->refusal = GS_REFUSED_NO_MEMORY;
    for (size_t i = 0; !function->refusal && i < sizeof jump; i++)
        patch[i] = jump[i];
}

static void redirect_in(const struct gsi_module *module, const Elf64_Phdr *segment,
                        struct chosen chosen)
{
    const struct trampoline *trampolines = module->trampolines;
    uintptr_t start = module->bias + segment->p_vaddr;
    void *pages = (void *)(start & -(uintptr_t)PAGE);
    size_t size = start % PAGE + segment->p_filesz;
    bool is_writable = !mprotect(pages, size, PROT_READ | PROT_WRITE | PROT_EXEC);

    for (size_t i = 0; i < chosen.count; i++) {
        struct gsi_function *function = chosen.items[i];

        if (function->refusal || gsi_code_segment(module, function->code, 0) != segment)
            continue;
        if (is_writable)
            redirect(function, &trampolines[i]);
        else
            function->refusal = GS_REFUSED_UNWRITABLE;
    }
    if (is_writable && !(segment->p_flags & PF_W))
        mprotect(pages, size, PROT_READ | PROT_EXEC);
}

static void install(struct gsi_module *module, struct chosen chosen)
{
    size_t size = (chosen.count * sizeof(struct trampoline) + PAGE - 1) / PAGE * PAGE;
    struct trampoline *trampolines = map_near(chosen.items[0]->code, size);

    module->trampolines = trampolines;
    module->trampolines_size = size;
    module->sites = calloc(chosen.count, sizeof *module->sites);
    if (!trampolines || !module->sites) {
        refuse_all(chosen, GS_REFUSED_NO_MEMORY);
        return;
    }
    module->site_count = chosen.count;
    for (size_t i = 0; i < chosen.count; i++) {
        if (!chosen.items[i]->refusal)
            build(chosen.items[i], &trampolines[i], &module->sites[i]);
    }
    if (has_text_relocations(module) || mprotect(trampolines, size, PROT_READ | PROT_EXEC))
        refuse_all(chosen, GS_REFUSED_UNWRITABLE);
    for (size_t i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];

        if (gsi_code_segment(module, (void *)(module->bias + segment->p_vaddr), 0) == segment)
            redirect_in(module, segment, chosen);
    }
}

void gsi_patch(struct gsi_module *module, struct gsi_symbols *symbols)
{
    struct chosen chosen = { calloc(symbols->count + 1, sizeof *chosen.items), 0 };

    for (size_t i = 0; i < symbols->count; i++) {
        struct gsi_function *function = &symbols->functions[i];

        if (!function->role || function->refusal)
            continue;
        function->refusal =
            chosen.items ? measure(module, symbols, function) : GS_REFUSED_NO_MEMORY;
        if (chosen.items && !function->refusal)
            chosen.items[chosen.count++] = function;
    }
    if (chosen.count) {
        gsi_check_branches(module, chosen.items, chosen.count);
        install(module, chosen);
    }
    free(chosen.items);
}

void gsi_release(struct gsi_module *module)
{
    for (size_t i = 0; i < module->site_count; i++)
        free(module->sites[i].name);
    free(module->sites);
    if (module->trampolines)
        munmap(module->trampolines, module->trampolines_size);
}
