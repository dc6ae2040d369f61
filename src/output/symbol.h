/* C++ names and paths of ranges, shortened so that what tells them apart is the last to go. */
#ifndef GS_OUTPUT_SYMBOL_H
#define GS_OUTPUT_SYMBOL_H

#include "output/sink.h"

/* Adds at most `width` columns, safe for a terminal. A path loses its outer ranges first. A C++
 * name loses its return type, its parameters, then its template arguments from the innermost out;
 * its namespaces go wherever that keeps one more level of arguments. */
void gs_symbol_shorten(struct gs_sink *sink, struct gs_slice name, size_t width);

#endif
