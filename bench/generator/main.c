#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "generator.h"

static const char usage[] =
    "Usage: generate-trace OUTPUT.sqlite [--kernels N] [--seed N] [--tile EXPORT] [--shuffle]\n"
    "\n"
    "Writes a simulated two-GPU training run in the schema of an Nsight Systems export.\n"
    "\n"
    "  --kernels N     how many kernels (20000); each has its launch call\n"
    "  --seed N        the same seed gives the same rows (1)\n"
    "  --tile EXPORT   repeat a real export's events until there are at least N kernels\n"
    "  --shuffle       put the rows of each event table in random order\n";

struct options {
    const char *output;
    const char *tile; /* NULL to simulate */
    int64_t kernels;
    int64_t seed;
    bool shuffle;
};

static bool parse_options(char **words, struct options *options)
{
    for (; *words; words++) {
        if (strcmp(*words, "--shuffle") == 0) {
            options->shuffle = true;
        } else if (strcmp(*words, "--tile") == 0 && words[1]) {
            options->tile = *++words;
        } else if (strcmp(*words, "--kernels") == 0 && words[1]) {
            if (!gs_parse_integer(gs_slice_of(*++words), &options->kernels))
                return false;
        } else if (strcmp(*words, "--seed") == 0 && words[1]) {
            if (!gs_parse_integer(gs_slice_of(*++words), &options->seed))
                return false;
        } else if (**words != '-' && !options->output) {
            options->output = *words;
        } else {
            return false;
        }
    }
    return options->output && options->kernels > 0;
}

static int fill(sqlite3 *db, const struct options *options, struct gs_error *err)
{
    uint64_t seed = (uint64_t)options->seed;

    /* The file is renamed into place only once whole, so it needs no journal. */
    if (run_sql(db, err, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF"))
        return -1;
    if (options->tile)
        return write_tiles(db, options->tile, options->kernels, options->shuffle, seed, err);
    return write_simulation(db, options->kernels, seed, err);
}

static int write_file(const struct options *options, struct gs_arena *arena, struct gs_error *err)
{
    const int flags =
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI;
    char *partial = gs_arena_printf(arena, "%s.%d.partial", options->output, (int)getpid());
    sqlite3 *db = NULL;

    if (!partial)
        return gs_fail_memory(err);

    int rc = sqlite3_open_v2(partial, &db, flags, NULL) == SQLITE_OK ? fill(db, options, err)
                                                                     : fail_sql(db, err);

    sqlite3_close(db);
    if (!rc && rename(partial, options->output) != 0)
        rc = gs_fail_system(err, errno, "output", "cannot rename %s", partial);
    if (rc)
        unlink(partial);
    return rc;
}

/* A shuffled simulation is a single shuffled tile of the ordered one. */
static int write_shuffled_simulation(const struct options *options, struct gs_arena *arena,
                                     struct gs_error *err)
{
    struct options ordered = *options;
    struct options shuffled = *options;

    ordered.output = gs_arena_printf(arena, "%s.%d.ordered", options->output, (int)getpid());
    if (!ordered.output)
        return gs_fail_memory(err);
    shuffled.tile = ordered.output;

    int rc = write_file(&ordered, arena, err) ? -1 : write_file(&shuffled, arena, err);

    unlink(ordered.output);
    return rc;
}

int main(int argc, char **argv)
{
    struct options options = { .kernels = 20000, .seed = 1 };
    struct gs_arena arena = { 0 };
    struct gs_error err = { 0 };

    if (argc < 2 || !parse_options(argv + 1, &options)) {
        fputs(usage, stderr);
        return 2;
    }

    int rc = options.shuffle && !options.tile ? write_shuffled_simulation(&options, &arena, &err)
                                              : write_file(&options, &arena, &err);

    if (rc)
        fprintf(stderr, "generate-trace: cannot write %s: %s\n", options.output, err.message);
    gs_arena_free(&arena);
    return rc ? 1 : 0;
}
