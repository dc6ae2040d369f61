/* The names of Rust functions. */
#ifndef GS_BASE_RUST_SYMBOLS_H
#define GS_BASE_RUST_SYMBOLS_H

#include "base/basics.h"

/* Reads both of rustc's manglings, and leaves out hashes and lifetimes. To be freed. NULL if the
 * symbol is not Rust's, or has a constant or a name of a sort that is not read here. */
char *gs_demangle_rust(struct gs_slice symbol);

#endif
