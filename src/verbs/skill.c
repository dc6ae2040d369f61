/* Installs the skill. A page ends with a hash of itself, which tells an old one from an edited one.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/staging.h"
#include "base/text.h"
#include "output/sink.h"
#include "query/common/query.h"
#include "verbs/skill_pages.h"
#include "verbs/verbs.h"

#define STAMP "\n<!-- Installed by gpuscope skill: %016" PRIx64 " -->\n"

enum {
    MOST_FOLDERS = 2,
    LARGEST_PAGE = 1 << 20,
};

struct row {
    const char *key, *path, *state;
    int64_t written;
    const char *content;
};

#define ROW(...) GS_FIELD(struct row, __VA_ARGS__)
static const struct gs_field row_fields[] = {
    ROW(key, GS_TEXT, GS_ALWAYS, "The path"),
    ROW(path, GS_TEXT, GS_ALWAYS, "Where the page goes"),
    ROW(state, GS_TEXT, GS_ALWAYS, "What was there: missing, current, outdated or edited"),
    ROW(written, GS_BOOLEAN, GS_ALWAYS, "Whether it was written now"),
};
static const struct gs_shape row_shape = GS_SHAPE(struct row, row_fields);

struct data {
    int64_t count, total_matched;
    struct gs_list rows;
};

static const struct gs_field data_fields[] = {
    GS_LIST_FIELDS(struct data),
    GS_FIELD(struct data, rows, GS_OBJECTS, GS_ALWAYS, "The pages", &row_shape),
};
static const struct gs_shape data_shape = GS_SHAPE(struct data, data_fields);

static const char *stamped(struct gs_slice text, struct gs_arena *arena)
{
    return gs_arena_printf(arena, "%.*s" STAMP, (int)text.size, text.data,
                           gs_hash_bytes(text.data, text.size, 0));
}

static bool is_unedited(struct gs_slice page, struct gs_arena *arena)
{
    size_t stamp_size = (size_t)snprintf(NULL, 0, STAMP, UINT64_MAX);
    struct gs_slice text = { page.data, page.size - gs_min_size(page.size, stamp_size) };
    const char *expected = stamped(text, arena);

    return expected && gs_slice_is(page, expected);
}

static int examine(struct row *row, struct gs_arena *arena, struct gs_error *err)
{
    uint64_t size;
    int fd;

    row->state = "missing";
    if (access(row->path, F_OK) != 0)
        return 0;
    if (gs_is_folder(row->path))
        return gs_fail_unwritten(err, EISDIR, row->path);
    row->state = "edited";
    if (gs_file_open(row->path, &fd, &size, err))
        return -1;

    char *text = size <= LARGEST_PAGE ? gs_arena_new(arena, char, size + 1) : NULL;
    struct gs_slice page = { text, size };

    if (text && gs_file_read_at(fd, text, size, 0) == (ssize_t)size && is_unedited(page, arena))
        row->state = gs_slice_is(page, row->content) ? "current" : "outdated";
    close(fd);
    return 0;
}

static int write_draft(const struct gs_staging *staging, const char *content, struct gs_error *err)
{
    int fd = open(staging->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    int failure = fd < 0 || gs_file_write_at(fd, content, strlen(content), 0) ? errno : 0;

    if (fd >= 0 && close(fd) != 0 && !failure)
        failure = errno;
    return failure ? gs_fail_unwritten(err, failure, staging->path) : 0;
}

static int install(struct row *row, struct gs_arena *arena, struct gs_error *err)
{
    const char *folder = gs_arena_copy(arena, row->path, gs_base_name(row->path) - row->path - 1);
    struct gs_staging staging;

    if (!folder)
        return gs_fail_memory(err);
    if (gs_make_folders(folder, 0777))
        return gs_fail_unwritten(err, errno, folder);
    if (gs_staging_plan(&staging, row->path, arena, err) || gs_staging_begin(&staging, err))
        return -1;
    row->written = !write_draft(&staging, row->content, err) && !gs_staging_publish(&staging, err);
    gs_staging_end(&staging);
    return row->written ? 0 : -1;
}

static const char *setting(const char *variable)
{
    const char *value = getenv(variable);

    return value && *value ? value : NULL;
}

/* The folders in which agents look for skills. */
static int choose_folders(const struct gs_call *call, struct gs_arena *arena, const char **folders,
                          struct gs_error *err)
{
    struct gs_slice agent = gs_slice_of(gs_call_text(call, "agent"));
    bool in_project = gs_call_has(call, "project");
    const char *base = in_project ? "." : setting("HOME");
    const char *claude = in_project ? NULL : setting("CLAUDE_CONFIG_DIR");

