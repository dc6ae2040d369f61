/* Logs the calls of Python functions. Each code object keeps its label's id. */
#include <stdio.h>
#include <string.h>

#include "core/calls.h"
#include "python/python.h"

enum {
    LONGEST_NAME = 1024
};

/* The GIL guards these. */
static ssize_t label_index = -1;
static uint32_t track;

void gsp_forget_code(void)
{
    label_index = -1;
}

/* As bytes; NULL if it has none. */
static gsp_ref text_of(gsp_ref code, const char *attribute)
{
    gsp_ref text = gsp.PyObject_GetAttrString(code, attribute);
    gsp_ref bytes = text ? gsp.PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace") : NULL;

    gsp.Py_DecRef(text);
    gsp.PyErr_Clear();
    return bytes;
}

/* A library's file is named as it is imported: "torch/nn/functional.py", "json/decoder.py". */
static const char *short_path(const char *path)
{
    const char *packages = strstr(path, "-packages/"), *standard = strstr(path, "/lib/python3.");

    if (packages)
        return strchr(packages, '/') + 1;
    standard = standard ? strchr(standard + strlen("/lib/"), '/') : NULL;
    return standard ? standard + 1 : path;
}

/* "train.py(12): Model.forward", as PyTorch's profiler writes it. */
static void name_code(gsp_ref code, char name[LONGEST_NAME])
{
    gsp_ref file = text_of(code, "co_filename");
    gsp_ref function = text_of(code, gsp.minor_version >= 11 ? "co_qualname" : "co_name");
    gsp_ref line = gsp.PyObject_GetAttrString(code, "co_firstlineno");

    snprintf(name, LONGEST_NAME, "%.700s(%ld): %s",
             file ? short_path(gsp.PyBytes_AsString(file)) : "?",
             line ? gsp.PyLong_AsLong(line) : 0, function ? gsp.PyBytes_AsString(function) : "?");
    gsp.Py_DecRef(file);
    gsp.Py_DecRef(function);
    gsp.Py_DecRef(line);
    gsp.PyErr_Clear();
}

__attribute__((noinline)) static uint32_t new_label(struct gsc_thread *thread, gsp_ref code)
{
    char name[LONGEST_NAME];
    uint32_t label;

    if (!track)
        track = gsc_new_id();
    if (label_index < 0)
        label_index = gsp.PyUnstable_Eval_RequestCodeExtraIndex(NULL);
    name_code(code, name);
    label = gsc_label(thread, &(struct gsc_label){ GS_REC_KIND_PYTHON, .name = name });
    if (label_index >= 0 &&
        gsp.PyUnstable_Code_SetExtra(code, label_index, (void *)(uintptr_t)label) != 0)
        gsp.PyErr_Clear();
    return label;
}

static uint32_t key_of(const void *identity)
{
    return (uint32_t)((uintptr_t)identity / sizeof identity);
}

void gsp_call_began(const void *identity, gsp_ref code)
{
    struct gsc_thread *thread = gsc_enter();
    void *extra = NULL;

    if (!thread)
        return;
    if (label_index >= 0)
        gsp.PyUnstable_Code_GetExtra(code, label_index, &extra);

    uint32_t label = extra ? (uint32_t)(uintptr_t)extra : new_label(thread, code);

    gsc_begin_call(thread, track, label, key_of(identity));
    gsc_leave(thread);
}

/* One that began before the hook, or before a fork, is not found. */
void gsp_call_ended(const void *identity)
{
    struct gsc_thread *thread = gsc_enter();
    size_t cursor = 0;
    int64_t inner = 0;
    uint32_t key;
    bool is_open;

    if (!thread)
        return;
    while ((is_open = gsc_next_call(thread, track, &cursor, &key)) && key != key_of(identity))
        inner++;
    for (int64_t i = 0; is_open && i <= inner; i++)
        gsc_end(thread, track, NULL);
    gsc_leave(thread);
    if (is_open && inner && gsc_capturing())
        gsp_remark("python-ends-guessed", inner,
                   "Python calls were not seen to return in order, as when greenlets switch. Each "
                   "ends where that was noticed.");
}

void gsp_end_all_calls(void)
{
    struct gsc_thread *thread = track ? gsc_enter() : NULL;

    if (!thread)
        return;
    while (gsc_end(thread, track, NULL) >= 0)
        continue;
    gsc_leave(thread);
}
