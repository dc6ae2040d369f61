/* The fields of a CSV page that describe a launch. */
#include <math.h>

#include "base/text.h"
#include "codec/csv/csv.h"
#include "kernel/ncu/readers.h"

static void read_size(struct gs_slice text, int64_t size[3])
{
    struct gs_slice item;

    if (text.size > 2 && text.data[0] == '(')
        text = (struct gs_slice){ text.data + 1, text.size - 2 };
    for (size_t axis = 0; axis < 3 && gs_next_item(&text, ',', &item); axis++) {
        if (!gs_parse_integer(item, &size[axis]) || size[axis] < 0)
            size[axis] = GS_NONE;
    }
}

/* Each range reads "DOMAIN:NAME:" and six more fields, in quotes. */
static void read_ranges(struct gs_ncu_report *report, struct gs_slice text,
                        struct gs_ncu_launch *launch)
{
    for (struct gs_slice range; gs_next_item(&text, '"', &range);) {
        const char *start = range.size ? memchr(range.data, ':', range.size) : NULL;
        const char *end = start ? range.data + range.size : NULL;

        for (int field = 0; end && field < 6; field++)
            end = memrchr(start + 1, ':', (size_t)(end - start - 1));

        const char *name =
            end ? ncu_text(report, (struct gs_slice){ start + 1, (size_t)(end - start - 1) })
                : NULL;

        if (name)
            ncu_push(report, &launch->nvtx_ranges, name);
    }
}

static int64_t integer_of(struct gs_slice text)
{
    int64_t value;

    gs_csv_integer(&(struct gs_csv_row){ &(struct gs_csv_header){ .decimal_mark = '.' }, &text }, 0,
                   &value);
    return value;
}

void ncu_take_property(struct gs_ncu_report *report, struct gs_ncu_launch *launch,
                       struct gs_slice name, struct gs_slice text)
{
    double version;

    text = gs_csv_trimmed(text);
    if (gs_is_one_of(name, "Kernel Name,Demangled Name"))
        launch->name = ncu_text(report, text);
    else if (gs_is_one_of(name, "Function Name"))
        launch->function = ncu_text(report, text);
    else if (gs_is_one_of(name, "Mangled Name"))
        launch->mangled = ncu_text(report, text);
    else if (gs_is_one_of(name, "Process ID"))
        launch->process = integer_of(text);
    else if (gs_is_one_of(name, "Context"))
        launch->context = integer_of(text);
    else if (gs_is_one_of(name, "Stream"))
        launch->stream = integer_of(text);
    else if (gs_is_one_of(name, "Device"))
        launch->device = integer_of(text);
    else if (gs_is_one_of(name, "Grid Size"))
        read_size(text, launch->grid);
    else if (gs_is_one_of(name, "Block Size"))
        read_size(text, launch->block);
    else if (gs_slice_contains(name, "_Range:"))
        read_ranges(report, text, launch);
    else if (gs_is_one_of(name, "CC") &&
             gs_csv_real(&(struct gs_csv_row){ &(struct gs_csv_header){ 0 }, &text }, 0,
                         &version) == GS_CSV_NUMBER)
        launch->capability = gs_ncu_count(round(10 * version));
}
