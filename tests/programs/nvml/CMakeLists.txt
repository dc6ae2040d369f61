# Against NVIDIA's header, so that the launcher's own declarations are held to it.
find_path(NVML_INCLUDE_DIR nvml.h HINTS $ENV{CUDA_HOME} /usr/local/cuda ${PROJECT_SOURCE_DIR}/.tools/env
          PATH_SUFFIXES include targets/x86_64-linux/include)
if(NVML_INCLUDE_DIR)
  add_library(nvml-stand-in SHARED stand_in.c)
  target_include_directories(nvml-stand-in SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
  set_target_properties(nvml-stand-in PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(programs nvml-stand-in)
endif()
