#include "att/ui/ui.h"

#include <dirent.h>

#include "att/ui/listing.h"
#include "att/ui/reader.h"
#include "base/string_set.h"

enum {
    WAVE_KEYS = 4, /* se, simd, slot and number */
    MOST_LINE_NUMBERS = 1 << 26,
};

struct directory {
    const struct gs_att_import *import;
    struct gs_arena arena;
    struct ui_file file;
    struct gs_string_set names; /* of the files that are listed */
    ui_listed_files waves, shaderdata, neighbours, counters;
    ui_line_map lines;
    bool has_counters;
};

/* A file that is listed twice is read once. */
static void list(struct directory *directory, ui_listed_files *files, struct gs_slice name,
                 struct ui_listed listed)
{
    size_t known = directory->names.ends.count;

    if ((listed.se | listed.simd | listed.slot) & ~UINT8_MAX || listed.number & ~INT32_MAX ||
        !name.data) {
        directory->file.bad_rows++;
        return;
    }

    int64_t number = gs_string_add(&directory->names, name);

    if (number >= 0 && (size_t)number < known)
        return;
    listed.name = gs_arena_copy(&directory->arena, name.data, name.size);
    directory->arena.failed |= number < 0 || !listed.name || !gs_vector_push(files, listed);
}

/* [file, begin, end] */
static void read_entry(struct directory *directory, ui_listed_files *files, const int64_t *keys)
{
    struct gs_slice cells[3];

    if (ui_cells(&directory->file, cells, GS_COUNT(cells)))
        list(directory, files, gs_json_text(cells[0], &directory->file.scratch),
             (struct ui_listed){ NULL, keys[0], keys[1], keys[2], keys[3],
                                 gs_json_integer(cells[1]), gs_json_integer(cells[2]) });
}

static void read_wave_tree(struct directory *directory, int64_t *keys, size_t depth)
{
    struct gs_json *json = &directory->file.json;

    if (depth == WAVE_KEYS) {
        read_entry(directory, &directory->waves, keys);
    } else if (gs_json_object(json)) {
        for (struct gs_slice key; gs_json_member(json, &key);) {
            keys[depth] = gs_json_integer(key);
            read_wave_tree(directory, keys, depth + 1);
        }
    }
}

static void read_engine_lists(struct directory *directory, ui_listed_files *files)
{
    struct gs_json *json = &directory->file.json;

    for (struct gs_slice key; gs_json_member(json, &key);) {
        if (!gs_json_array(json))
            continue;
        while (gs_json_element(json))
            read_entry(directory, files, (int64_t[WAVE_KEYS]){ gs_json_integer(key) });
    }
}

static void read_counter_names(struct directory *directory)
{
    struct ui_file *file = &directory->file;

    while (gs_json_element(&file->json)) {
        gs_att_text name = ui_text(file, gs_json_value(&file->json));

        gs_att_add(directory->import->builder, GS_ATT_COUNTER_NAMES, &name, 1);
        directory->has_counters = true;
    }
}

/* False if it is not whole. */
static bool read_filenames(struct directory *directory)
{
    struct gs_att_facts *facts = gs_att_builder_facts(directory->import->builder);
    struct ui_file *file = &directory->file;

    if (!ui_open(file, directory->import, "filenames.json", "unreadable-file",
                 "so the waves were found by their files' names"))
        return false;
    for (struct gs_slice key; gs_json_member(&file->json, &key);) {
        if (gs_slice_is(key, "wave_filenames"))
            read_wave_tree(directory, (int64_t[WAVE_KEYS]){ 0 }, 0);
        else if (gs_slice_is(key, "shaderdata_filenames") && gs_json_object(&file->json))
            read_engine_lists(directory, &directory->shaderdata);
        else if (gs_slice_is(key, "other_simd_filenames") && gs_json_object(&file->json))
            read_engine_lists(directory, &directory->neighbours);
        else if (gs_slice_is(key, "counter_names") && gs_json_array(&file->json))
            read_counter_names(directory);
        else if (gs_slice_is(key, "gfxip"))
            facts->gfxip = ui_integer(file);
        else if (gs_slice_is(key, "version"))
            facts->version = ui_text(file, gs_json_value(&file->json));
    }
    ui_close(file);
    return file->json.state == GS_JSON_OK;
}

