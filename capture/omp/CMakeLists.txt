add_capture_library(omp)
