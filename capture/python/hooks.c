/* Has the interpreter report calls: by sys.monitoring from 3.12 on, and before that by each
 * thread's profile function. A generator is called each time that it is resumed. */
#include <string.h>

#include "python/python.h"

enum {
    FIRST_WITH_MONITORING = 12,
    METHOD_FASTCALL = 0x80,
    PROFILE_CALL = 0,
    PROFILE_RETURN = 3,
    TOOL_ID = 4, /* 0, 1, 2 and 5 are spoken for, and a search for a free one finds 3 first */
};

/* The beginning of a 64-bit PyThreadState, which is fixed within a minor version. */
enum {
    STATE_INTERPRETER = 16,
    STATE_TRACING = 44,
    STATE_USE_TRACING_3_9 = 48,
    STATE_CFRAME_3_10 = 48, /* which begins with use_tracing */
    STATE_CFRAME_3_11 = 56,
    STATE_PROFILER_3_9 = 56,
    STATE_PROFILER_3_11 = 64,
};

typedef int (*profiler)(gsp_ref, gsp_ref frame, int what, gsp_ref);

struct method {
    const char *name;
    gsp_ref (*function)(gsp_ref self, const gsp_ref *arguments, ssize_t count);
    int flags;
    const char *help;
};

static bool has_asked_for_monitoring;
static gsp_ref none; /* immortal where it is used */

static gsp_ref on_beginning(gsp_ref self, const gsp_ref *arguments, ssize_t count)
{
    (void)self;
    if (count)
        gsp_call_began(arguments[0], arguments[0]);
    return none;
}

static gsp_ref on_ending(gsp_ref self, const gsp_ref *arguments, ssize_t count)
{
    (void)self;
    if (count)
        gsp_call_ended(arguments[0]);
    return none;
}

static bool succeeded(gsp_ref result)
{
    gsp.Py_DecRef(result);
    return result;
}

/* Gives the events' bits, which differ between versions; 0 if it fails. */
static long subscribe(gsp_ref monitoring, const struct method *method, const char *const names[3])
{
    gsp_ref events = gsp.PyObject_GetAttrString(monitoring, "events");
    gsp_ref callback = events ? gsp.PyCFunction_NewEx(method, NULL, NULL) : NULL;
    bool is_done = callback;
    long bits = 0;

    for (int i = 0; is_done && i < 3; i++) {
        gsp_ref event = gsp.PyObject_GetAttrString(events, names[i]);

        is_done = event && succeeded(gsp.PyObject_CallMethod(monitoring, "register_callback", "iOO",
                                                             TOOL_ID, event, callback));
        bits |= is_done ? gsp.PyLong_AsLong(event) : 0;
        gsp.Py_DecRef(event);
    }
    gsp.Py_DecRef(callback);
    gsp.Py_DecRef(events);
    return is_done ? bits : 0;
}

static void start_monitoring(void)
{
    static const struct method beginning = { "gpuscope_begin", on_beginning, METHOD_FASTCALL };
    static const struct method ending = { "gpuscope_end", on_ending, METHOD_FASTCALL };
    static const char *const beginnings[] = { "PY_START", "PY_RESUME", "PY_THROW" };
    static const char *const endings[] = { "PY_RETURN", "PY_YIELD", "PY_UNWIND" };
    gsp_ref monitoring = gsp.PySys_GetObject("monitoring");
    long begins, ends;

    none = gsp.Py_BuildValue("");
    if (monitoring &&
        succeeded(gsp.PyObject_CallMethod(monitoring, "use_tool_id", "is", TOOL_ID, "gpuscope")) &&
        (begins = subscribe(monitoring, &beginning, beginnings)) &&
        (ends = subscribe(monitoring, &ending, endings)) &&
        succeeded(gsp.PyObject_CallMethod(monitoring, "set_events", "il", TOOL_ID, begins | ends)))
        return;
    gsp.PyErr_Clear();
    gsp_remark("python-monitoring-refused", GS_REC_NONE,
               "No Python frames were recorded: sys.monitoring refused.");
}

static int on_profile_event(gsp_ref unused, gsp_ref frame, int what, gsp_ref argument)
{
    (void)unused;
    (void)argument;
    if (what == PROFILE_CALL) {
        gsp_ref code = gsp.PyFrame_GetCode(frame);

        gsp_call_began(frame, code);
        gsp.Py_DecRef(code);
    } else if (what == PROFILE_RETURN) {
        gsp_call_ended(frame);
    }
    return 0;
}

static profiler *profiler_of(char *state)
{
    return (profiler *)(state +
                        (gsp.minor_version == 11 ? STATE_PROFILER_3_11 : STATE_PROFILER_3_9));
}

/* No function of Python's may do this for a thread that is only taking the GIL, and nothing else
 * tells of every thread. sys.getprofile() stays None. */
static void install_profiler(char *state)
{
    *profiler_of(state) = on_profile_event;
    if (*(int *)(state + STATE_TRACING))
        return; /* the interpreter looks again when the trace function returns */
    if (gsp.minor_version == 9)
        *(int *)(state + STATE_USE_TRACING_3_9) = 1;
    else if (gsp.minor_version == 10)
        **(int **)(state + STATE_CFRAME_3_10) = 1;
    else
        **(uint8_t **)(state + STATE_CFRAME_3_11) = UINT8_MAX;
}

void gsp_took_gil(void)
{
    /* The states of other threads are freed once Python finalizes. */
    char *state = gsp.minor_version < FIRST_WITH_MONITORING && !gsp.Py_IsFinalizing()
                      ? gsp.PyGILState_GetThisThreadState()
                      : NULL;

    if (state && !*profiler_of(state) &&
        *(void **)(state + STATE_INTERPRETER) == gsp.PyInterpreterState_Main())
        install_profiler(state);
}

static void give_way_to_profiler(void)
{
    char *state = gsp.PyGILState_GetThisThreadState();

    if (!state || *profiler_of(state) != on_profile_event)
        return;
    gsp_end_all_calls();
    gsp_remark("python-profiler-replaced", GS_REC_NONE,
               "The program called sys.setprofile, as cProfile does. That thread's open Python "
               "frames end there, and it has none while its own profiler runs. From Python 3.12 "
               "on, both can run at once.");
}

static int on_audit_event(const char *event, gsp_ref arguments, void *unused)
{
    (void)arguments;
    (void)unused;
    if (gsp.minor_version < FIRST_WITH_MONITORING) {
        if (!strcmp(event, "sys.setprofile"))
            give_way_to_profiler();
    } else if (!has_asked_for_monitoring && gsp.Py_IsInitialized() &&
               (!strcmp(event, "exec") || !strcmp(event, "import")) &&
               gsp.PyInterpreterState_Get() == gsp.PyInterpreterState_Main()) {
        has_asked_for_monitoring = true;
        start_monitoring();
    }
    return 0;
}

void gsp_watch_runtime(void)
{
    has_asked_for_monitoring = false;
    gsp_forget_code();
    gsp.PySys_AddAuditHook(on_audit_event, NULL);
}
