add_capture_library(locks)
