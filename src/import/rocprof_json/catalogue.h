/* What one process of the file says besides its records: the tables that their ids refer to. */
#ifndef GS_IMPORT_ROCPROF_JSON_CATALOGUE_H
#define GS_IMPORT_ROCPROF_JSON_CATALOGUE_H

#include "codec/json/document.h"
#include "import/emitter.h"
#include "import/rocpd/categories.h"

/* The atomic members are filled in by whichever thread first needs them. */

struct v3_agent {
    bool is_gpu;
    struct gs_gpu gpu; /* its id is the ordinal */
    atomic_bool is_used;
};

struct v3_symbol {
    struct gs_slice name, mangled_name;
    int64_t registers, shared_bytes;
    _Atomic int64_t label;
};

struct v3_operation {
    struct gs_slice name;
    _Atomic int64_t label;
};

struct v3_kind {
    struct gs_rocm_category category;
    size_t first_operation, operation_count;
};

struct v3_catalogue {
    unsigned sections; /* a bit for each that was read */
    int64_t pid;
    struct gs_slice host_name, program;
    struct gs_arena texts;
    struct gs_buffer scratch;
    GS_VECTOR(struct v3_agent) agents;
    GS_VECTOR(struct v3_symbol) symbols;
    GS_VECTOR(struct v3_kind) kinds;
    GS_VECTOR(struct v3_operation) operations;
    GS_VECTOR(struct gs_code_object) code_objects; /* with an agent's id for a device */
    struct gs_string_set marker_texts, counter_names;
    /* From an id to a position in the above. */
    struct gs_tuple_map agent_at, symbol_at, marker_at, counter_at;
    struct gs_tuple_map xcc_of; /* by the id of a counter's instance */
    /* Set once it is whole. */
    int64_t process, host;
};

void v3_catalogue_init(struct v3_catalogue *catalogue);
void v3_catalogue_free(struct v3_catalogue *catalogue);

/* Reads the value of a process's member, if it is one of the tables. False when memory runs out. */
bool v3_read_section(struct v3_catalogue *catalogue, struct gs_builder *builder,
                     struct gs_json_document *document, struct gs_slice key);
bool v3_has_all_sections(const struct v3_catalogue *catalogue);

/* The number in {"handle":N}, or a bare one. */
int64_t v3_handle(struct gs_slice value);
/* The ordinal of a GPU; GS_NONE for a CPU. An agent that is not listed sets `is_unlisted`. */
int64_t v3_device_of(struct v3_catalogue *catalogue, int64_t agent, bool *is_unlisted);

#endif
