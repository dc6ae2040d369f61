if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(clock ../core/cycles/clock.c)
endif()
add_capture_library(markers ${clock})
target_link_options(gpuscope-markers PRIVATE
                    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/versions.map)
target_compile_options(gpuscope-markers PRIVATE -fno-plt)
