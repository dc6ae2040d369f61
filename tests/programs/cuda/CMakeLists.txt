# The stand-in is built once for each CUPTI at hand: cuda/own for that of the build, and cuda/12.1
# and so on for those that .ci/run installs. LD_LIBRARY_PATH chooses among them.
if(NOT TARGET gpuscope-cupti)
  return()
endif()
include(${PROJECT_SOURCE_DIR}/scripts/find_cuda.cmake)

function(add_stand_in name)
  find_cupti(CUPTI ${ARGN})
  if(NOT CUPTI_INCLUDES OR NOT CUPTI_LIBRARY)
    return()
  endif()
  add_library(stand-in-${name} SHARED cupti.c driver.c runtime.c sampling.c)
  target_include_directories(stand-in-${name} SYSTEM PUBLIC ${CUPTI_INCLUDES})
  target_compile_definitions(stand-in-${name} PRIVATE REAL_CUPTI="${CUPTI_LIBRARY}")
  target_link_libraries(stand-in-${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(stand-in-${name} PROPERTIES OUTPUT_NAME cupti-stand-in
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_dependencies(programs stand-in-${name})
endfunction()

list_cuda_roots(roots)
add_stand_in(own ${roots})
if(NOT TARGET stand-in-own)
  return()
endif()
foreach(version 12.1 12.9)
  add_stand_in(${version} ${PROJECT_SOURCE_DIR}/.tools/cuda-${version})
endforeach()

function(use_stand_in program)
  target_link_libraries(${program} PRIVATE stand-in-own Threads::Threads)
  target_link_options(${program} PRIVATE -Wl,--enable-new-dtags)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/own")
  add_dependencies(programs ${program})
endfunction()

add_executable(cuda_scenes scenes.c)
use_stand_in(cuda_scenes)

# The example itself, as nvcc compiles it, and its module.
if(GS_NVCC)
  set(example ${PROJECT_SOURCE_DIR}/examples/cuda_heat.cu)
  add_custom_command(
    OUTPUT cuda_heat.o cuda_heat.cubin
    COMMAND ${GS_NVCC} -O2 -g -lineinfo -arch=sm_90 -c ${example} -o cuda_heat.o
    COMMAND ${GS_NVCC} -O2 -lineinfo -arch=sm_90 -cubin ${example} -o cuda_heat.cubin
    DEPENDS ${example}
    VERBATIM)
  add_executable(cuda_heat cuda_heat.o)
  set_target_properties(cuda_heat PROPERTIES LINKER_LANGUAGE C)
  use_stand_in(cuda_heat)
  target_link_libraries(cuda_heat PRIVATE stdc++ m ${CMAKE_DL_LIBS})
endif()
