file(GLOB mpi CONFIGURE_DEPENDS mpi/*.c)
add_capture_library(runtimes ${mpi} ../omp/ranges.c)