/* Each '#' of the pattern takes a number. */
static bool matches(const char *name, const char *pattern, int64_t *numbers)
{
    for (; *pattern; pattern++) {
        size_t size = *pattern == '#' ? strspn(name, "0123456789") : 1;

        if (*pattern == '#' ? !gs_parse_integer((struct gs_slice){ name, size }, numbers++)
                            : *name != *pattern)
            return false;
        name += size;
    }
    return !*name;
}

/* Counter files are listed nowhere, and a damaged list of waves is made up for. */
static void find_by_name(struct directory *directory)
{
    DIR *entries = opendir(directory->import->capture->folder);
    int64_t keys[WAVE_KEYS];

    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        struct gs_slice name = gs_slice_of(entry->d_name);

        if (matches(name.data, "se#_sm#_sl#_wv#.json", keys))
            list(directory, &directory->waves, name,
                 (struct ui_listed){ NULL, keys[0], keys[1], keys[2], keys[3], GS_NONE, GS_NONE });
        else if (matches(name.data, "se#_perfcounter.json", keys))
            list(directory, &directory->counters, name, (struct ui_listed){ NULL, keys[0] });
    }
    closedir(entries);
}

static bool add_line(void *user, const struct gs_att_code_row *row)
{
    struct directory *directory = user;
    struct gs_att_builder *builder = directory->import->builder;
    struct gs_att_line line = { gs_att_add_text(builder, row->text),
                                row->source.size ? gs_att_add_text(builder, row->source) : 0,
                                row->code_object, row->address };
    size_t index = gs_att_add(builder, GS_ATT_LINES, &line, 1);

    gs_att_add(builder, GS_ATT_COSTS, &row->cost, 1);
    if (row->samples)
        gs_att_add(builder, GS_ATT_SAMPLES, row->samples, 1);
    /* What could not be stitched is given the number of a label. */
    if (row->number < 0 || row->number >= MOST_LINE_NUMBERS ||
        (row->text.size && row->text.data[0] == ';'))
        return true;
    if (!gs_vector_extend(&directory->lines, (size_t)row->number + 1))
        return false;
    directory->lines.items[row->number] = (uint32_t)index + 1;
    return true;
}

static int read_directory(struct directory *directory, struct gs_error *err)
{
    const struct gs_att_import *import = directory->import;
    struct ui_file *file = &directory->file;

    if (!read_filenames(directory) || directory->has_counters)
        find_by_name(directory);
    if (directory->arena.failed)
        return gs_fail_memory(err);
    if (gs_att_read_code(import, add_line, directory, err) || gs_att_read_snapshots(import, err))
        return -1;
    ui_read_occupancy(file, import);
    ui_read_realtime(file, import);
    for (size_t i = 0; i < directory->counters.count; i++)
        ui_read_counters(file, import, &directory->counters.items[i]);
    for (size_t i = 0; i < directory->shaderdata.count; i++)
        ui_read_shaderdata(file, import, &directory->shaderdata.items[i]);
    for (size_t i = 0; i < directory->neighbours.count; i++)
        ui_read_neighbours(file, import, &directory->neighbours.items[i]);
    return ui_read_waves(import, &directory->waves, &directory->lines, err);
}

int gs_att_import_ui(const struct gs_att_import *import, struct gs_error *err)
{
    struct directory directory = { import };
    int rc = read_directory(&directory, err);

    gs_vector_free(&directory.waves);
    gs_vector_free(&directory.shaderdata);
    gs_vector_free(&directory.neighbours);
    gs_vector_free(&directory.counters);
    gs_vector_free(&directory.lines);
    gs_string_set_free(&directory.names);
    gs_arena_free(&directory.arena);
    return ui_free(&directory.file, err) ? -1 : rc;
}
