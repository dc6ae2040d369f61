#include "cupti/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "cupti/session.h"

enum {
    FIRST_VERSION = 18 /* of CUDA 12.0 */
};

struct cupti cupti;

struct search {
    CUpti_CallbackFunc callback;
    CUptiResult refusal; /* of the first usable library */
    char refuser[512];
};

struct mapped {
    const char *prefix;
    char path[PATH_MAX];
};

const char *result_name(CUptiResult result)
{
    const char *name = NULL;

    return cupti.GetResultString(result, &name) == CUPTI_SUCCESS && name ? name
                                                                         : "an unknown error";
}

static bool bind_functions(void *library)
{
    bool has_needed = true, can_sample = true;
    struct cupti found = { 0 };

#define BIND(name) (*(void **)&found.name = dlsym(library, "cupti" #name)) != NULL
#define BIND_NEEDED(name) has_needed &= BIND(name);
#define BIND_SAMPLING(name) can_sample &= BIND(name);
    CUPTI_NEEDED_FUNCTIONS(BIND_NEEDED)
    CUPTI_SAMPLING_FUNCTIONS(BIND_SAMPLING)
    *(void **)&found.GetGraphExecId = dlsym(library, "cuptiGetGraphExecId");
    found.can_sample = can_sample;
    if (!has_needed || found.GetVersion(&found.version) || found.version < FIRST_VERSION)
        return false;
    cupti = found;
    return true;
}

/* True if the search is over. A library that is too new for the driver refuses, and another may
 * not; but where another profiler has subscribed, none must be tried. */
static bool try_library(struct search *search, const char *path)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_NODELETE);

    if (!library || !bind_functions(library))
        return false;

    CUptiResult result = cupti.Subscribe(&cupti.subscriber, search->callback, NULL);
    bool is_over = !result || result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;

    if (is_over || !*search->refuser) {
        search->refusal = result;
        snprintf(search->refuser, sizeof(search->refuser), "%.500s", path);
    }
    return is_over;
}

static int match_mapped(struct dl_phdr_info *info, size_t size, void *user)
{
    struct mapped *mapped = user;
    const char *slash = strrchr(info->dlpi_name, '/');
    size_t length = strlen(mapped->prefix);

    (void)size;
    /* Python wheels put a hash after a hyphen. */
    if (!slash || strncmp(slash + 1, mapped->prefix, length) != 0 ||
        (slash[1 + length] != '.' && slash[1 + length] != '-'))
        return 0;
    snprintf(mapped->path, sizeof(mapped->path), "%s", info->dlpi_name);
    return 1;
}

/* Two copies in one process do not work, and PyTorch brings its own. */
static bool try_mapped(struct search *search)
{
    struct mapped mapped = { "libcupti" };

    return dl_iterate_phdr(match_mapped, &mapped) && try_library(search, mapped.path);
}

static bool try_beside_runtime(struct search *search)
{
    static const char *const folders[] = { ".", "../../cuda_cupti/lib", "../extras/CUPTI/lib64",
                                           "../../../extras/CUPTI/lib64" };
    struct mapped runtime = { "libcudart" };
    char path[PATH_MAX + 64];

    if (!dl_iterate_phdr(match_mapped, &runtime))
        return false;

    char *slash = strrchr(runtime.path, '/');
    const char *version = strstr(slash, ".so.");

    *slash = 0;
    for (size_t i = 0; version && i < GSC_COUNT(folders); i++) {
        snprintf(path, sizeof(path), "%s/%s/libcupti%.6s", runtime.path, folders[i], version);
        if (try_library(search, path))
            return true;
    }
    return false;
}

static bool try_list(struct search *search, const char *list)
{
    char path[PATH_MAX];

    while (list && *list) {
        size_t size = strcspn(list, ":");

        snprintf(path, sizeof(path), "%.*s", (int)size, list);
        if (try_library(search, path))
            return true;
        list += size + (list[size] == ':');
    }
    return false;
}

static void explain(const struct search *search)
{
    if (!*search->refuser)
        remark(GS_REC_LOSS, "cupti-missing", GS_REC_NONE,
               "CUDA was not recorded: there is no libcupti of CUDA 12 or 13. Install the CUDA "
               "toolkit or `pip install nvidia-cuda-cupti`, or name the file in GPUSCOPE_CUPTI.");
    else if (search->refusal == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        remark(GS_REC_LOSS, "cupti-in-use", GS_REC_NONE,
               "CUDA was not recorded: another profiler in the process holds CUPTI, which serves "
               "only one. Turn off torch.profiler, JAX's profiler or Nsight for this run.");
    else
        remark(GS_REC_LOSS, "cupti-refused", GS_REC_NONE,
               "CUDA was not recorded: %s answered %s. It must be no newer than the driver and no "
               "older than the GPU; GPUSCOPE_CUPTI names another.",
               search->refuser, result_name(search->refusal));
}

/* CUPTI opens it by its bare name and has no run path, so it would miss the one beside it. */
void open_sampling_helper(void)
{
    char path[PATH_MAX];
    Dl_info place;
    const char *slash =
        dladdr(*(void **)&cupti.PCSamplingEnable, &place) ? strrchr(place.dli_fname, '/') : NULL;

    if (!slash)
        return;
    snprintf(path, sizeof(path), "%.*s/libnvperf_host.so", (int)(slash - place.dli_fname),
             place.dli_fname);
    if (!dlopen(path, RTLD_LAZY))
        dlerror();
}

bool open_cupti(CUpti_CallbackFunc callback)
{
    struct search search = { callback };
    const char *chosen = gsc_setting("cupti-chosen");
    bool is_over = chosen ? try_library(&search, chosen)
                          : try_mapped(&search) || try_beside_runtime(&search) ||
                                try_list(&search, gsc_setting("cupti"));

    dlerror();
    if (is_over && search.refusal == CUPTI_SUCCESS)
        return true;
    explain(&search);
    return false;
}