    if (gs_call_has(call, "dir")) {
        *folders = gs_call_text(call, "dir");
        return **folders ? 0 : gs_fail(err, GS_ERROR_USAGE, "--dir needs a folder");
    }
    if (!gs_is_one_of(agent, "all,claude,others"))
        return gs_fail(err, GS_ERROR_USAGE, "--agent must be all, claude or others, not '%s'",
                       agent.data);
    if (!base) {
        gs_error_set(err, 0, "skill.no-home", "HOME is not set");
        return gs_hint(err, "Give --project or --dir.");
    }
    if (gs_is_one_of(agent, "all,claude"))
        *folders++ = claude ? gs_arena_printf(arena, "%s/skills", claude)
                            : gs_arena_printf(arena, "%s/.claude/skills", base);
    if (gs_is_one_of(agent, "all,others"))
        *folders = gs_arena_printf(arena, "%s/.agents/skills", base);
    return arena->failed ? gs_fail_memory(err) : 0;
}

static int plan(const struct gs_call *call, struct gs_arena *arena, struct row **out, size_t *count,
                struct gs_error *err)
{
    const char *folders[MOST_FOLDERS + 1] = { 0 };
    size_t pages = 0;

    while (gs_skill_pages[pages].name)
        pages++;
    if (!(*out = gs_shape_new(&row_shape, pages * MOST_FOLDERS, arena)))
        return gs_fail_memory(err);
    if (choose_folders(call, arena, folders, err))
        return -1;
    for (const char *const *folder = folders; *folder; folder++) {
        for (const struct gs_skill_page *page = gs_skill_pages; page->name; page++) {
            const char *path = gs_arena_printf(arena, "%s/gpuscope/%s", *folder, page->name);
            struct row *row = &(*out)[(*count)++];

            *row = (struct row){ path, path, .content = stamped(gs_slice_of(page->text), arena) };
            if (!row->path || !row->content)
                return gs_fail_memory(err);
            if (examine(row, arena, err))
                return -1;
        }
    }
    return 0;
}

static int print_pages(const void *pages, FILE *out, struct gs_error *err)
{
    struct gs_sink sink = { out };

    for (const struct gs_skill_page *page = pages; page->name; page++) {
        gs_sink_text(&sink, page == pages ? "" : "\n");
        gs_sink_text(&sink, page->text);
    }
    return gs_sink_finish(&sink, err);
}

static int install_all(const struct gs_call *call, struct row *rows, size_t count,
                       struct gs_arena *arena, struct gs_error *err)
{
    for (size_t i = 0; i < count && !gs_call_has(call, "force"); i++) {
        if (strcmp(rows[i].state, "edited") == 0) {
            gs_error_set(err, 0, "skill.edited", "%s has changes that would be lost", rows[i].path);
            return gs_hint(err, "Nothing was written. Move it away, or replace it with --force; "
                                "--dry-run lists all such pages.");
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (strcmp(rows[i].state, "current") != 0 && install(&rows[i], arena, err))
            return -1;
    }
    return 0;
}

static int run(const struct gs_call *call, struct gs_result *result, struct gs_error *err)
{
    static const struct gs_view_column columns[] = {
        { "path", "Page" },
        { "state", "Was" },
        { "written", "Written" },
        { NULL },
    };
    struct data *data = gs_shape_new(&data_shape, 1, &result->arena);
    struct row *rows;
    size_t count = 0;

    if (gs_call_has(call, "print")) {
        result->document = (struct gs_document){ print_pages, gs_skill_pages };
        return 0;
    }
    if (!data)
        return gs_fail_memory(err);
    if (plan(call, &result->arena, &rows, &count, err) ||
        (!gs_call_has(call, "dry-run") && install_all(call, rows, count, &result->arena, err)))
        return -1;
    *data = (struct data){ (int64_t)count, (int64_t)count, { count, rows } };
    result->data = data;
    gs_result_add_view(result,
                       (struct gs_view){ GS_VIEW_TABLE, NULL, &row_shape, data->rows, columns });
    return 0;
}

static const struct gs_flag *const flags[] = {
    &(const struct gs_flag){ "agent", "AGENT",
                             "claude for .claude/skills, others for .agents/skills, or all", "all",
                             .excludes = "dir" },
    &(const struct gs_flag){ "project", NULL, "Install under the current folder, not your home",
                             .excludes = "dir" },
    &(const struct gs_flag){ "dir", "FOLDER", "Install into this folder of skills" },
    &(const struct gs_flag){ "force", NULL, "Replace pages that were edited" },
    &(const struct gs_flag){ "dry-run", NULL, "Only say what is there now" },
    &(const struct gs_flag){ "print", NULL, "Print the pages instead", .asks_for_document = true },
    NULL,
};

static const struct gs_example examples[] = {
    { "Install it for every agent of yours, or bring it up to date", "skill" },
    { "For Claude Code, in this project", "skill --agent claude --project" },
    { "Read it", "skill --print" },
    { NULL },
};

const struct gs_verb gs_verb_skill = {
    .name = "skill",
    .command = "skill",
    .summary = "Install the skill that teaches coding agents to use gpuscope",
    .description = "Claude Code reads .claude/skills; Codex, Cursor, Copilot and Gemini CLI read "
                   ".agents/skills. Pages of an older version are replaced. If one was edited, "
                   "nothing is written without --force.",
    .flags = flags,
    .examples = examples,
    .effects = GS_READS | GS_WRITES,
    .data_shape = &data_shape,
    .run = run,
};
