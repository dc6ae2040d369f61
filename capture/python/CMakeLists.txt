add_capture_library(python)
