#include "open/members.h"

#include "base/file.h"
#include "base/string_set.h"
#include "base/text.h"

static const struct gs_remark_type passed_over = { "files-passed-over", GS_INFO, "file is",
                                                   "files are", "no timeline trace. Left out." };
static const struct gs_remark_type given_in_vain = { "files-not-traces", GS_WARNING,
                                                     "file that was named is",
                                                     "files that were named are",
                                                     "no timeline trace. Left out." };
static const struct gs_remark_type unreadable = {
    "files-unreadable", GS_DAMAGE, "file", "files",
    "cannot be read. Left out of every count and total."
};
static const struct gs_remark_type repeated = {
    "files-repeated", GS_INFO, "file holds", "files hold",
    "a run that another file has too. Left out, so that nothing counts twice."
};

static const struct gs_entry *entry_at(const struct gs_members *members, size_t entry)
{
    return &members->set->finder.listing->items[entry];
}

/* An empty log is no loss, but an empty rank3.json is. */
static bool is_named_as_trace(const char *path)
{
    const char *dot = strrchr(gs_base_name(path), '.');

    return dot && gs_is_one_of(gs_slice_of(dot + 1), "json,gz,zst,db,rpd,sqlite,csv,pftrace,proto,"
                                                     "perfetto-trace,nsys-rep,qdrep");
}

int gs_members_excuse(struct gs_members *members, size_t index, const struct gs_error *failure)
{
    const struct gs_entry *entry = entry_at(members, index);
    bool is_unknown = gs_error_is(failure, GS_ERROR_UNKNOWN_FORMAT);

    /* Whatever may mend itself must not be cached as a loss. */
    if (!gs_starts_with(failure->code, "input.") ||
        gs_is_one_of(gs_slice_of(failure->code), "input.locked,input.changed,input.needs-export,"
                                                 "input.export-failed,input.unpack-failed"))
        return -1;
    if (entry->is_folder && is_unknown)
        return 0;

    bool is_loss = !is_unknown && (entry->is_given || is_named_as_trace(entry->path));

    gs_builder_remark(members->builder,
                      is_loss           ? &unreadable
                      : entry->is_given ? &given_in_vain
                                        : &passed_over,
                      GS_KIND_COUNT, 1, (int64_t)index, "%s",
                      is_loss ? failure->message : entry->name);
    pthread_mutex_lock(&members->lock);
    if ((is_loss || is_named_as_trace(entry->path) || entry->is_given) &&
        (!members->first_failure.code[0] || index < members->first_failed)) {
        members->first_failure = *failure;
        members->first_failed = index;
    }
    pthread_mutex_unlock(&members->lock);
    return 0;
}

static size_t preference(const struct gs_member_run *run)
{
    size_t at = 0;

    while (gs_importers[at] != run->importer)
        at++;
    return at;
}

static void drop_poorer(struct gs_members *members, struct gs_member_run *a,
                        struct gs_member_run *b)
{
    struct gs_member_run *kept = preference(b) < preference(a) ? b : a,
                         *dropped = kept == a ? b : a;

    gs_builder_remark(members->builder, &repeated, GS_KIND_COUNT, 1, (int64_t)dropped->entry,
                      "%s, beside %s", entry_at(members, dropped->entry)->name,
                      entry_at(members, kept->entry)->name);
    dropped->importer = NULL;
}

/* Profilers write one run in several formats side by side, and people keep x.json beside x.json.gz.
 * Files that were named one by one are taken at their word. */
static bool drop_namesakes(struct gs_members *members)
{
    struct gs_string_set stems = { 0 };
    GS_VECTOR(struct gs_member_run *) holders = { 0 };
    bool ok = true;

    for (size_t i = 0; ok && i < members->runs.count; i++) {
        struct gs_member_run *run = &members->runs.items[i];

        if (entry_at(members, run->entry)->is_given)
            continue;

        int64_t stem = gs_string_add(&stems, run->stem);

        if (stem < 0 || (size_t)stem >= holders.count) {
            ok = stem >= 0 && gs_vector_push(&holders, run);
            continue;
        }
        drop_poorer(members, holders.items[stem], run);
        if (run->importer)
            holders.items[stem] = run;
    }
    gs_string_set_free(&stems);
    gs_vector_free(&holders);
    return ok;
}

static int add_run(struct gs_members *members, const struct gs_run_finder *finder, size_t entry,
                   struct gs_error *err)
{
    struct gs_run run;
    int rc = gs_run_open(finder, entry, &run, err);

    if (rc)
        rc = gs_members_excuse(members, entry, err);
    else if (!gs_vector_push(&members->runs,
                             (struct gs_member_run){ entry, run.importer,
                                                     gs_run_stem(&run, entry_at(members, entry)) }))
        rc = gs_fail_memory(err);
    gs_run_close(&run);
    return rc;
}

int gs_members_find(struct gs_members *members, struct gs_error *err)
{
    struct gs_run_finder finder = members->set->finder;
    size_t count = finder.listing->count;
    int rc = 0;

    finder.is_taken = calloc(count + 1, sizeof(bool));
    if (!finder.is_taken)
        return gs_fail_memory(err);
    for (size_t entry = 0; !rc && entry < count; entry++) {
        gs_progress(finder.context, "Looking for traces", entry, count);
        if (!finder.is_taken[entry])
            rc = add_run(members, &finder, entry, err);
    }
    free(finder.is_taken);
    if (!rc && !drop_namesakes(members))
        return gs_fail_memory(err);
    return rc ? rc : gs_members_settle(members, err);
}

static const struct gs_source_table *kernels_of(const struct gs_trace *trace)
{
    for (size_t i = 0; trace && i < trace->source_tables.count; i++) {
        const struct gs_source_table *table = &trace->source_tables.items[i];

        if (table->kind == GS_KERNEL && table->event_count)
            return table;
    }
    return NULL;
}

void gs_members_drop_twins(struct gs_members *members)
{
    struct gs_member_run *runs = members->runs.items;

    for (size_t i = 0; i < members->runs.count; i++) {
        const struct gs_source_table *own = kernels_of(runs[i].trace);

        for (size_t j = 0; own && runs[i].importer && j < i; j++) {
            bool may_be_twin = runs[j].importer && runs[j].importer != runs[i].importer;
            const struct gs_source_table *other = may_be_twin ? kernels_of(runs[j].trace) : NULL;

            if (other && other->event_count == own->event_count &&
                other->span.start == own->span.start && other->span.end == own->span.end)
                drop_poorer(members, &runs[j], &runs[i]);
        }
    }
}

static void release(struct gs_member_run *run)
{
    gs_part_unmap(run->part);
    free(run->trace);
}

int gs_members_settle(struct gs_members *members, struct gs_error *err)
{
    size_t kept = 0;

    for (size_t i = 0; i < members->runs.count; i++) {
        if (members->runs.items[i].importer)
            members->runs.items[kept++] = members->runs.items[i];
        else
            release(&members->runs.items[i]);
    }
    members->runs.count = kept;
    if (kept)
        return 0;
    if (members->first_failure.code[0]) {
        *err = members->first_failure;
        gs_error_wrap(err, "there is no readable trace in %s", members->set->title);
        return -1;
    }
    gs_error_set(err, 0, GS_ERROR_UNKNOWN_FORMAT, "%s is a folder with no trace in it",
                 members->set->title);
    return gs_hint(err, "Pass the folder that the profiler wrote to, or one of its files.");
}

void gs_members_free(struct gs_members *members)
{
    for (size_t i = 0; i < members->runs.count; i++)
        release(&members->runs.items[i]);
    gs_vector_free(&members->runs);
}
