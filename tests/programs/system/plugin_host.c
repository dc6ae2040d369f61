/* plugin_host [LIBRARY [WORDS...]]: says which runtimes it can see, then loads the library
 * privately and runs its `main`. One that defines `may_be_unloaded` is loaded and run a second
 * time. */
#include <dlfcn.h>
#include <stdio.h>

extern int MPI_Init(int *, char ***) __attribute__((weak));
extern int ncclAllReduce(void) __attribute__((weak));

static void probe(void)
{
    static const char *const names[] = { "MPI_Init", "PMPI_Init", "ncclAllReduce", "GOMP_parallel",
                                         "ompt_start_tool" };
    int found = (MPI_Init != NULL) + (ncclAllReduce != NULL);

    for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
        found += dlsym(RTLD_DEFAULT, names[i]) != NULL;
    printf("probes found %d\n", found);
}

int main(int count, char **words)
{
    int again = count > 1;

    probe();
    for (int round = 0; again && round < 2; round++) {
        void *library = dlopen(words[1], RTLD_NOW | RTLD_LOCAL);
        int (*run)(int, char **) = library ? (int (*)(int, char **))dlsym(library, "main") : NULL;

        if (!run || run(count - 1, words + 1))
            return 1;
        again = dlsym(library, "may_be_unloaded") != NULL;
        if (again)
            dlclose(library);
    }
    return 0;
}
