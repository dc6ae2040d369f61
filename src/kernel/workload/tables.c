#include "kernel/workload/tables.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "base/tuple_set.h"

static const struct gs_counter *find_counter(const struct gs_counter_table *table, const char *name)
{
    char key[GS_COUNTER_KEY_BYTES];
    int64_t number = gs_string_find(&table->names, gs_counter_key(gs_slice_of(name), key));

    return number < 0 ? NULL : &table->counters.items[number];
}

const struct gs_counter *gs_workload_counter(const struct gs_workload *workload, const char *level,
                                             const char *name)
{
    const struct gs_counter_table *joined = &workload->tables.items[0];
    char accumulator_name[GS_COUNTER_KEY_BYTES];

    if (!level || strcmp(level, WORKLOAD_JOINED) == 0)
        return find_counter(joined, name);
    snprintf(accumulator_name, sizeof(accumulator_name), "%s_ACCUM", level);

    const struct gs_counter *accumulator = find_counter(joined, accumulator_name);

    if (strcmp(name, WORKLOAD_ACCUMULATOR) == 0)
        return accumulator;
    for (size_t i = 1; i < workload->tables.count; i++) {
        if (strcmp(workload->tables.items[i].name, level) == 0)
            return find_counter(&workload->tables.items[i], name);
    }
    return accumulator || strcmp(workload->layout, "wide") != 0 ? find_counter(joined, name) : NULL;
}

static size_t count_present(const double *values, size_t count)
{
    size_t present = 0;

    for (size_t i = 0; i < count; i++)
        present += !isnan(values[i]);
    return present;
}

/* Of two counters with one name, the first counts, unless it has fewer values. */
static bool add_counter(struct gs_counter_table *table, struct gs_counter counter)
{
    char key[GS_COUNTER_KEY_BYTES];

    if (!counter.name || !gs_vector_reserve(&table->counters, table->counters.count + 1))
        return false;

    int64_t number = gs_string_add(&table->names, gs_counter_key(gs_slice_of(counter.name), key));

    if (number == (int64_t)table->counters.count)
        table->counters.items[table->counters.count++] = counter;
    else if (number >= 0 && table->counters.items[number].present < counter.present)
        table->counters.items[number] = counter;
    return number >= 0;
}

static struct gs_counter counter_of(const struct workload_pass *pass, size_t index)
{
    const struct workload_column *column = &pass->columns.items[index];
    size_t count = pass->rows.count;

    return (struct gs_counter){ column->name, column->values,
                                pass->may_have_gaps ? count_present(column->values, count)
                                                    : count };
}

static bool add_counters(struct gs_counter_table *table, const struct workload_pass *pass)
{
    for (size_t i = 0; i < pass->columns.count; i++) {
        if (!add_counter(table, counter_of(pass, i)))
            return false;
    }
    return true;
}

static bool add_if_known(struct gs_counter_table *table, struct gs_counter counter, size_t count)
{
    counter.present = count_present(counter.values, count);
    return !counter.present || add_counter(table, counter);
}

/* Each dispatch starts at 0, which keeps its duration exact. */
static bool add_launch_columns(struct gs_counter_table *table, struct workload_pass *pass)
{
    size_t count = pass->rows.count;
    double *values = workload_new_values(pass, WORKLOAD_PROPERTY_COUNT + 2, count);

    for (size_t i = 0; values && i < WORKLOAD_PROPERTY_COUNT; i++, values += count) {
        struct gs_counter counter = { workload_property_names[i], values,
                                      .has_old_name = pass->old_names >> i & 1 };

        for (size_t row = 0; row < count; row++) {
            int64_t value = pass->rows.items[row].properties[i];

            values[row] = value == GS_NONE ? NAN : (double)value;
        }
        if (!add_if_known(table, counter, count))
            return false;
    }
    for (size_t row = 0; values && row < count; row++) {
        values[count + row] = pass->rows.items[row].duration_ns;
        values[row] = isnan(values[count + row]) ? NAN : 0;
    }
    return values && add_if_known(table, (struct gs_counter){ "Start_Timestamp", values }, count) &&
           add_if_known(table, (struct gs_counter){ "End_Timestamp", values + count }, count);
}

