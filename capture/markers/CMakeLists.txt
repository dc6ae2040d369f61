add_capture_library(markers)
target_link_options(gpuscope-markers PRIVATE
                    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/versions.map)
target_compile_options(gpuscope-markers PRIVATE -fno-plt)
