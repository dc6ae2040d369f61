/* What the readers of a UI directory's files share. */
#ifndef GS_ATT_UI_READER_H
#define GS_ATT_UI_READER_H

#include "att/input.h"
#include "codec/json/reader.h"

/* One JSON file at a time. A zeroed one is ready, and it can be opened again and again. */
struct ui_file {
    const struct gs_att_import *import;
    const char *name;
    struct gs_buffer content, scratch;
    struct gs_json json;
    int64_t bad_rows;
};

/* Enters the file's object. Otherwise it says why in a remark with that code, unless `loss` is NULL
 * and the file is absent. `loss` completes the message, as in "so X is left out". */
bool ui_open(struct ui_file *file, const struct gs_att_import *import, const char *name,
             const char *code, const char *loss);
/* Remarks on damage that was met since. */
void ui_close(struct ui_file *file);
/* Fails if memory ran out. */
int ui_free(struct ui_file *file, struct gs_error *err);

/* A string value in the store; none for anything else, and for an empty one. */
gs_att_text ui_text(struct ui_file *file, struct gs_slice value);
static inline int64_t ui_integer(struct ui_file *file)
{
    return gs_json_integer(gs_json_value(&file->json));
}
/* Takes the first values of the array that comes next; those that it lacks have no data. False if
 * it is not whole. */
bool ui_cells(struct ui_file *file, struct gs_slice *cells, size_t count);

enum {
    UI_WIDEST_ROW = 8,
    UI_BATCH_ROWS = 128
};

/* Hands over the rows of the array that comes next, but for those with a value that is no integer
 * or negative. Their number goes to `bad_rows`. */
typedef void ui_rows_fn(void *user, const int64_t *values, size_t row_count);
void ui_integer_rows(struct ui_file *file, size_t width, ui_rows_fn *take, void *user);

/* A file that filenames.json lists. */
struct ui_listed {
    const char *name;
    int64_t se, simd, slot, number, begin, end;
};

typedef GS_VECTOR(struct ui_listed) ui_listed_files;

/* From the numbers that wave files give lines, to their indices plus one; 0 for none. */
typedef GS_VECTOR(uint32_t) ui_line_map;

/* waves.c */
int ui_read_waves(const struct gs_att_import *import, const ui_listed_files *waves,
                  const ui_line_map *lines, struct gs_error *err);

/* engines.c: what covers whole shader engines. */
void ui_read_occupancy(struct ui_file *file, const struct gs_att_import *import);
void ui_read_realtime(struct ui_file *file, const struct gs_att_import *import);
void ui_read_counters(struct ui_file *file, const struct gs_att_import *import,
                      const struct ui_listed *listed);
void ui_read_shaderdata(struct ui_file *file, const struct gs_att_import *import,
                        const struct ui_listed *listed);
void ui_read_neighbours(struct ui_file *file, const struct gs_att_import *import,
                        const struct ui_listed *listed);

#endif
