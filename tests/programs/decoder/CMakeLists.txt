add_library(trace-decoder-stand-in MODULE trace_decoder.c)
add_dependencies(programs trace-decoder-stand-in)
