add_capture_library(core)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(calls.c PROPERTIES COMPILE_OPTIONS "-mgeneral-regs-only;-fno-builtin")
endif()
