/* Reads bytes as folded stacks, reshapes the tree and writes every format. No weight may be lost.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "stacks/folded.h"
#include "stacks/reshape.h"
#include "stacks/writers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void write_all(const struct gs_tree *tree, int64_t total)
{
    gs_flame_writer *const writers[] = { gs_write_folded, gs_write_flame_svg, gs_write_speedscope,
                                         gs_write_pprof };
    struct gs_layout layout;
    struct gs_error err;

    if (gs_lay_out(tree, 0, &layout, &err) || layout.totals[GS_CURRENT][GS_ROOT] != total)
        abort();
    for (size_t i = 0; i < GS_COUNT(writers); i++) {
        struct gs_sink sink = { 0 };

        writers[i](&sink, &layout, &(struct gs_flame_style){ "title", .width = 1200 });
        free(sink.data);
    }
    gs_layout_free(&layout);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    struct gs_folded_losses losses;
    struct gs_tree tree = { 0 };
    struct gs_error err;
    char path[64];

    if (fd < 0 || gs_file_write_at(fd, data, size, 0) != 0)
        abort();
    (void)snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    gs_folded_likeness((struct gs_slice){ (const char *)data, size }, true);
    if (gs_folded_read(path, &tree, &losses, &err) == 0) {
        int64_t total = tree.total[GS_CURRENT];

        write_all(&tree, total);
        free(gs_tree_weigh_names(&tree));
        if (gs_tree_invert(&tree, &err) || gs_tree_prune(&tree, 0.1, &err))
            abort();
        write_all(&tree, total);
    }
    gs_tree_free(&tree);
    close(fd);
    return 0;
}
