# The compiler must not turn the hooks back into calls of each other.
add_capture_library(alloc)
target_compile_options(gpuscope-alloc PRIVATE -fno-builtin)
