#include "kernel/workload/join.h"

#include "base/file.h"
#include "base/text.h"
#include "base/tuple_set.h"

struct place {
    int64_t process, id;
    size_t row;
};

static int compare_places(const void *a, const void *b)
{
    const struct place *left = a, *right = b;

    if (left->process != right->process)
        return gs_compare(left->process, right->process);
    if (left->id != right->id)
        return gs_compare(left->id, right->id);
    return gs_compare((int64_t)left->row, (int64_t)right->row);
}

bool workload_sort_rows(struct workload_pass *pass)
{
    size_t count = pass->rows.count;
    struct place *places = calloc(count + 1, sizeof(*places));
    size_t *map = calloc(count + 1, sizeof(*map));
    struct gs_tuple_set processes = { .width = 1 };
    bool is_done = places && map;

    for (size_t i = 0; is_done && i < count; i++) {
        const struct workload_row *row = &pass->rows.items[i];

        places[i] = (struct place){ gs_tuple_add(&processes, &row->process), row->id, i };
        is_done = places[i].process >= 0;
    }
    if (is_done) {
        qsort(places, count, sizeof(*places), compare_places);
        for (size_t i = 0; i < count; i++)
            map[i] = places[i].row;
        is_done = workload_rearrange(pass, map, count);
    }
    gs_tuple_set_free(&processes);
    free(places);
    free(map);
    return is_done;
}

static bool has_same_counters(const struct workload_pass *a, const struct workload_pass *b)
{
    if (a->columns.count != b->columns.count)
        return false;
    for (size_t i = 0; i < a->columns.count; i++) {
        if (gs_string_find(&b->keys, gs_string_at(&a->keys, i)) < 0)
            return false;
    }
    return true;
}

static void remove_freed(workload_passes *passes)
{
    size_t kept = 0;

    for (size_t i = 0; i < passes->count; i++) {
        if (passes->items[i].path)
            passes->items[kept++] = passes->items[i];
    }
    passes->count = kept;
}

/* The passes are in different folders or have different names, and either may tell them apart. */
static const char *label_of(const struct workload_reader *reader, const struct workload_pass *pass)
{
    size_t size = strlen(reader->workload->folder);

    if (strncmp(pass->path, reader->workload->folder, size) != 0 || pass->path[size] != '/')
        return gs_base_name(pass->path);
    return pass->path + size + 1;
}

bool workload_merge_processes(struct workload_reader *reader, workload_passes *passes)
{
    struct workload_pass **parts =
        (struct workload_pass **)calloc(passes->count + 1, sizeof(*parts));
    bool is_done = parts;

    for (size_t first = 0; is_done && first < passes->count; first++) {
        size_t count = 0;

        for (size_t i = first; passes->items[first].path && i < passes->count; i++) {
            if (passes->items[i].path &&
                has_same_counters(&passes->items[first], &passes->items[i]))
                parts[count++] = &passes->items[i];
        }
        if (count < 2)
            continue;
        workload_note(reader, "info", "processes-merged", (int64_t)count,
                      "%s and %s have the same counters, so they count as processes of one pass",
                      label_of(reader, parts[0]),
                      count > 2 ? "others" : label_of(reader, parts[1]));
        is_done = workload_concatenate(parts, count);
        while (--count)
            workload_pass_free(parts[count]);
    }
    remove_freed(passes);
    free((void *)parts);
    return is_done;
}

static void key_of(const struct workload_reader *reader, const struct workload_row *row,
                   int64_t key[2])
{
    key[0] = row->kernel;
    key[1] = reader->request->joins_by_name ? 0 : row->properties[WORKLOAD_GRID];
}

/* For each row of the reference, the pass's row. NULL when memory runs out. */
static size_t *match(const struct workload_reader *reader, const struct workload_pass *reference,
                     const struct workload_pass *pass, size_t *matched)
{
    struct gs_tuple_map heads = { .keys.width = 2 }; /* the first unmatched row of each key */
    int64_t *next = calloc(pass->rows.count + 1, sizeof(*next)), key[2];
    size_t *map = calloc(reference->rows.count + 1, sizeof(*map));
    bool is_done = next && map;

    for (size_t row = pass->rows.count; is_done && row--;) {
        key_of(reader, &pass->rows.items[row], key);

        int64_t *head = gs_tuple_map_at(&heads, key, -1);

        if ((is_done = head)) {
            next[row] = *head;
            *head = (int64_t)row;
        }
    }
    *matched = 0;
    for (size_t row = 0; is_done && row < reference->rows.count; row++) {
        key_of(reader, &reference->rows.items[row], key);

        int64_t number = gs_tuple_find(&heads.keys, key);
        int64_t found = number < 0 || !heads.values.items ? -1 : heads.values.items[number];

        map[row] = found < 0 ? WORKLOAD_NO_ROW : (size_t)found;
        if (found >= 0) {
            heads.values.items[number] = next[found];
            ++*matched;
        }
    }
    gs_tuple_map_free(&heads);
    free(next);
    if (!is_done)
        free(map);
    return is_done ? map : NULL;
}

static const char *kernel_of(const struct workload_reader *reader, const struct workload_row *row)
{
    return gs_string_at(&reader->kernels, (size_t)row->kernel).data;
}

