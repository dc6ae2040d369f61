/* Reads bytes as a file of PC samples, CSV or JSON. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "import/pc_samples/pc_samples.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool take(void *user, const struct gs_pc_sample *sample)
{
    if (sample->issued != 0 && sample->reason.data)
        abort();
    gs_utf8_repair(user, sample->instruction);
    gs_utf8_repair(user, sample->source);
    gs_utf8_repair(user, sample->reason);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    struct gs_buffer texts = { 0 };
    struct gs_error err;
    char path[64];

    if (fd < 0 || gs_file_write_at(fd, data, size, 0) != 0)
        abort();
    (void)snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    for (enum gs_pc_method method = GS_PC_STOCHASTIC; method <= GS_PC_HOST_TRAP; method++)
        gs_read_pc_samples((const char *[]){ path }, 1,
                           &(struct gs_pc_reading){ method, take, &texts },
                           &(struct gs_context){ .threads = 1 }, &err);
    gs_buffer_free(&texts);
    close(fd);
    return 0;
}
