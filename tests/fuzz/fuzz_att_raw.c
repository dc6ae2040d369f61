/* Decodes bytes as a raw thread trace, against a listing with every sort of line. Bytes that begin
 * as ELF are read as a code object, and as what llvm-objdump might print. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "att/code/objdump.h"
#include "att/raw/raw.h"
#include "base/file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char code[] =
    "{\"code\":[[\"s_load_dword\",0,1,\"\",0,256],[\"s_waitcnt 0\",0,2,\"\",0,260],"
    "[\"; again\",0,3,\"\",0,264],[\"v_mfma_scale_f32\",0,4,\"\",0,264],"
    "[\"s_barrier_wait\",0,5,\"\",0,268],[\"s_barrier\",0,6,\"\",0,272],"
    "[\"s_delay_alu\",0,7,\"\",0,276],[\"s_cbranch_scc0 again\",0,8,\"\",0,280],"
    "[\"s_setpc_b64\",0,9,\"\",0,284],[\"s_branch 65528\",0,10,\"\",0,288],"
    "[\"s_endpgm\",0,11,\"\",0,292]]}";

static void write_file(int folder, const char *name, const void *data, size_t size)
{
    int fd = openat(folder, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    if (fd < 0 || gs_file_write_at(fd, data, size, 0) != 0 || close(fd) != 0)
        abort();
}

static void read_object(const struct gs_att_import *import, size_t size)
{
    struct gs_att_object object = { 1, "1.att", -1 };
    struct gs_att_disassembled row;

    if (!gs_att_object_read(&object, openat(import->folder, object.name, O_RDONLY | O_CLOEXEC),
                            size)) {
        gs_att_add_marker_names(&object, import->builder);
        gs_att_function_at(&object, size);
    }
    for (struct gs_slice rest = { object.bytes.data, object.bytes.size };
         gs_att_next_disassembled(&rest, &row);)
        gs_att_add_text(import->builder, row.text);
    gs_att_object_free(&object);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[256];

    (void)snprintf(path, sizeof(path), "%s/att-XXXXXX", gs_scratch_folder());

    int folder = mkdtemp(path) ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    int store = memfd_create("store", MFD_CLOEXEC);
    struct gs_context context = { .threads = 1 };
    struct gs_part_writer *writer = gs_part_writer_new(store, "memory");
    struct gs_att_capture capture = { path, 1, 1, &(struct gs_att_stream){ "1.att", 0 }, 1 };
    struct gs_att_import import = { &capture,
                                    folder,
                                    { NULL, size % 2 ? "open" : NULL },
                                    &context,
                                    gs_att_builder_new(writer, &context) };
    struct gs_error err;

    write_file(folder, "code.json", code, sizeof(code) - 1);
    write_file(folder, "1.att", data, size);
    if (size && data[0] == 0x7F)
        read_object(&import, size);
    else if (gs_att_import_raw(&import, &err) == 0 && gs_att_builder_finish(import.builder, &err))
        abort();
    gs_att_builder_free(import.builder);
    gs_part_writer_free(writer);
    unlinkat(folder, "code.json", 0);
    unlinkat(folder, "1.att", 0);
    close(folder);
    close(store);
    rmdir(path);
    return 0;
}
