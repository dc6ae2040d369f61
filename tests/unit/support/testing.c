#include "support/testing.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"

uint64_t test_random(uint64_t *seed)
{
    *seed += 0x9E3779B97F4A7C15ULL;
    return gs_hash_integer(*seed);
}

int64_t test_random_between(uint64_t *seed, int64_t least, int64_t most)
{
    return (int64_t)((uint64_t)least + test_random(seed) % ((uint64_t)most - (uint64_t)least + 1));
}

char *test_make_folder(void)
{
    const char *parent = getenv("TMPDIR");
    char *path = NULL;

    assert_true(asprintf(&path, "%s/gpuscope-test-XXXXXX", parent ? parent : "/tmp") > 0);
    assert_non_null(mkdtemp(path));
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

void test_remove_folder(char *path)
{
    assert_int_equal(nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
    free(path);
}
