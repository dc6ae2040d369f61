add_capture_library(core)
