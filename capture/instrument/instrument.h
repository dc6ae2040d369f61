/* --instrument: finding the functions of a module, and redirecting their first instructions. */
#ifndef GS_CAPTURE_INSTRUMENT_INSTRUMENT_H
#define GS_CAPTURE_INSTRUMENT_INSTRUMENT_H

#include <link.h>

#include "core/capture.h"
#include "record/raw_functions.h"

enum {
    GSI_JUMP_BYTES = 5,
    GSI_MOVED_BYTES = 64, /* room for what one jump displaces, rewritten */
};

enum gsi_role {
    GSI_IGNORED,
    GSI_TIMED,
    /* These are not timed. They tell the hooks what the C library is about to do. */
    GSI_LOADER_NOTICE,
    GSI_LONG_JUMP,
    GSI_THREAD_END,
    GSI_ASKS_FOR_CALLER,
};

/* What the entry hook is given. It lasts as long as its module. */
struct gsi_site {
    uintptr_t body; /* the moved instructions, which lead on to the rest */
    char *name;
    uint32_t label; /* 0 until the first call */
    enum gsi_role role;
};

struct gsi_function {
    uint8_t *code;
    size_t size;
    const char *symbol; /* in the mapped file */
    bool is_indirect;   /* it only chooses the real one, at load */

    enum gsi_role role;
    char *name;
    enum gs_raw_refusal refusal;
    uint8_t *patch;     /* where the jump goes: after any endbr64 */
    size_t moved_bytes; /* from there */
};

struct gsi_symbols {
    void *file;
    size_t file_size;
    struct gsi_function *functions; /* by address; aliases are neighbours */
    size_t count;
    bool is_stripped, is_go;
};

struct gsi_module {
    const char *path;
    uintptr_t bias;
    const ElfW(Phdr) * segments;
    size_t segment_count;

    void *trampolines;
    size_t trampolines_size;
    struct gsi_site *sites;
    size_t site_count;
};

/* symbols.c. False if the file cannot be read, or is not what was loaded. */
bool gsi_read_symbols(const struct gsi_module *module, struct gsi_symbols *symbols);
void gsi_free_symbols(struct gsi_symbols *symbols);
/* A function of the kernel's vDSO, or NULL. */
void *gsi_vdso_function(const char *name);
/* The executable segment that holds those bytes, or NULL. */
const ElfW(Phdr) * gsi_code_segment(const struct gsi_module *module, const void *at, size_t size);

/* choice.c */
bool gsi_compile_patterns(void);
/* Gives roles and names, to one alias of each function. Returns a bit for each pattern that
 * matched. */
uint64_t gsi_choose(const struct gsi_module *module, struct gsi_symbols *symbols);

/* decode.c */
bool gsi_open_decoder(void);
/* Sets `patch` and `moved_bytes`. Padding may be used, up to `limit`. */
enum gs_raw_refusal gsi_measure(struct gsi_function *function, const uint8_t *limit);
/* Writes instructions that do at `out` what the measured ones did, and then go on. */
enum gs_raw_refusal gsi_move(const struct gsi_function *function, uint8_t *out);
/* False only if decoding from `from` shows that no instruction has its opcode at `at`. */
bool gsi_may_be_opcode(const uint8_t *from, const uint8_t *at, const uint8_t *end);
/* Stores the distance from `next` to `target`. False if it needs over 32 bits. */
bool gsi_put_distance(uint8_t *field, const uint8_t *next, uintptr_t target);

/* branches.c. Refuses those of the measured functions whose moved bytes something jumps into. */
void gsi_check_branches(const struct gsi_module *module, struct gsi_function *const *functions,
                        size_t count);

/* patch.c. What fails is left in each function's `refusal`. */
void gsi_patch(struct gsi_module *module, struct gsi_symbols *symbols);
/* For a module that is gone. */
void gsi_release(struct gsi_module *module);

/* modules.c. Patches the modules that are new, and forgets those that are gone. */
void gsi_follow_loader(struct gsc_thread *thread, void *unused);

#endif
