#include "kernel/profile/gpu.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "kernel/metrics/definitions.h"

#define ARCHES "gfx908, gfx90a, gfx940, gfx941, gfx942, gfx950"

enum {
    MOST_FILE_BYTES = 8192
};

static const struct family {
    const char *arch, *series;
    int64_t version; /* as the driver writes the architecture */
    size_t most_xcds, channels_per_xcd;
} families[] = {
    { "gfx908", "MI100", 90008, 1, 32 }, { "gfx90a", "MI200", 90010, 1, 32 },
    { "gfx940", "MI300", 90400, 6, 16 }, { "gfx941", "MI300", 90401, 8, 16 },
    { "gfx942", "MI300", 90402, 8, 16 }, { "gfx950", "MI350", 90500, 8, 16 },
};

const char *gs_instinct_model(int64_t chip)
{
    static const struct {
        const char *name;
        int64_t id, virtual_id;
    } models[] = {
        { "MI100", 29580 },
        { "MI210", 29711 },
        { "MI250", 29708 },
        { "MI250X", 29704 },
        { "MI300A_A1", 29856, 29876 },
        { "MI300X_A1", 29857, 29877 },
        { "MI300XHF", 29865, 29885 },
        { "MI308X", 29858, 29878 },
        { "MI308XHF", 29864, 29884 },
        { "MI325X", 29861, 29881 },
        { "MI350", 30112, 30128 },
        { "MI355", 30115, 30131 },
        { "MI358", 30114, 30130 },
    };

    for (size_t i = 0; chip > 0 && i < GS_COUNT(models); i++) {
        if (chip == models[i].id || chip == models[i].virtual_id)
            return models[i].name;
    }
    return NULL;
}

/* NULL if it cannot be read. The driver's files state no size. */
static char *read_text(struct gs_arena *arena, const char *path)
{
    char *text = gs_arena_new(arena, char, MOST_FILE_BYTES + 1);
    int fd = text && path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    ssize_t size = fd < 0 ? -1 : gs_file_read_at(fd, text, MOST_FILE_BYTES, 0);

    if (fd >= 0)
        close(fd);
    return size > 0 ? text : NULL;
}

/* Each line is "NAME NUMBER". */
static int64_t property(const char *text, const char *name)
{
    struct gs_slice lines = gs_slice_of(text), line, word;
    int64_t value;

    while (gs_next_item(&lines, '\n', &line)) {
        if (gs_next_item(&line, ' ', &word) && gs_slice_is(word, name) &&
            gs_parse_integer(line, &value))
            return value;
    }
    return GS_NONE;
}

static const char *partition(struct gs_arena *arena, int64_t minor, const char *kind)
{
    char *text = read_text(arena, gs_arena_printf(arena,
                                                  "/sys/class/drm/renderD%" PRId64
                                                  "/device/current_%s_partition",
                                                  minor, kind));

    if (text)
        text[strcspn(text, "\n")] = '\0';
    return text;
}

static struct gs_target_gpu gpu_of(const struct family *family)
{
    return (struct gs_target_gpu){ family->arch,
                                   family->series,
                                   family->series,
                                   family->most_xcds,
                                   family->channels_per_xcd,
                                   family->most_xcds > 1,
                                   GS_NONE };
}

static bool describe_node(const char *folder, const char *arch, struct gs_arena *arena,
                          struct gs_target_gpu *gpu)
{
    const char *text = read_text(arena, gs_arena_printf(arena, "%s/properties", folder));
    const char *model = gs_instinct_model(property(text, "device_id"));
    const struct family *family = families;
    int64_t xcds = property(text, "num_xcc");

    while (family < families + GS_COUNT(families) &&
           family->version != property(text, "gfx_target_version"))
        family++;
    if (family == families + GS_COUNT(families) || (arch && strcmp(arch, family->arch) != 0))
        return false;
    *gpu = gpu_of(family);
    gpu->model = model ? model : gpu->model;
    if (xcds > 0 && (size_t)xcds <= gpu->xcds) {
        gpu->xcds = (size_t)xcds;
        gpu->xcds_are_assumed = false;
    }
    gpu->memory_mhz =
        property(read_text(arena, gs_arena_printf(arena, "%s/mem_banks/0/properties", folder)),
                 "mem_clk_max");
    gpu->compute_partition = partition(arena, property(text, "drm_render_minor"), "compute");
    gpu->memory_partition = partition(arena, property(text, "drm_render_minor"), "memory");
    return true;
}

int gs_find_target_gpu(const char *arch, struct gs_arena *arena, struct gs_target_gpu *gpu,
                       struct gs_error *err)
{
    /* ROCm's runtime takes the variable in place of the driver's folder. */
    const char *topology = getenv("HSA_MODEL_TOPOLOGY"), *folder;

    for (size_t node = 0;
         (folder = gs_arena_printf(arena, "%s/nodes/%zu",
                                   topology ? topology : "/sys/class/kfd/kfd/topology", node)) &&
         gs_is_folder(folder);
         node++) {
        if (describe_node(folder, arch, arena, gpu))
            return 0;
    }
    for (size_t i = 0; arch && i < GS_COUNT(families); i++) {
        if (strcmp(arch, families[i].arch) == 0) {
            *gpu = gpu_of(&families[i]);
            return 0;
        }
    }
    if (arch)
        gs_error_set(err, 0, GS_ERROR_UNKNOWN_GPU, "the counters of %s are not known", arch);
    else
        gs_error_set(err, 0, GS_ERROR_UNKNOWN_GPU,
                     "this machine's driver lists no AMD Instinct GPU");
    return gs_hint(err,
                   "--arch takes " ARCHES ". On NVIDIA, profile with `ncu --set full -o NAME`, "
                   "and give the report to kernel analyze.");
}
