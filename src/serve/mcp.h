#ifndef GS_SERVE_MCP_H
#define GS_SERVE_MCP_H

#include "result/verb.h"

/* Its document is the session: writing it serves standard input until that ends. */
extern const struct gs_verb gs_verb_mcp;

#endif