static bool add_level(struct gs_workload *workload, struct workload_pass *pass)
{
    struct gs_counter_table level = { pass->level };
    int64_t number = gs_string_find(&pass->keys, gs_slice_of(WORKLOAD_ACCUMULATOR));
    const char *name = gs_arena_printf(&workload->arena, "%s_ACCUM", pass->level);

    if (number < 0)
        number = name ? gs_string_find(&pass->keys, gs_slice_of(name)) : -1;
    if (number >= 0) {
        struct gs_counter accumulator = counter_of(pass, (size_t)number);

        accumulator.name = name;
        if (!add_counter(&workload->tables.items[0], accumulator))
            return false;
    }
    if (pass->is_long)
        return true;
    if (!gs_vector_push(&workload->tables, level))
        return false;

    struct gs_counter_table *table = &workload->tables.items[workload->tables.count - 1];

    return add_launch_columns(table, pass) && add_counters(table, pass);
}

static int64_t end_of(const struct workload_row *row)
{
    int64_t end;

    if (row->start_ns == GS_NONE || !(row->duration_ns < 0x1p62) ||
        __builtin_add_overflow(row->start_ns, llround(row->duration_ns), &end))
        return GS_NONE;
    return end;
}

static bool add_kernel(struct workload_reader *reader, int64_t number)
{
    struct gs_workload *workload = reader->workload;
    struct gs_buffer clean = { 0 };

    gs_utf8_repair(&clean, gs_string_at(&reader->kernels, (size_t)number));

    const char *name = gs_buffer_finish(&clean, &workload->arena);

    return name && gs_vector_push(&workload->kernels, name);
}

static bool add_dispatches(struct workload_reader *reader, const struct workload_pass *pass)
{
    struct gs_workload *workload = reader->workload;
    struct gs_tuple_set kernels = { .width = 1 };
    bool is_done = gs_vector_reserve(&workload->dispatches, pass->rows.count);

    for (size_t i = 0; is_done && i < pass->rows.count; i++) {
        const struct workload_row *row = &pass->rows.items[i];
        const int64_t *properties = row->properties;
        int64_t kernel = gs_tuple_add(&kernels, &row->kernel);

        is_done = kernel >= 0 &&
                  ((size_t)kernel < workload->kernels.count || add_kernel(reader, row->kernel));
        workload->dispatches.items[workload->dispatches.count++] = (struct gs_dispatch){
            .kernel = (size_t)kernel,
            .id = gs_or(row->id, (int64_t)i),
            .gpu = row->gpu,
            .start_ns = row->start_ns,
            .end_ns = end_of(row),
            .duration_ns = row->duration_ns,
            .grid_size = properties[WORKLOAD_GRID],
            .workgroup_size = properties[WORKLOAD_WORKGROUP],
            .lds_bytes = properties[WORKLOAD_LDS],
            .scratch_bytes = properties[WORKLOAD_SCRATCH],
            .vgprs = properties[WORKLOAD_VGPRS],
            .accum_vgprs = properties[WORKLOAD_ACCUM_VGPRS],
            .sgprs = properties[WORKLOAD_SGPRS],
        };
    }
    gs_tuple_set_free(&kernels);
    return is_done;
}

static bool take_blocks(struct gs_workload *workload, struct workload_pass *pass)
{
    if (!gs_vector_reserve(&workload->blocks, workload->blocks.count + pass->blocks.count))
        return false;
    while (pass->blocks.count)
        workload->blocks.items[workload->blocks.count++] = pass->blocks.items[--pass->blocks.count];
    return true;
}

bool workload_make_tables(struct workload_reader *reader, workload_passes *passes, size_t joined)
{
    struct gs_workload *workload = reader->workload;

    if (!add_dispatches(reader, &passes->items[0]) ||
        !gs_vector_push(&workload->tables, (struct gs_counter_table){ WORKLOAD_JOINED }) ||
        !add_launch_columns(&workload->tables.items[0], &passes->items[0]))
        return false;
    for (size_t i = 0; i < passes->count; i++) {
        struct workload_pass *pass = &passes->items[i];

        if ((i < joined && !add_counters(&workload->tables.items[0], pass)) ||
            (pass->level && !add_level(workload, pass)) || !take_blocks(workload, pass))
            return false;
    }
    return true;
}
