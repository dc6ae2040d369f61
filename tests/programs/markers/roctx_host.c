/* Usage: roctx_host LIBRARY local|global. Loads a user of ROCTx, as Python would a module. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    printf("probe %s\n", dlsym(RTLD_DEFAULT, "roctxRangePushA") ? "found" : "failed");
    for (int round = 0; argc == 3 && round < 2; round++) {
        void *library = dlopen(argv[1], RTLD_NOW | (strcmp(argv[2], "global") ? 0 : RTLD_GLOBAL));
        void (*use)(void) = NULL;

        if (library)
            *(void **)&use = dlsym(library, "use_roctx");
        if (!use)
            return 1;
        use();
        dlclose(library);
    }
    return 0;
}
