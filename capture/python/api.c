/* Looks up Python's functions, and checks its version. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "python/python.h"

enum {
    OLDEST = 9,
    NEWEST = 14,
};

#define FUNCTION(name, ...)                                \
    {                                                      \
#name, offsetof(struct gsp_api, name), __VA_ARGS__ \
    }

static const struct {
    const char *name;
    size_t offset;
    const char *older_name;
} functions[] = {
    FUNCTION(Py_GetVersion, NULL),
    FUNCTION(Py_IsInitialized, NULL),
    FUNCTION(Py_IsFinalizing, "_Py_IsFinalizing"),
    FUNCTION(Py_DecRef, NULL),
    FUNCTION(PyErr_Clear, NULL),
    FUNCTION(PySys_AddAuditHook, NULL),
    FUNCTION(PySys_GetObject, NULL),
    FUNCTION(PyObject_GetAttrString, NULL),
    FUNCTION(PyObject_CallMethod, NULL),
    FUNCTION(PyCFunction_NewEx, NULL),
    FUNCTION(Py_BuildValue, NULL),
    FUNCTION(PyUnicode_AsEncodedString, NULL),
    FUNCTION(PyBytes_AsString, NULL),
    FUNCTION(PyLong_AsLong, NULL),
    FUNCTION(PyFrame_GetCode, NULL),
    FUNCTION(PyGILState_GetThisThreadState, NULL),
    FUNCTION(PyInterpreterState_Main, NULL),
    FUNCTION(PyInterpreterState_Get, NULL),
    FUNCTION(PyUnstable_Eval_RequestCodeExtraIndex, "_PyEval_RequestCodeExtraIndex"),
    FUNCTION(PyUnstable_Code_GetExtra, "_PyCode_GetExtra"),
    FUNCTION(PyUnstable_Code_SetExtra, "_PyCode_SetExtra"),
};

struct gsp_api gsp;

void gsp_remark(const char *code, int64_t count, const char *message)
{
    struct gsc_thread *thread = gsc_enter();

    if (thread) {
        gsc_remark(thread, GS_REC_WARNING, GS_REC_KIND_PYTHON, code, count, message);
        gsc_leave(thread);
    }
}

static bool find_functions(void *library)
{
    bool has_all = true;

    for (size_t i = 0; i < GSC_COUNT(functions); i++) {
        void *function = dlsym(library, functions[i].name);

        if (!function && functions[i].older_name)
            function = dlsym(library, functions[i].older_name);
        memcpy((char *)&gsp + functions[i].offset, &function, sizeof function);
        has_all &= function != NULL;
    }
    return has_all;
}

/* The launcher so learns that there was a Python. */
static void tell_launcher(void)
{
    struct gsc_thread *thread = gsc_enter();
    struct gs_rec_head record = { GS_RAW_PYTHON };

    if (thread) {
        gsc_define(thread, &record, sizeof record, NULL, 0);
        gsc_leave(thread);
    }
}

bool gsp_bind(void *library)
{
    bool has_all = find_functions(library);
    bool is_free_threaded = dlsym(library, "_Py_DecRefShared");
    const char *version = gsp.Py_GetVersion ? gsp.Py_GetVersion() : "?";
    char message[256];

    dlerror();
    tell_launcher();
    gsp.minor_version = strncmp(version, "3.", 2) ? 0 : (int)strtol(version + 2, NULL, 10);
    if (has_all && !is_free_threaded && gsp.minor_version >= OLDEST && gsp.minor_version <= NEWEST)
        return true;
    snprintf(message, sizeof message,
             "Python %.*s%s ran without its frames and GIL waits being recorded: --python knows "
             "CPython 3.%d to 3.%d, with the GIL.",
             (int)strcspn(version, " "), version, is_free_threaded ? " (free-threaded)" : "",
             OLDEST, NEWEST);
    gsp_remark("python-version-unknown", GS_REC_NONE, message);
    return false;
}
