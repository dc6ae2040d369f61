/* At its peak it holds 3, 2 and 5 MB, from three functions. Threads then pass small blocks around.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define KEEP_FRAME __attribute__((noinline))

enum {
    MB = 1000000,
    THREADS = 3,
    ROUNDS = 5000,
};

static void *volatile kept[3];
static void *_Atomic passed;

KEEP_FRAME static void load_table(void)
{
    kept[0] = calloc(3, MB);
}

KEEP_FRAME static void align_buffer(void)
{
    void *block;

    kept[1] = posix_memalign(&block, 4096, 2 * MB) ? NULL : block;
}

KEEP_FRAME static void grow_list(void)
{
    for (size_t size = MB; size <= 5 * MB; size += MB)
        kept[2] = realloc(kept[2], size);
}

static void *pass_blocks(void *unused)
{
    for (int i = 0; i < ROUNDS; i++)
        free(atomic_exchange(&passed, malloc(77)));
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];

    load_table();
    align_buffer();
    grow_list();
    for (int i = 0; i < 3; i++)
        free(kept[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, pass_blocks, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    free(passed);
    return 0;
}
