/* The rows of `doctor`. It looks into libraries, and starts no driver. */
#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "record/system/system.h"

static bool file_mentions(const char *path, const char *word)
{
    enum {
        MOST_BYTES = 8 << 20
    };
    FILE *file = fopen(path, "rbe");
    char *bytes = file ? malloc(MOST_BYTES) : NULL;
    bool is_found = bytes && memmem(bytes, fread(bytes, 1, MOST_BYTES, file), word, strlen(word));

    free(bytes);
    if (file)
        fclose(file);
    return is_found;
}

/* The one that programs get by default, or NULL. */
static const char *find_opencl_loader(struct gs_arena *arena)
{
    void *loader = dlopen("libOpenCL.so.1", RTLD_LAZY | RTLD_LOCAL);
    struct link_map *map = NULL;

    if (!loader)
        return NULL;

    const char *path =
        dlinfo(loader, RTLD_DI_LINKMAP, &map) == 0 ? gs_arena_text(arena, map->l_name) : NULL;

    dlclose(loader);
    return path;
}

static const char *list_opencl_drivers(struct gs_arena *arena)
{
    const char *chosen = getenv("OCL_ICD_VENDORS");
    DIR *folder = opendir(chosen && *chosen ? chosen : "/etc/OpenCL/vendors");
    struct gs_buffer names = { 0 };

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (gs_ends_with(entry->d_name, ".icd"))
            gs_buffer_printf(&names, "%s%s", names.size ? ", " : "", entry->d_name);
    }
    if (!folder)
        return chosen && *chosen ? chosen : getenv("OCL_ICD_FILENAMES");
    closedir(folder);
    return names.size ? gs_buffer_finish(&names, arena) : getenv("OCL_ICD_FILENAMES");
}

static struct gs_check examine_opencl(struct gs_arena *arena)
{
    if (!gs_capture_library("opencl", arena))
        return (struct gs_check){ "opencl", "off", "gpuscope was built without OpenCL's headers",
                                  "Install opencl-c-headers, and build again." };

    const char *loader = find_opencl_loader(arena), *drivers = list_opencl_drivers(arena);

    if (!loader)
        return (struct gs_check){ "opencl", "off", "There is no libOpenCL.so.1",
                                  "Install ocl-icd-libopencl1, and a driver." };
    if (!file_mentions(loader, "OPENCL_LAYERS"))
        return (struct gs_check){ "opencl", "off",
                                  gs_arena_printf(arena, "%s takes no layers", loader),
                                  "Put a newer loader first on LD_LIBRARY_PATH: ocl-icd 2.3, or "
                                  "Khronos's of 2021 or later." };
    if (!drivers)
        return (struct gs_check){ "opencl", "off", "No driver is registered",
                                  "Install your GPU's driver, or pocl-opencl-icd for the CPU." };
    return (struct gs_check){ "opencl", "ready", gs_arena_printf(arena, "Drivers: %s", drivers) };
}

bool gs_examine_system(gs_checks *checks, struct gs_arena *arena)
{
    static const struct {
        const char *key, *library, *detail;
    } rows[] = {
        { "mpi", "runtimes", "Shared libraries of MPICH's, Open MPI's or the standard ABI" },
        { "nccl", "runtimes", "Shared libraries of NCCL or RCCL" },
        { "omp", "omp", "GCC's libgomp, and runtimes with OMPT such as LLVM's" },
        { "locks", "locks", "With --trace default,locks" },
        { "alloc", "alloc", "With --trace default,alloc" },
    };
    bool ok = gs_vector_push(checks, examine_opencl(arena));

    for (size_t i = 0; ok && i < GS_COUNT(rows); i++) {
        struct gs_check check = { rows[i].key, "ready", rows[i].detail };

        if (!gs_capture_library(rows[i].library, arena))
            check = (struct gs_check){ check.key, "off",
                                       gs_arena_printf(arena, "libgpuscope-%s.so was not found",
                                                       rows[i].library),
                                       "Run make again." };
        ok = gs_vector_push(checks, check);
    }
    return ok;
}