static void compare_properties(struct workload_reader *reader,
                               const struct workload_pass *reference,
                               const struct workload_pass *pass)
{
    const struct workload_row *example = NULL;
    size_t property = 0;
    int64_t count = 0;

    for (size_t row = 0; row < reference->rows.count; row++) {
        const int64_t *ours = reference->rows.items[row].properties;
        const int64_t *theirs = pass->rows.items[row].properties;
        size_t i = 0;

        while (i < WORKLOAD_PROPERTY_COUNT &&
               (ours[i] == theirs[i] || ours[i] == GS_NONE || theirs[i] == GS_NONE))
            i++;
        if (i < WORKLOAD_PROPERTY_COUNT && !count++) {
            example = &reference->rows.items[row];
            property = i;
        }
    }
    if (example)
        workload_note(reader, "warn", "passes-launch-differently", count,
                      "%s and %s differ in %s for %.200s, so they may not have run the same code. "
                      "The first is shown",
                      label_of(reader, reference), label_of(reader, pass),
                      workload_property_names[property], kernel_of(reader, example));
}

static void note_disagreement(struct workload_reader *reader, const struct workload_pass *reference,
                              const struct workload_pass *pass, const size_t *map, size_t matched,
                              const char *outcome)
{
    size_t lacking = reference->rows.count - matched, extra = pass->rows.count - matched, row = 0;

    while (lacking && map[row] != WORKLOAD_NO_ROW)
        row++;
    if (lacking)
        workload_note(reader, "warn", "passes-disagree", (int64_t)lacking,
                      "%s lacks %zu of the %zu dispatches in %s, the first being of %.200s. %s",
                      label_of(reader, pass), lacking, reference->rows.count,
                      label_of(reader, reference), kernel_of(reader, &reference->rows.items[row]),
                      outcome);
    if (extra)
        workload_note(reader, "warn", "passes-disagree", (int64_t)extra,
                      "%s lacks %zu of the %zu dispatches in %s. They are left out",
                      label_of(reader, reference), extra, pass->rows.count, label_of(reader, pass));
}

bool workload_align(struct workload_reader *reader, const struct workload_pass *reference,
                    struct workload_pass *pass)
{
    size_t matched, count = reference->rows.count;
    size_t *map = match(reader, reference, pass, &matched);

    if (!map)
        return false;
    /* Upstream shortens the names of some files in place. */
    if (!matched && pass->rows.count == count) {
        workload_note(reader, "warn", "passes-matched-by-row", (int64_t)count,
                      "%s names other kernels or grids than %s, and is matched row by row",
                      label_of(reader, pass), label_of(reader, reference));
        for (; matched < count; matched++)
            map[matched] = matched;
    }
    note_disagreement(reader, reference, pass, map, matched, "Its values are empty there");

    bool is_done = workload_rearrange(pass, map, count);

    if (is_done)
        compare_properties(reader, reference, pass);
    free(map);
    return is_done;
}

/* The first with the commonest number of rows, where no pass has twice as many. */
static size_t choose_reference(const workload_passes *passes)
{
    size_t best = 0, best_votes = 0, most_rows = 0;

    for (size_t i = 0; i < passes->count; i++)
        most_rows = gs_max_size(most_rows, passes->items[i].rows.count);
    for (size_t i = 0; i < passes->count; i++) {
        size_t rows = passes->items[i].rows.count, votes = 0;

        for (size_t other = 0; other < passes->count; other++)
            votes += passes->items[other].rows.count == rows;
        if (2 * rows > most_rows && votes > best_votes) {
            best = i;
            best_votes = votes;
        }
    }
    return best;
}

/* A pass that died early would take most dispatches with it, so it goes instead. */
static bool line_up(struct workload_reader *reader, const struct workload_pass *reference,
                    struct workload_pass *pass, bool *is_lacking)
{
    size_t matched, count = reference->rows.count;
    size_t *map = match(reader, reference, pass, &matched);

    if (!map)
        return false;

    bool is_kept = 2 * matched >= count, is_done = true;

    note_disagreement(reader, reference, pass, map, matched,
                      is_kept ? "They are left out" : "The pass is left out, with its counters");
    for (size_t row = 0; is_kept && row < count; row++)
        is_lacking[row] |= map[row] == WORKLOAD_NO_ROW;
    if (!is_kept)
        workload_pass_free(pass);
    else if ((is_done = workload_rearrange(pass, map, count)))
        compare_properties(reader, reference, pass);
    free(map);
    return is_done;
}

bool workload_join(struct workload_reader *reader, workload_passes *passes)
{
    size_t chosen = choose_reference(passes), count = 0;
    struct workload_pass reference = passes->items[chosen];
    bool *is_lacking = calloc(reference.rows.count + 1, sizeof(*is_lacking));
    size_t *common = calloc(reference.rows.count + 1, sizeof(*common));
    bool is_done = is_lacking && common;

    memmove(passes->items + 1, passes->items, chosen * sizeof(*passes->items));
    passes->items[0] = reference;
    for (size_t i = 1; is_done && i < passes->count; i++)
        is_done = line_up(reader, &reference, &passes->items[i], is_lacking);
    remove_freed(passes);
    for (size_t row = 0; is_done && row < reference.rows.count; row++) {
        if (!is_lacking[row])
            common[count++] = row;
    }
    for (size_t i = 0; is_done && i < passes->count; i++)
        is_done = workload_rearrange(&passes->items[i], common, count);
    free(is_lacking);
    free(common);
    return is_done;
}
