/* What the files of the CUPTI back end share. API calls are logged on their own thread, from
 * CUPTI's callbacks, so that each carries its stack. GPU work comes later, in CUPTI's buffers. */
#ifndef GS_CAPTURE_CUPTI_SESSION_H
#define GS_CAPTURE_CUPTI_SESSION_H

#include "core/capture.h"
#include "cupti/library.h"
#include "record/cuda/raw.h"

/* session.c */

/* Not from inside gsc_enter. */
__attribute__((format(printf, 4, 5))) void remark(enum gs_rec_weight weight, const char *code,
                                                  int64_t count, const char *format, ...);

/* calls.c */

/* What is kept of a call until the records of its work come. */
struct call_note {
    bool is_known, is_wanted;
    bool is_query; /* of an event or a stream; it waits for nothing */
    const char *name;
    int64_t thread;
};

/* False if CUPTI would not call back. */
bool calls_enable(void);
void calls_take(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData *data);
struct call_note calls_recall(uint32_t correlation);
/* Wanted launches of single kernels so far, each of which owes a record. */
int64_t calls_count_launches(void);
/* The thread's call made a graph's node, and so runs nothing. */
void calls_note_node(void);
/* Whether the thread is instantiating or cloning a graph. */
bool calls_are_copying_graph(void);

/* graphs.c */

void graphs_enable(void);
void graphs_take(CUpti_CallbackId id, const CUpti_GraphData *data);

/* records.c */

struct record_counts {
    int64_t launches; /* records of kernels outside graphs */
    int64_t untimed;
    bool has_work, has_device;
};

void records_note_context(CUcontext context);
void records_log(struct gsc_thread *thread, const CUpti_Activity *record,
                 struct record_counts *counts);

/* buffers.c */

bool buffers_enable(bool has_whole_graphs, bool is_sampling);
/* Logs the work that has ended, or with `is_last` all that there is. */
void buffers_flush(bool is_last);

/* stalls.c */

/* False if sampling was not asked for, or cannot be had. */
bool stalls_prepare(void);
void stalls_begin(CUcontext context);
void stalls_drain(CUcontext context, uint32_t correlation);
void stalls_end(CUcontext context);
void stalls_end_all(void);
/* With some drivers, a flush during sampling loses kernels' records and ends all callbacks. */
bool stalls_are_running(void);

/* instructions.c */

void instructions_keep_module(const CUpti_ModuleResourceData *module);
/* The id of the GS_REC_INSTRUCTION; 0 when memory runs out. */
uint32_t instruction_at(struct gsc_thread *thread, uint64_t module, const char *function,
                        uint64_t offset);

#endif
