/* Tool calls. They run in turn on a thread of their own, so that the server still listens. */
#ifndef GS_SERVE_CALLS_H
#define GS_SERVE_CALLS_H

#include "serve/rpc.h"
#include "serve/scope.h"

struct gs_mcp_settings {
    struct gs_roots roots;
    size_t threads, most_reply_bytes;
};

struct gs_calls;

int gs_calls_start(const struct gs_mcp_settings *settings, FILE *out, struct gs_calls **calls,
                   struct gs_error *err);
/* Takes a tools/call request, and answers it now or later. */
void gs_calls_add(struct gs_calls *calls, const struct gs_rpc_request *request, bool is_modern);
/* The request then gets no answer. An unknown id is ignored. */
void gs_calls_cancel(struct gs_calls *calls, struct gs_slice id);
/* Answers what was asked while anyone still reads `out`, then frees them. */
void gs_calls_finish(struct gs_calls *calls);

/* Begins a result with the members that each has since the revision of 2026. */
void gs_mcp_begin_result(struct gs_rpc_message *message, struct gs_slice id, bool is_modern);
#define GS_MCP_SERVER_INFO "{\"name\":\"gpuscope\",\"version\":\"" GS_VERSION "\"}"

#endif
