/* --python: a CPython is found when it makes its GIL, and then asked to report calls. Nothing of
 * Python is linked or included: its functions are looked up, and its objects stay opaque. */
#ifndef GS_CAPTURE_PYTHON_PYTHON_H
#define GS_CAPTURE_PYTHON_PYTHON_H

#include <sys/types.h>

#include "core/capture.h"

struct gsp_object;
typedef struct gsp_object *gsp_ref;

/* Python's own functions, under their own names. */
struct gsp_api {
    int minor_version;
    const char *(*Py_GetVersion)(void);
    int (*Py_IsInitialized)(void);
    int (*Py_IsFinalizing)(void);
    void (*Py_DecRef)(gsp_ref);
    void (*PyErr_Clear)(void);
    int (*PySys_AddAuditHook)(int (*hook)(const char *event, gsp_ref arguments, void *), void *);
    gsp_ref (*PySys_GetObject)(const char *name);
    gsp_ref (*PyObject_GetAttrString)(gsp_ref, const char *name);
    gsp_ref (*PyObject_CallMethod)(gsp_ref, const char *name, const char *format, ...);
    gsp_ref (*PyCFunction_NewEx)(const void *definition, gsp_ref self, gsp_ref module);
    gsp_ref (*Py_BuildValue)(const char *format, ...);
    gsp_ref (*PyUnicode_AsEncodedString)(gsp_ref, const char *encoding, const char *errors);
    char *(*PyBytes_AsString)(gsp_ref);
    long (*PyLong_AsLong)(gsp_ref);
    gsp_ref (*PyFrame_GetCode)(gsp_ref frame);
    char *(*PyGILState_GetThisThreadState)(void);
    void *(*PyInterpreterState_Main)(void);
    void *(*PyInterpreterState_Get)(void);
    ssize_t (*PyUnstable_Eval_RequestCodeExtraIndex)(void (*free)(void *));
    int (*PyUnstable_Code_GetExtra)(gsp_ref code, ssize_t index, void **extra);
    int (*PyUnstable_Code_SetExtra)(gsp_ref code, ssize_t index, void *extra);
};

extern struct gsp_api gsp;

/* api.c. Fills `gsp` from a dlopen handle, or remarks on why this Python cannot be followed. */
bool gsp_bind(void *library);
void gsp_remark(const char *code, int64_t count, const char *message);

/* frames.c. The GIL is held. `identity` tells a call from those around it. */
void gsp_forget_code(void);
void gsp_call_began(const void *identity, gsp_ref code);
void gsp_call_ended(const void *identity);
void gsp_end_all_calls(void);

/* hooks.c. The first is for each new runtime, before it runs any code. */
void gsp_watch_runtime(void);
void gsp_took_gil(void);

#endif
