#include "att/ui/reader.h"

#include <errno.h>

#include "att/folder.h"
#include "codec/json/rows.h"

bool ui_open(struct ui_file *file, const struct gs_att_import *import, const char *name,
             const char *code, const char *loss)
{
    const char *fault = "is empty or not JSON";

    file->import = import;
    file->name = name;
    file->bad_rows = 0;
    if (gs_att_read_file(import->folder, name, &file->content) == 0) {
        file->json = gs_json_of((struct gs_slice){ file->content.data, file->content.size });
        if (gs_json_peek(&file->json) == 'n' && gs_slice_is(gs_json_value(&file->json), "null"))
            return false;
        if (gs_json_object(&file->json))
            return true;
    } else if (errno == ENOENT && !loss) {
        return false;
    } else {
        fault = gs_att_file_fault(errno);
    }
    gs_att_remark(import->builder, true, code, 1, "%s %s%s%s.", name, fault, loss ? ", " : "",
                  loss ? loss : "");
    return false;
}

void ui_close(struct ui_file *file)
{
    struct gs_att_builder *builder = file->import->builder;

    if (file->json.state != GS_JSON_OK)
        gs_att_remark(builder, true, "cut-off", 1,
                      "%s is %s at byte %td. What comes before that is used.", file->name,
                      file->json.state == GS_JSON_CUT_OFF ? "cut off" : "damaged",
                      file->json.at - file->content.data);
    gs_att_remark(builder, true, "malformed-records", file->bad_rows,
                  "Rows that lack a number, or have an impossible one, are left out, as in %s.",
                  file->name);
}

int ui_free(struct ui_file *file, struct gs_error *err)
{
    bool failed = file->content.failed || file->scratch.failed;

    gs_buffer_free(&file->content);
    gs_buffer_free(&file->scratch);
    return failed ? gs_fail_memory(err) : 0;
}

gs_att_text ui_text(struct ui_file *file, struct gs_slice value)
{
    return gs_json_is_string(value) && value.size > 2
               ? gs_att_add_text(file->import->builder, gs_json_text(value, &file->scratch))
               : 0;
}

bool ui_cells(struct ui_file *file, struct gs_slice *cells, size_t count)
{
    memset(cells, 0, count * sizeof(*cells));
    if (gs_json_array(&file->json)) {
        for (size_t i = 0; gs_json_element(&file->json); i++) {
            if (i < count)
                cells[i] = gs_json_value(&file->json);
        }
    }
    return file->json.state == GS_JSON_OK;
}

static bool has_negative(const int64_t *values, size_t count)
{
    int64_t all = 0;

    for (size_t i = 0; i < count; i++)
        all |= values[i];
    return all < 0;
}

void ui_integer_rows(struct ui_file *file, size_t width, ui_rows_fn *take, void *user)
{
    int64_t values[UI_WIDEST_ROW * UI_BATCH_ROWS];

    if (!gs_json_array(&file->json))
        return;
    for (size_t count = UI_BATCH_ROWS; count == UI_BATCH_ROWS;) {
        count = gs_json_integer_rows(&file->json, width, values, UI_BATCH_ROWS);
        if (!has_negative(values, count * width)) {
            take(user, values, count);
            continue;
        }
        for (size_t i = 0; i < count; i++) {
            if (has_negative(values + i * width, width))
                file->bad_rows++;
            else
                take(user, values + i * width, 1);
        }
    }
}
