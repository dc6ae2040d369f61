/* The dynamic symbols and relocations of a loaded program or library. Nothing here uses dlsym,
 * which would disturb dlerror and cannot see libraries that were loaded with RTLD_LOCAL. */
#ifndef GS_CAPTURE_RUNTIMES_OBJECTS_H
#define GS_CAPTURE_RUNTIMES_OBJECTS_H

#include <link.h>

#include "core/capture.h"

typedef void (*gsr_function)(void);

struct gsr_object {
    const struct dl_phdr_info *info;
    const char *names, *soname;
    Elf64_Sym *symbols;
    const uint32_t *gnu_hash, *old_hash;
    struct {
        const Elf64_Rela *items;
        size_t bytes;
    } relocations[2]; /* of data, and of calls */
};

/* False if it has no dynamic symbols. */
bool gsr_object_read(const struct dl_phdr_info *info, struct gsr_object *object);
/* These give NULL unless the object itself defines a function of that name. */
Elf64_Sym *gsr_object_symbol(const struct gsr_object *object, const char *name);
gsr_function gsr_object_function(const struct gsr_object *object, const char *name);
/* Stores a word in the object, even where that is read-only. */
bool gsr_object_store(const struct gsr_object *object, uintptr_t *place, uintptr_t value);

#endif
