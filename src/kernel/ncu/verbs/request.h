/* What the ncu verbs share: the opened report, launches by id, and the form of an answer. */
#ifndef GS_KERNEL_NCU_VERBS_REQUEST_H
#define GS_KERNEL_NCU_VERBS_REQUEST_H

#include "kernel/ncu/places.h"
#include "kernel/ncu/verbs/verbs.h"
#include "query/common/query.h"

struct ncu_request {
    struct gs_query query; /* without a trace */
    struct gs_arena *arena;
    const struct gs_ncu_report *report;
    size_t limit;
    const struct gs_ncu_launch *launch; /* of --row-id, for a verb about one launch */
    const char *row_id;
};

struct ncu_data {
    const char *variant; /* `axis` or `format` */
    int64_t count, total_matched;
    struct gs_list rows;
    const void *auxiliary;
};

#define NCU_VARIANT(name, help)                                            \
    {                                                                      \
        name, offsetof(struct ncu_data, variant), GS_TEXT, GS_ALWAYS, help \
    }
#define NCU_ROWS(help, shape)        \
    GS_LIST_FIELDS(struct ncu_data), \
        GS_FIELD(struct ncu_data, rows, GS_OBJECTS, GS_ALWAYS, help, shape)
#define NCU_AUXILIARY(help, shape) \
    GS_FIELD(struct ncu_data, auxiliary, GS_OBJECT, GS_ALWAYS, help, shape)

/* The members with which the rows about a launch begin. */
struct ncu_identity {
    const char *kernel_demangled, *kernel_mangled, *kernel_function;
    struct gs_list grid_size, block_size;
    int64_t process_id, context_id, device_id, stream_id;
    struct gs_list nvtx_ranges;
};

struct ncu_line {
    const char *file;
    int64_t line;
};

extern const struct gs_shape ncu_identity_shape, ncu_line_shape;
extern const struct gs_flag ncu_flag_kernel, ncu_flag_row_id, ncu_flag_counter, ncu_flag_file;

int ncu_open(const struct gs_call *call, struct gs_result *result, struct ncu_request *request,
             struct gs_error *err);
/* With the values by instruction of the launch that --row-id names. */
int ncu_open_launch(const struct gs_call *call, struct gs_result *result,
                    struct ncu_request *request, struct gs_error *err);

/* GS_NONE unless the text is "launch:N". */
int64_t ncu_launch_number(const char *row_id);
const char *ncu_row_id(struct gs_arena *arena, const char *kind, size_t number);
void ncu_identify(const struct gs_ncu_launch *launch, struct ncu_identity *identity);
bool ncu_passes_kernel(const struct ncu_request *request, const struct gs_ncu_launch *launch);

/* The globs of --counter, ending with NULL. */
int ncu_counter_globs(const struct ncu_request *request, const char ***globs, struct gs_error *err);
bool ncu_matches_any(const char *const *globs, const char *name);
struct gs_member ncu_value_of(const struct gs_ncu_metric *metric);

/* The position of --by in a comma list. */
int ncu_choose_axis(const struct gs_call *call, const char *choices, const char *code, size_t *axis,
                    struct gs_error *err);
const char *ncu_place_key(const struct ncu_request *request, const struct gs_ncu_place *place,
                          enum gs_ncu_axis axis);
/* By --file and --line. */
bool ncu_passes_place(const struct ncu_request *request, const struct gs_ncu_place *place);
/* Says why there are no values by instruction, or no lines. NULL if there are both. */
const char *ncu_explain_places(const struct ncu_request *request,
                               const struct gs_ncu_places *places);

/* Sets the data, cut to --limit, and adds the view, of those rows unless it fetches its own. */
int ncu_answer(const struct ncu_request *request, struct ncu_data data, struct gs_view view,
               const char *things, struct gs_error *err);

#endif
