#include "kernel/workload/pass.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/text.h"

enum {
    HUGE_PAGE = 2 << 20
};

const char *const workload_property_names[] = {
    "Grid_Size",  "Workgroup_Size", "LDS_Per_Workgroup", "Scratch_Per_Workitem", "Arch_VGPR",
    "Accum_VGPR", "SGPR",
};

struct gs_slice gs_counter_key(struct gs_slice name, char key[GS_COUNTER_KEY_BYTES])
{
    if (name.size >= GS_COUNTER_KEY_BYTES)
        return name;
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];

        key[i] = (char)(c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c == ' ' || c == '-' ? '_' : c);
    }
    return (struct gs_slice){ key, name.size };
}

int64_t workload_kernel_number(struct workload_reader *reader, struct gs_slice name)
{
    pthread_mutex_lock(&reader->lock);
    int64_t number = gs_string_add(&reader->kernels, name.size ? name : gs_slice_of("(unnamed)"));

    pthread_mutex_unlock(&reader->lock);
    return number;
}

void workload_note(struct workload_reader *reader, const char *severity, const char *code,
                   int64_t count, const char *format, ...)
{
    struct gs_workload *workload = reader->workload;
    char message[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);

    struct gs_quality entry = { .severity = severity,
                                .code = code,
                                .count = count,
                                .message = gs_arena_printf(&workload->arena, "%s.", message) };

    if (!gs_vector_push(&workload->quality, entry))
        workload->arena.failed = true;
}

int64_t workload_add_column(struct workload_reader *reader, struct workload_pass *pass,
                            struct gs_slice name)
{
    char key[GS_COUNTER_KEY_BYTES];

    if (!gs_vector_reserve(&pass->columns, pass->columns.count + 1))
        return -1;

    int64_t number = gs_string_add(&pass->keys, gs_counter_key(name, key));

    if (number != (int64_t)pass->columns.count)
        return number;

    struct workload_column column = { gs_arena_copy(&reader->workload->arena, name.data,
                                                    name.size) };

    pass->columns.items[pass->columns.count++] = column;
    return column.name ? number : -1;
}

double *workload_new_values(struct workload_pass *pass, size_t columns, size_t rows)
{
    size_t size;
    void *block = NULL;

    if (__builtin_mul_overflow(columns, rows, &size) || size > SIZE_MAX / 2 / sizeof(double) ||
        !gs_vector_reserve(&pass->blocks, pass->blocks.count + 1))
        return NULL;
    size = (size + 1) * sizeof(double);
    /* A row touches every column, so small pages would overflow the TLB. */
    if (size < 2 * (size_t)HUGE_PAGE)
        block = malloc(size);
    else if (posix_memalign(&block, HUGE_PAGE, size) == 0)
        madvise(block, size, MADV_HUGEPAGE);
    if (block)
        pass->blocks.items[pass->blocks.count++] = block;
    return block;
}

bool workload_make_room(struct workload_pass *pass, size_t rows)
{
    /* Columns an odd number of cache lines apart do not evict one another. */
    size_t stride = rows < 64 ? rows : (rows + 15) / 16 * 16 + 8;
    double *values = workload_new_values(pass, pass->columns.count, stride);

    for (size_t i = 0; values && i < pass->columns.count; i++)
        pass->columns.items[i].values = values + i * stride;
    return values;
}

void workload_fill_with_nan(double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
}

static bool keeps_order(const size_t *map, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (map[i] != i)
            return false;
    }
    return true;
}

static bool rearrange_values(struct workload_pass *pass, const size_t *map, size_t count)
{
    bool grows = count > pass->rows.count;
    double *scratch = grows ? NULL : malloc((count + 1) * sizeof(*scratch));

    for (size_t i = 0; i < pass->columns.count; i++) {
        struct workload_column *column = &pass->columns.items[i];
        double *values = grows ? workload_new_values(pass, 1, count) : scratch;

        if (!values)
            return false;
        for (size_t row = 0; row < count; row++)
            values[row] = map[row] == WORKLOAD_NO_ROW ? NAN : column->values[map[row]];
        if (grows)
            column->values = values;
        else
            memcpy(column->values, values, count * sizeof(*values));
    }
    free(scratch);
    return true;
}

static struct workload_row empty_row(void)
{
    struct workload_row row = { GS_NONE,           GS_NONE, GS_NONE, GS_NONE, .start_ns = GS_NONE,
                                .duration_ns = NAN };

    for (size_t i = 0; i < WORKLOAD_PROPERTY_COUNT; i++)
        row.properties[i] = GS_NONE;
    return row;
}

bool workload_rearrange(struct workload_pass *pass, const size_t *map, size_t count)
{
    if (keeps_order(map, count)) {
        pass->rows.count = count;
        return true;
    }

    struct workload_row *rows = malloc(count * sizeof(*rows));

    if (!rows || !rearrange_values(pass, map, count)) {
        free(rows);
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        rows[i] = map[i] == WORKLOAD_NO_ROW ? empty_row() : pass->rows.items[map[i]];
        pass->may_have_gaps |= map[i] == WORKLOAD_NO_ROW;
    }
    free(pass->rows.items);
    pass->rows.items = rows;
    pass->rows.count = pass->rows.capacity = count;
    return true;
}

bool workload_concatenate(struct workload_pass *const *parts, size_t count)
{
    struct workload_pass *whole = parts[0];
    size_t total = 0;

    for (size_t i = 0; i < count; i++)
        total += parts[i]->rows.count;

    double *values = workload_new_values(whole, whole->columns.count, total);

    if (!values || !gs_vector_reserve(&whole->rows, total))
        return false;
    for (size_t column = 0; column < whole->columns.count; column++) {
        struct gs_slice key = gs_string_at(&whole->keys, column);

        for (size_t i = 0; i < count; values += parts[i++]->rows.count)
            memcpy(values, parts[i]->columns.items[gs_string_find(&parts[i]->keys, key)].values,
                   parts[i]->rows.count * sizeof(*values));
        whole->columns.items[column].values = values - total;
    }
    for (size_t i = 1; i < count; i++) {
        memcpy(whole->rows.items + whole->rows.count, parts[i]->rows.items,
               parts[i]->rows.count * sizeof(*whole->rows.items));
        whole->rows.count += parts[i]->rows.count;
        whole->may_have_gaps |= parts[i]->may_have_gaps;
    }
    return true;
}

void workload_pass_free(struct workload_pass *pass)
{
    for (size_t i = 0; i < pass->blocks.count; i++)
        free(pass->blocks.items[i]);
    free((void *)pass->blocks.items);
    gs_vector_free(&pass->rows);
    gs_vector_free(&pass->columns);
    gs_string_set_free(&pass->keys);
    *pass = (struct workload_pass){ 0 };
}

static int compare_timings(const void *a, const void *b)
{
    double left = ((const struct workload_timing *)a)->duration_ns;
    double right = ((const struct workload_timing *)b)->duration_ns;

    return (left > right) - (left < right);
}

static double duration_at(const struct workload_timing *timings, size_t position)
{
    for (; position >= timings->weight; timings++)
        position -= timings->weight;
    return timings->duration_ns;
}

double workload_median(struct workload_timing *timings, size_t count)
{
    size_t known = 0, total = 0;

    for (size_t i = 0; i < count; i++) {
        if (!isnan(timings[i].duration_ns)) {
            total += timings[i].weight;
            timings[known++] = timings[i];
        }
    }
    if (!total)
        return NAN;
    qsort(timings, known, sizeof(*timings), compare_timings);
    return (duration_at(timings, (total - 1) / 2) + duration_at(timings, total / 2)) / 2;
}
