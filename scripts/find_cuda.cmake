# Finds NVIDIA's files in a toolkit, a conda environment or pip's packages. pip gives each component
# a folder of its own, so each is looked for by itself.
include_guard()
set(GS_CUDA_ROOT "" CACHE PATH "A CUDA toolkit or environment to search before the usual places")

# The folders that may have an include/ or a lib/ of CUDA's, under these roots.
function(list_cuda_folders out)
  set(folders)
  foreach(root ${ARGN})
    file(GLOB inner ${root}/targets/* ${root}/lib/python3*/site-packages/nvidia/* ${root}/nvidia/*)
    list(APPEND folders ${root} ${root}/extras/CUPTI ${inner})
  endforeach()
  set(${out} ${folders} PARENT_SCOPE)
endfunction()

# Sets NAME_INCLUDES to the folders of CUPTI's headers and of those that they include, or to
# nothing; and NAME_LIBRARY to the libcupti that goes with them, if there is one.
function(find_cupti name)
  set(includes)
  foreach(root ${ARGN})
    list_cuda_folders(folders ${root})
    foreach(header cupti_pcsampling.h cuda.h crt/host_defines.h)
      unset(found CACHE)
      find_path(found ${header} PATHS ${folders} PATH_SUFFIXES include NO_DEFAULT_PATH)
      list(APPEND includes ${found})
    endforeach()
    if(NOT includes MATCHES NOTFOUND)
      unset(found CACHE)
      find_library(found NAMES libcupti.so.13 libcupti.so.12 PATHS ${folders}
                   PATH_SUFFIXES lib64 lib lib/${CMAKE_LIBRARY_ARCHITECTURE} NO_DEFAULT_PATH)
      set(${name}_LIBRARY ${found} PARENT_SCOPE)
      break()
    endif()
    set(includes)
  endforeach()
  unset(found CACHE)
  set(${name}_INCLUDES ${includes} PARENT_SCOPE)
endfunction()

function(list_cuda_roots out)
  set(roots ${GS_CUDA_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH})
  find_program(GS_NVCC nvcc HINTS ${roots} PATHS /usr/local/cuda PATH_SUFFIXES bin)
  if(GS_NVCC)
    get_filename_component(toolkit ${GS_NVCC}/../.. ABSOLUTE)
    list(APPEND roots ${toolkit})
  endif()
  file(GLOB versions /usr/local/cuda-1[2-9]*)
  list(REVERSE versions)
  set(${out} ${roots} /usr/local/cuda ${versions} /opt/cuda $ENV{VIRTUAL_ENV} $ENV{CONDA_PREFIX}
      $ENV{HOME}/.local ${PROJECT_SOURCE_DIR}/.tools/cuda-12.9 /usr PARENT_SCOPE)
endfunction()
